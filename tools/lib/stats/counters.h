/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the hardware's performance counters have counted in a timeslice or an entry, and in many. */
#ifndef CF_STATS_COUNTERS_H
#define CF_STATS_COUNTERS_H

#include "recording/filter.h"

/* A sum is only a lower bound unless all of its parts are known. */
struct cf_sums {
	u64 parts;
	u64 known[CPUFLIGHT_MAX_COUNTERS];	/* so many of them */
	u64 values[CPUFLIGHT_MAX_COUNTERS];
	u64 ticks;				/* how long the parts that have a record took */
};

static inline u64 cf_counted_ticks(const struct cpuflight_counts *counts)
{
	return counts->time - min_u64(counts->since, counts->time);
}

/**
 * cf_sums_add() - add a part to some sums
 * @sums: the sums
 * @counts: the part's, or NULL if nothing is known of it
 */
void cf_sums_add(struct cf_sums *sums, const struct cpuflight_counts *counts);

/**
 * cf_timeslice_counts() - find the counts of a timeslice
 * @cpu: the CPU
 * @record: the context switch that ends it, or their number for the last
 *
 * Return: the counts, or NULL if they are not on record.
 */
const struct cpuflight_counts *cf_timeslice_counts(const struct cf_cpu *cpu, size_t record);

/**
 * cf_entry_counts() - find the counts of an entry to the kernel from user mode
 * @cpu: the CPU
 * @from: a time at about its start
 * @until: and one at about its end
 *
 * Return: the counts, or NULL unless just one entry is on record for that time.
 */
const struct cpuflight_counts *cf_entry_counts(const struct cf_cpu *cpu, u64 from, u64 until);

#endif
