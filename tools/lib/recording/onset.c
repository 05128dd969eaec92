// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "recording/onset.h"
#include "stack/threads.h"
#include "trace/reading.h"

/* A segment that is cut shorter may not say where the one before it led. */
#define MIN_HEADER	256

/* Of a ring that has no onset. A stall that had filled more of a default ring would have one. */
#define MAX_SEARCH	(2 * MIB)

static struct cf_ending ending_before(const struct cf_trace *trace, size_t sync)
{
	return (struct cf_ending) {
		(u64)sync << CF_PLACE_SHIFT, trace->syncs.data[sync].moment.earliest,
	};
}

/* Other CPUs of a shared ring may have stalled too, as in a deadlock. */
static bool is_stalled(const struct cf_trace *ring, const struct cpuflight_onset *onset)
{
	const struct cf_cpu *cpu = ring->cpu;
	const struct cpuflight_thread *thread = cf_last_thread(cpu);
	u64 end = ring->capture->trigger.time ?: UINT64_MAX;

	if (!cf_onset_is_current(ring->capture, onset) || ring->foreign_clock ||
	    onset->epoch != cpu->desc.flags >> CPUFLIGHT_EPOCH_SHIFT)
		return false;
	for (size_t i = vec_rank(&cpu->switches, time, onset->kept);
	     i < cpu->switches.count && cpu->switches.data[i].time <= end; i++) {
		if (!(cpu->switches.data[i].flags & CPUFLIGHT_SWITCH_PAUSE))
			return false;
	}
	return cpu->desc.cpu == onset->cpu || (thread && thread->pid);
}

/* The recorder goes by a position that may be wrong. Then two laps of the ring meet in the copy. */
static bool is_in_order(const struct cf_trace *trace)
{
	u64 last = 0;

	vec_for_each(sync, &trace->syncs) {
		if (sync->time && sync->time + cf_trace_slack(trace) < last)
			return false;
		last = max_u64(last, sync->time);
	}
	return last;
}

/* The log may have begun anew since, when an incident took it. */
static struct cf_cpu cpu_at(const struct cf_cpu *cpu, u64 time)
{
	struct cf_cpu then = *cpu;

	then.switches.count = vec_rank(&cpu->switches, time, time);
	then.switches.lost = cpu->switches.lost ?: 1;
	if (then.switches.count < cpu->switches.count)
		then.desc.stop_thread = cpu->switches.data[then.switches.count].prev;
	return then;
}

/* Returns whether any of it can be used. */
static bool find_ends(struct cf_onset_history *onset, const struct cf_history *ring)
{
	const struct cf_trace *trace = &onset->history.trace;
	size_t end = trace->syncs.count, shared = 0;

	if (end < 3 || !is_in_order(trace))
		return false;
	end -= 1 + (cf_trace_segment(trace, end - 1).size < MIN_HEADER);
	onset->history.ending = ending_before(trace, end);

	while (shared <= end && (!ring->trace.start_time ||
				 trace->syncs.data[shared].time < ring->trace.start_time))
		shared++;
	onset->before_ring = ending_before(trace, min_u64(shared, end));
	onset->leads_to_ring = shared <= end && trace->syncs.data[shared].time ==
						ring->trace.start_time;
	/* It was copied after the event, and lies beyond the end of an incident's ring. */
	return trace->start_time < ring->ending.time;
}

int cf_onset_open(struct cf_history *history)
{
	const struct cf_onset *kept = history->trace.stream->onset;
	struct cf_onset_history *onset;
	int err;

	if (!kept || !is_stalled(&history->trace, &kept->desc))
		return 0;
	onset = cf_alloc(1, sizeof(*onset));
	if (!onset)
		return -1;
	history->onset = onset;
	onset->cpu = cpu_at(history->trace.cpu, kept->desc.kept);
	onset->stalled = kept->desc.stalled;

	err = cf_trace_open_onset(&onset->history.trace, &history->trace, &onset->cpu);
	if (err || !find_ends(onset, history))
		cf_onset_close(history);
	return err;
}

void cf_onset_close(struct cf_history *history)
{
	if (history->onset)
		cf_trace_close(&history->onset->history.trace);
	free(history->onset);
	history->onset = NULL;
}

/* Where one call of the loop's function last came into the loop */
struct entry {
	u64 frame_place;
	struct cf_ending ending;	/* with no place while it is outside */
	bool has_approach;		/* we have seen what came before */
};

struct search {
	struct cf_stack *stack;
	struct cf_loops *loops;		/* only while the loop is not known */
	struct cf_loop loop;
	u64 end;
	struct entry entries[CF_MAX_DEPTH];
};

/* A loop is begun anew by way of the code before it. Its rare paths tend to lie after it. */
static void note_block(struct search *search, const struct cf_flow *block)
{
	const struct cf_stack *stack = search->stack;
	const struct cf_frame *frame = &stack->frames[stack->depth - 1];
	struct entry *entry = &search->entries[stack->depth - 1];

	if (entry->frame_place != frame->place)
		*entry = (struct entry) { frame->place, {}, frame->kind != CF_FRAME_OUTER };
	if (block->address < search->loop.first) {
		entry->ending.place = 0;
		entry->has_approach = true;
	}
	if (!entry->ending.place && block->last >= search->loop.first &&
	    block->last <= search->loop.last)
		entry->ending = (struct cf_ending) { block->place + 1, block->time, .exact = true };
}

static int search_step(void *context, const struct cf_flow *flow)
{
	struct search *search = context;
	struct cf_stack *stack = search->stack;

	if (flow->place >= search->end)
		return CF_DONE;
	if (flow->kind == CF_FLOW_SYNC)
		return 0;
	if ((cf_is_switch(stack->capture, flow) && cf_stack_reset(stack)) ||
	    cf_stack_step(stack, flow))
		return -1;

	if (search->loops)
		cf_loops_step(search->loops, stack, flow);
	else if (flow->kind == CF_FLOW_BLOCK && stack->depth &&
		 stack->function == search->loop.function &&
		 stack->function == stack->frames[stack->depth - 1].function)
		note_block(search, flow);
	return 0;
}

static int run_search(struct search *search, const struct cf_trace *trace, size_t first)
{
	return cf_stack_reset(search->stack) ?: cf_trace_decode(trace, first, search_step, search);
}

/* Of the outermost call that is in the loop at the end */
static struct cf_ending found_entry(const struct search *search)
{
	for (size_t depth = 0; depth < search->stack->depth; depth++) {
		const struct entry *entry = &search->entries[depth];

		if (entry->frame_place == search->stack->frames[depth].place &&
		    entry->ending.place)
			return entry->has_approach ? entry->ending : (struct cf_ending) {};
	}
	return (struct cf_ending) {};
}

static int find_entry(struct search *search, struct cf_history *history, size_t first)
{
	int err = 0;

	search->end = history->ending.place;
	if (!search->loop.last) {
		search->loops = cf_loops_new();
		if (search->loops)
			cf_loops_expect_stall(search->loops);
		err = search->loops ? run_search(search, &history->trace, first) : -1;
		if (!err)
			search->loop = cf_loops_find(search->loops, search->stack, NULL);
		free(search->loops);
		search->loops = NULL;
	}
	if (!err && search->loop.function)
		err = run_search(search, &history->trace, first);
	history->ending = found_entry(search);
	return err;
}

/* A tail-only trace is not worth reading whole for this. */
static size_t first_to_search(const struct cf_history *history)
{
	const struct cf_trace *trace = &history->trace;
	size_t first = cf_trace_tail(trace, cf_ending_offset(trace, &history->ending), MAX_SEARCH);
	size_t switched = cf_segment_at(trace, cf_last_switch_time(trace->cpu));

	return max_u64(max_u64(first, switched - !!switched), trace->stream->is_tail_only);
}

int cf_find_way_in(const struct cf_history *history, struct cf_loop loop,
		   struct cf_history *way_in)
{
	const struct cf_onset_history *onset = history->onset;
	struct search *search = cf_alloc(1, sizeof(*search));
	const struct cf_trace *trace = &way_in->trace;
	int err;

	*way_in = onset ? onset->history : *history;
	if (!search)
		return -1;
	search->loop = loop;
	search->stack = cf_stack_new(trace->functions, NULL, NULL);
	err = search->stack ? find_entry(search, way_in, onset ? 0 : first_to_search(history)) : -1;
	free(search->stack);
	free(search);

	if (onset && !way_in->ending.place && onset->stalled > trace->start_time)
		way_in->ending = ending_before(trace,
					       min_u64(cf_segment_at(trace, onset->stalled),
						       cf_place_sync(onset->history.ending.place)));
	return err;
}
