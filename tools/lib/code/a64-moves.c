// SPDX-License-Identifier: GPL-2.0-or-later
/* A64 instructions as moves, by the classes of the Arm ARM's index of encodings. */
#include "code/a64.h"
#include "code/moves.h"

/* In most places this number means the zero register instead. */
#define SP	31

#define RD(insn)	((insn) & 31)
#define RN(insn)	((insn) >> 5 & 31)
#define RT2(insn)	((insn) >> 10 & 31)
#define RM(insn)	((insn) >> 16 & 31)

#define IS_VECTOR	BIT(26)

/* How a load or a store uses its offset */
enum { INDEX_AFTER = 1, INDEX_BEFORE = 3 };

static const struct cf_operand unknown, elsewhere = { CF_OPERAND_ELSEWHERE };

static struct cf_operand source(u8 reg)
{
	return reg == SP ? cf_constant(0) : cf_register_plus(reg, 0);
}

static struct cf_operand target(u8 reg)
{
	return reg == SP ? unknown : cf_register_plus(reg, 0);
}

/* RD, with the width that the instruction's top bit gives it */
static struct cf_operand result_of(u32 insn)
{
	return cf_with_width(target(RD(insn)), insn >> 31 ? CF_WIDTH_POINTER : CF_WIDTH_INT);
}

static enum cf_width width_of(unsigned int size)
{
	return size == 3 ? CF_WIDTH_POINTER : size == 2 ? CF_WIDTH_INT : CF_WIDTH_NARROW;
}

static void add_result(struct cf_moves *moves, u32 insn)
{
	cf_add_unknown(moves, target(RD(insn)));
}

static void add_move_wide(struct cf_moves *moves, u32 insn)
{
	enum { MOVN, MOVZ = 2 } opcode = insn >> 29 & 3;
	u64 value = (u64)(insn >> 5 & 0xffff) << 16 * (insn >> 21 & 3);

	cf_add_copy(moves, target(RD(insn)), opcode == MOVN ? cf_constant((s64)~value) :
		    opcode == MOVZ ? cf_constant((s64)value) : unknown);
}

static void add_sum(struct cf_moves *moves, u32 insn)
{
	s64 amount = (s64)(insn >> 10 & 0xfff) << (insn & BIT(22) ? 12 : 0);
	bool sets_flags = insn & BIT(29);

	cf_add_copy(moves, sets_flags || RD(insn) != SP ? result_of(insn) : cf_register_plus(SP, 0),
		    cf_register_plus(RN(insn), insn & BIT(30) ? -amount : amount));
}

static void add_extension(struct cf_moves *moves, u32 insn)
{
	cf_add_copy(moves, target(RD(insn)), cf_with_width(source(RN(insn)), CF_WIDTH_INT));
}

static void add_move(struct cf_moves *moves, u32 insn)
{
	cf_add_copy(moves, result_of(insn), source(RM(insn)));
}

static void add_mix(struct cf_moves *moves, u32 insn)
{
	bool is_shifted = insn >> 10 & 0x3f;

	cf_add_move(moves, (struct cf_move) {
		CF_MOVE_MIX, target(RD(insn)), source(RN(insn)),
		is_shifted ? unknown : source(RM(insn)),
	});
}

/* CSEL, CSINC, CSINV and CSNEG */
static void add_select(struct cf_moves *moves, u32 insn)
{
	struct cf_operand other = source(RM(insn));

	if (insn & BIT(30))
		other = RM(insn) == SP ? cf_constant(-1) : unknown;
	other.offset += !!(insn & BIT(10));
	cf_add_move(moves, (struct cf_move) {
		CF_MOVE_SELECT, target(RD(insn)), source(RN(insn)), other,
	});
}

static void add_transfer(struct cf_moves *moves, u32 insn, bool is_load, u8 reg,
			 struct cf_operand memory)
{
	if (!moves->access.kind)
		moves->access = memory;
	if (is_load && !(insn & IS_VECTOR))
		cf_add_copy(moves, target(reg), memory);
	else if (!is_load)
		cf_add_copy(moves, memory, insn & IS_VECTOR ? unknown : source(reg));
}

static void add_pair(struct cf_moves *moves, u32 insn)
{
	s64 size = 4 << (insn & IS_VECTOR ? insn >> 30 : insn >> 31);
	s64 offset = cf_a64_offset(insn, 15, 7) * size;
	unsigned int index = insn >> 23 & 3;

	moves->access = cf_with_width(cf_memory_at(RN(insn), index == INDEX_AFTER ? 0 : offset),
				      size == 4 ? CF_WIDTH_INT : CF_WIDTH_POINTER);

	/* A load may overwrite its own base, which must then come last. */
	for (int i = 0; i < 2; i++) {
		bool is_second = i != (RD(insn) == RN(insn));
		struct cf_operand memory = moves->access;

		memory.offset += is_second * size;
		add_transfer(moves, insn, insn & BIT(22), is_second ? RT2(insn) : RD(insn), memory);
	}
	if (index == INDEX_AFTER || index == INDEX_BEFORE)
		cf_add_step(moves, RN(insn), offset);
}

static void add_single(struct cf_moves *moves, u32 insn, struct cf_operand memory)
{
	unsigned int size = insn >> 30, opcode = insn >> 22 & 3;
	bool is_prefetch = size == 3 && opcode == 2;

	memory.width = width_of(size);
	if (!is_prefetch)
		add_transfer(moves, insn, opcode, RD(insn), memory);
}

static void add_scaled(struct cf_moves *moves, u32 insn)
{
	s64 offset = (s64)(insn >> 10 & 0xfff) << (insn >> 30);

	add_single(moves, insn, cf_memory_at(RN(insn), offset));
}

static void add_unscaled(struct cf_moves *moves, u32 insn)
{
	s64 offset = cf_a64_offset(insn, 12, 9);
	unsigned int index = insn >> 10 & 3;

	add_single(moves, insn, cf_memory_at(RN(insn), index == INDEX_AFTER ? 0 : offset));
	if (index == INDEX_AFTER || index == INDEX_BEFORE)
		cf_add_step(moves, RN(insn), offset);
}

/* An index of 32 bits would have to be extended. */
static void add_indexed(struct cf_moves *moves, u32 insn)
{
	const struct cf_operand memory = {
		CF_OPERAND_INDEXED, RN(insn), RM(insn), insn & BIT(12) ? 1 << (insn >> 30) : 1,
	};

	add_single(moves, insn, (insn & BIT(13)) && !(insn & IS_VECTOR) ? memory : elsewhere);
}

static void add_other_load(struct cf_moves *moves, u32 insn)
{
	add_transfer(moves, insn, true, RD(insn), elsewhere);
}

static void add_acquire(struct cf_moves *moves, u32 insn)
{
	add_transfer(moves, insn, true, RD(insn),
		     cf_with_width(cf_memory_at(RN(insn), 0), width_of(insn >> 30)));
}

static void add_atomic(struct cf_moves *moves, u32 insn)
{
	moves->access = cf_memory_at(RN(insn), 0);
	add_other_load(moves, insn);
}

static void add_indirect_branch(struct cf_moves *moves, u32 insn)
{
	enum cf_branch branch = cf_a64_indirect_branch(insn);

	if (branch == CF_BRANCH_INDIRECT_CALL || branch == CF_BRANCH_INDIRECT_JUMP)
		moves->target = source(RN(insn));
}

/* Exclusive and ordered accesses, and CAS */
static void add_ordered(struct cf_moves *moves, u32 insn)
{
	bool is_exclusive = !(insn & BIT(23)), is_swap = !is_exclusive && (insn & BIT(21));
	struct cf_operand memory = cf_memory_at(RN(insn), 0);
	bool is_load = insn & BIT(22);

	memory.width = width_of(insn >> 30);
	moves->access = memory;
	/* These have pairs of registers. */
	moves->is_complete = !is_exclusive || !(insn & BIT(21));
	if (!is_swap)
		add_transfer(moves, insn, is_load, RD(insn), memory);
	if (is_swap || (is_exclusive && !is_load))
		cf_add_copy(moves, target(RM(insn)), elsewhere);
}

static void a64_decode(struct cf_moves *moves, const u8 *bytes, size_t size, u64 address)
{
	/* The first that matches counts. */
	static const struct {
		u32 mask, value;
		void (*add)(struct cf_moves *moves, u32 insn);
	} classes[] = {
		{ 0x1f800000, 0x12800000, add_move_wide },
		{ 0x1f800000, 0x11000000, add_sum },
		{ 0x3fbffc00, 0x13007c00, add_extension },	/* SXTW and UXTW */
		{ 0x1c000000, 0x10000000, add_result },		/* the rest with an immediate */
		{ 0x7fe0ffe0, 0x2a0003e0, add_move },
		{ 0x5f200000, 0x0a000000, add_mix },
		{ 0x1fe00000, 0x1a800000, add_select },
		{ 0x1fe00000, 0x1a400000, NULL },		/* CCMP and CCMN */
		{ 0x0e000000, 0x0a000000, add_result },		/* the rest with registers */
		{ 0xfff00000, 0xd5300000, add_result },		/* MRS */
		{ 0x3a000000, 0x28000000, add_pair },
		{ 0x3b000000, 0x39000000, add_scaled },
		{ 0x3b200000, 0x38000000, add_unscaled },
		{ 0x3b200c00, 0x38200800, add_indexed },
		{ 0x3ffffc00, 0x38bfc000, add_acquire },	/* LDAPR */
		{ 0x3f200c00, 0x38200000, add_atomic },
		{ 0x3b000000, 0x18000000, add_other_load },	/* of a literal */
		{ 0x3f000000, 0x08000000, add_ordered },
		{ 0xfe000000, 0xd6000000, add_indirect_branch },
		{ 0x7c000000, 0x14000000, NULL },		/* B and BL */
		{ 0x7c000000, 0x34000000, NULL },		/* CBZ, TBZ and their opposites */
		{ 0xff000000, 0x54000000, NULL },		/* B.cond */
		{ 0xffe00000, 0xd5000000, NULL },		/* hints, barriers, MSR and SYS */
	};
	u32 insn;

	if (size < sizeof(insn))
		return;
	memcpy(&insn, bytes, sizeof(insn));
	for (size_t i = 0; i < ARRAY_SIZE(classes); i++) {
		if ((insn & classes[i].mask) != classes[i].value)
			continue;
		moves->is_complete = true;
		if (classes[i].add)
			classes[i].add(moves, insn);
		return;
	}
}

const struct cf_machine cf_a64_machine = {
	.result = 0,
	.stack_pointer = SP,
	/* Calls, veneers and pointer authentication */
	.own = BIT(SP) | BIT(30) | BIT(17) | BIT(16),
	.preserved = (BIT(30) - BIT(19)) | BIT(SP),
	.decode = a64_decode,
};
