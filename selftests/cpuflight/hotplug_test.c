// SPDX-License-Identifier: GPL-2.0-or-later
/* One CPU goes offline and comes back, with the module loaded before or in between. */
#include "../kselftest_harness.h"
#include "lib.h"

#define SMALL_RING	(64 << 10)

FIXTURE(hotplug) {};

FIXTURE_SETUP(hotplug)
{
	int err;

	ASSERT_EQ(0, module_unload());

	if (*reason_against_hotplug())
		SKIP(return, "%s", reason_against_hotplug());

	/* What fails with no module loaded is not the module's fault. */
	err = set_last_cpu_online(false);
	if (err)
		SKIP(return, "CPU %d cannot go offline: %s", last_cpu, strerror(-err));
}

FIXTURE_TEARDOWN_PARENT(hotplug)
{
	EXPECT_EQ(0, set_last_cpu_online(true));
	EXPECT_EQ(0, module_unload());
	EXPECT_TRUE(module_left_nothing());
}

TEST_F(hotplug, a_cpu_keeps_its_ring_and_resumes)
{
	ASSERT_EQ(0, set_last_cpu_online(true));
	ASSERT_EQ(0, module_load(recorder_parameters()));

	ASSERT_EQ(0, set_last_cpu_online(false));
	EXPECT_STREQ("not recording, offline", cpu_status(last_cpu));
	EXPECT_STREQ("offline", status(format("cause%d", last_cpu)));
	EXPECT_TRUE(matches(cpu_status(first_cpu), "^recording, "));
	EXPECT_TRUE(capture_has_cpu(read_file(FILES "snapshot"), last_cpu));

	ASSERT_EQ(0, set_last_cpu_online(true));
	EXPECT_TRUE(is_recording());
	EXPECT_TRUE(!perf_has_trace_pmu() || perf_try(last_cpu) == -EBUSY);
}

TEST_F(hotplug, a_chosen_cpu_that_comes_later_is_recorded_alone)
{
	struct ring ring;

	ASSERT_EQ(0, module_load(format("cpus=%d buffer_size=%d", last_cpu, SMALL_RING)));
	ASSERT_EQ(0, set_last_cpu_online(true));

	ASSERT_TRUE(matches(cpu_status(last_cpu), "^recording, "));
	EXPECT_STREQ("not recording, not in the cpus parameter", cpu_status(first_cpu));
	EXPECT_STREQ("excluded", status(format("cause%d", first_cpu)));
	EXPECT_TRUE(!perf_has_trace_pmu() || perf_try(first_cpu) == 0);

	ring = ring_of(last_cpu);
	EXPECT_EQ(SMALL_RING, ring.size);
	if (strstr(status("backend"), "ETR")) {
		EXPECT_TRUE(matches(status(format("sink%u", ring.stream)),
				    format(" cpus=%d$", last_cpu)));
	}
}

int main(int argc, char **argv)
{
	supervise();
	return test_harness_run(argc, argv);
}
