/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Cuts a recording down to its last moments, by timestamps alone. */
#ifndef CF_EXPORT_TRIM_H
#define CF_EXPORT_TRIM_H

#include "packet/rewrite.h"

struct cf_trim {
	u64 ticks;
	bool has_warned;
	u64 since[CF_MAX_CPUS];		/* a time before all that is left of each, or 0 */
};

/* Its context is a struct cf_trim. */
cf_rewriter cf_trim_trace;

/* After that */
int cf_trim_logs(const struct cf_trim *trim, struct cf_cpu *cpu);

#endif
