/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the tables of A64's semantics share. They follow the Arm ARM's index of encodings. */
#ifndef CF_CODE_A64_SEMANTICS_H
#define CF_CODE_A64_SEMANTICS_H

#include "code/a64.h"
#include "code/emit.h"

/* In most places the number of SP means the zero register instead. */
enum { LR = 30, SP };

#define FIELD(word, shift, bits)	((word) >> (shift) & (BIT(bits) - 1))
#define RD(word)			FIELD(word, 0, 5)
#define RN(word)			FIELD(word, 5, 5)
#define RA(word)			FIELD(word, 10, 5)
#define RM(word)			FIELD(word, 16, 5)

/* The first row that matches counts. Its function returns false for what it does not model. */
struct cf_a64_class {
	u32 mask, value;
	bool (*translate)(struct cf_insn *insn, u32 word, u64 address);
};

/* It ends with a row of zeros. */
extern const struct cf_a64_class cf_a64_memory_classes[];

static inline u8 a64_read(struct cf_insn *insn, u8 reg, u8 size)
{
	return reg == SP ? emit_constant(insn, 0) : emit_get(insn, reg, size);
}

static inline void a64_write_or_sp(struct cf_insn *insn, u8 reg, u8 size, u8 value)
{
	emit_set(insn, reg, size < WORD ? emit_unary(insn, CF_OP_ZERO_EXTEND, size, value) : value);
}

static inline void a64_write(struct cf_insn *insn, u8 reg, u8 size, u8 value)
{
	if (reg != SP)
		a64_write_or_sp(insn, reg, size, value);
}

/* RM, extended as bits 13 to 15 say, and shifted left. Only @width bytes of that are wanted. */
static inline u8 a64_extended(struct cf_insn *insn, u32 word, u8 width, unsigned int shift)
{
	u8 size = min_u64(BIT(FIELD(word, 13, 2)), width), value = a64_read(insn, RM(word), size);

	if (size < WORD)
		value = emit_unary(insn, word & BIT(15) ? CF_OP_SIGN_EXTEND : CF_OP_ZERO_EXTEND,
				   size, value);
	return emit_with(insn, CF_OP_SHL, WORD, value, shift);
}

#endif
