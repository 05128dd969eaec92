// SPDX-License-Identifier: GPL-2.0-or-later
/* Sharing the trace hardware with perf: whoever comes first has it, and the other gets EBUSY. */
#include "../kselftest_harness.h"
#include "lib.h"

#define NO_PMU	"perf has no driver for the trace hardware"

FIXTURE(perf_first) {};

FIXTURE_SETUP(perf_first)
{
	if (!perf_has_trace_pmu())
		SKIP(return, NO_PMU);
	ASSERT_EQ(0, module_unload());
}

FIXTURE_TEARDOWN_PARENT(perf_first)
{
	EXPECT_TRUE(module_left_nothing());
}

TEST_F(perf_first, a_cpu_event_refuses_loading)
{
	ASSERT_LE(0, perf_open(last_cpu));
	EXPECT_TRUE(module_is_refused(recorder_parameters(), -EBUSY,
				      format("CPU %d: perf is using", last_cpu)));
}

TEST_F(perf_first, a_task_event_refuses_loading)
{
	ASSERT_LE(0, perf_open(ANY_CPU));
	EXPECT_TRUE(module_is_refused(recorder_parameters(), -EBUSY,
				      format("CPU %d: perf is using", first_cpu)));
}

FIXTURE(perf_second) {};

FIXTURE_SETUP(perf_second)
{
	if (!perf_has_trace_pmu())
		SKIP(return, NO_PMU);
	ASSERT_EQ(0, recorder_prepare());
}

FIXTURE_TEARDOWN(perf_second) {}

TEST_F(perf_second, a_cpu_event_is_refused)
{
	EXPECT_EQ(-EBUSY, perf_try(first_cpu));
	EXPECT_EQ(-EBUSY, perf_try(last_cpu));
}

TEST_F(perf_second, a_task_event_is_refused)
{
	EXPECT_EQ(-EBUSY, perf_try(ANY_CPU));
}

TEST_F(perf_second, has_the_hardware_while_we_are_disabled)
{
	struct ring ring = ring_of(last_cpu);
	struct bytes trace;
	int event;

	ASSERT_EQ(0, recorder_enable(false));
	trace = read_file(ring.path);
	event = perf_open(last_cpu);
	ASSERT_LE(0, event);

	/* All CPUs start or none does, and no trace is lost to the attempt. */
	EXPECT_EQ(-EBUSY, recorder_enable(true));
	EXPECT_STREQ("disabled", status("state"));
	EXPECT_TRUE(matches(cpu_status(first_cpu), "^not recording, "));
	EXPECT_TRUE(same_bytes(trace, read_file(ring.path)));

	close(event);
	ASSERT_EQ(0, recorder_enable(true));
	EXPECT_TRUE(is_recording());
}

int main(int argc, char **argv)
{
	supervise();
	return test_harness_run(argc, argv);
}
