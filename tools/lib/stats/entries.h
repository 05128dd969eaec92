/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Each time that a CPU entered the kernel or was interrupted in it: why, and for how long. */
#ifndef CF_STATS_ENTRIES_H
#define CF_STATS_ENTRIES_H

#include "stats/counters.h"

/* Those of one CPU with the same cause and handler */
struct cf_entry_row {
	u32 cpu;
	const char *cause;
	const struct cf_function *handler;	/* NULL if none stands out */
	u64 count;
	u64 timed;				/* so many of them have a known duration */
	u64 total, worst;			/* of those, in ticks */
	u64 worst_at;
	struct cf_sums counters;		/* of those that the recorder has counted */
};

struct cf_entries {
	DECLARE_VEC(rows, struct cf_entry_row);	/* by CPU, and the longest in all first */
	u64 gaps;
};

/**
 * cf_count_entries() - count and time each CPU's entries to the kernel
 * @recording: the recording
 * @scope: the times and threads in which those that are wanted begin
 * @entries: the caller frees its rows, after a failure too
 *
 * Return: 0, or -1 if decoding fails or memory is lacking.
 */
int cf_count_entries(const struct cf_recording *recording, const struct cf_scope *scope,
		     struct cf_entries *entries);

#endif
