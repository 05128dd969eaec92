/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Follows threads' stacks from one timeslice to the next, on whichever CPU that is. A switch
 * record says how often each thread has been switched out, so one that is lost is noticed.
 */
#ifndef CF_STACK_TIMESLICES_H
#define CF_STACK_TIMESLICES_H

#include "stack/stack.h"
#include "stack/threads.h"

/* The stacks with which threads left the CPUs, as far as they have been needed */
struct cf_timeslices;

struct cf_timeslices *cf_timeslices_new(struct cf_decoding *decoding);
void cf_timeslices_free(struct cf_timeslices *timeslices);

enum cf_effort {
	CF_EFFORT_FULL,
	CF_EFFORT_LITTLE,	/* for a CPU's last timeslices, and not far back */
	CF_EFFORT_NONE,		/* it does with the stacks that are known already */
};

struct cf_follower {
	struct cf_timeslices *timeslices;
	enum cf_effort effort;
	struct cf_threads threads;
	struct cf_stack *stack;
	bool is_settled;	/* decoding from further back would add nothing to the stack */
};

/* Takes a flow into the stack, after cf_threads_step() has had it. Returns as a sink does. */
int cf_follower_step(struct cf_follower *follower, const struct cf_flow *flow);

#endif
