/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What an instruction computes, as a short list of operations. An operation's operands are the
 * results of earlier ones, by their indices. Results have 64 bits, and are zero above their size.
 */
#ifndef CF_CODE_SEMANTICS_H
#define CF_CODE_SEMANTICS_H

#include "capture/capture.h"

/* The general registers have the numbers of struct cpuflight_registers. These follow. */
enum {
	CF_REG_PER_CPU = 32,	/* the kernel's GS base, or TPIDR_EL1 */
	CF_REG_PER_CPU_EL2,	/* TPIDR_EL2 */
	CF_REG_CURRENT,		/* SP_EL0 */
	CF_REG_DIRECTION,	/* x86's flag, as 0 or 1 */
	CF_NR_REGS
};

enum cf_opcode {
	CF_OP_UNKNOWN,		/* any value */
	CF_OP_CONSTANT,		/* @constant */
	CF_OP_LIKELY,		/* any value, but on most machines @constant */
	CF_OP_GET,		/* register @reg, of which it needs only @size bytes: it has all */
	CF_OP_LOAD,		/* from the address @a + @constant */
	CF_OP_CONDITION,	/* 1 if the flags meet the enum cf_condition in @reg, or else 0 */

	/* Functions of the low @size bytes of @a and @b: see cf_compute() */
	CF_OP_ADD,
	CF_OP_SUB,
	CF_OP_MUL,
	CF_OP_AND,
	CF_OP_OR,
	CF_OP_XOR,
	CF_OP_SHL,		/* these four take @b modulo 64 */
	CF_OP_SHR,
	CF_OP_SAR,
	CF_OP_ROR,
	CF_OP_UMULH,
	CF_OP_SMULH,
	CF_OP_UDIV,		/* by 0 gives 0 */
	CF_OP_SDIV,
	CF_OP_EQUAL,
	CF_OP_BELOW,
	CF_OP_LESS,
	CF_OP_ZERO_EXTEND,	/* from here on they have only @a */
	CF_OP_SIGN_EXTEND,	/* to 64 bits */
	CF_OP_SWAP_BYTES,
	CF_OP_REVERSE_BITS,
	CF_OP_LEADING_ZEROS,
	CF_OP_TRAILING_ZEROS,
	CF_OP_COUNT_ONES,

	CF_OP_SELECT,		/* @a if @c is 1, and @b if it is 0 */
	CF_OP_SIGN_POINTER,	/* @a, with any value in the bits of a pointer's signature */

	/* The rest have no result. */
	CF_OP_SET,		/* register @reg becomes @a */
	CF_OP_FORGET,		/* each register that has a bit in @constant gets any value */
	CF_OP_STORE,		/* @b goes to the address @a + @constant */
	CF_OP_FILL,		/* @c bytes from @a get copies of @b, or with no @size, anything */
	CF_OP_COPY,		/* @c bytes go from the address @b to @a */
	CF_OP_FLAGS,		/* by the enum cf_flags in @reg, from @a, @b and the result @c */
	CF_OP_FLAGS_UNLESS,	/* unless @a is 1, NZCV is @constant instead */
	CF_OP_BRANCH_IF,	/* it went to @constant if @a is 1 */
	CF_OP_BRANCH_TO,	/* it went to @a */
};

/* Each odd one is the opposite of the one before. A subtraction's "below" is its borrow. */
enum cf_condition {
	CF_IF_OVERFLOW, CF_IF_NO_OVERFLOW,
	CF_IF_BELOW, CF_IF_NOT_BELOW,
	CF_IF_EQUAL, CF_IF_NOT_EQUAL,
	CF_IF_NOT_ABOVE, CF_IF_ABOVE,
	CF_IF_NEGATIVE, CF_IF_NOT_NEGATIVE,
	CF_IF_PARITY, CF_IF_NO_PARITY,
	CF_IF_LESS, CF_IF_NOT_LESS,
	CF_IF_NOT_GREATER, CF_IF_GREATER,
};

enum cf_flags {
	CF_FLAGS_UNKNOWN,
	CF_FLAGS_SUB,
	CF_FLAGS_ADD,		/* "below" is its carry, or on arm64 the lack of one */
	CF_FLAGS_LOGIC,		/* no overflow and no carry, which on arm64 is "below" */
	CF_FLAGS_RESULT,	/* only whether @c is zero, and its sign */
	CF_FLAGS_ZERO,		/* only whether @c is zero */
	CF_FLAGS_CARRY,		/* only "below", which is @c */
};

/* It is a push or a pop; or it moves that register, whole, to or from the stack. */
#define CF_PUSHED	0xff
#define CF_SAVED(reg)	((reg) + 1)

struct cf_op {
	u8 code, size;
	u8 a, b, c;
	u8 reg;			/* of a load or a store: CF_PUSHED, CF_SAVED() or 0 */
	u64 constant;
};

#define CF_MAX_OPS	48

struct cf_insn {
	u8 length;
	u8 nr_ops;
	bool is_modelled;	/* if not, its operations only make its outputs unknown */
	bool is_piecemeal;	/* an interrupt may find it partly done */
	u8 reads[32];		/* how many low bytes of each general register it needs */
	u32 writes;		/* a bit for each */
	struct cf_op ops[];
};

/* Room for any */
union cf_insn_buffer {
	struct cf_insn insn;
	u8 room[sizeof(struct cf_insn) + CF_MAX_OPS * sizeof(struct cf_op)];
};

/**
 * cf_translate() - find what an instruction computes
 * @buffer: gets it
 * @arch: an enum cpuflight_arch
 * @code: its bytes, and perhaps more
 * @address: where it is
 *
 * Return: false if the bytes are too few, or on x86 are no instruction.
 */
bool cf_translate(union cf_insn_buffer *buffer, u32 arch, struct cf_span code, u64 address);

/* The result of an operation from CF_OP_ADD to CF_OP_COUNT_ONES */
u64 cf_compute(enum cf_opcode code, unsigned int size, u64 a, u64 b);

static inline u64 cf_size_mask(unsigned int size)
{
	return size < 8 ? BIT(8 * size) - 1 : UINT64_MAX;
}

static inline s64 cf_sign_extend(u64 value, unsigned int size)
{
	return (s64)(value << (64 - 8 * size)) >> (64 - 8 * size);
}

#endif
