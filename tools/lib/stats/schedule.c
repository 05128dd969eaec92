// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A task that has slept was woken between that and its next timeslice. If the traces have only one
 * wakeup then which no other task accounts for, that is probably the one.
 */
#include <stdlib.h>

#include "stack/threads.h"
#include "stats/counters.h"
#include "stats/schedule.h"

/* A wakeup may be on its way to a CPU as that goes idle. */
#define IN_FLIGHT_NS	100000

/* These keep the time in proportion to the trace. */
#define MAX_CANDIDATES	256
#define MAX_PASSES	8

static int add_timeslices(struct cf_schedule *schedule, const struct cf_history *history,
			  u64 until)
{
	const struct cf_cpu *cpu = history->trace.cpu;
	size_t count = vec_rank(&cpu->switches, time, until);
	struct cf_timeslice slice = { cpu };

	for (; slice.record < count; slice.record++) {
		const struct cpuflight_switch *record = cf_timeslice_record(&slice);

		slice.thread = &record->prev;
		slice.end = record->time;
		slice.counts = cf_timeslice_counts(cpu, slice.record);
		if (vec_append(&schedule->timeslices, &slice, 1))
			return -1;
		slice.start = record->flags & CPUFLIGHT_SWITCH_PAUSE ? 0 : record->time;
	}

	slice.thread = count < cpu->switches.count ? &cf_timeslice_record(&slice)->prev :
						     cf_last_thread(cpu);
	slice.counts = cf_timeslice_counts(cpu, count);
	slice.record = cpu->switches.count;
	slice.end = max_u64(min_u64(history->ending.time, until), slice.start);
	return slice.thread ? vec_append(&schedule->timeslices, &slice, 1) : 0;
}

int cf_schedule_init(struct cf_schedule *schedule, const struct cf_recording *recording,
		     bool untrimmed)
{
	const struct cpuflight_trigger *trigger = &recording->capture->trigger;

	*schedule = (struct cf_schedule) {};
	vec_for_each(history, &recording->cpus) {
		if (add_timeslices(schedule, history,
				   trigger->late_mark && !untrimmed ? trigger->time : UINT64_MAX))
			return -1;
	}
	return 0;
}

void cf_schedule_free(struct cf_schedule *schedule)
{
	free(schedule->timeslices.data);
	free(schedule->wakeups.data);
}

/* A timeslice that has ended, under its thread and how many that had ended by then */
struct departure {
	u64 key;
	const struct cf_timeslice *slice;
};

/* When a timeslice's thread can have been woken */
struct window {
	struct cf_timeslice *slice;
	const struct cf_timeslice *before;	/* its last, or NULL */
	u64 from;
	bool is_after_idle;
	bool is_first;				/* of a task that has just been forked */
};

struct matcher {
	struct cf_schedule *schedule;
	const struct cf_capture *capture;
	u64 covered_from;			/* all CPUs' traces are there from then on */

	DECLARE_VEC(departures, struct departure);
	DECLARE_VEC(windows, struct window);
};

static int compare_departures(const void *a, const void *b)
{
	const struct departure *first = a, *second = b;

	return compare_u64(first->key, second->key);
}

static int index_departures(struct matcher *matcher)
{
	vec_for_each(slice, &matcher->schedule->timeslices) {
		const struct cpuflight_switch *record = cf_timeslice_record(slice);
		struct departure departure = { 0, slice };

		if (!record || !(record->flags & CPUFLIGHT_SWITCH_HAS_STATE))
			continue;
		departure.key = (u64)record->prev.pid << 32 | record->prev_turns;
		if (vec_append(&matcher->departures, &departure, 1))
			return -1;
	}
	vec_sort(&matcher->departures, compare_departures);
	return 0;
}

static const struct cf_timeslice *find_departure(const struct matcher *matcher,
						 const struct cpuflight_switch *arrival)
{
	u64 key = (u64)arrival->next_pid << 32 | arrival->next_turns;
	const struct departure *all = matcher->departures.data;
	size_t rank = vec_rank(&matcher->departures, key, key);

	return all && rank && all[rank - 1].key == key ? all[rank - 1].slice : NULL;
}

static bool was_asleep(const struct cpuflight_switch *record)
{
	u32 state = record->flags >> CPUFLIGHT_SWITCH_STATE_SHIFT;

	return state && !(state & CPUFLIGHT_TASK_WAKING) &&
	       !(record->flags & CPUFLIGHT_SWITCH_PREEMPTED);
}

/* An idle CPU had nothing to run, so what it runs next has been woken since, or else moved. */
static int add_window(struct matcher *matcher, struct cf_timeslice *slice)
{
	const struct cf_timeslice *last = slice - 1;
	const struct cpuflight_switch *arrival = cf_timeslice_record(last);
	struct window window = { slice, find_departure(matcher, arrival), 0, !last->thread->pid };
	u64 in_flight = cf_ticks_in(matcher->capture, IN_FLIGHT_NS);

	window.is_first = !arrival->next_turns && (arrival->flags & CPUFLIGHT_SWITCH_HAS_STATE);
	if (window.before ? !was_asleep(cf_timeslice_record(window.before)) :
			    !window.is_after_idle && !window.is_first)
		return 0;
	if (window.is_first)
		window.from = matcher->covered_from;
	if (window.is_after_idle)
		window.from = last->start - min_u64(last->start, in_flight);
	if (window.before)
		window.from = max_u64(window.from, window.before->end);
	return vec_append(&matcher->windows, &window, 1);
}

/* On one CPU, the order of the records is exact where the times are not. */
static bool fits(const struct window *window, const struct cf_wakeup *wakeup)
{
	const struct cf_timeslice *slice = window->slice, *before = window->before;

	if (wakeup->is_taken || wakeup->moment.latest < window->from)
		return false;
	if (!wakeup->is_gap && wakeup->is_first != window->is_first)
		return false;
	if (!wakeup->thread)
		return true;
	return !(wakeup->cpu == slice->cpu->desc.cpu && wakeup->time_out > slice->start) &&
	       !(before && wakeup->cpu == before->cpu->desc.cpu && wakeup->time_out <= before->end);
}

/* An idle CPU's interrupt may wake a task for another CPU. One for itself preempts, with no IPI. */
static bool ends_idle(const struct cf_wakeup *wakeup, const struct cf_timeslice *slice)
{
	return wakeup->cpu == slice->cpu->desc.cpu && wakeup->time_out == slice->start &&
	       wakeup->preempts && !wakeup->sends_ipi;
}

/* With @is_local, only a wakeup by an interrupt of the idle CPU itself counts. */
static struct cf_wakeup *find_only(const struct matcher *matcher, const struct window *window,
				   bool is_local)
{
	const struct cf_timeslice *slice = window->slice;
	size_t rank = vec_rank(&matcher->schedule->wakeups, moment.earliest, slice->start);
	struct cf_wakeup *found = NULL;

	if (is_local ? !window->is_after_idle : window->from < matcher->covered_from)
		return NULL;
	for (size_t seen = 0; rank-- && seen < MAX_CANDIDATES; seen++) {
		struct cf_wakeup *wakeup = &matcher->schedule->wakeups.data[rank];

		if (wakeup->reach < window->from)
			return found;
		if (!fits(window, wakeup) || (is_local && !ends_idle(wakeup, slice)))
			continue;
		if (found || wakeup->is_gap)
			return NULL;
		found = wakeup;
	}
	return is_local || window->is_first || rank == SIZE_MAX ? found : NULL;
}

/* Returns whether it has matched any. */
static bool match_once(struct matcher *matcher, bool is_local)
{
	bool has_matched = false;

	vec_for_each(window, &matcher->windows) {
		struct cf_wakeup *wakeup = window->slice->wakeup ? NULL :
					   find_only(matcher, window, is_local);

		if (wakeup) {
			wakeup->is_taken = true;
			window->slice->wakeup = wakeup;
			has_matched = true;
		}
	}
	return has_matched;
}

static int compare_windows(const void *a, const void *b)
{
	const struct window *first = a, *second = b;

	return compare_u64(first->slice->start, second->slice->start);
}

int cf_match_wakeups(struct cf_schedule *schedule, const struct cf_recording *recording)
{
	struct matcher matcher = { schedule, recording->capture };
	int err = index_departures(&matcher);

	if (recording->cpus.count < recording->capture->cpus.count)
		matcher.covered_from = UINT64_MAX;
	vec_for_each(history, &recording->cpus)
		matcher.covered_from = max_u64(matcher.covered_from,
					       history->trace.start_time ?: UINT64_MAX);
	vec_for_each(slice, &schedule->timeslices) {
		if (!err && slice->start && slice->thread->pid)
			err = add_window(&matcher, slice);
	}
	vec_sort(&matcher.windows, compare_windows);

	for (int pass = 0; !err && pass < MAX_PASSES; pass++) {
		if (!match_once(&matcher, false) && !match_once(&matcher, true))
			break;
	}
	free(matcher.departures.data);
	free(matcher.windows.data);
	return err;
}
