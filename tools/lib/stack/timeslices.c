// SPDX-License-Identifier: GPL-2.0-or-later
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "stack/timeslices.h"
#include "trace/reading.h"

/* What little effort comes to */
#define LAST_TIMESLICES	2
#define TIMESLICES_BACK	4
#define SEGMENTS_BACK	16

/* How far we look for a synchronisation point that will do, or for a reused PID's timeslice */
#define MAX_TRIES	8

/* Threads sleep in few places, so each stack is kept once. */
struct saved_stack {
	size_t count;
	struct cf_frame frames[];
};

struct cpu_timeslices {
	const struct cf_cpu *cpu;
	const struct saved_stack **left_with;	/* for each record; NULL if not yet known */
	size_t untraced;			/* so many records are older than the trace */
	struct cf_trace trace;
	enum { CLOSED, OPEN, BROKEN } state;
};

/* The timeslice that a record ends */
struct timeslice {
	u64 key;
	struct cpu_timeslices *on;
	size_t record;
};

struct cf_timeslices {
	struct cf_decoding *decoding;
	struct cpu_timeslices *cpus;		/* as the capture's */
	DECLARE_VEC(index, struct timeslice);
	void *saved_stacks;
};

static const struct saved_stack unknown_stack;

/* Each CPU has an idle thread of its own, and all are PID 0. */
static u64 key_of(const struct cpu_timeslices *on, u32 pid, u32 count)
{
	return (pid ?: BIT(31) | on->cpu->desc.cpu) << 32 | count;
}

static const struct cpuflight_switch *record_of(struct timeslice slice)
{
	return &slice.on->cpu->switches.data[slice.record];
}

static int compare_timeslices(const void *a, const void *b)
{
	const struct timeslice *first = a, *second = b;

	return compare_u64(first->key, second->key) ?:
	       compare_u64(record_of(*first)->time, record_of(*second)->time);
}

static struct timeslice timeslice_of(struct cpu_timeslices *on, size_t index)
{
	const struct cpuflight_switch *record = &on->cpu->switches.data[index];

	return (struct timeslice) { key_of(on, record->prev.pid, record->prev_turns), on, index };
}

static int add_cpu(struct cf_timeslices *timeslices, struct cpu_timeslices *on,
		   const struct cf_cpu *cpu)
{
	on->cpu = cpu;
	on->left_with = cf_alloc(cpu->switches.count + 1, sizeof(void *));
	if (!on->left_with)
		return -1;

	on->untraced = vec_rank(&cpu->switches, time,
				cf_guess_start_time(timeslices->decoding, cpu));
	for (size_t i = on->untraced; i < cpu->switches.count; i++) {
		struct timeslice slice = timeslice_of(on, i);

		if (record_of(slice)->prev_turns && vec_append(&timeslices->index, &slice, 1))
			return -1;
	}
	cf_decoding_touch(timeslices->decoding, cpu->switches.count * sizeof(*cpu->switches.data));
	return 0;
}

/*
 * A log reaches much further back than its trace. Such timeslices tell nothing, unless a PID has
 * been reused: then they keep an older thread's stack from being taken.
 */
static int add_reused_pids(struct cf_timeslices *timeslices, struct cpu_timeslices *on,
			   size_t sorted)
{
	for (size_t i = 0; i < on->untraced; i++) {
		/* The index may move as it grows. */
		typeof(timeslices->index) traced = { timeslices->index.data, sorted };
		struct timeslice slice = timeslice_of(on, i);
		size_t rank = vec_rank(&traced, key, slice.key);

		if (rank && traced.data[rank - 1].key == slice.key &&
		    vec_append(&timeslices->index, &slice, 1))
			return -1;
	}
	cf_decoding_touch(timeslices->decoding, on->untraced * sizeof(*on->cpu->switches.data));
	return 0;
}

static int make_index(struct cf_timeslices *timeslices)
{
	const struct cf_capture *capture = timeslices->decoding->capture;
	size_t sorted;

	for (size_t i = 0; i < capture->cpus.count; i++) {
		if (add_cpu(timeslices, &timeslices->cpus[i], &capture->cpus.data[i]))
			return -1;
	}
	vec_sort(&timeslices->index, compare_timeslices);

	sorted = timeslices->index.count;
	for (size_t i = 0; i < capture->cpus.count; i++) {
		if (add_reused_pids(timeslices, &timeslices->cpus[i], sorted))
			return -1;
	}
	if (timeslices->index.count > sorted)
		vec_sort(&timeslices->index, compare_timeslices);
	return 0;
}

struct cf_timeslices *cf_timeslices_new(struct cf_decoding *decoding)
{
	struct cf_timeslices *timeslices = cf_alloc(1, sizeof(*timeslices));

	if (!timeslices)
		return NULL;
	timeslices->decoding = decoding;
	timeslices->cpus = cf_alloc(decoding->capture->cpus.count, sizeof(*timeslices->cpus));
	if (timeslices->cpus && !make_index(timeslices))
		return timeslices;
	cf_timeslices_free(timeslices);
	return NULL;
}

void cf_timeslices_free(struct cf_timeslices *timeslices)
{
	if (!timeslices)
		return;
	for (size_t i = 0; timeslices->cpus && i < timeslices->decoding->capture->cpus.count; i++) {
		free(timeslices->cpus[i].left_with);
		cf_trace_close(&timeslices->cpus[i].trace);
	}
	tdestroy(timeslices->saved_stacks, free);
	free(timeslices->index.data);
	free(timeslices->cpus);
	free(timeslices);
}

/*
 * The last timeslice of the thread that comes on as @ended ends, or NULL if that is not on record
 */
static const struct timeslice *last_timeslice_of_next(const struct cf_timeslices *timeslices,
						      struct timeslice ended)
{
	const struct cpuflight_switch *record = record_of(ended);
	u64 key = key_of(ended.on, record->next_pid, record->next_turns);
	size_t rank = vec_rank(&timeslices->index, key, key);

	for (int i = 0; i < MAX_TRIES && rank && timeslices->index.data[rank - 1].key == key; i++) {
		const struct timeslice *slice = &timeslices->index.data[--rank];

		if (record_of(*slice)->time < record->time)
			return slice;
	}
	return NULL;
}

static int compare_saved_stacks(const void *a, const void *b)
{
	const struct saved_stack *first = a, *second = b;

	return compare_u64(first->count, second->count) ?:
	       memcmp((const u8 *)first->frames, (const u8 *)second->frames,
		      first->count * sizeof(*first->frames));
}

static int save_stack(struct cf_timeslices *timeslices, struct timeslice slice,
		      const struct cf_stack *stack)
{
	size_t count = cf_stack_sleeping_depth(stack);
	struct saved_stack *saved = cf_alloc(1, sizeof(*saved) + count * sizeof(*stack->frames));
	struct saved_stack **known;

	if (!saved)
		return -1;
	for (; saved->count < count; saved->count++) {
		struct cf_frame *frame = &saved->frames[saved->count];

		*frame = stack->frames[saved->count];
		frame->is_resumed = true;
		frame->time = 0;
		frame->moment = (struct cf_moment) {};
		frame->place = 0;
	}

	known = tsearch(saved, &timeslices->saved_stacks, compare_saved_stacks);
	if (!known || *known != saved)
		free(saved);
	if (!known)
		return cf_no_memory();
	slice.on->left_with[slice.record] = *known;
	return 0;
}

/*
 * Whether any of the timeslice is in its CPU's trace. One that cannot be decoded is just not
 * known.
 */
static bool is_traced(struct cf_timeslices *timeslices, struct timeslice slice)
{
	struct cpu_timeslices *on = slice.on;

	if (on->state == CLOSED)
		on->state = cf_trace_open(&on->trace, timeslices->decoding, on->cpu) ? BROKEN :
			    OPEN;
	return on->state == OPEN && on->trace.syncs.count && !on->trace.foreign_clock &&
	       on->trace.syncs.data[0].time < record_of(slice)->time;
}

struct replay {
	struct cf_follower follower;
	struct timeslice slice;
	size_t last_sync;
	bool wants_start;			/* of the timeslice, which it has yet to see */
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
	if (replay->wants_start && threads->current && threads->next >= replay->slice.record) {
		replay->wants_start = false;
		replay->missed_start = !threads->switched ||
				       !cf_stack_sleeping_depth(replay->follower.stack);
		if (replay->missed_start)
			return CF_DONE;
	}

	if (threads->switched && threads->next > replay->slice.record) {
		if (threads->next == replay->slice.record + 1 &&
		    save_stack(replay->follower.timeslices, replay->slice, replay->follower.stack))
			return -1;
		return CF_DONE;
	}
	return cf_follower_step(&replay->follower, flow);
}

static int replay_from(struct replay *replay, size_t sync)
{
	const struct cf_trace *trace = &replay->slice.on->trace;
	struct cf_follower *follower = &replay->follower;
	int err;

	replay->missed_start = false;
	follower->is_settled = false;
	cf_threads_init(&follower->threads, trace);
	follower->stack = cf_stack_new(trace->functions, NULL, NULL);
	err = follower->stack ? cf_trace_decode_coalesced(trace, sync, replay_flow, replay) : -1;
	free(follower->stack);
	return err;
}

/* Finds the stack with which the timeslice ends, given what is known of earlier ones. */
static int replay_timeslice(struct cf_timeslices *timeslices, struct timeslice slice,
			    enum cf_effort effort)
{
	const struct cf_trace *trace = &slice.on->trace;
	u64 start = slice.record ? record_of(slice)[-1].time : 0;
	size_t first = cf_segment_at(trace, start);
	struct replay replay = {
		.follower = { timeslices, CF_EFFORT_NONE },
		.slice = slice,
		.last_sync = vec_rank(&trace->syncs, moment.earliest, record_of(slice)->time),
	};
	bool has_start = slice.record && !(record_of(slice)[-1].flags & CPUFLIGHT_SWITCH_PAUSE);
	size_t least;
	int err;

	if (effort == CF_EFFORT_LITTLE && replay.last_sync > first + SEGMENTS_BACK) {
		first = replay.last_sync - SEGMENTS_BACK;
		has_start = false;
	}
	least = first - min_u64(first, MAX_TRIES);

	slice.on->left_with[slice.record] = &unknown_stack;
	do {
		while (first > least && !cf_sync_finds_thread(trace, first))
			first--;
		replay.wants_start = has_start && first > least;
		err = replay_from(&replay, first--);
	} while (!err && replay.missed_start);
	return err;
}

/* Goes back through the thread's timeslices to one whose stack is known, and forward from there. */
static int find_stack(struct cf_timeslices *timeslices, const struct timeslice *slice,
		      enum cf_effort effort)
{
	DECLARE_VEC(chain, struct timeslice) = {};
	int err = 0;

	while (!err && slice && !slice->on->left_with[slice->record] &&
	       (effort == CF_EFFORT_FULL || chain.count < TIMESLICES_BACK)) {
		if (!is_traced(timeslices, *slice)) {
			slice->on->left_with[slice->record] = &unknown_stack;
			break;
		}
		err = vec_append(&chain, slice, 1);
		/* Times that do not fall are damaged, and might lead in a circle. */
		if (!slice->record || record_of(*slice)[-1].time > record_of(*slice)->time)
			break;
		slice = last_timeslice_of_next(timeslices,
					       (struct timeslice) { 0, slice->on, slice->record -
					       1 });
	}
	while (!err && chain.count) {
		slice = &chain.data[--chain.count];
		if (!slice->on->left_with[slice->record])
			err = replay_timeslice(timeslices, *slice, effort);
	}
	free(chain.data);
	return err;
}

static int switch_stacks(struct cf_follower *follower)
{
	struct cf_timeslices *timeslices = follower->timeslices;
	const struct cf_trace *trace = follower->threads.trace;
	struct timeslice ended = {
		.on = &timeslices->cpus[trace->cpu - trace->capture->cpus.data],
		.record = follower->threads.next - 1,
	};
	const struct timeslice *last = last_timeslice_of_next(timeslices, ended);
	const struct saved_stack *saved;

	if (follower->is_settled && record_of(ended)->prev_turns &&
	    save_stack(timeslices, ended, follower->stack))
		return -1;
	if ((follower->effort == CF_EFFORT_FULL ||
	     (follower->effort == CF_EFFORT_LITTLE &&
	      ended.record + LAST_TIMESLICES >= trace->cpu->switches.count)) &&
	    find_stack(timeslices, last, follower->effort))
		return -1;

	saved = last ? last->on->left_with[last->record] : &unknown_stack;
	follower->is_settled = saved && cf_stack_sleeping_depth(follower->stack);
	saved = saved ?: &unknown_stack;
	return cf_stack_switch(follower->stack, saved->frames, saved->count);
}

int cf_follower_step(struct cf_follower *follower, const struct cf_flow *flow)
{
	int result = 0;

	if (follower->threads.switched && follower->timeslices) {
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
