// SPDX-License-Identifier: GPL-2.0-or-later
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/jobs.h"
#include "stack/timeslices.h"
#include "trace/reading.h"

/* What little effort comes to */
#define LAST_TIMESLICES	2
#define TIMESLICES_BACK	4
#define SEGMENTS_BACK	16

/* How far we look for a synchronisation point that will do, or for a reused PID's timeslice */
#define MAX_TRIES	8

/* Timeslices that are no more than so many segments apart are replayed in one go. */
#define MAX_STRIDE	2

/* Threads sleep in few places, so each stack is kept once. */
struct saved_stack {
	size_t count;
	struct cf_frame frames[];
};

struct cpu_timeslices {
	const struct cf_cpu *cpu;
	const struct saved_stack **left_with;	/* for each record, once it is known; atomic */
	size_t untraced;			/* so many records are older than the trace */
	struct cf_trace trace;
	enum { CLOSED, OPEN, LENT, BROKEN } state;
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
	pthread_mutex_t lock;			/* for these, and to open a trace */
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
	cf_decoding_touch(timeslices->decoding, cpu->switches.data,
			  cpu->switches.count * sizeof(*cpu->switches.data));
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
	cf_decoding_touch(timeslices->decoding, on->cpu->switches.data,
			  on->untraced * sizeof(*on->cpu->switches.data));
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
	pthread_mutex_init(&timeslices->lock, NULL);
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
		if (timeslices->cpus[i].state != LENT)
			cf_trace_close(&timeslices->cpus[i].trace);
	}
	tdestroy(timeslices->saved_stacks, free);
	free(timeslices->index.data);
	free(timeslices->cpus);
	free(timeslices);
}

static struct cpu_timeslices *cpu_of(const struct cf_timeslices *timeslices,
				     const struct cf_cpu *cpu)
{
	return &timeslices->cpus[cpu - timeslices->decoding->capture->cpus.data];
}

void cf_timeslices_lend(struct cf_timeslices *timeslices, const struct cf_trace *trace)
{
	if (!timeslices)
		return;
	cpu_of(timeslices, trace->cpu)->trace = *trace;
	cpu_of(timeslices, trace->cpu)->state = LENT;
}

/* NULL if it is not yet known */
static const struct saved_stack *stack_after(struct timeslice slice)
{
	return __atomic_load_n(&slice.on->left_with[slice.record], __ATOMIC_ACQUIRE);
}

static void give_up_on(struct timeslice slice)
{
	const struct saved_stack *none = NULL;

	__atomic_compare_exchange_n(&slice.on->left_with[slice.record], &none, &unknown_stack,
				    false, __ATOMIC_RELEASE, __ATOMIC_RELAXED);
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
	struct saved_stack **node, *known;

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

	pthread_mutex_lock(&timeslices->lock);
	node = tsearch(saved, &timeslices->saved_stacks, compare_saved_stacks);
	known = node ? *node : NULL;
	pthread_mutex_unlock(&timeslices->lock);
	if (known != saved)
		free(saved);
	if (!known)
		return cf_no_memory();
	__atomic_store_n(&slice.on->left_with[slice.record], known, __ATOMIC_RELEASE);
	return 0;
}

/*
 * Whether any of the timeslice is in its CPU's trace. One that cannot be decoded is just not
 * known.
 */
static bool is_traced(struct cf_timeslices *timeslices, struct timeslice slice)
{
	struct cpu_timeslices *on = slice.on;

	pthread_mutex_lock(&timeslices->lock);
	if (on->state == CLOSED)
		on->state = cf_trace_open(&on->trace, timeslices->decoding, on->cpu) ? BROKEN :
			    OPEN;
	pthread_mutex_unlock(&timeslices->lock);
	return on->state != BROKEN && on->trace.syncs.count && !on->trace.foreign_clock &&
	       on->trace.syncs.data[0].time < record_of(slice)->time;
}

struct replay {
	struct cf_follower follower;
	struct timeslice slice;
	size_t last_record;			/* it goes on to this, for the timeslices between */
	bool is_trial;				/* the stack before the timeslice is not known */
	size_t last_sync;
	bool wants_start;			/* of the timeslice, which it has yet to see */
	bool missed_start;
};

static int replay_flow(void *context, const struct cf_flow *flow)
{
	struct replay *replay = context;
	struct cf_follower *follower = &replay->follower;
	struct cf_threads *threads = &follower->threads;

	if (cf_flow_sync(flow) > replay->last_sync)
		return CF_DONE;
	cf_threads_step(threads, flow);

	/* If we began inside the tracepoint, we cannot tell where the scheduler's frame is. */
	if (replay->wants_start && threads->current && threads->next >= replay->slice.record) {
		replay->wants_start = false;
		replay->missed_start = !threads->switched ||
				       !cf_stack_sleeping_depth(follower->stack);
		if (replay->missed_start)
			return CF_DONE;
	}
	if (!threads->switched)
		return cf_follower_step(follower, flow);

	if ((threads->next == replay->slice.record + 1 && !replay->is_trial) ||
	    (threads->next == replay->last_record + 1 && follower->is_settled)) {
		if (save_stack(follower->timeslices,
			       (struct timeslice) { 0, replay->slice.on, threads->next - 1 },
			       follower->stack))
			return -1;
	}
	return threads->next > replay->last_record ? CF_DONE : cf_follower_step(follower, flow);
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
	err = follower->stack ? cf_trace_decode_chained(trace, sync, replay_flow, replay) : -1;
	free(follower->stack);
	return err;
}

static size_t first_sync_of(struct timeslice slice)
{
	return cf_segment_at(&slice.on->trace, slice.record ? record_of(slice)[-1].time : 0);
}

static size_t last_sync_of(struct timeslice slice)
{
	return vec_rank(&slice.on->trace.syncs, moment.earliest, record_of(slice)->time);
}

/* That segment, or one a little before it from which the thread will be known */
static size_t find_start(const struct cf_trace *trace, size_t sync, size_t least)
{
	while (sync > least && !cf_sync_finds_thread(trace, sync))
		sync--;
	return sync;
}

/*
 * A stack starts afresh in user mode, and most threads were there shortly before they slept. Then
 * neither the rest of the timeslice matters, nor any earlier one.
 */
static int try_end_of(struct cf_timeslices *timeslices, struct timeslice slice)
{
	const struct cf_trace *trace = &slice.on->trace;
	size_t first = first_sync_of(slice), end = cf_segment_at(trace, record_of(slice)->time);
	struct replay replay = {
		{ timeslices, CF_EFFORT_NONE }, slice, slice.record, true, last_sync_of(slice),
	};
	int err = 0;

	for (size_t back = 0, sync = SIZE_MAX; sync > first && !err && !stack_after(slice);
	     back = 4 * back + 2) {
		sync = max_u64(first, end - min_u64(end, back));
		err = replay_from(&replay,
				  find_start(trace, sync, sync - min_u64(sync, MAX_TRIES)));
	}
	return err;
}

/*
 * Finds the stack with which the timeslice ends, given what is known of earlier ones. It goes on
 * to the end of the @last.
 */
static int replay_timeslice(struct cf_timeslices *timeslices, struct timeslice slice,
			    struct timeslice last, enum cf_effort effort)
{
	size_t first = first_sync_of(slice), least;
	struct replay replay = {
		{ timeslices, CF_EFFORT_NONE }, slice, last.record, false, last_sync_of(last),
	};
	bool has_start = slice.record && !(record_of(slice)[-1].flags & CPUFLIGHT_SWITCH_PAUSE);
	int err;

	if (effort == CF_EFFORT_LITTLE && replay.last_sync > first + SEGMENTS_BACK) {
		first = replay.last_sync - SEGMENTS_BACK;
		has_start = false;
	}
	least = first - min_u64(first, MAX_TRIES);

	do {
		first = find_start(&slice.on->trace, first, least);
		replay.wants_start = has_start && first > least;
		err = replay_from(&replay, first--);
	} while (!err && replay.missed_start);
	give_up_on(slice);
	return err;
}

/* A thread's timeslices, the latest first */
struct chain {
	struct timeslice *data;
	size_t count, capacity;
};

/* Goes back through the thread's timeslices to one whose stack is known. */
static int find_chain(struct cf_timeslices *timeslices, const struct timeslice *slice,
		      enum cf_effort effort, struct chain *chain)
{
	while (slice && !stack_after(*slice) &&
	       (effort == CF_EFFORT_FULL || chain->count < TIMESLICES_BACK)) {
		if (!is_traced(timeslices, *slice)) {
			give_up_on(*slice);
			break;
		}
		/* One that has not been in user mode for some timeslices may well never be. */
		if (effort == CF_EFFORT_FULL && record_of(*slice)->prev.pid &&
		    !(chain->count & (chain->count - 1)) && try_end_of(timeslices, *slice))
			return -1;
		if (stack_after(*slice))
			break;
		if (vec_append(chain, slice, 1))
			return -1;

		/* Times that do not fall are damaged, and might lead in a circle. */
		if (!slice->record || record_of(*slice)[-1].time > record_of(*slice)->time)
			break;
		slice = last_timeslice_of_next(timeslices, (struct timeslice) {
			0, slice->on, slice->record - 1,
		});
	}
	return 0;
}

static bool follows_closely(struct timeslice slice, struct timeslice before)
{
	return slice.on == before.on && slice.record > before.record &&
	       first_sync_of(slice) <= last_sync_of(before) + MAX_STRIDE;
}

static int find_stack(struct cf_timeslices *timeslices, const struct timeslice *slice,
		      enum cf_effort effort)
{
	struct chain chain = {};
	int err = find_chain(timeslices, slice, effort, &chain);

	for (size_t i = chain.count, last = i; i-- && !err;) {
		if (stack_after(chain.data[i]))
			continue;
		/* What one go has left unknown is replayed by itself. */
		if (effort == CF_EFFORT_FULL && i < last) {
			last = i;
			while (last && follows_closely(chain.data[last - 1], chain.data[last]))
				last--;
			err = replay_timeslice(timeslices, chain.data[i], chain.data[last], effort);
		} else {
			err = replay_timeslice(timeslices, chain.data[i], chain.data[i], effort);
		}
	}
	free(chain.data);
	return err;
}

struct cf_switch_out cf_last_switch_out(const struct cf_timeslices *timeslices,
					const struct cf_threads *threads)
{
	const struct timeslice *last = last_timeslice_of_next(timeslices, (struct timeslice) {
		0, cpu_of(timeslices, threads->trace->cpu), threads->next - 1,
	});

	return last ? (struct cf_switch_out) { last->on->cpu, last->record } :
		      (struct cf_switch_out) {};
}

int cf_stack_at_switch_out(struct cf_timeslices *timeslices, struct cf_switch_out out,
			   const struct cf_frame **frames, size_t *count)
{
	struct timeslice slice = timeslice_of(cpu_of(timeslices, out.cpu), out.record);

	if (find_stack(timeslices, &slice, CF_EFFORT_FULL))
		return -1;
	*frames = stack_after(slice)->frames;
	*count = stack_after(slice)->count;
	return 0;
}

static int switch_stacks(struct cf_follower *follower)
{
	struct cf_timeslices *timeslices = follower->timeslices;
	const struct cf_trace *trace = follower->threads.trace;
	struct timeslice ended = {
		.on = cpu_of(timeslices, trace->cpu),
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

	saved = last ? stack_after(*last) : &unknown_stack;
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

u64 cf_follower_digest(const struct cf_follower *follower)
{
	const struct cf_stack *stack = follower->stack;
	u64 digest = cf_digest((uintptr_t)follower->threads.current, follower->threads.next);

	if (!stack)
		return digest;
	for (const struct cf_frame *frame = stack->frames; frame < stack->frames + stack->depth;
	     frame++) {
		digest = cf_digest(cf_digest(digest, frame->kind), frame->address);
		digest = cf_digest(cf_digest(digest, frame->return_to), frame->place);
	}
	return cf_digest(cf_digest(digest, stack->pending.from), stack->pending.branch);
}
