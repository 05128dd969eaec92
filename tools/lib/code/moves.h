/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * An instruction as moves of values among constants, the general registers and memory. Registers
 * have the numbers of struct cpuflight_registers. A branch moves only the machine's own registers.
 */
#ifndef CF_CODE_MOVES_H
#define CF_CODE_MOVES_H

#include "code/versions.h"

#define CF_NR_REGISTERS	32
#define CF_MAX_MOVES	4
#define CF_MAX_INSN_SIZE	15

enum cf_width {
	CF_WIDTH_POINTER,
	CF_WIDTH_INT,
	CF_WIDTH_NARROW,	/* too small for an int */
};

struct cf_operand {
	enum {
		CF_OPERAND_UNKNOWN,	/* a result that is worked out; or nowhere to put one */
		CF_OPERAND_CONSTANT,	/* @offset */
		CF_OPERAND_REGISTER,	/* @reg, and when it is read, plus @offset */
		CF_OPERAND_MEMORY,	/* at @reg plus @offset */
		CF_OPERAND_GLOBAL,	/* at @offset */
		CF_OPERAND_INDEXED,	/* at @reg plus @offset, plus @index times @scale */
		CF_OPERAND_ELSEWHERE,	/* in memory, at an address that is not followed */
	} kind;
	u8 reg, index, scale;
	u8 width;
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

struct cf_moves {
	size_t count;
	struct cf_move data[CF_MAX_MOVES];	/* in the order in which they happen */
	struct cf_operand access;	/* the memory that it names, and reads or writes */
	struct cf_operand target;	/* of an indirect branch */
	bool is_complete;		/* it writes no other register, but for the machine's own */
};

struct cf_machine {
	u8 result, stack_pointer;	/* registers */
	u8 call_size;			/* what a call puts on the stack */
	u32 own;			/* a bit for each register that may change with no move */
	u32 preserved;			/* a bit for each register that a call leaves as it was */
};

extern const struct cf_machine cf_x86_machine, cf_a64_machine;

static inline const struct cf_machine *cf_machine_of(const struct cf_capture *capture)
{
	return capture->system.arch == CPUFLIGHT_ARCH_ARM64 ? &cf_a64_machine : &cf_x86_machine;
}

/* The arguments are as for cf_translate(). If that fails, the @moves are all zeros. */
void cf_find_moves(struct cf_moves *moves, u32 arch, struct cf_span code, u64 address);

/* Of the instruction at @address, for a flow that came there at @earliest */
static inline void cf_read_moves(struct cf_moves *moves, const struct cf_versions *versions,
				 u64 address, u64 earliest)
{
	u8 bytes[CF_MAX_INSN_SIZE];
	size_t size = cf_versions_read(versions, address, earliest, bytes, sizeof(bytes));

	cf_find_moves(moves, versions->capture->system.arch, (struct cf_span) { bytes, size },
		      address);
}

static inline bool cf_is_register(struct cf_operand operand, int reg)
{
	return operand.kind == CF_OPERAND_REGISTER && operand.reg == reg;
}

/* Whether all of a pointer is copied */
static inline bool cf_moves_pointer(const struct cf_move *move)
{
	return move->kind == CF_MOVE_COPY && !move->to.width && !move->from.width;
}

#endif
