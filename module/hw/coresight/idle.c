// SPDX-License-Identifier: GPL-2.0-only
/*
 * A CPU that is powered down in idle loses its trace registers, and what they
 * had yet to write. So we stop before, and start afresh after.
 */
#include <linux/cpu_pm.h>
#include <linux/rcupdate.h>

#include "coresight.h"

static int idle_cpu_pm_notify(struct notifier_block *nb, unsigned long event, void *unused)
{
	if (event == CPU_PM_ENTER)
		cf_cpu_pause_local(CPUFLIGHT_CAUSE_IDLE);
	else if (event == CPU_PM_EXIT || event == CPU_PM_ENTER_FAILED)
		cf_cpu_resume_local(CPUFLIGHT_CAUSE_IDLE);
	return NOTIFY_OK;
}

/* After coresight_etm4x, which would otherwise save our cleared TRFCR, and restore it over ours */
static struct notifier_block power_notifier = { .notifier_call = idle_cpu_pm_notify,
						.priority = -1 };

/**
 * cf_idle_init() - pause each CPU's trace while the CPU is powered down in idle
 *
 * Context: Module loading.
 * Return: 0 or a negative errno.
 */
int cf_idle_init(void)
{
	return cpu_pm_register_notifier(&power_notifier);
}

/**
 * cf_idle_exit() - undo cf_idle_init()
 *
 * Context: Unloading, or a load that fails.
 */
void cf_idle_exit(void)
{
	cpu_pm_unregister_notifier(&power_notifier);
	synchronize_rcu();
}
