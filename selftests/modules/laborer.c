// SPDX-License-Identifier: GPL-2.0-only
/*
 * A kernel thread that works in many timeslices, while its parameter is being written:
 *
 *	echo SHIFTS > /sys/module/laborer/parameters/work
 */
#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/module.h>

#define STEPS_IN_A_SHIFT	100000

static struct task_struct *laborer;
static DECLARE_COMPLETION(finished);
static unsigned int shifts;
static unsigned long sink;

static int laborer_fn(void *unused)
{
	unsigned int step;

	for (;;) {
		set_current_state(TASK_IDLE);
		if (!READ_ONCE(shifts)) {
			schedule();
			continue;
		}
		__set_current_state(TASK_RUNNING);

		for (step = 0; step < STEPS_IN_A_SHIFT; step++)
			WRITE_ONCE(sink, sink + step);
		usleep_range(100, 200);
		if (!--shifts)
			complete(&finished);
	}
	return 0;
}

static int laborer_set_work(const char *text, const struct kernel_param *kp)
{
	if (!laborer || kstrtouint(text, 10, &shifts) || !shifts)
		return -EINVAL;
	wake_up_process(laborer);
	wait_for_completion(&finished);
	return 0;
}

static const struct kernel_param_ops work_ops = { .set = laborer_set_work };
module_param_cb(work, &work_ops, NULL, 0200);

static int __init laborer_init(void)
{
	laborer = kthread_run(laborer_fn, NULL, "laborer");
	return PTR_ERR_OR_ZERO(laborer);
}

module_init(laborer_init);

MODULE_DESCRIPTION("A kernel thread for cpuflight's tests to count");
MODULE_LICENSE("GPL");
