/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How much each thread or function did. Counts are exact; times and cycles are shared out. */
#ifndef CF_STATS_COUNTS_H
#define CF_STATS_COUNTS_H

#include "stats/counters.h"

enum cf_count_by {
	CF_BY_THREAD,		/* and within it, by context */
	CF_BY_FUNCTION,
};

enum cf_measure {
	CF_INSNS,
	CF_BRANCHES,		/* that were taken */
	CF_CALLS,		/* made by a thread, or of a function */
	CF_TICKS,
	CF_CYCLES,
	CF_NR_MEASURES
};

struct cf_count {
	const struct cf_function *function;	/* NULL for code with no name */
	const struct cpuflight_thread *thread;	/* NULL where it is not known */
	u32 idle_on;				/* the CPU, if that is PID 0 */
	enum cf_context context;
	u64 of[CF_NR_MEASURES];
	u64 pending[CF_NR_MEASURES];		/* instructions that await a share of each */
	const struct cf_sums *counters;		/* all of its thread's, in one row; or NULL */
};

struct cf_counts {
	DECLARE_VEC(rows, struct cf_count);	/* those with the most instructions first */
	struct cf_count total;
	u64 gaps;
	void *counters;				/* see stats/thread-counters.h */
};

/**
 * cf_count_flow() - count what each thread or function did
 * @recording: the recording
 * @by: which of the two
 * @scope: what is to be counted
 * @counts: the caller frees its rows, after a failure too
 *
 * Return: 0, or -1 if decoding fails or memory is lacking.
 */
int cf_count_flow(const struct cf_recording *recording, enum cf_count_by by,
		  const struct cf_scope *scope, struct cf_counts *counts);

#endif
