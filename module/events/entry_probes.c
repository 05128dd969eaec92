// SPDX-License-Identifier: GPL-2.0-only
/*
 * The probes that count what each visit to the kernel costs an isolated core. The kernel tracks
 * the entries and exits of those cores anyway, and its tracepoints for that fire on no other.
 */
#include <linux/tick.h>

#include "events/events.h"

static void entry_probe(void (*step)(struct cf_cpu *c))
{
	struct cf_cpu *c = this_cpu_ptr(&cf_cpus);

	WRITE_ONCE(c->busy, true);
	barrier();
	if (cf_cpu_running(c) && tick_nohz_full_cpu(c->cpu))
		step(c);
	smp_store_release(&c->busy, false);	/* after the record */
}

static void cf_probe_user_exit(void *unused, int dummy)
{
	entry_probe(cf_counts_note_entry);
}

static void cf_probe_user_enter(void *unused, int dummy)
{
	entry_probe(cf_counts_log_entry);
}

/**
 * cf_entry_probes_init() - hook the entries and exits of isolated cores, if those are to be counted
 *
 * Context: Module loading.
 * Return: 0 or a negative errno, which it has logged.
 */
int cf_entry_probes_init(void)
{
	if (!cf_params.nr_counters)
		return 0;
	return cf_user_boundary_hook(cf_probe_user_exit, cf_probe_user_enter);
}

/**
 * cf_entry_probes_exit() - undo cf_entry_probes_init()
 *
 * Context: Unloading, or a load that fails.
 */
void cf_entry_probes_exit(void)
{
	if (cf_params.nr_counters)
		cf_user_boundary_unhook(cf_probe_user_exit, cf_probe_user_enter);
}
