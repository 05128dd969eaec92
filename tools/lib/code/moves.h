/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * An instruction as moves of values among constants, the general registers and memory. Unlike its
 * effect, these are only for guesses: what is not known moves nothing. Nor does a branch.
 */
#ifndef CF_CODE_MOVES_H
#define CF_CODE_MOVES_H

#include "base/base.h"

#define CF_NR_REGISTERS	32
#define CF_MAX_MOVES	4

struct cf_operand {
	enum {
		CF_OPERAND_UNKNOWN,	/* a result that is worked out; or nowhere to put one */
		CF_OPERAND_CONSTANT,	/* @offset */
		CF_OPERAND_REGISTER,	/* @reg, and when it is read, plus @offset */
		CF_OPERAND_MEMORY,	/* at @reg plus @offset */
		CF_OPERAND_GLOBAL,	/* at @offset */
		CF_OPERAND_ELSEWHERE,	/* in memory, at an address that is not followed */
	} kind;
	u8 reg;
	bool is_narrow;			/* it is too small for an int */
	s64 offset;
};

struct cf_move {
	enum {
		CF_MOVE_COPY,
		CF_MOVE_SELECT,	/* @from or @other, by flags that the trace lacks */
		CF_MOVE_MIX,		/* the AND or the OR of those two */
	} kind;
	struct cf_operand to, from, other;
};

/* In the order in which they happen */
struct cf_moves {
	size_t count;
	struct cf_move data[CF_MAX_MOVES];
};

struct cf_machine {
	u8 result, stack_pointer;	/* registers */
	u8 call_size;			/* what a call puts on the stack */
	u32 preserved;			/* a bit for each register that a call leaves as it was */

	/* @moves are empty. They stay so if the bytes are no instruction. */
	void (*decode)(struct cf_moves *moves, const u8 *bytes, size_t size, u64 address);
};

extern const struct cf_machine cf_x86_machine, cf_a64_machine;

static inline struct cf_operand cf_constant(s64 value)
{
	return (struct cf_operand) { CF_OPERAND_CONSTANT, .offset = value };
}

static inline struct cf_operand cf_register_plus(u8 reg, s64 offset)
{
	return (struct cf_operand) { CF_OPERAND_REGISTER, reg, .offset = offset };
}

static inline struct cf_operand cf_memory_at(u8 reg, s64 offset)
{
	return (struct cf_operand) { CF_OPERAND_MEMORY, reg, .offset = offset };
}

static inline void cf_add_move(struct cf_moves *moves, struct cf_move move)
{
	if (move.to.kind && moves->count < CF_MAX_MOVES)
		moves->data[moves->count++] = move;
}

static inline void cf_add_copy(struct cf_moves *moves, struct cf_operand to,
			       struct cf_operand from)
{
	cf_add_move(moves, (struct cf_move) { CF_MOVE_COPY, to, from });
}

static inline void cf_add_unknown(struct cf_moves *moves, struct cf_operand to)
{
	cf_add_move(moves, (struct cf_move) { CF_MOVE_COPY, to });
}

static inline void cf_add_step(struct cf_moves *moves, u8 reg, s64 offset)
{
	cf_add_copy(moves, cf_register_plus(reg, 0), cf_register_plus(reg, offset));
}

#endif
