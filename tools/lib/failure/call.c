// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds the failing call: the thread's last system call, or the function that has just returned. */
#include "failure/parts.h"

struct search {
	struct cf_walk walk;
	u64 start;			/* the first tick since the stack was lost */
	bool is_from_user_mode;
	bool has_gap;			/* and so no earlier flow is of any use */

	/* The last function to return whose call is not in the flow */
	const struct cf_function *outer;
	u64 outer_left;
};

static void take_frame(struct search *search, const struct cf_frame *frame)
{
	struct cf_walk *walk = &search->walk;
	struct cf_failure *failure = walk->failure;

	failure->function = frame->function;
	failure->is_partial = frame->kind == CF_FRAME_OUTER;
	failure->first = failure->is_partial ? search->start :
			 walk->entered[cf_frame_index(walk, frame)];
	failure->last = 0;
}

static int forget_call(struct cf_walk *walk)
{
	struct search *search = cf_walk_owner(walk, struct search);

	search->start = walk->tick + 1;
	search->is_from_user_mode = false;
	search->outer = NULL;
	walk->failure->function = NULL;
	walk->failure->last = 0;
	return 0;
}

static int system_call_enter(struct cf_walk *walk, const struct cf_frame *frame)
{
	struct search *search = cf_walk_owner(walk, struct search);
	struct cf_failure *failure = walk->failure;
	const char *name = frame->function ? frame->function->name : "";
	bool is_inside = failure->function && !failure->last;

	if (!is_inside && cf_system_call_name(name)) {
		take_frame(search, frame);
	} else if (frame->kind == CF_FRAME_OUTER && !failure->function && search->outer &&
		   cf_calls_system_calls(name) && !cf_surrounds_system_calls(search->outer->name)) {
		/* The system call's own function has ended in a jump, and so is never revealed. */
		failure->function = search->outer;
		failure->is_partial = true;
		failure->first = search->start;
		failure->last = search->outer_left;
	}
	return 0;
}

static int system_call_leave(struct cf_walk *walk, const struct cf_frame *frame)
{
	struct search *search = cf_walk_owner(walk, struct search);
	struct cf_failure *failure = walk->failure;

	if (frame->kind == CF_FRAME_OUTER) {
		search->outer = frame->function;
		search->outer_left = walk->tick;
	}
	if (failure->function && !failure->last &&
	    (failure->is_partial ? frame->kind == CF_FRAME_OUTER :
				   walk->entered[cf_frame_index(walk, frame)] == failure->first))
		failure->last = walk->tick;
	return 0;
}

static int search_step(struct cf_walk *walk, const struct cf_flow *flow)
{
	struct search *search = cf_walk_owner(walk, struct search);

	search->has_gap |= flow->kind == CF_FLOW_GAP;
	if (flow->kind == CF_FLOW_LEAVE && !flow->comes_back) {
		forget_call(walk);
		search->is_from_user_mode = true;
	}
	return 0;
}

/* The flow ends with a return, for the function and for any that it has jumped to or from. */
static int function_finish(struct cf_walk *walk)
{
	struct cf_failure *failure = walk->failure;
	const struct cf_stack *stack = walk->stack;
	const struct cpuflight_trigger *trigger = &stack->capture->trigger;
	char name[sizeof(trigger->reason) + 1] = {};
	const struct cf_globs names = { { name }, 1 };
	const struct cf_frame *frame;

	/* A name that fills the field may have been cut short. */
	memcpy(name, trigger->reason, sizeof(trigger->reason) - 1);
	name[sizeof(trigger->reason) - 1] = '*';
	if (!stack->depth || stack->pending.branch != CF_BRANCH_RETURN)
		return 0;
	frame = &stack->frames[stack->depth - 1];
	while (frame > stack->frames &&
	       (!cf_frame_is_shown(frame) ||
		(frame->kind == CF_FRAME_TAIL_CALL && !cf_globs_match(&names, frame->function))))
		frame--;
	if (frame->kind != CF_FRAME_OUTER && !cf_globs_match(&names, frame->function))
		return 0;
	take_frame(cf_walk_owner(walk, struct search), frame);
	failure->last = walk->tick;
	return 0;
}

/* Returns CF_DONE if earlier timeslices would add nothing. */
static int search_flow(struct cf_failure *failure)
{
	struct search search = { .walk = { failure, .restart = forget_call, search_step } };

	if (failure->is_system_call) {
		search.walk.enter = system_call_enter;
		search.walk.leave = system_call_leave;
	} else {
		search.walk.finish = function_finish;
	}
	forget_call(&search.walk);
	if (cf_walk_thread(&search.walk, 0, UINT64_MAX))
		return -1;
	failure->was_refused = failure->is_system_call && search.is_from_user_mode &&
			       !failure->function;
	return search.is_from_user_mode || search.has_gap ||
	       (failure->last && !failure->is_partial);
}

int cf_find_failing_call(struct cf_failure *failure)
{
	int result, added = 1;

	while (added > 0) {
		result = search_flow(failure);
		if (result)
			return result < 0 ? -1 : 0;
		added = cf_thread_flow_extend(&failure->flow, 3 * (int)failure->flow.turns.count);
	}

	/* The rest may be in a part of the recording that has not been read. */
	vec_for_each(history, &failure->flow.recording->cpus)
		added = added ?: cf_trace_check_start(&history->trace, 0);
	return added;
}
