// SPDX-License-Identifier: GPL-2.0-only
/*
 * An isolated core has no periodic packets, which would soon fill its ring. Its entries to the
 * kernel and its exits get software timestamps, from tracepoints that fire on no other core.
 */
#include <linux/tick.h>

#include "pt.h"

static void cf_probe_user_boundary(void *unused, int dummy)
{
	struct cf_cpu *c = this_cpu_ptr(&cf_cpus);

	if (cf_cpu_running(c) && c->desc->timing == CPUFLIGHT_TIMING_COARSE)
		cf_emit_timestamp();
}

/**
 * cf_nohz_init() - hook the entries and exits of isolated cores, if there are any
 *
 * Context: Module loading.
 * Return: 0 or a negative errno, which it has logged.
 */
int cf_nohz_init(void)
{
	int err;

	if (!tick_nohz_full_enabled())
		return 0;

	err = cf_tracepoint_hook(user_exit, cf_probe_user_boundary, NULL);
	if (err)
		return err;
	err = cf_tracepoint_hook(user_enter, cf_probe_user_boundary, NULL);
	if (err)
		cf_tracepoint_unhook(user_exit, cf_probe_user_boundary, NULL);
	return err;
}

/**
 * cf_nohz_exit() - undo cf_nohz_init()
 *
 * Context: Unloading, or a load that fails.
 */
void cf_nohz_exit(void)
{
	if (!tick_nohz_full_enabled())
		return;
	cf_tracepoint_unhook(user_enter, cf_probe_user_boundary, NULL);
	cf_tracepoint_unhook(user_exit, cf_probe_user_boundary, NULL);
}
