// SPDX-License-Identifier: GPL-2.0-or-later
#include "preflight/preflight.h"
#include "source/source.h"

int cf_preflight(struct cf_preflight *preflight)
{
	preflight->no_hardware = !cf_machine_has_trace_hardware();
	if (preflight->no_hardware) {
		cf_not_ok(preflight, "hardware", CF_PROBLEM,
			  "record on bare metal, since virtual machines usually hide it; there, look for a setting in the firmware",
			  "this machine shows neither Intel PT nor Arm CoreSight");
	} else {
		/* Early, before our own work has pushed much of the history out. */
		if (cf_check_recorder(preflight))
			cf_check_history(preflight);
		cf_check_kernel(preflight);
		cf_check_programs(preflight);
	}

	cf_conclude(preflight);
	fflush(preflight->view.out);
	return preflight->failed ? cf_no_memory() : cf_view_check(&preflight->view);
}
