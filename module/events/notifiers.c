// SPDX-License-Identifier: GPL-2.0-only
/*
 * Learns of a crash where ftrace is off. These all come after the kernel has
 * begun to print, and there is no last chance behind them, so they freeze
 * whatever trigger_on says: nothing may write into a capture kernel.
 */
#include <linux/kdebug.h>
#include <linux/panic_notifier.h>
#include <linux/printk.h>

#include "events/events.h"

static int crash_die_notify(struct notifier_block *nb, unsigned long event, void *unused)
{
	if (event == DIE_OOPS) {
		cf_event_oops();
		cf_kdump_copy();
	}
	return NOTIFY_DONE;
}

static int crash_panic_notify(struct notifier_block *nb, unsigned long event, void *unused)
{
	cf_event_panic();
	return NOTIFY_DONE;
}

/*
 * By default, panic() starts a capture kernel without calling its notifiers. Anybody who can write
 * to /dev/kmsg can say the words.
 */
static void crash_probe_console(void *unused, const char *text, size_t length)
{
	if (oops_in_progress && str_has_prefix(text, "Kernel panic - not syncing")) {
		cf_event_panic();
		cf_kdump_copy();
	}
}

static struct notifier_block die_notifier = { .notifier_call = crash_die_notify,
					      .priority = INT_MAX };
static struct notifier_block panic_notifier = { .notifier_call = crash_panic_notify,
						.priority = INT_MAX };

/**
 * cf_notifiers_init() - register the notifiers that stand in for the crash hooks
 *
 * Context: Module loading.
 * Return: 0 or a negative errno, which it has logged.
 */
int cf_notifiers_init(void)
{
	int err = cf_tracepoint_hook(console, crash_probe_console, NULL);

	if (err)
		return err;
	register_die_notifier(&die_notifier);
	atomic_notifier_chain_register(&panic_notifier_list, &panic_notifier);
	return 0;
}

/**
 * cf_notifiers_exit() - undo cf_notifiers_init()
 *
 * Context: Unloading, or a load that fails.
 */
void cf_notifiers_exit(void)
{
	atomic_notifier_chain_unregister(&panic_notifier_list, &panic_notifier);
	unregister_die_notifier(&die_notifier);
	cf_tracepoint_unhook(console, crash_probe_console, NULL);
}
