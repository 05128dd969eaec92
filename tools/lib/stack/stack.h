/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The call stack, as the flow reveals it. Thunks leave no frame. The stack
 * starts again at a gap; its outer frames come to light as the flow returns to them.
 */
#ifndef CF_STACK_STACK_H
#define CF_STACK_STACK_H

#include "code/functions.h"
#include "stack/names.h"

#define CF_MAX_DEPTH	512

/* ftrace's call is a function's first instruction, after any ENDBR, or BTI and MOV. */
#define CF_FTRACE_SITE_MAX	8

enum cf_frame_kind {
	CF_FRAME_CALL,
	CF_FRAME_TAIL_CALL,	/* returns for its caller too */
	CF_FRAME_OUTER,		/* entered before we were looking */
	CF_FRAME_ENTRY,		/* called from outside an address filter */
	CF_FRAME_INTERRUPT,
	CF_FRAME_SYSTEM_CALL,
	/* The last two are not shown. */
	CF_FRAME_TRAMPOLINE,
	CF_FRAME_LOCAL,		/* a call within one function, or one that may not return */
};

/* A branch that is under way, perhaps through thunks */
struct cf_transfer {
	enum cf_branch branch;
	enum cf_role thunk;	/* the first that it has entered */
	bool in_retpoline;	/* one that has no name */
	u64 from;
	const struct cf_function *from_function;
	u64 return_to;
	u64 to;
};

struct cf_frame {
	struct_group_tagged(cf_frame_head, head,	/* the same whenever that call is made */
		enum cf_frame_kind kind;
		u8 exception;
		bool is_indirect;
		bool is_resumed;	/* from an earlier timeslice, so with no time or place */
		bool is_untraced;	/* a call out of an address filter */
		u64 address;
		u64 from;		/* for an interrupt, 0 if that was in untraced code */
		u64 return_to;
		const struct cf_function *function, *from_function;
	);
	u64 place;
	u64 wild_call;		/* that led to an interrupt where there is no code, or 0 */
	u64 time;
	struct cf_moment moment;
	u64 return_place;	/* as it is left, if that is by a return: of the flow after that */
	const struct cf_function *handler;	/* of an event of FRED's, once that is called */
	struct cf_transfer interrupted;
};

/* Each returns as a cf_flow_sink does. Only @stray and the last two may be NULL. */
struct cf_stack_listener {
	int (*enter)(void *context, const struct cf_frame *frame);
	int (*leave)(void *context, const struct cf_frame *frame);
	/* A branch to where there is no code, or a return to other than the caller */
	int (*stray)(void *context, const struct cf_flow *flow, const struct cf_transfer *transfer,
		     const struct cf_frame *expected);
	/* All frames are forgotten. */
	int (*reset)(void *context);
	/* Firmware has had the CPU between two flows. With no @back, a transaction has aborted. */
	int (*detour)(void *context, const struct cf_flow *flow, const struct cf_flow *back);
	/* All so far was inside an interrupt that came before we were looking, and has returned. */
	int (*resume)(void *context);
};

struct cf_stack {
	const struct cf_capture *capture;
	const struct cf_functions *functions;
	const struct cf_stack_listener *listener;	/* may be NULL */
	void *context;

	struct cf_transfer pending;
	const struct cf_function *function;		/* of the last block */
	enum cf_role role;
	struct cf_bounds nameless;			/* the last such code that it has met */
	enum { CF_IN_KERNEL, CF_CALLED_FIRMWARE, CF_TAKEN_BY_FIRMWARE } absence;
	struct cf_flow left;				/* by this */
	u64 timeslice;					/* of the last entry to a filter */
	struct cf_transfer unseen_return;		/* by a thunk outside the filter */
	size_t transaction_depth;			/* where one began, or 0 */
	u64 transaction_place;				/* of the innermost frame then */
	size_t depth;
	struct cf_frame frames[CF_MAX_DEPTH + 1];	/* the last, for one too many */
};

/**
 * cf_stack_new() - make an empty stack
 * @functions: the capture's functions
 * @listener: is told of each change. May be NULL.
 * @context: for @listener
 *
 * Return: the stack, for free(); or NULL for want of memory.
 */
struct cf_stack *cf_stack_new(const struct cf_functions *functions,
			      const struct cf_stack_listener *listener, void *context);

/**
 * cf_stack_step() - follow an item of the flow
 * @stack: the stack
 * @flow: the next item of the flow, which may be a chain
 *
 * Return: as the sink or listener does: 0, CF_DONE or -1.
 */
int cf_stack_step(struct cf_stack *stack, const struct cf_flow *flow);

/**
 * cf_stack_reset() - forget all frames
 * @stack: the stack
 *
 * Return: as the sink or listener does: 0, CF_DONE or -1.
 */
int cf_stack_reset(struct cf_stack *stack);

/**
 * cf_stack_crash() - say that the thread has crashed, after the last flow of a filtered trace
 * @stack: the stack
 *
 * If it last left through a return thunk and never reached its traced caller, that return is stray.
 * The thunk stands for its target, which the trace does not have.
 *
 * Return: as the sink or listener does: 0, CF_DONE or -1.
 */
int cf_stack_crash(struct cf_stack *stack);

/* At the recorder's probe: how many of the frames the outgoing thread keeps; 0 if none is known */
size_t cf_stack_sleeping_depth(const struct cf_stack *stack);

/* At the same place: puts those that the incoming thread kept in their stead. */
int cf_stack_switch(struct cf_stack *stack, const struct cf_frame *frames, size_t count);

static inline bool cf_stack_is_arm64(const struct cf_stack *stack)
{
	return stack->capture->system.arch == CPUFLIGHT_ARCH_ARM64;
}

static inline bool cf_is_fred_event(const struct cf_frame *frame)
{
	return frame->function && frame->function->role == CF_ROLE_EVENT_ENTRY;
}

static inline bool cf_frame_is_shown(const struct cf_frame *frame)
{
	return frame->kind < CF_FRAME_TRAMPOLINE;
}

#endif
