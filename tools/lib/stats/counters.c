// SPDX-License-Identifier: GPL-2.0-or-later
#include "stats/counters.h"

/* An entry that lasts while more timeslices than this end is not looked for. */
#define MAX_CANDIDATES	256

void cf_sums_add(struct cf_sums *sums, const struct cpuflight_counts *counts)
{
	sums->parts++;
	if (!counts)
		return;

	sums->ticks += cf_counted_ticks(counts);
	for (int i = 0; i < CPUFLIGHT_MAX_COUNTERS; i++) {
		if (counts->known & BIT(i)) {
			sums->known[i]++;
			sums->values[i] += counts->values[i];
		}
	}
}

static const struct cpuflight_counts *logged_at(const struct cf_cpu *cpu, u64 time)
{
	size_t rank = vec_rank(&cpu->counts, time, time);

	/* On a slow clock, an entry may end in the same tick. */
	for (int tries = 2; tries-- && rank-- && cpu->counts.data[rank].time == time;) {
		if (cpu->counts.data[rank].kind == CPUFLIGHT_COUNTS_TIMESLICE)
			return &cpu->counts.data[rank];
	}
	return NULL;
}

const struct cpuflight_counts *cf_timeslice_counts(const struct cf_cpu *cpu, size_t record)
{
	const struct cpuflight_counts *last = &cpu->desc.counts;

	if (record < cpu->switches.count)
		return logged_at(cpu, cpu->switches.data[record].time);

	/* A CPU that has not stopped by itself has not read its counters. */
	if (last->kind != CPUFLIGHT_COUNTS_TIMESLICE || last->time != cpu->desc.stop_time)
		return NULL;
	return record && cpu->switches.data[record - 1].time >= last->time ? NULL : last;
}

const struct cpuflight_counts *cf_entry_counts(const struct cf_cpu *cpu, u64 from, u64 until)
{
	const struct cpuflight_counts *found = NULL;
	size_t first = vec_rank(&cpu->counts, time, from);

	for (size_t i = first; i < cpu->counts.count; i++) {
		const struct cpuflight_counts *counts = &cpu->counts.data[i];

		if (i - first == MAX_CANDIDATES)
			return NULL;
		if (counts->kind != CPUFLIGHT_COUNTS_ENTRY)
			continue;
		if (counts->since > until)
			break;
		if (found)
			return NULL;
		found = counts;
		if (counts->time >= until)
			break;
	}
	return found;
}
