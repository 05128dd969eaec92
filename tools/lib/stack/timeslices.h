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

/**
 * cf_timeslices_new() - index all CPUs' context switches by thread
 * @decoding: the decoding
 *
 * Return: the index, or NULL for want of memory.
 */
struct cf_timeslices *cf_timeslices_new(struct cf_decoding *decoding);

/**
 * cf_timeslices_free() - free the index and its stacks
 * @timeslices: may be NULL
 */
void cf_timeslices_free(struct cf_timeslices *timeslices);

/**
 * cf_timeslices_lend() - save the index from opening a CPU's trace for itself
 * @timeslices: may be NULL
 * @trace: the CPU's, which must stay open for as long as the index is used
 */
void cf_timeslices_lend(struct cf_timeslices *timeslices, const struct cf_trace *trace);

enum cf_effort {
	CF_EFFORT_FULL,
	CF_EFFORT_LITTLE,	/* for a CPU's last timeslices, and not far back */
	CF_EFFORT_NONE,		/* it does with the stacks that are known already */
};

struct cf_follower {
	struct cf_timeslices *timeslices;	/* with NULL, each timeslice begins with no stack */
	enum cf_effort effort;
	struct cf_threads threads;
	struct cf_stack *stack;
	bool is_settled;	/* decoding from further back would add nothing to the stack */
};

/**
 * cf_follower_step() - follow an item of the flow, and change stacks at a context switch
 * @follower: whose threads have had @flow already
 * @flow: the next item of the flow
 *
 * Context: It may decode other CPUs' traces. Threads may share an index if they make a full
 *	effort, since the stacks then do not depend on which are known already.
 * Return: as the sink or listener does: 0, CF_DONE or -1.
 */
int cf_follower_step(struct cf_follower *follower, const struct cf_flow *flow);

/**
 * cf_follower_digest() - sum up a follower's state, to compare it with another's
 * @follower: the follower. It need not have a stack.
 *
 * Return: the digest.
 */
u64 cf_follower_digest(const struct cf_follower *follower);

#endif
