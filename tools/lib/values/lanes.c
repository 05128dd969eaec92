// SPDX-License-Identifier: GPL-2.0-or-later
/* Chooses the flow that a replay is made of: its own CPU's, and some of a few others'. */
#include "stack/threads.h"
#include "trace/cursor.h"
#include "values/parts.h"

/* What a value came from is often some way before it. */
#define MARGIN		(32 * KIB)

/* Beyond that, to start where the thread is known */
#define MAX_SURPLUS	(64 * KIB)

/* From an ending to the stop. A BUG() takes a third of this. */
#define MAX_TAIL	(256 * KIB)

/* What the other CPUs share among them, at most */
#define MAX_SHARE	(256 * KIB)

struct extent {
	size_t count;		/* of instructions before the @ending */
	u64 ending;
	u64 since;		/* a time before which nothing is wanted */
	bool insists;		/* on trace that has not been read */
};

static size_t weight_of(const struct cf_flow *flow)
{
	return flow->kind == CF_FLOW_BLOCK ? flow->count : 1;
}

static bool is_good_start(const struct cf_trace *trace, const struct cf_flow *flow)
{
	return flow->kind == CF_FLOW_SYNC &&
	       (!trace->cpu->switches.count || cf_sync_finds_thread(trace, cf_flow_sync(flow)));
}

/* Goes back from where the cursor stands. */
static int gather(struct cf_lane *lane, struct cf_cursor *cursor, struct extent extent)
{
	size_t count = 0, surplus = 0;
	int result = 0;

	for (; !result && cursor->flow->kind != CF_FLOW_GAP; result = cf_cursor_previous(cursor)) {
		const struct cf_flow *flow = cursor->flow;

		lane->start = flow->place;
		if (vec_append(&lane->flows, flow, 1))
			return -1;
		if (count >= extent.count || flow->moment.latest < extent.since)
			surplus += weight_of(flow);
		else if (flow->place < extent.ending)
			count += weight_of(flow);
		if (surplus > MAX_SURPLUS || (surplus && is_good_start(cursor->trace, flow)))
			return 0;
		if (flow->kind == CF_FLOW_SYNC && !cf_flow_sync(flow) && !extent.insists &&
		    cursor->trace->stream->is_tail_only)
			return 0;
	}
	lane->is_whole = true;
	if (!result)
		lane->start = cursor->flow->place;
	return result < 0 ? -1 : 0;
}

/* Goes on from an ending, as far as the trace is whole. */
static int seek_stop(struct cf_lane *lane, struct cf_cursor *cursor)
{
	const struct cf_history *history = lane->history;
	int result = cf_cursor_seek(cursor, history->ending.place - 1);

	lane->reaches_ending = true;
	/* A trace that was never stopped ends with a gap. */
	if (!result && cursor->flow->kind == CF_FLOW_GAP)
		return cf_cursor_previous(cursor);
	for (size_t count = 0; !result && count < MAX_TAIL; count += weight_of(cursor->flow)) {
		result = cf_cursor_next(cursor);
		if (result == CF_DONE) {
			lane->is_last = history->ending.exact;
			return 0;
		}
		if (!result && cursor->flow->kind == CF_FLOW_GAP)
			return cf_cursor_previous(cursor);
	}
	return result;
}

static int gather_own(struct cf_lane *lane, u64 end, size_t count, bool insists)
{
	const struct cf_history *history = lane->history;
	struct cf_cursor cursor;
	int result = cf_cursor_open(&cursor, &history->trace);

	if (!result && end >= history->ending.place)
		result = seek_stop(lane, &cursor);
	else if (!result)
		result = cf_cursor_seek(&cursor, end - 1) ?: cursor.flow->place >= end;
	lane->is_whole = result == CF_DONE;
	result = result ?: gather(lane, &cursor, (struct extent) {
		count, min_u64(end, history->ending.place), .insists = insists,
	});
	cf_cursor_close(&cursor);
	return result < 0 ? -1 : 0;
}

/* With no @until, up to its stop */
static int gather_other(struct cf_lane *lane, u64 until, struct extent extent)
{
	const struct cf_trace *trace = &lane->history->trace;
	struct cf_cursor cursor;
	int result;

	if (until && (!trace->syncs.count || trace->syncs.data->moment.latest > until))
		return 0;
	result = cf_cursor_open(&cursor, trace) ?:
		 until ? cf_cursor_seek_time(&cursor, until) : seek_stop(lane, &cursor);
	extent.ending = lane->history->ending.place;
	result = result ?: gather(lane, &cursor, extent);
	cf_cursor_close(&cursor);
	return result < 0 ? -1 : 0;
}

/* The CPU from which the thread came is best, and then the one that switched threads last. */
static u64 interest_of(const struct cf_history *other, const struct cpuflight_thread *thread,
		       u64 time)
{
	const struct cf_cpu *cpu = other->trace.cpu;
	size_t record = thread && thread->pid ? cf_find_departure(cpu, thread->pid, time) : 0;

	if (record)
		return BIT(63) | cpu->switches.data[record - 1].time;
	record = vec_rank(&cpu->switches, time, time);
	return record ? cpu->switches.data[record - 1].time : 1;
}

static void choose_others(struct cf_replay *replay, u64 time)
{
	const struct cf_history *own = replay->lanes->history;
	const struct cpuflight_thread *thread = cf_thread_at(own->trace.cpu, time);
	u64 interests[CF_MAX_LANES] = { UINT64_MAX };

	vec_for_each(other, &replay->recording->cpus) {
		size_t least = 1;
		u64 interest;

		if (other->trace.cpu == own->trace.cpu || other->trace.foreign_clock)
			continue;
		for (size_t i = 2; i < CF_MAX_LANES; i++)
			least = interests[i] < interests[least] ? i : least;
		interest = interest_of(other, thread, time);
		if (interest <= interests[least])
			continue;
		replay->nr_lanes += !interests[least];
		interests[least] = interest;
		replay->lanes[least].history = other;
	}
}

int cf_gather_lanes(struct cf_replay *replay, const struct cf_history *history, u64 end,
		    size_t count)
{
	struct cf_lane *own = replay->lanes;
	struct extent extent = {};
	u64 time, share = min_u64(count, MAX_SHARE - MARGIN) + MARGIN;

	own->history = history;
	replay->nr_lanes = 1;
	if (gather_own(own, end, min_u64(count, CF_MAX_REPLAY - MARGIN) + MARGIN,
		       !(replay->how & CF_REPLAY_MAKES_DO)))
		return -1;
	time = own->flows.count ? own->flows.data->time : 0;
	if (!time || history->trace.foreign_clock)
		return 0;

	choose_others(replay, time);
	extent.since = vec_last(&own->flows)->moment.earliest;
	for (size_t i = 1; i < replay->nr_lanes; i++) {
		extent.count = share / (replay->nr_lanes - 1);
		if (gather_other(&replay->lanes[i], end < history->ending.place ? time : 0, extent))
			return -1;
	}
	return 0;
}
