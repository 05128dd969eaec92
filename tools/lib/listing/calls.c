// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "listing/calls.h"
#include "stack/frames.h"

static bool is_wanted(const struct cf_calls *calls, const struct cf_call *call)
{
	const struct cf_filter *filter = calls->filter;

	return !calls->is_muted && !call->is_hidden &&
	       (!cf_picks_functions(filter) ||
		(call->level && call->level <= (filter->depth ?: 1)));
}

/* Whether it is a function that was given arguments, and not an entry to the kernel */
static bool is_called(const struct cf_frame *frame)
{
	if (frame->function)
		return frame->kind <= CF_FRAME_ENTRY && frame->address == frame->function->address;
	return frame->kind == CF_FRAME_CALL;
}

static __always_inline void describe_call(const struct cf_calls *calls, const struct cf_call *call,
					  struct cf_line *line, int depth)
{
	const struct cf_frame *frame = call->frame;
	bool is_outer = frame->kind == CF_FRAME_OUTER;

	*line = (struct cf_line) {
		.kind = frame->kind == CF_FRAME_INTERRUPT ? CF_LINE_INTERRUPT :
			is_outer || call->is_earlier ? CF_LINE_OUTER : CF_LINE_CALL,
		.exception = frame->exception,
		.context = call->context,
		.has_from = call->has_from,
		.is_tail_call = frame->kind == CF_FRAME_TAIL_CALL,
		.depth = depth,
		.address = is_outer && frame->function ? frame->function->address : frame->address,
		.from = frame->from,
		.count = 1,
		.function = frame->function,
		.from_function = frame->from_function,
		.handler = frame->handler,
	};

	if (!is_outer && !call->is_earlier) {
		line->time = frame->time;
		line->moment = frame->moment;
		line->place = calls->with_places && is_called(frame) ? frame->place : 0;
	}
	if (frame->is_indirect && !frame->is_resumed)
		line->replaced = cf_function_replaced_at(calls->trace->functions, frame->address,
							 frame->moment.earliest);
}

static __always_inline int open_call(struct cf_calls *calls, struct cf_call *call)
{
	int depth = 0;
	struct cf_line *line = call->frame->kind == CF_FRAME_OUTER ?
			       cf_fold_reveal(&calls->fold) : cf_fold_open(&calls->fold, &depth);

	if (!line)
		return -1;
	call->line = calls->fold.lines.count - 1;
	calls->opened++;
	describe_call(calls, call, line, depth);
	return 0;
}

static int open_calls(struct cf_calls *calls, size_t count)
{
	while (calls->opened < count) {
		if (open_call(calls, &calls->data[calls->opened]))
			return -1;
	}
	return 0;
}

int cf_calls_catch_up(struct cf_calls *calls)
{
	size_t count = calls->count;

	while (count > calls->opened && !is_wanted(calls, &calls->data[count - 1]))
		count--;
	return open_calls(calls, count);
}

void cf_calls_name_event(struct cf_calls *calls, const struct cf_function *handler)
{
	for (size_t i = calls->count; i--;) {
		const struct cf_call *call = &calls->data[i];

		if (call->frame->kind != CF_FRAME_INTERRUPT)
			continue;
		if (i < calls->opened && cf_is_fred_event(call->frame))
			calls->fold.lines.data[call->line].handler = call->frame->handler ?:
								     handler;
		return;
	}
}

/* An interrupt is named for the first handler that it calls, or better for a driver's function. */
static void note_served(struct cf_calls *calls, const struct cf_call *call)
{
	const struct cf_frame *frame = call->frame;
	struct cf_line *line = &calls->fold.lines.data[calls->data[call->interrupt - 1].line];

	if (cf_is_driver(frame->function)) {
		line->is_unfolded |= cf_is_of_module(frame->function, calls->fold.module);
		if (!cf_is_driver(line->served))
			line->served = frame->function;
	} else if (!line->served && frame->is_indirect && frame->from_function &&
		   cf_is_dispatcher(frame->from_function->name)) {
		line->served = frame->function;
	}
}

/* A module's own story: its functions and those that they call, and none of their callers */
static bool is_story(const struct cf_filter *filter)
{
	return filter->modules.count && !filter->functions.count;
}

static u32 level_of(const struct cf_filter *filter, const struct cf_frame *frame, u32 callers)
{
	if (is_story(filter))
		return cf_wants_function(filter, frame->function) ||
		       cf_wants_function(filter, frame->from_function);
	return filter->functions.count && cf_wants_function(filter, frame->function) ? 1 :
	       callers + (callers > 0);
}

static int enter_any(struct cf_calls *calls, const struct cf_frame *frame)
{
	const struct cf_filter *filter = calls->filter;
	struct cf_call caller = calls->count ? calls->data[calls->count - 1] : (struct cf_call) {};
	struct cf_call *call = &calls->data[calls->count++];
	bool encloses_lines = frame->kind == CF_FRAME_OUTER && calls->fold.lines.count;

	*call = (struct cf_call) {
		.frame = frame,
		.interrupt = frame->kind == CF_FRAME_INTERRUPT ? calls->count : caller.interrupt,
		.level = level_of(filter, frame, caller.level),
		.context = calls->flow_context,
		/* An interrupt that enters the kernel has no address to come from. */
		.has_from = frame->from || (frame->kind == CF_FRAME_INTERRUPT &&
					    !calls->in_user_mode && !frame->is_resumed),
		.is_hidden = caller.is_hidden || cf_globs_match(&filter->hidden, frame->function),
		.is_earlier = frame->is_resumed,
	};

	/* An interrupt stays, or its handler would seem to be called by what it has cut into. */
	if (is_story(filter) && !call->level && !call->is_hidden &&
	    frame->kind != CF_FRAME_INTERRUPT) {
		calls->count--;
		return 0;
	}

	if (call->interrupt && call->interrupt <= calls->opened)
		note_served(calls, call);
	if (frame->function && frame->function->role == CF_ROLE_EVENT_HANDLER)
		cf_calls_name_event(calls, NULL);

	if (frame->kind == CF_FRAME_OUTER && call->is_hidden)
		cf_fold_clear(&calls->fold);
	else if (encloses_lines || is_wanted(calls, call))
		return open_calls(calls, calls->count);
	return 0;
}

/* Nearly every frame is a call in a listing with no filter, of which there is less to ask. */
static int on_enter(void *context, const struct cf_frame *frame)
{
	struct cf_calls *calls = context;
	struct cf_call *call = &calls->data[calls->count];

	if (frame->kind > CF_FRAME_TAIL_CALL || frame->is_resumed || !calls->wants_all ||
	    calls->is_muted || !calls->count || calls->opened != calls->count ||
	    cf_role_in(frame->function) == CF_ROLE_EVENT_HANDLER)
		return enter_any(calls, frame);

	calls->count++;
	*call = (struct cf_call) {
		.frame = frame,
		.interrupt = call[-1].interrupt,
		.context = calls->flow_context,
		.has_from = frame->from,
	};
	if (call->interrupt)
		note_served(calls, call);
	return open_call(calls, call);
}

static int on_leave(void *context, const struct cf_frame *frame)
{
	struct cf_calls *calls = context;
	struct cf_line *line;

	if (!calls->count || calls->data[calls->count - 1].frame != frame ||
	    calls->opened < calls->count--)
		return 0;
	calls->opened--;
	line = calls->with_places ? cf_fold_innermost(&calls->fold) : NULL;
	if (line && (frame->kind == CF_FRAME_OUTER || is_called(frame)))
		line->return_place = frame->return_place;
	return cf_fold_close(&calls->fold);
}

struct cf_line cf_stray_line(const struct cf_functions *functions, const struct cf_flow *flow,
			     const struct cf_transfer *transfer, const struct cf_frame *expected)
{
	bool no_code = flow->kind == CF_FLOW_GAP ||
		(flow->kind != CF_FLOW_BLOCK && flow->no_code);

	return (struct cf_line) {
		.kind = CF_LINE_STRAY,
		.branch = transfer->branch,
		.has_from = true,
		.time = flow->time,
		.moment = flow->moment,
		.address = transfer->to,
		.from = transfer->from,
		.expected = expected ? expected->return_to : 0,
		.function = (no_code ? cf_function_gone_from : cf_function_at)
				(functions, transfer->to, flow->moment.earliest),
		.from_function = transfer->from_function,
		.expected_function = expected ? expected->from_function : NULL,
	};
}

struct cf_line cf_detour_line(const struct cf_trace *trace, const struct cf_flow *flow,
			      const struct cf_flow *back)
{
	struct cf_line line = {
		.kind = back ? CF_LINE_FIRMWARE : CF_LINE_ABORT,
		.time = flow->time,
		.moment = flow->moment,
		.address = back ? flow->address : flow->target,
	};

	line.function = cf_function_at(trace->functions, line.address, flow->moment.earliest);
	if (back) {
		line.duration = flow->time && back->time > flow->time ? back->time - flow->time : 0;
		line.is_at_most = !cf_times_detours(trace);
	} else {
		line.has_from = true;
		line.from = flow->address;
		line.from_function = cf_function_at(trace->functions, line.from,
						    flow->moment.earliest);
	}
	return line;
}

static int add_note(struct cf_calls *calls, struct cf_line line)
{
	if (calls->is_muted || (cf_picks_functions(calls->filter) &&
				!(calls->count &&
				  is_wanted(calls, &calls->data[calls->count - 1]))))
		return 0;

	line.context = calls->flow_context;
	return cf_calls_catch_up(calls) ?: cf_fold_note(&calls->fold, &line);
}

static int on_stray(void *context, const struct cf_flow *flow, const struct cf_transfer *transfer,
		    const struct cf_frame *expected)
{
	struct cf_calls *calls = context;

	return add_note(calls, cf_stray_line(calls->trace->functions, flow, transfer, expected));
}

static int on_detour(void *context, const struct cf_flow *flow, const struct cf_flow *back)
{
	struct cf_calls *calls = context;

	return add_note(calls, cf_detour_line(calls->trace, flow, back));
}

/* A loop's line indents its calls, but is no level. Depths are known only now. */
static int limit_depth(void *context, const struct cf_line *line)
{
	struct cf_calls *calls = context;
	struct cf_line shallower;
	s64 limit;

	while (calls->loops.count && *vec_last(&calls->loops) >= line->depth)
		calls->loops.count--;
	limit = (s64)calls->filter->depth + (s64)calls->loops.count;

	if (line->depth < limit && line->kind == CF_LINE_LOOP &&
	    vec_append(&calls->loops, &line->depth, 1))
		return -1;
	if (line->depth < limit)
		return calls->sink(calls->context, line);
	if (!cf_line_is_note(line))
		return 0;

	shallower = *line;
	shallower.depth = (int)limit;
	return calls->sink(calls->context, &shallower);
}

int cf_calls_flush(struct cf_calls *calls)
{
	calls->opened = 0;
	calls->loops.count = 0;
	if (calls->filter->depth && !calls->filter->functions.count)
		return cf_fold_flush(&calls->fold, limit_depth, calls);
	return cf_fold_flush(&calls->fold, calls->sink, calls->context);
}

static int on_reset(void *context)
{
	struct cf_calls *calls = context;

	calls->count = 0;
	return cf_calls_flush(calls);
}

static int on_resume(void *context)
{
	struct cf_calls *calls = context;

	if (!calls->drops_cut_interrupt)
		return 0;
	vec_for_each(line, &calls->fold.lines) {
		if (cf_line_is_note(line) || cf_is_of_module(line->function, calls->fold.module))
			return 0;
	}
	cf_fold_clear(&calls->fold);
	return 0;
}

const struct cf_stack_listener cf_calls_listener = {
	on_enter, on_leave, on_stray, on_reset, on_detour, on_resume,
};

void cf_calls_begin(struct cf_calls *calls)
{
	for (size_t i = 0; i < calls->count; i++)
		calls->data[i].is_earlier = true;
}

void cf_calls_free(struct cf_calls *calls)
{
	cf_fold_free(&calls->fold);
	free(calls->loops.data);
}
