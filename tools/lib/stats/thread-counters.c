// SPDX-License-Identifier: GPL-2.0-or-later
#include <search.h>
#include <stdlib.h>

#include "stack/threads.h"
#include "stats/thread-counters.h"

struct tally {
	const struct cpuflight_thread *thread;	/* as it was last named */
	u32 idle_on;
	struct cf_sums sums;
	bool has_row;
};

struct census {
	void *tallies;				/* for tsearch(). It owns them. */
	DECLARE_VEC(list, struct tally *);
	struct cf_sums total;
};

static int compare_threads(const void *a, const void *b)
{
	const struct tally *first = a, *second = b;

	return compare_u64(first->thread->pid, second->thread->pid) ?:
	       compare_u64(first->idle_on, second->idle_on);
}

static struct tally *find_tally(struct census *census, const struct tally *key)
{
	struct tally **known = tfind(key, &census->tallies, compare_threads);

	return known ? *known : NULL;
}

static struct tally *add_tally(struct census *census, const struct tally *key)
{
	struct tally *tally = cf_alloc(1, sizeof(*tally));

	if (!tally)
		return NULL;
	*tally = *key;
	if (!tsearch(tally, &census->tallies, compare_threads)) {
		free(tally);
		cf_note_no_memory();
		return NULL;
	}
	// NOLINTNEXTLINE(bugprone-sizeof-expression): the list is of pointers
	return vec_append(&census->list, &tally, 1) ? NULL : tally;
}

static int add_timeslice(struct census *census, const struct cf_cpu *cpu,
			 const struct cpuflight_thread *thread,
			 const struct cpuflight_counts *counts)
{
	const struct tally key = { thread, thread->pid ? 0 : cpu->desc.cpu };
	struct tally *tally = find_tally(census, &key) ?: add_tally(census, &key);

	if (!tally)
		return -1;
	tally->thread = thread;
	cf_sums_add(&tally->sums, counts);
	cf_sums_add(&census->total, counts);
	return 0;
}

static int add_cpu(struct census *census, const struct cf_history *history,
		   const struct cf_scope *scope)
{
	const struct cpuflight_trigger *trigger = &history->trace.capture->trigger;
	const struct cf_cpu *cpu = history->trace.cpu;
	const struct cf_stretch window = cf_stretch_of(scope, history);
	size_t last = trigger->late_mark && !scope->untrimmed ?
		      vec_rank(&cpu->switches, time, trigger->time) : cpu->switches.count;
	bool has_begun = false;
	u64 end = 0;

	for (size_t record = 0; record <= last; record++) {
		const struct cpuflight_counts *counts = cf_timeslice_counts(cpu, record);
		const struct cpuflight_thread *thread = cf_thread_ended_by(cpu, record);
		u64 start = counts ? counts->since : end;

		end = record < cpu->switches.count ? cpu->switches.data[record].time :
						     cpu->desc.stop_time ?: UINT64_MAX;

		/* The log of counts may not reach as far back as that of the switches. */
		has_begun |= counts || record == last;
		if (!has_begun || !thread || !cf_wants_thread(&scope->filter, thread) ||
		    end <= window.from || start >= window.until)
			continue;

		/* There is no telling which of its events fell inside the window. */
		if (start < window.from || end > window.until)
			counts = NULL;
		if (add_timeslice(census, cpu, thread, counts))
			return -1;
	}
	return 0;
}

static int compare_longest_first(const void *a, const void *b)
{
	const struct tally *first = *(void * const *)a, *second = *(void * const *)b;

	return compare_u64(second->sums.ticks, first->sums.ticks) ?: compare_threads(first, second);
}

static int fill_rows(struct cf_counts *counts, struct census *census)
{
	vec_for_each(row, &counts->rows) {
		const struct tally key = { row->thread, row->idle_on };
		struct tally *tally = row->thread && row->context == CF_CONTEXT_TASK ?
				      find_tally(census, &key) : NULL;

		if (tally) {
			row->counters = &tally->sums;
			tally->has_row = true;
		}
	}

	// NOLINTNEXTLINE(bugprone-sizeof-expression): the list is of pointers
	vec_sort(&census->list, compare_longest_first);
	vec_for_each(tally, &census->list) {
		const struct cf_count row = {
			.thread = (*tally)->thread,
			.idle_on = (*tally)->idle_on,
			.context = CF_CONTEXT_TASK,
			.counters = &(*tally)->sums,
		};

		if (!(*tally)->has_row && vec_append(&counts->rows, &row, 1))
			return -1;
	}
	counts->total.counters = census->total.parts ? &census->total : NULL;
	return 0;
}

int cf_add_thread_counters(struct cf_counts *counts, const struct cf_recording *recording,
			   const struct cf_scope *scope)
{
	if (!cf_nr_counters(recording->capture) || cf_picks_functions(&scope->filter) ||
	    scope->filter.hidden.count)
		return 0;

	counts->counters = cf_alloc(1, sizeof(struct census));
	if (!counts->counters)
		return -1;
	vec_for_each(history, &recording->cpus) {
		if (add_cpu(counts->counters, history, scope))
			return -1;
	}
	return fill_rows(counts, counts->counters);
}

void cf_free_thread_counters(struct cf_counts *counts)
{
	struct census *census = counts->counters;

	if (!census)
		return;
	tdestroy(census->tallies, free);
	free(census->list.data);
	free(census);
}
