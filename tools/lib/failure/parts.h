/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the passes over a failing call share. */
#ifndef CF_FAILURE_PARTS_H
#define CF_FAILURE_PARTS_H

#include "failure/failure.h"

/* walk.c: a pass over the thread's flow. Its operations may be NULL, and return as a sink does. */
struct cf_walk {
	struct cf_failure *failure;
	int (*enter)(struct cf_walk *walk, const struct cf_frame *frame);
	int (*leave)(struct cf_walk *walk, const struct cf_frame *frame);
	int (*restart)(struct cf_walk *walk);	/* what came before has no known tie to the rest */
	int (*step)(struct cf_walk *walk, const struct cf_flow *flow);	/* after the stack's own */
	int (*finish)(struct cf_walk *walk);

	struct cf_stack *stack;
	u64 tick;
	u64 first, last;
	u64 entered[CF_MAX_DEPTH + 1];		/* the tick of each of the stack's frames */
};

#define cf_walk_owner(walk, type)	((type *)((char *)(walk) - offsetof(type, walk)))

/* The operations are called only from the tick @first to @last. Returns 0 or -1. */
int cf_walk_thread(struct cf_walk *walk, u64 first, u64 last);

static inline int cf_walk_call(struct cf_walk *walk)
{
	return cf_walk_thread(walk, walk->failure->first, walk->failure->last);
}

static inline size_t cf_frame_index(const struct cf_walk *walk, const struct cf_frame *frame)
{
	return frame - walk->stack->frames;
}

/* call.c: finds the call in the thread's flow, which it extends as far back as that takes */
int cf_find_failing_call(struct cf_failure *failure);

/* origin.c: sets how the error arose and at which tick, and gives that instruction's address */
int cf_find_error_origin(struct cf_failure *failure, u64 *address);

/* way-back.c */
int cf_find_way_back(struct cf_failure *failure, u64 origin);

#endif
