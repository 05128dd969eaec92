/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Steps a stack through a chain of superblocks by their effects, without looking at their blocks.
 * Only the way into each depends on the stack. The usual two, a return to the caller and a branch
 * within the function, are taken here, and any other is left to cf_stack_step().
 */
#ifndef CF_STACK_CHAINS_H
#define CF_STACK_CHAINS_H

#include "stack/effects.h"

/* In links */
#define CF_EFFECTS_AHEAD	8

/**
 * struct cf_chain_ops - what a follower of chains is told
 * @step: is given the blocks of a superblock that has no effect, and must step the stack
 * @ran: optional. The stack has followed a superblock by its effect, and it led to @target.
 * @tail_call: optional. With it the stack's listener hears neither of entrances nor of ordinary
 *	returns, which is much quicker. It is told of each unsure entrance that has made a frame.
 */
struct cf_chain_ops {
	cf_flow_sink *step;
	void (*ran)(void *context, const struct cf_superblock *sb, u64 target);
	int (*tail_call)(void *context, const struct cf_function *function);
};

/* The stack is left behind, until something looks at it. */
struct cf_chain_walk {
	struct cf_stack *stack;
	const struct cf_stack_listener *listener;
	const struct cf_flow *chain;
	const struct cf_transfer *pending;
	const struct cf_effect *last;	/* the stack has yet to be given its function and branch */
	size_t whole;			/* further frames have only their heads and places */
	u64 place;
};

static inline void cf_chain_finish_frame(const struct cf_flow *chain, struct cf_frame *frame)
{
	size_t head = offsetof(struct cf_frame, wild_call);

	memset((u8 *)frame + head, 0, sizeof(*frame) - head);
	frame->time = chain->time;
	frame->moment = chain->moment;
}

static __always_inline void cf_chain_catch_up(struct cf_chain_walk *walk)
{
	struct cf_stack *stack = walk->stack;

	for (; walk->whole < stack->depth; walk->whole++)
		cf_chain_finish_frame(walk->chain, &stack->frames[walk->whole]);
	if (walk->last) {
		stack->function = walk->last->last;
		stack->role = cf_role_in(stack->function);
		stack->pending = walk->last->pending;
	}
	walk->whole = SIZE_MAX;
	walk->last = NULL;
	walk->pending = &stack->pending;
}

/* For cf_stack_step() */
int cf_stack_step_chain(struct cf_stack *stack, const struct cf_flow *chain);

/* Steps the stack through the first block of a chain's link, which is at @place. */
int cf_stack_enter_link(struct cf_stack *stack, const struct cf_flow *chain, size_t link,
			u64 place);

static __always_inline int cf_chain_arrive(struct cf_chain_walk *walk, size_t link,
					   const struct cf_effect *effect)
{
	const struct cf_transfer *pending = walk->pending;
	struct cf_stack *stack = walk->stack;

	if (pending->branch == CF_BRANCH_RETURN && effect->entry) {
		const struct cf_frame *frame = cf_returning_frame(stack, stack->depth,
								  effect->entry);

		if (frame && frame > stack->frames && frame->return_to == effect->entry)
			return cf_return_to(stack, walk->listener, walk->place,
					    frame - stack->frames);
	} else if (pending->branch == CF_BRANCH_CONDITIONAL && stack->depth &&
		   pending->from_function == effect->first) {
		return 0;
	}
	cf_chain_catch_up(walk);
	return cf_stack_enter_link(stack, walk->chain, link, walk->place);
}

static inline void cf_begin_frame(struct cf_frame *frame, const struct cf_entrance *entrance,
				  u64 place)
{
	frame->head = entrance->head;
	frame->place = place + entrance->place;
}

static __always_inline int cf_chain_enter(struct cf_chain_walk *walk,
					  const struct cf_entrance *entrance,
					  const struct cf_chain_ops *ops, void *context)
{
	struct cf_stack *stack = walk->stack;
	size_t depth = entrance->is_unsure ? cf_depth_after_jump(stack, entrance->head.function) :
					     0;
	struct cf_frame *frame = &stack->frames[stack->depth];

	if (depth)
		return cf_pop_to(stack, walk->listener, depth);

	cf_begin_frame(frame, entrance, walk->place);
	if (ops->tail_call) {
		walk->whole = min_u64(walk->whole, stack->depth++);
		return entrance->is_unsure ? ops->tail_call(context, frame->function) : 0;
	}
	cf_chain_finish_frame(walk->chain, frame);
	stack->depth++;
	return cf_tell_of_entry(stack, walk->listener, frame);
}

static __always_inline int cf_chain_take(struct cf_chain_walk *walk, size_t link,
					 const struct cf_effect *effect,
					 const struct cf_chain_ops *ops, void *context)
{
	int result = cf_chain_arrive(walk, link, effect);

	walk->last = effect;
	walk->pending = &effect->pending;
	for (size_t i = 0; i < effect->nr_entrances && !result; i++)
		result = cf_chain_enter(walk, &effect->entrances[i], ops, context);
	return result;
}

/* The first block is no thunk's, unless it has no name and the branch to it makes it one. */
static inline bool cf_effect_holds(const struct cf_chain_walk *walk, const struct cf_effect *effect)
{
	const struct cf_transfer *pending = walk->pending;

	return effect && walk->stack->depth + effect->nr_entrances + 2 < CF_MAX_DEPTH &&
	       (effect->first || !(pending->in_retpoline || pending->branch == CF_BRANCH_JUMP ||
				   pending->branch == CF_BRANCH_SYSTEM_RETURN));
}

static inline void cf_prefetch_effect(const struct cf_superblock *sb)
{
	uintptr_t effect = (uintptr_t)__atomic_load_n(&sb->effect, __ATOMIC_RELAXED);

	__builtin_prefetch((void *)(effect + offsetof(struct cf_effect, nr_entrances)));
	__builtin_prefetch((void *)(effect + offsetof(struct cf_effect, entrances[1]) - 1));
}

/*
 * With no listener, takes the links from @link on that only return and call, short of the last.
 * Returns the next. What each does cannot be predicted, so this has no branch on that: it is
 * quicker to write a frame too many than to ask.
 */
static __always_inline size_t cf_chain_hurry(struct cf_chain_walk *walk, size_t link,
					     const struct cf_chain_ops *ops, void *context)
{
	const struct cf_superblock * const *links = walk->chain->links;
	size_t last_link = walk->chain->nr_links - 1, depth = walk->stack->depth;
	struct cf_frame *frames = walk->stack->frames;
	const struct cf_effect *last = walk->last;
	size_t whole = walk->whole;
	u64 place = walk->place;

	/* A return leaves a frame, and there is room for any effect. */
	for (; link < last_link && depth > 2 && depth < CF_MAX_DEPTH - CF_SUPERBLOCK_MAX; link++) {
		const struct cf_superblock *sb = links[link];
		const struct cf_effect *effect = __atomic_load_n(&sb->effect, __ATOMIC_ACQUIRE);
		const struct cf_frame *top = &frames[depth - 1];
		size_t passed = (top->kind == CF_FRAME_TAIL_CALL) & !top->return_to;
		u64 if_returns = -(u64)last->returns, misfit;
		size_t count;

		if (link + CF_EFFECTS_AHEAD <= last_link)
			cf_prefetch_effect(links[link + CF_EFFECTS_AHEAD]);
		if (!effect)
			break;
		misfit = (((top - passed)->return_to ^ effect->entry) & if_returns) |
			 ((last->stays_in ^ (uintptr_t)effect->first) & ~if_returns);
		if (misfit | !effect->is_simple)
			break;

		depth -= (1 + passed) & if_returns;
		whole = min_u64(whole, depth);
		count = effect->nr_entrances;
		cf_begin_frame(&frames[depth], &effect->entrances[0], place);
		cf_begin_frame(&frames[depth + 1], &effect->entrances[count > 1], place);
		for (size_t i = 2; i < count; i++)
			cf_begin_frame(&frames[depth + i], &effect->entrances[i], place);
		depth += count;
		place += sb->nr_blocks;
		last = effect;
		if (ops->ran)
			ops->ran(context, sb, links[link + 1]->address);
	}
	walk->stack->depth = depth;
	walk->last = last;
	walk->pending = &last->pending;
	walk->whole = whole;
	walk->place = place;
	return link;
}

/**
 * cf_stack_follow_chain() - do what cf_stack_step() would do for each block of a chain
 * @stack: the stack
 * @chain: the chain
 * @ops: a constant, so that its functions are inlined
 * @context: for @ops
 *
 * The listener's enter() and leave() may look at the frames, but at nothing else of the stack.
 *
 * Return: as the listener or @ops do: 0, CF_DONE or -1.
 */
static __always_inline int cf_stack_follow_chain(struct cf_stack *stack,
						 const struct cf_flow *chain,
						 const struct cf_chain_ops *ops, void *context)
{
	struct cf_chain_walk walk = {
		stack, ops->tail_call ? NULL : stack->listener, chain, &stack->pending,
		.whole = SIZE_MAX, .place = chain->place,
	};
	const struct cf_superblock * const *links = chain->links;
	size_t count = chain->nr_links;
	int result = 0;

	for (size_t link = 0; link < count && !result; link++) {
		const struct cf_superblock *sb;
		const struct cf_effect *effect;
		u64 target = chain->target;

		if (ops->tail_call && walk.last)
			link = cf_chain_hurry(&walk, link, ops, context);
		sb = links[link];
		effect = cf_effect_of(stack, sb);
		if (link + CF_EFFECTS_AHEAD < count)
			cf_prefetch_effect(links[link + CF_EFFECTS_AHEAD]);
		if (link + 1 < count)
			target = links[link + 1]->address;
		else if (!chain->has_target)
			effect = NULL;

		if (cf_effect_holds(&walk, effect)) {
			result = cf_chain_take(&walk, link, effect, ops, context);
			if (ops->ran)
				ops->ran(context, sb, target);
		} else {
			cf_chain_catch_up(&walk);
			result = cf_links_expand(chain, link, link + 1, walk.place, true, ops->step,
						 context);
		}
		walk.place += sb->nr_blocks;
	}
	cf_chain_catch_up(&walk);
	return result;
}

#endif
