/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The commonest operations on a stack's frames. Those that take a @listener are given the stack's
 * own, so that a constant one can be inlined, and return as it does.
 */
#ifndef CF_STACK_FRAMES_H
#define CF_STACK_FRAMES_H

#include "stack/stack.h"

static inline enum cf_role cf_role_in(const struct cf_function *function)
{
	return function ? function->role : CF_ROLE_FUNCTION;
}

static inline bool cf_is_passed_by_return(const struct cf_frame *frame)
{
	/*
	 * Local calls that stuff the return predictor never return. What untraced code has called
	 * returns to traced code only if that was a tail call.
	 */
	return frame->kind == CF_FRAME_TAIL_CALL || frame->kind == CF_FRAME_LOCAL ||
	       frame->kind == CF_FRAME_ENTRY;
}

/* The frame that a return to @to leaves, or NULL if there is none */
static inline const struct cf_frame *cf_returning_frame(const struct cf_stack *stack, size_t depth,
							u64 to)
{
	while (depth--) {
		const struct cf_frame *frame = &stack->frames[depth];

		if (frame->return_to == to || !cf_is_passed_by_return(frame))
			return frame;
	}
	return NULL;
}

/* Back from a function's cold part, or round a loop of tail calls. 0 if it is a new tail call. */
static inline size_t cf_depth_after_jump(const struct cf_stack *stack, const struct cf_function *to)
{
	for (size_t depth = stack->depth; depth--;) {
		const struct cf_frame *frame = &stack->frames[depth];

		if (frame->function == to)
			return depth + 1;
		if (!cf_is_passed_by_return(frame) || frame->kind == CF_FRAME_ENTRY)
			break;
	}
	return 0;
}

static __always_inline int cf_tell_of_entry(struct cf_stack *stack,
					    const struct cf_stack_listener *listener,
					    const struct cf_frame *frame)
{
	return listener && cf_frame_is_shown(frame) ? listener->enter(stack->context, frame) : 0;
}

static __always_inline int cf_pop_to(struct cf_stack *stack,
				     const struct cf_stack_listener *listener, size_t depth)
{
	int result = 0;

	while (stack->depth > depth && !result) {
		const struct cf_frame *frame = &stack->frames[--stack->depth];

		if (listener && cf_frame_is_shown(frame))
			result = listener->leave(stack->context, frame);
	}
	return result;
}

/* The same by a return, to the flow at @place */
static __always_inline int cf_return_to(struct cf_stack *stack,
					const struct cf_stack_listener *listener, u64 place,
					size_t depth)
{
	int result = 0;

	while (stack->depth > depth && !result) {
		stack->frames[stack->depth - 1].return_place = place;
		result = cf_pop_to(stack, listener, stack->depth - 1);
	}
	return result;
}

#endif
