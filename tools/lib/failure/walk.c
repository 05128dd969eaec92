// SPDX-License-Identifier: GPL-2.0-or-later
/* Follows the failing thread's stack. Every pass counts the same ticks. */
#include "failure/parts.h"

static bool tick_is_wanted(struct cf_walk *walk)
{
	return ++walk->tick >= walk->first && walk->tick <= walk->last;
}

static int on_enter(void *context, const struct cf_frame *frame)
{
	struct cf_walk *walk = context;
	bool is_wanted = tick_is_wanted(walk);

	walk->entered[cf_frame_index(walk, frame)] = walk->tick;
	return is_wanted && walk->enter ? walk->enter(walk, frame) : 0;
}

static int on_leave(void *context, const struct cf_frame *frame)
{
	struct cf_walk *walk = context;

	return tick_is_wanted(walk) && walk->leave ? walk->leave(walk, frame) : 0;
}

static int on_restart(void *context)
{
	struct cf_walk *walk = context;

	return tick_is_wanted(walk) && walk->restart ? walk->restart(walk) : 0;
}

static int on_flow(void *context, const struct cf_flow *flow)
{
	struct cf_walk *walk = context;
	int result = cf_stack_step(walk->stack, flow);

	if (!result && tick_is_wanted(walk) && walk->step)
		result = walk->step(walk, flow);
	return result ?: walk->tick >= walk->last ? CF_DONE : 0;
}

int cf_walk_thread(struct cf_walk *walk, u64 first, u64 last)
{
	static const struct cf_stack_listener listener = {
		on_enter, on_leave, .reset = on_restart, .resume = on_restart,
	};
	struct cf_thread_flow *flow = &walk->failure->flow;
	int err;

	walk->tick = 0;
	walk->first = first;
	walk->last = last;
	walk->stack = cf_stack_new(&flow->recording->decoding.functions, &listener, walk);
	err = walk->stack ? cf_thread_flow_read(flow, on_flow, walk) : -1;
	if (!err && walk->finish)
		err = walk->finish(walk);
	free(walk->stack);
	return err;
}
