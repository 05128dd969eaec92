// SPDX-License-Identifier: GPL-2.0-only
/* A driver that goes wrong in one of its methods. Each action sets the trap. */
#include <linux/platform_device.h>
#include <linux/pm.h>

#include "crashtest.h"

static enum { NONE, SHUTDOWN, SHUTDOWN_MASKS, SUSPEND, RESUME } trapped;

static void crashtest_shutdown(struct platform_device *device)
{
	if (trapped == SHUTDOWN)
		crashtest_null();
	if (trapped == SHUTDOWN_MASKS) {
		station_masked();
		pr_info("the other CPUs are masked\n");
	}
}

static int crashtest_suspend(struct device *dev)
{
	if (trapped == SUSPEND)
		crashtest_null();
	return 0;
}

static int crashtest_resume(struct device *dev)
{
	if (trapped == RESUME)
		crashtest_null();
	return 0;
}

static struct platform_driver driver = {
	.shutdown = crashtest_shutdown,
	.driver = {
		.name = KBUILD_MODNAME,
		.pm = &(const struct dev_pm_ops) {
			.suspend = crashtest_suspend, .resume = crashtest_resume,
		},
	},
};

static void trap(int method)
{
	trapped = method;
	WARN_ON(platform_driver_register(&driver));
	WARN_ON(IS_ERR(platform_device_register_simple(KBUILD_MODNAME, PLATFORM_DEVID_NONE, NULL,
						       0)));
}

static void trap_shutdown(void)
{
	trap(SHUTDOWN);
}

/* Had the others interrupts off any sooner, perf's reboot notifier would wait for them for ever. */
static void mask_at_shutdown(void)
{
	trap(SHUTDOWN_MASKS);
}

static void trap_suspend(void)
{
	trap(SUSPEND);
}

static void trap_resume(void)
{
	trap(RESUME);
}

const struct action methods[] = {
	{ "trap-shutdown", trap_shutdown },
	{ "masked-at-shutdown", mask_at_shutdown },
	{ "trap-suspend", trap_suspend },
	{ "trap-resume", trap_resume },
	{}
};
