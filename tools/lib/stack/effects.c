// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "code/a64.h"
#include "stack/effects.h"

struct lesson {
	struct cf_stack stack;
	struct cf_effect *effect;
	struct cf_share shares[CF_SUPERBLOCK_MAX + CF_SHARE_GROUP];
	struct cf_entrance entrances[CF_SUPERBLOCK_MAX];
};

/* Whether it is all in one function or all in none, at any time. A veneer is told by its code. */
static bool has_one_name(const struct cf_functions *functions, const struct cf_piece *piece)
{
	struct cf_bounds bounds;

	if (piece->function)
		return true;
	bounds = cf_nameless_bounds(functions, piece->address);
	return cf_bounds_contain(bounds, piece->last) &&
	       cf_is_settled(functions->versions, piece->address,
			     sizeof(u32[CF_A64_VENEER_INSNS]));
}

static void add_share(struct lesson *lesson, const struct cf_flow *block)
{
	u32 function = cf_function_index(lesson->stack.functions, block->function);
	struct cf_effect *effect = lesson->effect;
	struct cf_share *share = lesson->shares;
	bool jumps = block->has_target && cf_piece_jumps(&block->piece, block->target);

	while (share < lesson->shares + effect->nr_shares && share->function != function)
		share++;
	if (share == lesson->shares + effect->nr_shares)
		lesson->shares[effect->nr_shares++] = (struct cf_share) { 0, function };
	share->amount += (block->lead_insns + block->count) * CF_ONE_INSN +
			 (block->lead_jumps + jumps) * CF_ONE_JUMP;
	effect->last_share = share - lesson->shares;
}

/* As cf_depth_after_jump() would find, unless a call within the superblock is in its way */
static bool may_go_back(const struct lesson *lesson, const struct cf_function *to)
{
	for (size_t i = lesson->effect->nr_entrances; i--;) {
		const struct cf_entrance *before = &lesson->entrances[i];

		if (before->is_unsure || before->head.function == to)
			break;
		if (before->head.kind == CF_FRAME_CALL)
			return false;
	}
	return true;
}

/* Returns false if another stack might have got another frame, or had its others changed. */
static bool add_entrance(struct lesson *lesson, const struct cf_frame *frame)
{
	const struct cf_function *function = frame->function;
	struct cf_effect *effect = lesson->effect;
	bool is_unsure;

	if (cf_role_in(function) == CF_ROLE_EVENT_HANDLER ||
	    (function && frame->kind != CF_FRAME_TAIL_CALL && frame->address != function->address))
		return false;

	is_unsure = frame->kind == CF_FRAME_TAIL_CALL && may_go_back(lesson, function);
	lesson->entrances[effect->nr_entrances++] = (struct cf_entrance) {
		frame->head, frame->place, is_unsure,
	};
	effect->is_simple &= !is_unsure;
	if (cf_frame_is_shown(frame) && !is_unsure)
		lesson->shares[effect->last_share].amount += CF_ONE_CALL;
	return true;
}

/* Returns CF_DONE if the superblock has no effect that always holds. */
static int watch_block(void *context, const struct cf_flow *block)
{
	struct lesson *lesson = context;
	struct cf_stack *stack = &lesson->stack;

	if (!has_one_name(stack->functions, &block->piece))
		return CF_DONE;
	stack->depth = 1;
	cf_stack_step(stack, block);
	add_share(lesson, block);

	if (stack->role == CF_ROLE_RETURN_HOOK ||
	    cf_function_contains(stack->function, stack->capture->system.switch_probe))
		return CF_DONE;
	if (block->place)
		return stack->depth == 1 || add_entrance(lesson, &stack->frames[1]) ? 0 : CF_DONE;

	/* A thunk leaves the branch as it was. */
	if (stack->pending.from != block->last || !block->last)
		return CF_DONE;
	lesson->effect->first = stack->function;
	if (stack->role != CF_ROLE_THREAD_START && stack->role != CF_ROLE_VECTORS)
		lesson->effect->entry = max_u64(block->address,
						stack->function ? stack->function->address : 0);
	return 0;
}

static void note_ending(struct cf_effect *effect, const struct cf_stack *stack)
{
	const struct cf_transfer *pending = &stack->pending;

	effect->last = stack->function;
	effect->pending = *pending;
	effect->returns = pending->branch == CF_BRANCH_RETURN && !pending->in_retpoline;
	effect->stays_in = pending->branch == CF_BRANCH_CONDITIONAL && !pending->in_retpoline ?
			   (uintptr_t)pending->from_function : 1;
}

static struct cf_effect *learn_effect(const struct cf_stack *like, const struct cf_superblock *sb)
{
	/* No jump leads back to this one. */
	static const struct cf_function outermost;
	const struct cf_flow chain = { .links = &sb, .nr_links = 1 };
	struct cf_effect head = { .is_simple = true }, *effect;
	size_t shares, entrances;
	struct lesson lesson;

	memset(&lesson.stack, 0, offsetof(struct cf_stack, frames));
	lesson.stack.capture = like->capture;
	lesson.stack.functions = like->functions;
	lesson.stack.frames[0] = (struct cf_frame) { .function = &outermost };
	lesson.entrances[0] = (struct cf_entrance) {};
	lesson.effect = &head;
	if (cf_chain_expand(&chain, true, watch_block, &lesson))
		return NULL;
	note_ending(&head, &lesson.stack);
	head.is_simple &= !!head.entry;
	while (head.nr_shares % CF_SHARE_GROUP)
		lesson.shares[head.nr_shares++] = (struct cf_share) { 0, lesson.shares->function };

	shares = head.nr_shares * sizeof(*lesson.shares);
	entrances = (head.nr_entrances ?: 1) * sizeof(*lesson.entrances);
	effect = malloc(sizeof(head) + entrances + shares);
	if (effect) {
		*effect = head;
		memcpy(mempcpy(effect->entrances, lesson.entrances, entrances), lesson.shares,
		       shares);
	}
	return effect;
}

const struct cf_effect *cf_learn_effect(const struct cf_stack *stack,
					const struct cf_superblock *shared)
{
	struct cf_superblock *sb = (struct cf_superblock *)shared;
	struct cf_effect *effect, *others = NULL;

	if (__atomic_load_n(&sb->has_no_effect, __ATOMIC_RELAXED))
		return NULL;
	effect = learn_effect(stack, sb);
	if (!effect) {
		__atomic_store_n(&sb->has_no_effect, true, __ATOMIC_RELAXED);
		return NULL;
	}
	if (__atomic_compare_exchange_n(&sb->effect, &others, effect, false, __ATOMIC_ACQ_REL,
					__ATOMIC_ACQUIRE))
		return effect;
	free(effect);
	return others;
}
