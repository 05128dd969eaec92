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

/* The record of the switch by which a thread left a CPU */
struct cf_switch_out {
	const struct cf_cpu *cpu;
	size_t record;
};

/**
 * cf_last_switch_out() - find where the thread that has just come on to a CPU last ran
 * @timeslices: the index
 * @threads: which have just switched
 *
 * Return: the end of that timeslice. It has no CPU if that is not on record.
 */
struct cf_switch_out cf_last_switch_out(const struct cf_timeslices *timeslices,
					const struct cf_threads *threads);

/**
 * cf_stack_at_switch_out() - find the frames in which a thread went to sleep, with a full effort
 * @timeslices: the index, which owns the frames
 * @out: from cf_last_switch_out()
 * @frames: gets them
 * @count: gets how many there are, which is 0 if they are not known
 *
 * Return: 0, or -1 if decoding fails or memory is lacking.
 */
int cf_stack_at_switch_out(struct cf_timeslices *timeslices, struct cf_switch_out out,
			   const struct cf_frame **frames, size_t *count);

/**
 * cf_follower_digest() - sum up a follower's state, to compare it with another's
 * @follower: the follower. It need not have a stack.
 *
 * Return: the digest.
 */
u64 cf_follower_digest(const struct cf_follower *follower);

#endif
