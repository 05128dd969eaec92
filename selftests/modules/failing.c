// SPDX-License-Identifier: GPL-2.0-only
/* A driver whose functions return errors, and results that only look like errors. */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/sched.h>
#include <linux/workqueue.h>

/* The compiler must not work out a result in the caller. */
#define OPAQUE	__attribute__((__noipa__))

static int width = 8;
module_param(width, int, 0644);
MODULE_PARM_DESC(width, "Above 64, probing fails");

static int steps, device_status;

static OPAQUE void failing_clean_up(void)
{
	steps++;
}

static OPAQUE int failing_check_width(int bits)
{
	return bits > 64 ? -ERANGE : 0;
}

static OPAQUE void failing_configure(int bits, int *err)
{
	*err = failing_check_width(bits);
	steps++;
}

/* The error passes through memory, and others just like it come before and after. */
static OPAQUE int failing_probe(void)
{
	int err;

	failing_check_width(65);
	failing_configure(width, &err);
	if (err)
		failing_clean_up();
	failing_check_width(65);
	return err;
}

static OPAQUE int failing_move(void)
{
	int err = failing_probe();

	usleep_range(1000, 2000);
	set_cpus_allowed_ptr(current, cpumask_of(!raw_smp_processor_id()));
	return err;
}

static void failing_complete(struct work_struct *work)
{
	device_status = -EREMOTEIO;
}

static DECLARE_WORK(completion, failing_complete);

static OPAQUE int failing_request(void)
{
	device_status = 0;
	schedule_work(&completion);
	flush_work(&completion);
	return device_status;
}

/* The tests give it each type in turn, so that they choose every bit of the register. */
static OPAQUE long failing_return(long value)
{
	return value;
}

static int failing_run(const char *text, const struct kernel_param *kp)
{
	unsigned long value;

	if (sysfs_streq(text, "probe"))
		return failing_probe();
	if (sysfs_streq(text, "move"))
		return failing_move();
	if (sysfs_streq(text, "request"))
		return failing_request();
	if (kstrtoul(text, 0, &value))
		return -EINVAL;
	failing_return(value);
	return 0;
}

static const struct kernel_param_ops run_ops = { .set = failing_run };
module_param_cb(run, &run_ops, NULL, 0200);
MODULE_PARM_DESC(run, "probe, move, request, or a number for a function to return");

static int __init failing_init(void)
{
	return failing_probe();
}
module_init(failing_init);

static void __exit failing_exit(void)
{
}
module_exit(failing_exit);

MODULE_DESCRIPTION("Errors for cpuflight's tests");
MODULE_LICENSE("GPL");
