// SPDX-License-Identifier: GPL-2.0-or-later
/* The calls that were under way where the error arose, and the failing call's changes of CPU. */
#include "failure/parts.h"

struct way {
	struct cf_walk walk;
	u64 origin;
	bool has_cpu;
	u32 cpu;
};

static int add_stack(struct way *way, const struct cf_flow *flow)
{
	struct cf_walk *walk = &way->walk;
	const struct cf_stack *stack = walk->stack;
	struct cf_site site = {
		way->origin, cf_function_at(stack->functions, way->origin, flow->moment.earliest),
	};

	for (size_t i = stack->depth; i--;) {
		const struct cf_frame *frame = &stack->frames[i];
		const struct cf_stage stage = { site, .entered = walk->entered[i] };

		if (!cf_frame_is_shown(frame))
			continue;
		if (stage.entered < walk->first)
			break;
		if (vec_append(&walk->failure->way_back, &stage, 1))
			return -1;
		site = (struct cf_site) { frame->from, frame->from_function };
	}
	return 0;
}

/* A caller from before the trace comes to light when the flow returns to it. */
static int way_enter(struct cf_walk *walk, const struct cf_frame *frame)
{
	const struct cf_stage stage = { { frame->address, frame->function }, true, walk->tick };

	if (frame->kind != CF_FRAME_OUTER || !walk->failure->way_back.count)
		return 0;
	return vec_append(&walk->failure->way_back, &stage, 1);
}

static int way_step(struct cf_walk *walk, const struct cf_flow *flow)
{
	struct way *way = cf_walk_owner(walk, struct way);
	struct cf_failure *failure = walk->failure;

	failure->switches += cf_is_switch(walk->stack->capture, flow);
	failure->migrations += way->has_cpu && way->cpu != failure->flow.cpu;
	way->has_cpu = true;
	way->cpu = failure->flow.cpu;
	return failure->arising && walk->tick == failure->origin_tick ? add_stack(way, flow) : 0;
}

int cf_find_way_back(struct cf_failure *failure, u64 origin)
{
	struct way way = { { failure, way_enter, .step = way_step }, origin };
	int err = cf_walk_call(&way.walk);

	if (!failure->way_back.count)
		failure->arising = CF_AROSE_UNKNOWN;
	return err;
}
