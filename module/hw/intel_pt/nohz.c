// SPDX-License-Identifier: GPL-2.0-only
/*
 * An isolated core has no periodic packets, which would soon fill its ring. Its entries to the
 * kernel and its exits get software timestamps, from tracepoints that fire on no other core.
 */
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
	return cf_user_boundary_hook(cf_probe_user_boundary, cf_probe_user_boundary);
}

/**
 * cf_nohz_exit() - undo cf_nohz_init()
 *
 * Context: Unloading, or a load that fails.
 */
void cf_nohz_exit(void)
{
	cf_user_boundary_unhook(cf_probe_user_boundary, cf_probe_user_boundary);
}
