// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>

#include "recording/ending.h"
#include "stack/stack.h"
#include "stack/threads.h"
#include "trace/reading.h"

#define FIRST_TAIL	(16 * KIB)
#define WIDEST_TAIL	(256 * KIB)

struct search {
	struct cf_stack *stack;
	struct cf_flow last;
	bool whole_stack;	/* more trace would reveal no more of it */
};

static u64 widen_tail(const struct cf_trace *trace, u64 end, u64 bytes, u64 limit)
{
	if (!bytes)
		return FIRST_TAIL;
	return bytes < limit && cf_trace_tail(trace, end, bytes) ? 4 * bytes : 0;
}

u64 cf_wider_tail(const struct cf_trace *trace, u64 end, u64 bytes)
{
	return widen_tail(trace, end, bytes, WIDEST_TAIL);
}

u64 cf_ending_offset(const struct cf_trace *trace, const struct cf_ending *ending)
{
	size_t next = cf_place_sync(ending->place) + 1;

	return next < trace->syncs.count ? trace->syncs.data[next].offset : trace->bytes.size;
}

static int search_step(void *context, const struct cf_flow *flow)
{
	struct search *search = context;
	bool switched = cf_is_switch(search->stack->capture, flow);

	if (flow->kind == CF_FLOW_SYNC)
		return 0;
	search->last = *flow;
	search->whole_stack |= switched || flow->kind == CF_FLOW_GAP ||
			       (flow->kind == CF_FLOW_ENTER && !search->stack->absence);
	return (switched ? cf_stack_reset(search->stack) : 0) ?: cf_stack_step(search->stack, flow);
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
	enum cpuflight_cause cause = trace->cpu->desc.stop_cause;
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

	if (own && by_call && !hook && cause == CPUFLIGHT_CAUSE_PANIC) {
		cut = find_panic(stack);
		if (cut) {
			ending->place = cut->place + 1;
			ending->time = cut->time;
		}
		return cut;
	}
	return own && (interrupt || by_call);
}

int cf_find_ending(const struct cf_trace *trace, struct cf_ending *ending)
{
	struct cf_stack *stack = cf_stack_new(trace->functions, NULL, NULL);
	int err = stack ? 0 : -1;
	u64 bytes = 0, end = trace->bytes.size;
	/* Without ftrace, the printing of a whole backtrace lies between a fault and the stop. */
	u64 limit = cf_is_culprit(trace->capture, trace->cpu) ? end : WIDEST_TAIL;

	while (!err && (bytes = widen_tail(trace, end, bytes, limit))) {
		struct search search = { .stack = stack };
		size_t first = cf_trace_tail(trace, end, bytes);

		cf_stack_reset(stack);
		err = cf_trace_check_start(trace, first) ?:
		      cf_trace_decode_coalesced(trace, first, search_step, &search);
		*ending = (struct cf_ending) {
			.place = UINT64_MAX,
			.time = search.last.time ?: trace->cpu->desc.stop_time,
			.exact = (search.last.kind == CF_FLOW_STOP ||
				  search.last.kind == CF_FLOW_LEAVE) &&
				 trace->cpu->desc.stop_cause != CPUFLIGHT_CAUSE_UNANSWERED,
		};
		if (cut_stack(trace, stack, ending) || search.whole_stack)
			break;
	}
	free(stack);
	return err;
}

bool cf_end_is_lost(const struct cf_trace *trace)
{
	struct cf_span last;

	if (!trace->stream->holes.count || !trace->syncs.count)
		return trace->stream->holes.count;
	last = cf_trace_segment(trace, trace->syncs.count - 1);
	return cf_find_hole(last) < last.size;
}
