// SPDX-License-Identifier: GPL-2.0-only
/*
 * The way to an ETR is made of devices, which sleep and shut down like any other. Their clocks and
 * their SMMU go after them. So we record through drivers' methods only until it is their turn.
 */
#include <linux/platform_device.h>
#include <linux/pm.h>

#include "topology.h"

static struct platform_device *device;

static int etr_suspend_late(struct device *dev)
{
	return cf_recorder_sleep();
}

static int etr_resume(struct device *dev)
{
	cf_recorder_wake();
	return 0;
}

/* An SMMU may go to sleep in the first phase. */
static int etr_suspend(struct device *dev)
{
	return cf_any_part_has_iommu() ? etr_suspend_late(dev) : 0;
}

static int etr_resume_early(struct device *dev)
{
	return cf_any_part_has_iommu() ? 0 : etr_resume(dev);
}

/* Being newer than the parts, our device comes before them in each phase of a sleep. */
static const struct dev_pm_ops sleep_ops = {
	SYSTEM_SLEEP_PM_OPS(etr_suspend, etr_resume)
	LATE_SYSTEM_SLEEP_PM_OPS(etr_suspend_late, etr_resume_early)
};

static struct platform_driver driver = {
	.driver = {
		.name = KBUILD_MODNAME,
		.pm = &sleep_ops,
		.probe_type = PROBE_FORCE_SYNCHRONOUS,
		.suppress_bind_attrs = true,
	},
};

/* Both functions take the device. A shutdown method of our own would run too early. */
static void hook_device_shutdown(const struct cf_call *call)
{
	const struct cf_args_amba_shutdown *args = call->args;

	if (cf_is_part(args->dev))
		cf_shut_down();
}

static struct cf_hook hooks[] = {
	CF_HOOK(amba_shutdown, hook_device_shutdown),
	CF_HOOK(platform_shutdown, hook_device_shutdown),
	{}
};

static int etr_add_pm_device(void)
{
	int err = platform_driver_register(&driver);

	if (err)
		return err;
	device = platform_device_register_simple(KBUILD_MODNAME, PLATFORM_DEVID_NONE, NULL, 0);
	if (!IS_ERR(device) && device->dev.driver)
		return 0;

	platform_device_unregister(device);
	platform_driver_unregister(&driver);
	return PTR_ERR_OR_ZERO(device) ?: -ENXIO;
}

/**
 * cf_etr_power_init() - follow the sleep and the shutdown of the devices on the way to an ETR
 *
 * Context: Module loading.
 * Return: 0 or a negative errno, which it has logged.
 */
int cf_etr_power_init(void)
{
	int err = cf_hooks_arm_if_possible(hooks);

	if (err)
		return err;
	err = etr_add_pm_device();
	if (err) {
		pr_err("cannot follow sleep: %pe\n", ERR_PTR(err));
		cf_hooks_disarm(hooks);
	}
	return err;
}

/**
 * cf_etr_power_exit() - undo cf_etr_power_init()
 *
 * Context: Unloading, or a load that fails.
 */
void cf_etr_power_exit(void)
{
	platform_device_unregister(device);
	platform_driver_unregister(&driver);
	cf_hooks_disarm(hooks);
}
