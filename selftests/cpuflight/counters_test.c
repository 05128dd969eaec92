// SPDX-License-Identifier: GPL-2.0-or-later
/* counters= counts for each thread what perf does, and shares the hardware with perf. */
#include <stdint.h>
#include <sys/syscall.h>

#include <linux/perf_event.h>

#include "../kselftest_harness.h"
#include "lib.h"

#define SHIFTS		10
#define STEPS		1000000
#define TIMESLICE	1

/* No processor has more counters than this. */
#define MAX_EVENTS	64

struct context_switch {
	uint64_t time;
	uint32_t pid, tgid;
	char comm[16];
	uint32_t next_pid, flags, turns[2];
};

struct counts {
	uint64_t time, since, values[4];
	uint32_t known, kind;
};

/* Of this thread, or pinned to a CPU */
static int count_instructions(int cpu)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.config = PERF_COUNT_HW_INSTRUCTIONS,
		.pinned = cpu != ANY_CPU,
	};

	return (int)syscall(SYS_perf_event_open, &attr, cpu == ANY_CPU ? 0 : -1, cpu, -1, 0);
}

/* A pinned event that has no counter reads as the end of a file. */
static int take_free_counters(int *events)
{
	uint64_t value;
	int count;

	for (count = 0; count < MAX_EVENTS; count++) {
		events[count] = count_instructions(last_cpu);
		if (read(events[count], &value, sizeof(value)) <= 0) {
			close(events[count]);
			break;
		}
	}
	return count;
}

static int nr_free_counters(void)
{
	int events[MAX_EVENTS], count = take_free_counters(events);

	for (int i = 0; i < count; i++)
		close(events[i]);
	return count;
}

/* The first counter's total for a thread's timeslices on the last CPU, or 0 if one is unknown */
static uint64_t count_of(pid_t pid)
{
	struct bytes capture = read_file(FILES "snapshot");
	struct bytes switches = capture_switches(capture, last_cpu);
	struct bytes log = capture_counts(capture, last_cpu);
	const struct context_switch *ends = (const struct context_switch *)switches.data;
	const struct counts *counts = (const struct counts *)log.data;
	uint64_t sum = 0;

	for (size_t i = 0; i < log.size / sizeof(*counts); i++) {
		for (size_t j = 0; j < switches.size / sizeof(*ends); j++) {
			if (counts[i].kind != TIMESLICE || counts[i].time != ends[j].time ||
			    ends[j].pid != (uint32_t)pid)
				continue;
			if (!(counts[i].known & 1))
				return 0;
			sum += counts[i].values[0];
		}
	}
	return sum;
}

static void work_in_shifts(void)
{
	for (int shift = 0; shift < SHIFTS; shift++) {
		for (int step = 0; step < STEPS; step++)
			asm volatile("");
		usleep(1000);
	}
}

static int work_and_report(int to)
{
	int event = count_instructions(ANY_CPU);
	uint64_t count;

	work_in_shifts();
	return read(event, &count, sizeof(count)) < 0 || write(to, &count, sizeof(count)) < 0;
}

static const char *counting(const char *events)
{
	return format("%s counters=%s", recorder_parameters(), events);
}

FIXTURE(counting) {};

FIXTURE_SETUP(counting)
{
	ASSERT_EQ(0, module_unload());
	if (!nr_free_counters())
		SKIP(return, "perf has no counter of instructions to give");
	ASSERT_EQ(0, move_to_cpu(last_cpu));
}

FIXTURE_TEARDOWN_PARENT(counting)
{
	EXPECT_EQ(0, module_unload());
	EXPECT_TRUE(module_left_nothing());
}

TEST_F(counting, a_thread_has_the_count_that_perf_gives)
{
	uint64_t ours, theirs;
	int result[2];
	pid_t child;

	if (*reason_against_pids())
		SKIP(return, "%s", reason_against_pids());

	/* The kernel's first event for a task takes it much work, which perf would not count. */
	ASSERT_LE(0, count_instructions(ANY_CPU));
	ASSERT_EQ(0, pipe(result));
	ASSERT_EQ(0, module_load(counting("instructions")));
	child = fork();
	if (!child)
		_exit(work_and_report(result[1]));
	close(result[1]);
	ASSERT_EQ(sizeof(theirs), read(result[0], &theirs, sizeof(theirs)));
	ASSERT_EQ(child, waitpid(child, NULL, 0));
	ours = count_of(child);

	TH_LOG("%lu instructions, and %lu by perf", ours, theirs);
	EXPECT_LT((uint64_t)SHIFTS * STEPS, theirs);
	/* We have also counted its start and its exit. */
	EXPECT_LE(theirs, ours);
	EXPECT_LE(ours, theirs + theirs / 20);
}

TEST_F(counting, names_are_taken_as_people_type_them)
{
	ASSERT_EQ(0, module_load(counting("Instructions,,instructions,")));
	EXPECT_STREQ("instructions", status("counters"));
}

TEST_F(counting, no_free_counter_refuses_loading)
{
	int events[MAX_EVENTS];

	take_free_counters(events);
	EXPECT_TRUE(module_is_refused(counting("instructions"), -EBUSY,
				      format("instructions on CPU %d: no counter is free",
					     last_cpu)));
}

TEST_F(counting, perf_has_the_counters_while_we_are_disabled)
{
	int all = nr_free_counters(), events[MAX_EVENTS];

	ASSERT_EQ(0, module_load(counting("instructions")));
	EXPECT_GT(all, nr_free_counters());
	ASSERT_EQ(0, recorder_enable(false));
	ASSERT_EQ(all, take_free_counters(events));

	EXPECT_EQ(-EBUSY, recorder_enable(true));
	while (all--)
		close(events[all]);
	ASSERT_EQ(0, recorder_enable(true));
	EXPECT_STREQ("instructions", status("counters"));
}

TEST_F(counting, a_cpu_that_comes_back_counts_again)
{
	if (*reason_against_hotplug() || *reason_against_pids())
		SKIP(return, "%s%s", reason_against_hotplug(), reason_against_pids());

	ASSERT_EQ(0, move_to_cpu(first_cpu));
	ASSERT_EQ(0, module_load(counting("instructions")));
	if (set_last_cpu_online(false))
		SKIP(return, "CPU %d cannot go offline", last_cpu);
	ASSERT_EQ(0, set_last_cpu_online(true));

	ASSERT_EQ(0, move_to_cpu(last_cpu));
	work_in_shifts();
	EXPECT_LT((uint64_t)SHIFTS * STEPS, count_of(getpid()));
	EXPECT_STREQ("instructions", status("counters"));
}

FIXTURE(any) {};

FIXTURE_SETUP(any)
{
	ASSERT_EQ(0, module_unload());
}

FIXTURE_TEARDOWN_PARENT(any)
{
	EXPECT_EQ(0, module_unload());
	EXPECT_TRUE(module_left_nothing());
}

TEST_F(any, nothing_is_counted_by_default)
{
	ASSERT_EQ(0, module_load(recorder_parameters()));
	usleep(1000);
	EXPECT_STREQ("off", status("counters"));
	EXPECT_EQ(0, capture_counts(read_file(FILES "snapshot"), last_cpu).size);
}

TEST_F(any, an_unknown_event_is_refused)
{
	EXPECT_TRUE(module_is_refused(counting("cycles,cache-mises"), -EINVAL,
				      "'cache-mises' is not a hardware event"));
	EXPECT_TRUE(module_is_refused(counting("r"), -EINVAL, "'r' is not"));
	EXPECT_TRUE(module_is_refused(counting("r12345678123456789"), -EINVAL, "9' is not"));
}

TEST_F(any, a_fifth_event_is_refused)
{
	EXPECT_TRUE(module_is_refused(counting("r1,r2,r3,r4,r5"), -EINVAL, "at most 4 events"));
}

int main(int argc, char **argv)
{
	supervise();
	return test_harness_run(argc, argv);
}
