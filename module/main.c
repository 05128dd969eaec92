// SPDX-License-Identifier: GPL-2.0-only
/* cpuflight: a flight recorder of every CPU's last instructions. */
#include <linux/crash_dump.h>
#include <linux/module.h>

#include "debugfs.h"
#include "hw/hw.h"

static int backend_init(void)
{
	return cf_backend->init ? cf_backend->init() : 0;
}

static void backend_exit(void)
{
	if (cf_backend->exit)
		cf_backend->exit();
}

/* In the order of loading. Each logs why it fails. Hooks come after all that they use. */
static const struct {
	int (*init)(void);
	void (*exit)(void);
} parts[] = {
	{ cf_perf_init, cf_perf_exit },
	{ cf_claim_init },
	{ cf_mirror_init, cf_mirror_exit },
	{ cf_live_set_init, cf_live_set_exit },
	{ cf_anchor_init, cf_anchor_exit },
	{ backend_init, backend_exit },
	{ cf_recorder_init, cf_recorder_exit },
	{ cf_live_copy_init, cf_live_copy_exit },
	{ cf_text_init, cf_text_exit },
	{ cf_filter_init, cf_filter_exit },
	{ cf_kdump_init, cf_kdump_exit },
	{ cf_incident_copy_init, cf_incident_copy_exit },
	{ cf_incident_init, cf_incident_exit },
	{ cf_ipi_init, cf_ipi_exit },
	{ cf_reclaim_init, cf_reclaim_exit },
	{ cf_crash_hooks_init, cf_crash_hooks_exit },
	{ cf_power_init, cf_power_exit },
	{ cf_console_init, cf_console_exit },
	{ cf_sched_probe_init, cf_sched_probe_exit },
	{ cf_entry_probes_init, cf_entry_probes_exit },
	{ cf_object_probes_init, cf_object_probes_exit },
	{ cf_stall_init, cf_stall_exit },
	{ cf_kvm_init, cf_kvm_exit },
	{ cf_messages_init, cf_messages_exit },
	{ cf_triggers_init, cf_triggers_exit },
};

static void exit_parts(size_t count)
{
	while (count--) {
		if (parts[count].exit)
			parts[count].exit();
	}
}

/*
 * Hooks patch the kernel's text, so they go in before tracing starts. This
 * function is not __init: its tail is traced, and must still be there to decode.
 */
static int cpuflight_init(void)
{
	size_t count = 0;
	int err;

	/* Its memory is scarce, and its hardware may be as the crash left it. */
	if (is_kdump_kernel()) {
		pr_err("not recording in a capture kernel\n");
		return -ENODEV;
	}

	err = cf_params_parse();
	if (err)
		return err;
	cf_backend = cf_find_backend();
	if (!cf_backend)
		return -ENODEV;

	while (!err && count < ARRAY_SIZE(parts)) {
		err = parts[count].init();
		count += !err;
	}
	if (!err) {
		cf_text_start();
		err = cf_recorder_start();
	}
	if (err) {
		exit_parts(count);
		return err;
	}

	cf_mirror_commit();
	/* Last, since an open file cannot keep a module that fails to load. */
	cf_debugfs_init();
	return 0;
}

static void __exit cpuflight_exit(void)
{
	cf_debugfs_exit();
	cf_snapshots_exit();
	cf_recorder_stop();
	exit_parts(ARRAY_SIZE(parts));
}

module_init(cpuflight_init);
module_exit(cpuflight_exit);

MODULE_DESCRIPTION("Flight recorder of every CPU's last instructions");
MODULE_LICENSE("GPL");
