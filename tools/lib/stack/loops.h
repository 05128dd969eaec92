/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The loop that a CPU is in at the end, whether or not it calls anything. */
#ifndef CF_STACK_LOOPS_H
#define CF_STACK_LOOPS_H

#include "stack/stack.h"

struct cf_loop {
	const struct cf_function *function;	/* may be NULL */
	u64 first, last;	/* its lowest and highest instructions; 0 if there is no loop */
	u64 rounds;		/* in what was decoded; 0 if they leave no trace */
};

/**
 * cf_loops_new() - start looking for loops
 *
 * Return: the state, for free(); or NULL for want of memory.
 */
struct cf_loops *cf_loops_new(void);

/* Makes fewer rounds count as a loop, for a trace that is known to end in a stall. */
void cf_loops_expect_stall(struct cf_loops *loops);

/**
 * cf_loops_step() - count an item's branch
 * @loops: from cf_loops_new()
 * @stack: which has had @flow already
 * @flow: the next item of the flow
 */
void cf_loops_step(struct cf_loops *loops, const struct cf_stack *stack,
		   const struct cf_flow *flow);

/**
 * cf_loops_find() - find the outermost loop that is still going round
 * @loops: from cf_loops_new()
 * @stack: the stack
 * @stop: the interrupt that ended it all, or NULL
 *
 * Return: the loop, or zeros.
 */
struct cf_loop cf_loops_find(const struct cf_loops *loops, const struct cf_stack *stack,
			     const struct cf_flow *stop);

#endif
