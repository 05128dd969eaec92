// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The stack at the edges of an address filter. A call out of the traced modules gets a frame with
 * nothing in it, but for what it calls in them. The address at which the trace comes back tells a
 * return from such a call.
 */
#include "stack/filtered.h"

static bool is_untraced(const struct cf_frame *frame)
{
	return frame->is_untraced || frame->kind == CF_FRAME_INTERRUPT;
}

/* The depth that a return from the innermost function leaves, and the frame there, or NULL */
static size_t depth_after_return(const struct cf_stack *stack, const struct cf_frame **frame)
{
	for (size_t depth = stack->depth; depth--;) {
		*frame = &stack->frames[depth];
		if ((*frame)->kind != CF_FRAME_TAIL_CALL && (*frame)->kind != CF_FRAME_LOCAL)
			return depth;
	}
	*frame = NULL;
	return 0;
}

static int push_untraced(struct cf_stack *stack, const struct cf_flow *flow,
			 const struct cf_transfer *transfer, enum cf_frame_kind kind)
{
	return cf_stack_push(stack, flow, (struct cf_frame) {
		.kind = kind,
		.is_indirect = transfer->branch == CF_BRANCH_INDIRECT_CALL ||
			       transfer->branch == CF_BRANCH_INDIRECT_JUMP,
		.is_untraced = true,
		.address = transfer->to,
		.from = transfer->from,
		.from_function = transfer->from_function,
		.return_to = kind == CF_FRAME_TAIL_CALL ? 0 : transfer->return_to,
	});
}

static bool calls_hook(const struct cf_transfer *transfer, const struct cf_function *target)
{
	const struct cf_function *caller = transfer->from_function;

	return transfer->branch == CF_BRANCH_CALL && caller &&
	       transfer->from - caller->address <= CF_FTRACE_SITE_MAX &&
	       (!target || target->role == CF_ROLE_FTRACE_TRAMPOLINE);
}

/* If it returns for a function that untraced code has called, we will not see that. */
static int jump_out(struct cf_stack *stack, const struct cf_flow *flow,
		    const struct cf_transfer *transfer)
{
	int result = push_untraced(stack, flow, transfer, CF_FRAME_TAIL_CALL);
	const struct cf_frame *frame;
	size_t depth = depth_after_return(stack, &frame);

	return result || (frame && frame->return_to) ? result : cf_stack_pop_to(stack, depth);
}

int cf_leave_filter(struct cf_stack *stack, const struct cf_flow *flow)
{
	const struct cf_function *target;
	struct cf_transfer transfer = stack->pending;
	const struct cf_frame *frame;
	size_t depth = depth_after_return(stack, &frame);
	bool is_lost;

	stack->pending = (struct cf_transfer) {};
	if (!flow->has_target || !transfer.branch)
		return 0;
	target = cf_function_at(stack->functions, flow->target, flow->target_earliest);
	transfer.to = max_u64(flow->target, target ? target->address : 0);
	is_lost = flow->no_code && !target;

	if (transfer.branch == CF_BRANCH_RETURN) {
		/* A caller that we have seen is traced, unless a tracer stands in for it. */
		frame = frame && frame->return_to ? frame : NULL;
		if (is_lost || (frame && target && target->role == CF_ROLE_FUNCTION))
			return cf_stack_report_stray(stack, flow, &transfer, frame) ?:
			       cf_stack_reset(stack);
		return cf_stack_return_to(stack, flow, depth);
	}
	if (calls_hook(&transfer, target))
		return push_untraced(stack, flow, &transfer, CF_FRAME_TRAMPOLINE);
	if (is_lost)
		return cf_stack_report_stray(stack, flow, &transfer, NULL);
	if (transfer.branch == CF_BRANCH_CALL || transfer.branch == CF_BRANCH_INDIRECT_CALL)
		return push_untraced(stack, flow, &transfer, CF_FRAME_CALL);
	if (!target || target->role != CF_ROLE_RETURN_THUNK)
		return jump_out(stack, flow, &transfer);
	if (!frame || !frame->return_to)
		return cf_stack_return_to(stack, flow, depth);

	/* The frame stays until the trace shows whether the thunk has gone on to the caller. */
	stack->unseen_return = transfer;
	stack->unseen_return.branch = CF_BRANCH_RETURN;
	stack->left = *flow;
	return 0;
}

static int complete_return(struct cf_stack *stack, const struct cf_flow *flow, bool is_entry)
{
	struct cf_transfer transfer = stack->unseen_return;
	const struct cf_frame *frame;
	size_t depth = depth_after_return(stack, &frame);

	stack->unseen_return.branch = CF_BRANCH_NONE;
	transfer.to = flow->address;

	/* An interrupt may have come in the thunk, and its handler may be traced. */
	if (!frame || frame->return_to == transfer.to || is_entry)
		return cf_stack_return_to(stack, &stack->left, depth);
	return cf_stack_report_stray(stack, flow, &transfer, frame) ?: cf_stack_reset(stack);
}

int cf_stack_crash(struct cf_stack *stack)
{
	const struct cf_frame *frame;

	if (!stack->unseen_return.branch)
		return 0;
	depth_after_return(stack, &frame);
	return cf_stack_report_stray(stack, &stack->left, &stack->unseen_return, frame);
}

int cf_enter_filter(struct cf_stack *stack, const struct cf_flow *flow)
{
	const struct cf_function *function = cf_function_at(stack->functions, flow->address,
							    flow->moment.earliest);
	bool is_entry = function && flow->address <= function->address;
	const struct cf_frame *top, *frame;
	size_t depth;
	int result = 0;

	/* The module may have been replaced since the last block. */
	stack->function = function;
	stack->role = function ? function->role : CF_ROLE_FUNCTION;

	if (!flow->timeslice || flow->timeslice != stack->timeslice)
		result = cf_stack_reset(stack);
	else if (stack->unseen_return.branch)
		result = complete_return(stack, flow, is_entry);
	stack->timeslice = flow->timeslice;
	if (result)
		return result;

	top = stack->depth ? &stack->frames[stack->depth - 1] : NULL;
	depth = depth_after_return(stack, &frame);
	if (top && frame && is_untraced(top) &&
	    flow->address == (frame->kind == CF_FRAME_INTERRUPT ? frame->from : frame->return_to)) {
		stack->pending = frame->interrupted;
		return frame->kind == CF_FRAME_INTERRUPT ? cf_stack_pop_to(stack, depth) :
		       cf_stack_return_to(stack, flow, depth);
	}
	if (is_entry)
		return cf_stack_push(stack, flow, (struct cf_frame) {
			.kind = CF_FRAME_ENTRY, .address = function->address,
		});
	if (!top)
		return 0;

	/* From a return thunk, or from a handler that goes on elsewhere in the function */
	if (function && function == (is_untraced(top) ? top->from_function : top->function))
		return cf_stack_pop_to(stack, stack->depth - is_untraced(top));
	return cf_stack_reset(stack);
}
