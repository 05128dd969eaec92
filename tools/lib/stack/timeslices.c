// SPDX-License-Identifier: GPL-2.0-or-later
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "stack/timeslices.h"
#include "trace/reading.h"

/* What little effort comes to */
#define LAST_TURNS	2
#define TURNS_BACK	4
#define SEGMENTS_BACK	16

/* How far we look for a synchronisation point that will do, or for a reused PID's turn */
#define MAX_TRIES	8

/* Threads sleep in few places, so each stack is kept once. */
struct sleeper {
	size_t count;
	struct cf_frame frames[];
};

struct cpu_turns {
	const struct cf_cpu *cpu;
	const struct sleeper **left_with;	/* for each record; NULL if not yet known */
	size_t untraced;			/* so many records are older than the trace */
	struct cf_trace trace;
	enum { CLOSED, OPEN, BROKEN } state;
};

/* The turn that a record ends */
struct turn {
	u64 key;
	struct cpu_turns *on;
	size_t record;
};

struct cf_turns {
	struct cf_decoding *decoding;
	struct cpu_turns *cpus;			/* as the capture's */
	DECLARE_VEC(index, struct turn);
	void *sleepers;
};

static const struct sleeper unknown_stack;

/* Each CPU has an idle thread of its own, and all are PID 0. */
static u64 key_of(const struct cpu_turns *on, u32 pid, u32 turns)
{
	return (pid ?: BIT(31) | on->cpu->desc.cpu) << 32 | turns;
}

static const struct cpuflight_switch *record_of(struct turn turn)
{
	return &turn.on->cpu->switches.data[turn.record];
}

static int compare_turns(const void *a, const void *b)
{
	const struct turn *first = a, *second = b;

	return compare_u64(first->key, second->key) ?:
	       compare_u64(record_of(*first)->time, record_of(*second)->time);
}

static struct turn turn_of(struct cpu_turns *on, size_t index)
{
	const struct cpuflight_switch *record = &on->cpu->switches.data[index];

	return (struct turn) { key_of(on, record->prev.pid, record->prev_turns), on, index };
}

static int add_cpu(struct cf_turns *turns, struct cpu_turns *on, const struct cf_cpu *cpu)
{
	on->cpu = cpu;
	on->left_with = cf_alloc(cpu->switches.count + 1, sizeof(void *));
	if (!on->left_with)
		return -1;

	on->untraced = vec_rank(&cpu->switches, time, cf_guess_start_time(turns->decoding, cpu));
	for (size_t i = on->untraced; i < cpu->switches.count; i++) {
		struct turn turn = turn_of(on, i);

		if (record_of(turn)->prev_turns && vec_append(&turns->index, &turn, 1))
			return -1;
	}
	cf_decoding_touch(turns->decoding, cpu->switches.count * sizeof(*cpu->switches.data));
	return 0;
}

/*
 * A log reaches much further back than its trace. Such turns tell nothing, unless
 * a PID has been reused: then they keep an older thread's stack from being taken.
 */
static int add_namesakes(struct cf_turns *turns, struct cpu_turns *on, size_t sorted)
{
	for (size_t i = 0; i < on->untraced; i++) {
		/* The index may move as it grows. */
		typeof(turns->index) traced = { turns->index.data, sorted };
		struct turn turn = turn_of(on, i);
		size_t rank = vec_rank(&traced, key, turn.key);

		if (rank && traced.data[rank - 1].key == turn.key &&
		    vec_append(&turns->index, &turn, 1))
			return -1;
	}
	cf_decoding_touch(turns->decoding, on->untraced * sizeof(*on->cpu->switches.data));
	return 0;
}

static int make_index(struct cf_turns *turns)
{
	const struct cf_capture *capture = turns->decoding->capture;
	size_t sorted;

	for (size_t i = 0; i < capture->cpus.count; i++) {
		if (add_cpu(turns, &turns->cpus[i], &capture->cpus.data[i]))
			return -1;
	}
	vec_sort(&turns->index, compare_turns);

	sorted = turns->index.count;
	for (size_t i = 0; i < capture->cpus.count; i++) {
		if (add_namesakes(turns, &turns->cpus[i], sorted))
			return -1;
	}
	if (turns->index.count > sorted)
		vec_sort(&turns->index, compare_turns);
	return 0;
}

struct cf_turns *cf_turns_new(struct cf_decoding *decoding)
{
	struct cf_turns *turns = cf_alloc(1, sizeof(*turns));

	if (!turns)
		return NULL;
	turns->decoding = decoding;
	turns->cpus = cf_alloc(decoding->capture->cpus.count, sizeof(*turns->cpus));
	if (turns->cpus && !make_index(turns))
		return turns;
	cf_turns_free(turns);
	return NULL;
}

void cf_turns_free(struct cf_turns *turns)
{
	if (!turns)
		return;
	for (size_t i = 0; turns->cpus && i < turns->decoding->capture->cpus.count; i++) {
		free(turns->cpus[i].left_with);
		cf_trace_close(&turns->cpus[i].trace);
	}
	tdestroy(turns->sleepers, free);
	free(turns->index.data);
	free(turns->cpus);
	free(turns);
}

/* The last turn of the thread that comes on as @ended ends, or NULL if that is not on record */
static const struct turn *last_turn_of_next(const struct cf_turns *turns, struct turn ended)
{
	const struct cpuflight_switch *record = record_of(ended);
	u64 key = key_of(ended.on, record->next_pid, record->next_turns);
	size_t rank = vec_rank(&turns->index, key, key);

	for (int i = 0; i < MAX_TRIES && rank && turns->index.data[rank - 1].key == key; i++) {
		const struct turn *turn = &turns->index.data[--rank];

		if (record_of(*turn)->time < record->time)
			return turn;
	}
	return NULL;
}

static int compare_sleepers(const void *a, const void *b)
{
	const struct sleeper *first = a, *second = b;

	return compare_u64(first->count, second->count) ?:
	       memcmp((const u8 *)first->frames, (const u8 *)second->frames,
		      first->count * sizeof(*first->frames));
}

static int keep_stack(struct cf_turns *turns, struct turn turn, const struct cf_stack *stack)
{
	size_t count = cf_stack_sleeping_depth(stack);
	struct sleeper *sleeper = cf_alloc(1, sizeof(*sleeper) + count * sizeof(*stack->frames));
	struct sleeper **known;

	if (!sleeper)
		return -1;
	for (; sleeper->count < count; sleeper->count++) {
		struct cf_frame *frame = &sleeper->frames[sleeper->count];

		*frame = stack->frames[sleeper->count];
		frame->is_resumed = true;
		frame->time = 0;
		frame->moment = (struct cf_moment) {};
		frame->place = 0;
	}

	known = tsearch(sleeper, &turns->sleepers, compare_sleepers);
	if (!known || *known != sleeper)
		free(sleeper);
	if (!known)
		return cf_no_memory();
	turn.on->left_with[turn.record] = *known;
	return 0;
}

/* Whether any of the turn is in its CPU's trace. One that cannot be decoded is just not known. */
static bool is_traced(struct cf_turns *turns, struct turn turn)
{
	struct cpu_turns *on = turn.on;

	if (on->state == CLOSED)
		on->state = cf_trace_open(&on->trace, turns->decoding, on->cpu) ? BROKEN : OPEN;
	return on->state == OPEN && on->trace.syncs.count && !on->trace.foreign_clock &&
	       on->trace.syncs.data[0].time < record_of(turn)->time;
}

struct replay {
	struct cf_follower follower;
	struct turn turn;
	size_t last_sync;
	bool wants_start;			/* of the turn, which it has yet to see */
	bool missed_start;
};

static int replay_flow(void *context, const struct cf_flow *flow)
{
	struct replay *replay = context;
	struct cf_threads *threads = &replay->follower.threads;

	if (cf_flow_sync(flow) > replay->last_sync)
		return CF_DONE;
	cf_threads_step(threads, flow);

	/* If we began inside the tracepoint, we cannot tell where the scheduler's frame is. */
	if (replay->wants_start && threads->current && threads->next >= replay->turn.record) {
		replay->wants_start = false;
		replay->missed_start = !threads->switched ||
				       !cf_stack_sleeping_depth(replay->follower.stack);
		if (replay->missed_start)
			return CF_DONE;
	}

	if (threads->switched && threads->next > replay->turn.record) {
		if (threads->next == replay->turn.record + 1 &&
		    keep_stack(replay->follower.turns, replay->turn, replay->follower.stack))
			return -1;
		return CF_DONE;
	}
	return cf_follow(&replay->follower, flow);
}

static int replay_from(struct replay *replay, size_t sync)
{
	const struct cf_trace *trace = &replay->turn.on->trace;
	struct cf_follower *follower = &replay->follower;
	int err;

	replay->missed_start = false;
	follower->is_settled = false;
	cf_threads_init(&follower->threads, trace);
	follower->stack = cf_stack_new(trace->functions, NULL, NULL);
	err = follower->stack ? cf_trace_skim(trace, sync, replay_flow, replay) : -1;
	free(follower->stack);
	return err;
}

/* Finds the stack with which the turn ends, given what is known of earlier ones. */
static int replay_turn(struct cf_turns *turns, struct turn turn, enum cf_effort effort)
{
	const struct cf_trace *trace = &turn.on->trace;
	u64 start = turn.record ? record_of(turn)[-1].time : 0;
	size_t first = cf_segment_at(trace, start);
	struct replay replay = {
		.follower = { turns, CF_EFFORT_NONE },
		.turn = turn,
		.last_sync = vec_rank(&trace->syncs, moment.earliest, record_of(turn)->time),
	};
	bool has_start = turn.record && !(record_of(turn)[-1].flags & CPUFLIGHT_SWITCH_PAUSE);
	size_t least;
	int err;

	if (effort == CF_EFFORT_LITTLE && replay.last_sync > first + SEGMENTS_BACK) {
		first = replay.last_sync - SEGMENTS_BACK;
		has_start = false;
	}
	least = first - min_u64(first, MAX_TRIES);

	turn.on->left_with[turn.record] = &unknown_stack;
	do {
		while (first > least && !cf_sync_finds_thread(trace, first))
			first--;
		replay.wants_start = has_start && first > least;
		err = replay_from(&replay, first--);
	} while (!err && replay.missed_start);
	return err;
}

/* Goes back through the thread's turns to one whose stack is known, and forward from there. */
static int find_stack(struct cf_turns *turns, const struct turn *turn, enum cf_effort effort)
{
	DECLARE_VEC(chain, struct turn) = {};
	int err = 0;

	while (!err && turn && !turn->on->left_with[turn->record] &&
	       (effort == CF_EFFORT_FULL || chain.count < TURNS_BACK)) {
		if (!is_traced(turns, *turn)) {
			turn->on->left_with[turn->record] = &unknown_stack;
			break;
		}
		err = vec_append(&chain, turn, 1);
		/* Times that do not fall are damaged, and might lead in a circle. */
		if (!turn->record || record_of(*turn)[-1].time > record_of(*turn)->time)
			break;
		turn = last_turn_of_next(turns, (struct turn) { 0, turn->on, turn->record - 1 });
	}
	while (!err && chain.count) {
		turn = &chain.data[--chain.count];
		if (!turn->on->left_with[turn->record])
			err = replay_turn(turns, *turn, effort);
	}
	free(chain.data);
	return err;
}

static int switch_stacks(struct cf_follower *follower)
{
	struct cf_turns *turns = follower->turns;
	const struct cf_trace *trace = follower->threads.trace;
	struct turn ended = {
		.on = &turns->cpus[trace->cpu - trace->capture->cpus.data],
		.record = follower->threads.next - 1,
	};
	const struct turn *last = last_turn_of_next(turns, ended);
	const struct sleeper *sleeper;

	if (follower->is_settled && record_of(ended)->prev_turns &&
	    keep_stack(turns, ended, follower->stack))
		return -1;
	if ((follower->effort == CF_EFFORT_FULL ||
	     (follower->effort == CF_EFFORT_LITTLE &&
	      ended.record + LAST_TURNS >= trace->cpu->switches.count)) &&
	    find_stack(turns, last, follower->effort))
		return -1;

	sleeper = last ? last->on->left_with[last->record] : &unknown_stack;
	follower->is_settled = sleeper && cf_stack_sleeping_depth(follower->stack);
	sleeper = sleeper ?: &unknown_stack;
	return cf_stack_switch(follower->stack, sleeper->frames, sleeper->count);
}

int cf_follow(struct cf_follower *follower, const struct cf_flow *flow)
{
	int result = 0;

	if (follower->threads.switched) {
		result = switch_stacks(follower);
	} else if (cf_is_switch(follower->stack->capture, flow)) {
		follower->is_settled = false;
		result = cf_stack_reset(follower->stack);
	} else if (flow->kind == CF_FLOW_GAP ||
		   (flow->kind == CF_FLOW_LEAVE && !flow->comes_back)) {
		follower->is_settled = true;
	}
	return result ?: cf_stack_step(follower->stack, flow);
}
