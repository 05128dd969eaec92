// SPDX-License-Identifier: GPL-2.0-only
/* Code that changes, and a thread that runs it meanwhile. */
#include <linux/delay.h>
#include <linux/jump_label.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/static_call.h>

#include "crashtest.h"

#define FLIPS	6

struct timer_list crashtest_timer;
EXPORT_SYMBOL_GPL(crashtest_timer);

static DEFINE_STATIC_KEY_FALSE(detour);
DEFINE_STATIC_CALL(crashtest_step, crashtest_step_a);
static unsigned long sink[4];
static struct task_struct *patrol;
static bool hurry;

/* The two ways round this branch leave the same packets: only the code tells them apart. */
static noinline void crashtest_branch(void)
{
	if (static_branch_unlikely(&detour))
		crashtest_step_a();
	else
		crashtest_step_b();
	WRITE_ONCE(sink[0], 0);
}

/* Has room for a kprobe's jump. */
static noinline void crashtest_probed(void)
{
	WRITE_ONCE(sink[1], 1);
	WRITE_ONCE(sink[2], 2);
	WRITE_ONCE(sink[3], 3);
}

static void crashtest_flip(void)
{
	if (static_key_enabled(&detour)) {
		static_branch_disable(&detour);
		static_call_update(crashtest_step, crashtest_step_a);
	} else {
		static_branch_enable(&detour);
		static_call_update(crashtest_step, crashtest_step_b);
	}
}

static int crashtest_patrol(void *unused)
{
	while (!kthread_should_stop()) {
		crashtest_branch();
		static_call(crashtest_step)();
		crashtest_probed();
		if (!READ_ONCE(hurry))
			schedule_timeout_interruptible(HZ / 25);
	}
	return 0;
}

static void start_patrol(void)
{
	patrol = kthread_run_on_cpu(crashtest_patrol, NULL, 1, "patrol");
}

/* With the other CPU running through the very instructions */
static void crashtest_flurry(void)
{
	int i;

	WRITE_ONCE(hurry, true);
	wake_up_process(patrol);
	for (i = 0; i < FLIPS; i++) {
		usleep_range(300, 400);
		crashtest_flip();
	}
	WRITE_ONCE(hurry, false);
}

static void crashtest_expire(void)
{
	mod_timer_pending(&crashtest_timer, jiffies);
	msleep(MSEC_PER_SEC * 10);
}

/*
 * Outlasts work that waits for a grace period, such as the recorder's dating of patches.
 * That grace period may be yet to begin, and the work may be queued once more.
 */
static void crashtest_settle(void)
{
	int i;

	for (i = 0; i < 4; i++)
		synchronize_rcu_tasks();
}

const struct action changes[] = {
	{ "settle", crashtest_settle },
	{ "branch", crashtest_branch },
	{ "flip", crashtest_flip },
	{ "patrol", start_patrol },
	{ "flurry", crashtest_flurry },
	{ "expire", crashtest_expire },
	{}
};
