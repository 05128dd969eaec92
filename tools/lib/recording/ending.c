// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>

#include "capture/clock.h"
#include "flow/superblock.h"
#include "recording/ending.h"
#include "stack/stack.h"
#include "stack/threads.h"
#include "trace/reading.h"

#define FIRST_TAIL	(16 * KIB)
#define WIDEST_TAIL	(256 * KIB)

/* From a late event's time to its mark, at most */
#define MARK_NS		1000000

#define MAX_DEPARTURES	8

struct search {
	struct cf_stack *stack;
	struct cf_flow last;
	bool whole_stack;	/* more trace would reveal no more of it, */
	struct cf_flow first;	/* since it began here */

	/* Of a trace that goes on past the event */
	u64 deadline, mark;
	enum { NOT_PASSED, PASSED_DEADLINE, AT_MARK } passed;
	u64 place;
};

static u64 widen_tail(const struct cf_trace *trace, u64 end, u64 bytes, u64 limit)
{
	if (!bytes)
		return FIRST_TAIL;
	return bytes < limit && cf_trace_tail(trace, end, bytes) ? 4 * bytes : 0;
}

u64 cf_wider_tail(const struct cf_trace *trace, u64 end, u64 bytes)
{
	/* A filtered trace may end in any amount of nothing but timestamps. */
	return widen_tail(trace, end, bytes, cf_is_filtered(trace->capture) ? end : WIDEST_TAIL);
}

u64 cf_ending_offset(const struct cf_trace *trace, const struct cf_ending *ending)
{
	size_t next = cf_place_sync(ending->place) + 1;

	return next < trace->syncs.count ? trace->syncs.data[next].offset : trace->bytes.size;
}

static bool may_be_at_mark(const struct search *search, const struct cf_flow *flow)
{
	return search->mark && flow->moment.latest >= search->stack->capture->trigger.time;
}

static bool is_at_mark(const struct search *search, const struct cf_flow *flow)
{
	const struct cf_stack *stack = search->stack;

	return may_be_at_mark(search, flow) && stack->depth &&
	       cf_function_contains(stack->frames[stack->depth - 1].function, search->mark);
}

static int search_step(void *context, const struct cf_flow *flow)
{
	struct search *search = context;
	bool switched = cf_is_switch(search->stack->capture, flow);

	if (flow->kind == CF_FLOW_SYNC)
		return 0;
	if (flow->kind == CF_FLOW_CHAIN && may_be_at_mark(search, flow))
		return cf_chain_expand(flow, true, search_step, search);
	search->place = flow->place;
	if (search->deadline && flow->moment.earliest > search->deadline) {
		search->passed = PASSED_DEADLINE;
		return CF_DONE;
	}

	search->last = *flow;
	if (switched || flow->kind == CF_FLOW_GAP ||
	    (flow->kind == CF_FLOW_ENTER && !search->stack->absence)) {
		search->first = *flow;
		search->whole_stack = true;
	}
	if ((switched && cf_stack_reset(search->stack)) || cf_stack_step(search->stack, flow))
		return -1;
	search->passed = is_at_mark(search, flow) ? AT_MARK : NOT_PASSED;
	return search->passed ? CF_DONE : 0;
}

static enum cf_reporter reporter_of(const struct cf_function *function)
{
	return function ? cf_reporter_of(function->name) : CF_NO_REPORTER;
}

/*
 * Moves the end out of printk() and the detector, which the frames below @depth may be in.
 * Returns whether more of the stack could not move it further.
 */
static bool leave_report(const struct cf_stack *stack, size_t depth, bool is_hooked,
			 struct cf_ending *ending)
{
	const struct cf_frame *outermost = NULL, *frame = NULL;
	enum cf_reporter reporter = CF_REPORTS_CALLER;
	size_t count = 0;

	while (reporter == CF_REPORTS_CALLER && depth--) {
		frame = &stack->frames[depth];
		if (!cf_frame_is_shown(frame))
			continue;
		reporter = frame->kind == CF_FRAME_INTERRUPT ? CF_NO_REPORTER :
			   reporter_of(frame->function);
		if (reporter == CF_REPORTS_CALLER) {
			outermost = frame;
			count++;
		}
	}

	/* If the hook is on the outermost, the end is just after that call already. */
	if (outermost && outermost->kind != CF_FRAME_OUTER && (count > 1 || !is_hooked)) {
		ending->place = outermost->place + 1;
		ending->time = outermost->time;
	}
	if (reporter == CF_REPORTS_CALLER)
		return outermost && outermost->kind != CF_FRAME_OUTER &&
		       !reporter_of(outermost->from_function);
	if (reporter == CF_NO_REPORTER)
		return !outermost || outermost->kind != CF_FRAME_OUTER;

	while (frame > stack->frames && frame->kind != CF_FRAME_INTERRUPT)
		frame--;
	if (frame->kind != CF_FRAME_INTERRUPT)
		return false;
	ending->place = frame->place + (reporter == CF_REPORTS_TRAP);
	ending->time = frame->time;
	ending->handler = reporter == CF_REPORTS_TRAP ? frame->handler : NULL;
	return true;
}

/* Without ftrace, the recorder learns of a panic only from the message that it prints. */
static const struct cf_frame *find_panic(const struct cf_stack *stack)
{
	for (size_t depth = stack->depth; depth--;) {
		const struct cf_frame *frame = &stack->frames[depth];
		const char *name = frame->function ? frame->function->name : "";

		if (frame->kind != CF_FRAME_OUTER &&
		    (!strcmp(name, "panic") || !strcmp(name, "vpanic")))
			return frame;
	}
	return NULL;
}

/* A function's error is seen by a hook on its return. Another tracer's hook may come first. */
static bool cut_at_return(const struct cf_stack *stack, struct cf_ending *ending)
{
	for (size_t depth = stack->depth; depth--;) {
		const struct cf_frame *frame = &stack->frames[depth];

		if (frame->kind == CF_FRAME_LOCAL && frame->function &&
		    frame->function->role == CF_ROLE_RETURN_HOOK) {
			ending->place = frame->place;
			ending->time = frame->time;
			ending->is_return = true;
		} else if (ending->is_return) {
			break;
		}
	}
	return ending->is_return;
}

/* Of two CPUs that crash at once, the second may stop the first while that is in our hook. */
static bool has_overtaken_hook(const struct cf_trace *trace, const struct cf_stack *stack,
			       size_t depth)
{
	if (!cf_is_culprit(trace->capture, trace->cpu) ||
	    !(trace->cpu->desc.flags & CPUFLIGHT_CPU_ASKED))
		return false;

	while (depth-- > 1 && stack->frames[depth].kind != CF_FRAME_INTERRUPT) {
		if (stack->frames[depth - 1].kind == CF_FRAME_TRAMPOLINE &&
		    cf_in_recorder(trace->capture, stack->frames[depth].address))
			return true;
	}
	return false;
}

/* Returns whether the end is settled, and not merely the best that this stack shows. */
static bool cut_stack(const struct cf_trace *trace, const struct cf_stack *stack,
		      struct cf_ending *ending)
{
	const struct cf_frame *interrupt = NULL, *hook = NULL, *own = NULL, *cut;
	const struct cpuflight_trigger *trigger = &trace->capture->trigger;
	bool is_late = trigger->late_mark && cf_is_culprit(trace->capture, trace->cpu);
	enum cpuflight_cause cause = is_late ? trigger->cause : trace->cpu->desc.stop_cause;
	bool crashed, by_call, at_fault;

	/* The recorder may have been at work already when it was interrupted, to be stopped. */
	for (size_t depth = stack->depth; depth-- && !interrupt;) {
		const struct cf_frame *frame = &stack->frames[depth];

		if (frame->kind == CF_FRAME_INTERRUPT)
			interrupt = has_overtaken_hook(trace, stack, depth) ? NULL : frame;
		else if (frame->kind == CF_FRAME_TRAMPOLINE && own)
			hook = frame;
		else if (frame->kind != CF_FRAME_OUTER &&
			 cf_in_recorder(trace->capture, frame->address))
			own = frame;
	}

	/* A second CPU to crash is known by the hook. Only an oops has a fault behind it. */
	crashed = (hook && !(trace->cpu->desc.flags & CPUFLIGHT_CPU_ASKED)) ||
		  cf_is_culprit(trace->capture, trace->cpu);
	by_call = crashed && cf_is_crash(cause) && cause != CPUFLIGHT_CAUSE_OOPS;
	if (by_call)
		interrupt = NULL;
	at_fault = interrupt && crashed && cause == CPUFLIGHT_CAUSE_OOPS;

	cut = interrupt ?: hook ?: own;
	if (own) {
		ending->place = cut->place + at_fault;
		ending->time = cut->time;
		ending->handler = at_fault ? cut->handler : NULL;
	}

	if (!own || !by_call)
		return own && interrupt;
	if (cause == CPUFLIGHT_CAUSE_ERROR)
		return cut_at_return(stack, ending);
	if (cause == CPUFLIGHT_CAUSE_FUNCTION || cause == CPUFLIGHT_CAUSE_REQUEST)
		return true;

	if (!hook && cause == CPUFLIGHT_CAUSE_PANIC) {
		cut = find_panic(stack);
		if (!cut)
			return false;
		cut++;
	}
	return leave_report(stack, cut - stack->frames, hook, ending);
}

/* Whether all of the stack is part of the recorder's call that has stopped the trace */
static bool began_in_recorder(const struct cf_capture *capture, const struct cf_stack *stack)
{
	const struct cf_frame *outer = stack->frames;
	bool has_own = false;

	for (size_t depth = 1; depth < stack->depth; depth++) {
		const struct cf_frame *frame = &stack->frames[depth];

		if (frame->kind == CF_FRAME_INTERRUPT || frame->kind == CF_FRAME_TRAMPOLINE)
			return false;
		has_own |= cf_in_recorder(capture, frame->address);
	}
	return has_own && outer->kind == CF_FRAME_OUTER &&
	       (cf_in_recorder(capture, outer->address) ||
		(outer->function && outer->function->role == CF_ROLE_FTRACE_TRAMPOLINE));
}

/* Just past the segment that has that time */
static u64 offset_after(const struct cf_trace *trace, u64 time)
{
	size_t next = cf_segment_at(trace, time) + 1;

	return next < trace->syncs.count ? trace->syncs.data[next].offset : trace->bytes.size;
}

static int find_whole_ending(const struct cf_trace *trace, struct cf_ending *ending)
{
	const struct cpuflight_trigger *trigger = &trace->capture->trigger;
	struct search start = { .stack = cf_stack_new(trace->functions, NULL, NULL) };
	bool is_culprit = cf_is_culprit(trace->capture, trace->cpu);
	u64 bytes = 0, end = trace->bytes.size, limit;
	int err = start.stack ? 0 : -1;

	if (trigger->late_mark && !trace->foreign_clock) {
		start.deadline = trigger->time + is_culprit * cf_ticks_in(trace->capture, MARK_NS);
		start.mark = is_culprit ? trigger->late_mark : 0;
		end = offset_after(trace, trigger->time);
	}
	/* The printing of a whole backtrace may lie between a fault and the stop. */
	limit = is_culprit ? end : WIDEST_TAIL;

	while (!err && (bytes = widen_tail(trace, end, bytes, limit))) {
		struct search search = start;
		size_t first = cf_trace_tail(trace, end, bytes);
		bool is_settled;

		cf_stack_reset(search.stack);
		err = cf_trace_check_start(trace, first) ?:
		      cf_trace_decode_chained(trace, first, search_step, &search);
		*ending = (struct cf_ending) {
			.place = search.passed ? search.place : UINT64_MAX,
			.time = search.last.time ?: trace->cpu->desc.stop_time,
			.exact = search.passed == AT_MARK ||
				 ((search.last.kind == CF_FLOW_STOP ||
				   search.last.kind == CF_FLOW_LEAVE) &&
				  trace->cpu->desc.stop_cause != CPUFLIGHT_CAUSE_UNANSWERED),
		};
		if (search.passed == PASSED_DEADLINE) {
			ending->time = trigger->time;
			ending->exact = !is_culprit && search.last.kind &&
					search.last.kind != CF_FLOW_GAP;
			break;
		}
		is_settled = cut_stack(trace, search.stack, ending);

		/*
		 * The call of the recorder is further back. If a switch or a gap lies between, the
		 * end is just after that, so that what other threads did meanwhile is kept.
		 */
		if (began_in_recorder(trace->capture, search.stack)) {
			is_settled = false;
			limit = end;
			if (search.whole_stack) {
				ending->place = search.first.place + 1;
				ending->time = search.first.time ?: ending->time;
			}
		}
		if (is_settled || search.whole_stack)
			break;
	}
	free(start.stack);
	return err;
}

/* Neither a report nor the recorder is in it, so only what follows a late event is cut off. */
static int find_filtered_ending(const struct cf_trace *trace, struct cf_ending *ending)
{
	const struct cpuflight_trigger *trigger = &trace->capture->trigger;
	const struct cpuflight_cpu *desc = &trace->cpu->desc;
	bool is_late = trigger->late_mark && desc->stop_time > trigger->time;
	struct search search = {
		.stack = cf_stack_new(trace->functions, NULL, NULL),
		.deadline = is_late ? trigger->time : 0,
	};
	u64 end = is_late ? offset_after(trace, trigger->time) : trace->bytes.size;
	int err = search.stack ? cf_trace_check_start(trace, 0) : -1;

	err = err ?: cf_trace_decode_coalesced(trace, cf_trace_tail(trace, end, FIRST_TAIL),
					       search_step, &search);
	*ending = (struct cf_ending) {
		.place = search.passed ? search.place : UINT64_MAX,
		.time = is_late || cf_is_culprit(trace->capture, trace->cpu) ? trigger->time :
			desc->stop_time,
		.exact = cf_was_stopped(trace) && desc->stop_cause != CPUFLIGHT_CAUSE_UNANSWERED &&
			 (search.last.kind != CF_FLOW_GAP || search.last.gap == CF_GAP_PAUSED) &&
			 !(is_late && (trace->foreign_clock || trace->start_time > trigger->time)),
	};
	if (!desc->stop_cause && trace->syncs.count)
		ending->time = max_u64(search.last.time, vec_last(&trace->syncs)->moment.earliest);
	free(search.stack);
	return err;
}

int cf_find_ending(const struct cf_trace *trace, struct cf_ending *ending)
{
	return (cf_is_filtered(trace->capture) ? find_filtered_ending : find_whole_ending)
		(trace, ending);
}

struct switch_search {
	struct cf_threads threads;
	size_t record;
	size_t oldest;		/* from this on, the log has all of the thread's timeslices */
	struct cf_ending *ending;
};

static int switch_step(void *context, const struct cf_flow *flow)
{
	struct switch_search *search = context;
	const struct cf_threads *threads = &search->threads;

	cf_threads_step(&search->threads, flow);
	if (threads->switched && threads->next - 1 == search->record)
		*search->ending = (struct cf_ending) { flow->place, flow->time, .exact = true };
	return threads->switched && threads->next > search->record ? CF_DONE : 0;
}

static int departure_step(void *context, const struct cf_flow *flow)
{
	struct switch_search *search = context;
	const struct cf_threads *threads = &search->threads;
	const struct cpuflight_switch *records = threads->trace->cpu->switches.data;

	cf_threads_step(&search->threads, flow);
	if (!threads->current || flow->kind != CF_FLOW_LEAVE)
		return 0;
	if (threads->next > search->record)
		return CF_DONE;
	if (threads->next >= search->oldest &&
	    threads->current->pid == records[search->record].prev.pid)
		*search->ending = (struct cf_ending) { flow->place + 1, flow->time, .exact = true };
	return 0;
}

/*
 * A thread may have had more timeslices since it last left the traced modules. We look back
 * over them as long as none was on another CPU, where it may have come back.
 */
static int find_departure(const struct cf_trace *trace, struct switch_search *search)
{
	const struct cpuflight_switch *records = trace->cpu->switches.data;
	u64 start;
	int err;

	search->oldest = search->record;
	for (size_t i = search->record, count = 1; i-- && count < MAX_DEPARTURES;) {
		if (records[i].prev.pid != records[search->record].prev.pid)
			continue;
		if (!(records[i].flags & CPUFLIGHT_SWITCH_PAUSE) &&
		    records[i].prev_turns + count++ != records[search->record].prev_turns)
			break;
		search->oldest = i;
	}
	start = search->oldest ? records[search->oldest - 1].time : 0;
	err = cf_trace_decode_coalesced(trace, cf_segment_at(trace, start), departure_step, search);
	search->ending->since = start;
	return err;
}

int cf_find_switch(const struct cf_trace *trace, size_t record, struct cf_ending *ending)
{
	u64 time = trace->cpu->switches.data[record].time;
	struct switch_search search = { .record = record, .ending = ending };
	size_t first = cf_trace_tail(trace, offset_after(trace, time), FIRST_TAIL);

	*ending = (struct cf_ending) {};
	if (time < trace->start_time || !trace->syncs.count)
		return 0;
	cf_threads_init(&search.threads, trace);
	if (cf_is_filtered(trace->capture))
		return find_departure(trace, &search);
	return cf_trace_check_start(trace, first) ?:
	       cf_trace_decode_coalesced(trace, first, switch_step, &search);
}

bool cf_end_is_lost(const struct cf_trace *trace)
{
	struct cf_span last;

	if (!trace->stream->holes.count || !trace->syncs.count)
		return trace->stream->holes.count;
	last = cf_trace_segment(trace, trace->syncs.count - 1);
	return cf_find_hole(last) < last.size;
}
