// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A call is followed from one timeslice to the next if its thread comes back to the same CPU.
 *
 * How often a loop goes round must not tell calls apart. So the turn by which a loop's test goes
 * round again is left out: a call with a single round never takes it.
 */
#include <search.h>
#include <stdlib.h>

#include "stack/stack.h"
#include "stack/threads.h"
#include "stats/invocations.h"
#include "trace/reading.h"

struct open_call {
	struct cf_invocation call;
	size_t depth;			/* the index of its frame */
	size_t first_turn;
	size_t last_jump;		/* one more than the index of that turn, or 0 */
};

/* A thread's. Only the innermost call takes turns, so its own are the last. */
struct open_calls {
	DECLARE_VEC(list, struct open_call);
	DECLARE_VEC(turns, struct cf_turn);
	size_t hidden;			/* one more than the index of the outermost such frame */
};

struct sleeper {
	u32 pid;
	u32 timeslices;			/* that it has had */
	struct open_calls open;
	size_t depth;
	struct cf_frame frames[];
};

struct walk {
	struct cf_invocation_search *search;
	const struct cf_trace *trace;
	struct cf_stretch stretch;
	struct cf_threads threads;
	struct cf_stack *stack;
	u64 place;
	struct open_calls open;
	void *sleepers;			/* for tsearch() */
	bool is_switching;
	int err;			/* while they are walked */
};

static bool has_rival_in_loop(const struct cf_turn *turns, size_t count, const struct cf_turn *turn)
{
	for (size_t i = 0; i < count; i++) {
		if (turns[i].from == turn->from && turns[i].to != turn->to && turns[i].closes_loop)
			return true;
	}
	return false;
}

static int close_call(struct walk *walk, struct open_calls *open, bool is_unfinished)
{
	struct open_call *last = &open->list.data[--open->list.count];
	size_t count = open->turns.count - last->first_turn, kept = 0;
	struct cf_turn turns[CF_MAX_TURNS];

	/* If both ways of a branch go round again, it is no test of the loop. */
	for (size_t i = 0; i < count; i++) {
		const struct cf_turn *own = open->turns.data + last->first_turn;

		if (!own[i].closes_loop || has_rival_in_loop(own, count, &own[i]))
			turns[kept++] = own[i];
	}
	open->turns.count = last->first_turn;
	last->call.is_unfinished |= is_unfinished;
	return walk->search->sink(walk->search->context, &last->call, turns, kept);
}

/* Those whose frames are at @depth or deeper */
static int abandon_calls(struct walk *walk, struct open_calls *open, size_t depth)
{
	while (open->list.count && vec_last(&open->list)->depth >= depth) {
		if (close_call(walk, open, true))
			return -1;
	}
	open->hidden = open->hidden > depth ? 0 : open->hidden;
	return 0;
}

static void free_calls(struct open_calls *open)
{
	free(open->list.data);
	free(open->turns.data);
	*open = (struct open_calls) {};
}

/* The innermost open call, if no frame of another function lies between it and @depth */
static struct open_call *call_below(const struct walk *walk, size_t depth)
{
	struct open_call *last = walk->open.list.count ? vec_last(&walk->open.list) : NULL;

	while (last && --depth > last->depth) {
		if (cf_frame_is_shown(&walk->stack->frames[depth]))
			return NULL;
	}
	return last;
}

static int take_turn(struct walk *walk, struct open_call *open, struct cf_turn turn, bool is_jump)
{
	struct cf_turn *turns = walk->open.turns.data;
	size_t count = walk->open.turns.count, known = count;
	bool was_here = false;

	for (size_t i = open->first_turn; i < count && known == count; i++) {
		was_here |= turns[i].from == turn.from;
		if (turns[i].from == turn.from && turns[i].to == turn.to)
			known = i;
	}
	if (is_jump && was_here && open->last_jump && turn.from <= turns[open->last_jump - 1].from)
		turns[open->last_jump - 1].closes_loop = true;

	open->call.last_place = walk->place;
	open->call.is_unfinished |= known - open->first_turn == CF_MAX_TURNS;
	if (open->call.is_unfinished)
		return 0;
	if (is_jump)
		open->last_jump = known + 1;
	turn.place = walk->place;
	return known < count ? 0 : vec_append(&walk->open.turns, &turn, 1);
}

static int open_call(struct walk *walk, const struct cf_frame *frame)
{
	const struct cf_invocation_search *search = walk->search;
	struct open_call open = {
		.call = {
			frame->function, frame->from, frame->from_function, walk->threads.current,
			walk->trace->cpu->desc.cpu, frame->time, frame->place, frame->place,
		},
		.depth = frame - walk->stack->frames,
		.first_turn = walk->open.turns.count,
	};

	/* An interrupt's handler is not called by what it interrupts. */
	if (frame->kind == CF_FRAME_INTERRUPT) {
		open.call.from = 0;
		open.call.from_function = NULL;
	}
	return search->with_turns ? vec_append(&walk->open.list, &open, 1) :
				    search->sink(search->context, &open.call, NULL, 0);
}

static int on_enter(void *context, const struct cf_frame *frame)
{
	struct walk *walk = context;
	u8 mark = walk->search->marks[cf_function_index(walk->trace->functions, frame->function)];
	size_t depth = frame - walk->stack->frames;
	struct cf_turn call = {
		frame->from, frame->address, frame->function, .is_choice = frame->is_indirect,
	};
	struct open_call *caller;

	if (walk->is_switching)
		return 0;
	caller = frame->kind <= CF_FRAME_TAIL_CALL ? call_below(walk, depth) : NULL;
	if (caller && caller->call.function == frame->from_function &&
	    take_turn(walk, caller, call, false))
		return -1;

	if ((mark & CF_MARK_HIDDEN) && !walk->open.hidden)
		walk->open.hidden = depth + 1;
	if (!(mark & CF_MARK_WANTED) || !frame->function || walk->open.hidden ||
	    frame->kind == CF_FRAME_OUTER || frame->time < walk->stretch.from ||
	    (frame->is_untraced && walk->search->with_turns) ||
	    !cf_wants_thread(walk->search->filter, walk->threads.current))
		return 0;
	return open_call(walk, frame);
}

static int on_leave(void *context, const struct cf_frame *frame)
{
	struct walk *walk = context;
	struct open_calls *open = &walk->open;
	size_t depth = frame - walk->stack->frames;

	if (open->hidden > depth)
		open->hidden = 0;
	if (!open->list.count || vec_last(&open->list)->depth != depth)
		return 0;
	vec_last(&open->list)->call.last_place = walk->place;
	return close_call(walk, open, false);
}

static int on_reset(void *context)
{
	struct walk *walk = context;

	return walk->is_switching ? 0 : abandon_calls(walk, &walk->open, 0);
}

static int compare_sleepers(const void *a, const void *b)
{
	const struct sleeper *first = a, *second = b;

	return compare_u64(first->pid, second->pid);
}

static void free_sleeper(void *node)
{
	struct sleeper *sleeper = node;

	if (sleeper)
		free_calls(&sleeper->open);
	free(sleeper);
}

static struct sleeper *take_sleeper(struct walk *walk, u32 pid)
{
	struct sleeper **node = tfind(&(struct sleeper) { pid }, &walk->sleepers, compare_sleepers);
	struct sleeper *sleeper = node ? *node : NULL;

	if (sleeper)
		tdelete(sleeper, &walk->sleepers, compare_sleepers);
	return sleeper;
}

static int put_to_sleep(struct walk *walk, const struct cpuflight_switch *record)
{
	size_t depth = record->prev_turns ? cf_stack_sleeping_depth(walk->stack) : 0;
	struct sleeper *sleeper = take_sleeper(walk, record->prev.pid);
	int err = sleeper ? abandon_calls(walk, &sleeper->open, 0) : 0;

	/* If there was one, we have missed its waking. */
	free_sleeper(sleeper);
	if (err || abandon_calls(walk, &walk->open, depth))
		return -1;
	if (!walk->open.list.count && !walk->open.hidden)
		return 0;

	sleeper = cf_alloc(1, sizeof(*sleeper) + depth * sizeof(*sleeper->frames));
	if (!sleeper)
		return -1;
	*sleeper = (struct sleeper) { record->prev.pid, record->prev_turns, walk->open, depth };
	memcpy(sleeper->frames, walk->stack->frames, depth * sizeof(*sleeper->frames));
	walk->open = (struct open_calls) {};
	if (tsearch(sleeper, &walk->sleepers, compare_sleepers))
		return 0;
	free_sleeper(sleeper);
	return cf_no_memory();
}

static int switch_threads(struct walk *walk, const struct cpuflight_switch *record)
{
	struct sleeper *woken;
	bool goes_on;

	if (put_to_sleep(walk, record))
		return -1;
	woken = take_sleeper(walk, record->next_pid);
	goes_on = woken && woken->timeslices == record->next_turns;

	walk->is_switching = true;
	cf_stack_switch(walk->stack, goes_on ? woken->frames : NULL, goes_on ? woken->depth : 0);
	walk->is_switching = false;
	if (!woken)
		return 0;

	free_calls(&walk->open);
	walk->open = woken->open;
	free(woken);
	return goes_on && walk->stack->depth ? 0 : abandon_calls(walk, &walk->open, 0);
}

static int walk_flow(void *context, const struct cf_flow *flow)
{
	struct walk *walk = context;
	const struct cf_trace *trace = walk->trace;
	struct open_call *open;

	if (cf_is_past(&walk->stretch, flow))
		return CF_DONE;
	walk->place = flow->place;
	walk->search->gaps += flow->kind == CF_FLOW_GAP && flow->time >= walk->stretch.from;

	cf_threads_step(&walk->threads, flow);
	if (cf_is_switch(trace->capture, flow) &&
	    (walk->threads.switched ?
	     switch_threads(walk, &trace->cpu->switches.data[walk->threads.next - 1]) :
	     cf_stack_reset(walk->stack)))
		return -1;
	if (cf_stack_step(walk->stack, flow))
		return -1;

	if (!walk->open.list.count || flow->kind != CF_FLOW_BLOCK || !flow->has_target ||
	    (flow->branch != CF_BRANCH_CONDITIONAL && flow->branch != CF_BRANCH_INDIRECT_JUMP))
		return 0;
	open = call_below(walk, walk->stack->depth);
	if (!open || !cf_function_contains(open->call.function, flow->last))
		return 0;
	return take_turn(walk, open,
			 (struct cf_turn) { flow->last, flow->target, .is_choice = true }, true);
}

static void abandon_sleeper(const void *node, VISIT visit, void *context)
{
	struct sleeper *sleeper = *(struct sleeper * const *)node;
	struct walk *walk = context;

	if (visit == postorder || visit == leaf)
		walk->err = walk->err ?: abandon_calls(walk, &sleeper->open, 0);
}

int cf_find_invocations(struct cf_invocation_search *search, const struct cf_trace *trace,
			struct cf_stretch stretch)
{
	static const struct cf_stack_listener listener = { on_enter, on_leave, NULL, on_reset };
	struct walk walk = { search, trace, stretch };

	walk.stack = cf_stack_new(trace->functions, &listener, &walk);
	if (!walk.stack)
		return -1;
	cf_threads_init(&walk.threads, trace);
	walk.err = (search->with_turns ? cf_trace_decode : cf_trace_decode_coalesced)
			(trace, stretch.first_sync, walk_flow, &walk) ?:
		   abandon_calls(&walk, &walk.open, 0);
	twalk_r(walk.sleepers, abandon_sleeper, &walk);

	tdestroy(walk.sleepers, free_sleeper);
	free_calls(&walk.open);
	free(walk.stack);
	return walk.err;
}
