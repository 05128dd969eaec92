// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sleep and shutdown. Drivers crash in their methods for those, so recording stops as late as it
 * can and starts again as early. The other CPUs go offline for a sleep, which stops them.
 */
#include <linux/reboot.h>
#include <linux/string.h>
#include <linux/suspend.h>

#include "recorder/recorder.h"

/* A CPU that is locked up must not hold up a reboot. One that is merely slow still stops. */
#define SHUTDOWN_WAIT_MS	1

static u64 fell_asleep_at;

/* The trace that we have would seem to come after all that follows. Every CPU is stopped. */
static void power_begin_epoch(void)
{
	unsigned int cpu, id, kind;

	cf_change_log_end_epoch(fell_asleep_at);
	for_each_stream_id(id) {
		if (cf_stream(id)->allocated)
			cf_stream_discard(cf_stream(id));
	}
	for_each_cpu(cpu, &cf_params.cpus) {
		struct cf_cpu *c = cf_cpu(cpu);

		for_each_log_kind(kind)
			cf_log_clear(&c->logs[kind]);
		c->desc->stop_cause = CPUFLIGHT_CAUSE_NONE;
		c->desc->stop_time = 0;
		c->desc->flags = cf_epoch << CPUFLIGHT_EPOCH_SHIFT;
	}
}

/* On the last CPU, either side of the platform's sleep or of hibernation's image */
static void power_probe_suspend_resume(void *unused, const char *phase, int detail, bool begins)
{
	if (!strcmp(phase, "syscore_suspend") && !begins) {
		cf_cpu_pause_local(CPUFLIGHT_CAUSE_SUSPEND);
		fell_asleep_at = cf_clock();
	} else if (!strcmp(phase, "syscore_resume") && begins) {
		if (cf_clock() < fell_asleep_at)
			power_begin_epoch();
		cf_cpu_resume_local(CPUFLIGHT_CAUSE_SUSPEND);
	}
}

static int power_pm_notify(struct notifier_block *nb, unsigned long event, void *unused)
{
	switch (event) {
	case PM_HIBERNATION_PREPARE:
		/* We would wake to find our tables gone, and write wherever they then pointed. */
		if (cf_has_reserved_mem()) {
			pr_err("cannot hibernate: the image would lack reserved RAM (unload cpuflight first)\n");
			return notifier_from_errno(-EBUSY);
		}
		fallthrough;
	case PM_SUSPEND_PREPARE:
		cf_counters_suspend();
		return NOTIFY_OK;
	case PM_POST_HIBERNATION:
	case PM_POST_SUSPEND:
		cf_counters_resume();
		return NOTIFY_OK;
	case PM_RESTORE_PREPARE:
		/* The rings' pages are about to be another kernel's. */
		return notifier_from_errno(cf_recorder_sleep());
	case PM_POST_RESTORE:
		cf_recorder_wake();
		return NOTIFY_OK;
	default:
		return NOTIFY_DONE;
	}
}

static struct notifier_block sleep_notifier = { .notifier_call = power_pm_notify };

static bool cpu_has_local_claim(const struct cf_cpu *c)
{
	return READ_ONCE(c->has_local_claim) || READ_ONCE(c->busy);
}

/**
 * cf_shut_down() - stop the hardware for good, or it would write into the next kernel's memory
 *
 * The hooks stay, so a later crash is still named as one.
 *
 * Context: Any but an NMI. It takes no lock of ours and does not sleep.
 */
void cf_shut_down(void)
{
	unsigned long flags;
	unsigned int cpu;

	raw_local_irq_save(flags);
	if (!READ_ONCE(cf_is_shut_down)) {
		/* A CPU that is starting sees this, or we see its claim. */
		smp_store_mb(cf_is_shut_down, true);
		cf_ipi_send(cpu_has_local_claim);
		cf_cpu_update();
		cf_spin_for_cpus(cpu_has_local_claim, SHUTDOWN_WAIT_MS);
		cf_sinks_stop();
		for_each_cpu(cpu, &cf_params.cpus)
			cf_cpu_release_shared(cf_cpu(cpu));
		cf_mirror_close();
	}
	raw_local_irq_restore(flags);
}

static void hook_shutdown(const struct cf_call *call)
{
	cf_shut_down();
}

/* Both come after the drivers' methods. A kexec passes the first only since Linux 6.8. */
static struct cf_hook shutdown_hooks[] = {
	CF_HOOK(syscore_shutdown, hook_shutdown),
	CF_HOOK(machine_shutdown, hook_shutdown),
	{}
};

/* This comes before them. */
static int power_reboot_notify(struct notifier_block *nb, unsigned long event, void *unused)
{
	if (!shutdown_hooks[0].armed || !shutdown_hooks[1].armed)
		cf_shut_down();
	return NOTIFY_OK;
}

static struct notifier_block reboot_notifier = { .notifier_call = power_reboot_notify };

/**
 * cf_power_init() - follow sleep, hibernation and shutdown
 *
 * Context: Module loading.
 * Return: 0 or a negative errno, which it has logged.
 */
int cf_power_init(void)
{
	int err = cf_hooks_arm_if_possible(shutdown_hooks);

	if (err)
		return err;
	err = cf_tracepoint_hook(suspend_resume, power_probe_suspend_resume, NULL);
	if (err) {
		cf_hooks_disarm(shutdown_hooks);
		return err;
	}
	register_pm_notifier(&sleep_notifier);
	register_reboot_notifier(&reboot_notifier);
	return 0;
}

/**
 * cf_power_exit() - undo cf_power_init()
 *
 * Context: Unloading, or a load that fails.
 */
void cf_power_exit(void)
{
	unregister_reboot_notifier(&reboot_notifier);
	unregister_pm_notifier(&sleep_notifier);
	cf_tracepoint_unhook(suspend_resume, power_probe_suspend_resume, NULL);
	cf_hooks_disarm(shutdown_hooks);
}
