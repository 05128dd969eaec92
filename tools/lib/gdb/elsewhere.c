// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A replay has only some of what the other CPUs ran. A breakpoint needs no values, so we look for
 * it in the rest of their traces too. A watchpoint does need them, and the user is told.
 */
#include "gdb/target.h"
#include "trace/cursor.h"

struct search {
	struct cf_target *target;
	bool backwards;
	bool has_breakpoints, has_watchpoints;
	u64 since, until;	/* the times of the flows that are still of interest */
	struct cf_spot *found;
};

static bool is_in_replay(const struct search *search, struct cf_spot spot)
{
	const struct cf_position *position = &search->target->position;
	size_t step = cf_step_at(position, spot);

	return step >= position->first && step <= position->last;
}

/* Takes the hit that the run would come to first. */
static bool look_at(struct search *search, const struct cf_history *history,
		    const struct cf_flow *block)
{
	struct cf_spot spot = { history, block->place, block->address, .is_insn = true };
	struct cf_stop *stop = &search->target->stop;
	bool is_hit = false;

	if (search->has_watchpoints && !stop->is_partial)
		stop->is_partial = !is_in_replay(search, spot);
	for (size_t i = 0; i < block->count; spot.address += block->sizes[i++]) {
		if (cf_breakpoint_at(search->target, spot.address) &&
		    (search->backwards || !is_hit) && !is_in_replay(search, spot)) {
			*search->found = spot;
			is_hit = true;
		}
	}
	if (is_hit)
		*(search->backwards ? &search->since : &search->until) = block->time;
	return is_hit;
}

static int search_cpu(struct search *search, const struct cf_history *history)
{
	u64 from = search->backwards ? search->until : search->since;
	struct cf_cursor cursor;
	int result = cf_cursor_open(&cursor, &history->trace) ?: cf_cursor_seek_time(&cursor, from);

	while (!result && (search->has_breakpoints || !search->target->stop.is_partial)) {
		const struct cf_flow *flow = cursor.flow;

		if (search->backwards ? flow->time && flow->time <= search->since :
					flow->time >= search->until)
			break;
		if (flow->kind == CF_FLOW_BLOCK && flow->place < history->ending.place &&
		    flow->time > search->since && flow->time < search->until &&
		    look_at(search, history, flow))
			break;
		result = (search->backwards ? cf_cursor_previous : cf_cursor_next)(&cursor);
	}
	cf_cursor_close(&cursor);
	return result < 0 ? -1 : 0;
}

int cf_search_elsewhere(struct cf_target *target, bool backwards, u64 from, u64 to,
			struct cf_spot *found)
{
	const struct cf_history *own = target->position.history;
	struct search search = {
		target, backwards, .since = backwards ? to : from, .until = backwards ? from : to,
		found,
	};

	*found = (struct cf_spot) {};
	vec_for_each(point, &target->points) {
		search.has_breakpoints |= point->kind < CF_WATCH_WRITES;
		search.has_watchpoints |= point->kind >= CF_WATCH_WRITES;
	}
	vec_for_each(history, &target->position.recording->cpus) {
		if (history == own || !target->points.count || !history->trace.syncs.count)
			continue;
		if (history->trace.foreign_clock || own->trace.foreign_clock)
			target->stop.is_partial = true;
		else if (search.since < search.until && search_cpu(&search, history))
			return -1;
	}
	return 0;
}
