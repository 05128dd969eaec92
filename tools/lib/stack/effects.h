/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Once the CPU is in a superblock's first block, the rest does the same to any stack. That effect
 * is learnt once, by watching what cf_stack_step() does to a blank stack, and all threads share it.
 */
#ifndef CF_STACK_EFFECTS_H
#define CF_STACK_EFFECTS_H

#include "flow/superblock.h"
#include "stack/frames.h"

/*
 * Instructions, taken branches and calls in one word, so that they are multiplied and added at
 * once. It has room for those of CF_AMOUNT_BLOCKS blocks.
 */
#define CF_ONE_INSN		BIT(0)
#define CF_ONE_JUMP		BIT(24)
#define CF_ONE_CALL		BIT(44)
#define CF_AMOUNT_BLOCKS	(BIT(20) - 1)

/* What runs of one function, but for the superblock's last branch and for unsure calls */
struct cf_share {
	u64 amount;
	u32 function;			/* as cf_function_index() gives it */
} __attribute__((packed, aligned(4)));

/* A frame that is entered */
struct cf_entrance {
	struct cf_frame_head head;
	u32 place;			/* in the superblock */
	bool is_unsure;			/* a tail call, which may go back to a frame instead */
};

/* Shares come in groups of so many, of which the last is filled up with empty ones. */
#define CF_SHARE_GROUP	4

/* What each link needs comes last, next to the entrances. */
struct cf_effect {
	const struct cf_function *last;		/* these two are the stack's afterwards */
	struct cf_transfer pending;
	u16 nr_shares;
	u8 last_share;			/* has the last block */

	u8 nr_entrances;
	bool is_simple;			/* it has an @entry, and no entrance is unsure */
	bool returns;			/* by its last branch, in the ordinary way */
	uintptr_t stays_in;		/* the function, if that branch is conditional; or else 1 */
	u64 entry;			/* where an ordinary return to it leads, or 0 */
	const struct cf_function *first;
	struct cf_entrance entrances[];	/* with room for one at least; and then the shares */
};

/* In the order in which they begin */
static inline const struct cf_share *cf_shares_of(const struct cf_effect *effect)
{
	return (const void *)&effect->entrances[effect->nr_entrances + !effect->nr_entrances];
}

/* Without memory, the superblock has no effect, and all is only slower. */
const struct cf_effect *cf_learn_effect(const struct cf_stack *stack,
					const struct cf_superblock *sb);

/* NULL if it must be followed block by block */
static inline const struct cf_effect *cf_effect_of(const struct cf_stack *stack,
						   const struct cf_superblock *sb)
{
	return __atomic_load_n(&sb->effect, __ATOMIC_ACQUIRE) ?: cf_learn_effect(stack, sb);
}

#endif
