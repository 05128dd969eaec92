// SPDX-License-Identifier: GPL-2.0-or-later
/* The effects of A64's instructions. Of the rarer ones, we know only what they may write. */
#include "code/a64.h"
#include "code/effects.h"

#define ZERO_OR_SP	31

static int field(u32 insn, unsigned int low)
{
	return (int)(insn >> low & 0x1f);
}

static int unless_zero(int reg)
{
	return reg == ZERO_OR_SP ? CF_NO_REGISTER : reg;
}

/* LDR and STR of every size, with each kind of address */
static void find_single(u32 insn, struct cf_effect *effect)
{
	unsigned int size = insn >> 30, mode = insn >> 10 & 3;
	bool is_load = insn >> 22 & 3;

	effect->written = is_load ? BIT(field(insn, 0)) : 0;
	if (insn & BIT(24)) {
		effect->sum.offset = (u64)(insn >> 10 & 0xfff) << size;
	} else if (!(insn & BIT(21))) {
		effect->sum.offset = mode == 1 ? 0 : cf_a64_offset(insn, 12, 9);
		effect->written |= mode & 1 ? BIT(effect->sum.base) : 0;
	} else {
		/* An index of 32 bits would have to be extended. */
		effect->has_access = insn & BIT(13);
		effect->sum.index = unless_zero(field(insn, 16));
		effect->sum.scale = BIT(insn & BIT(12) ? size : 0);
	}
	if (effect->has_access && size == 3 && (insn >> 22 & 3) == 1)
		effect->result = unless_zero(field(insn, 0));
}

static void find_pair(u32 insn, struct cf_effect *effect)
{
	unsigned int mode = insn >> 23 & 3;
	bool is_wide = insn >> 31, is_load = insn & BIT(22);

	effect->sum.offset = mode == 1 ? 0 : cf_a64_offset(insn, 15, 7) * (is_wide ? 8 : 4);
	effect->written = (is_load ? BIT(field(insn, 0)) | BIT(field(insn, 10)) : 0) |
			  (mode & 1 ? BIT(effect->sum.base) : 0);
	if (is_load && is_wide) {
		effect->result = unless_zero(field(insn, 0));
		effect->second_result = unless_zero(field(insn, 10));
	}
}

static void find_access(u32 insn, struct cf_effect *effect)
{
	bool is_atomic = (insn & 0x3f200c00) == 0x38200000;

	if ((insn & 0x3b000000) == 0x18000000) {	/* of a literal */
		effect->written = BIT(field(insn, 0));
		return;
	}

	effect->sum.base = field(insn, 5);
	effect->has_access = true;
	if ((insn & 0x7e000000) == 0x28000000) {
		find_pair(insn, effect);
	} else if (is_atomic || (insn & 0x3f000000) == 0x08000000) {
		/* Or exclusive, ordered or CAS, whose registers may be pairs */
		effect->written = 3ULL << field(insn, 0) | 3ULL << field(insn, 16) |
				  BIT(field(insn, 10));
		/* LDAR and LDAPR */
		if ((insn & 0xfffffc00) == 0xc8dffc00 || (insn & 0xfffffc00) == 0xf8bfc000) {
			effect->written = BIT(field(insn, 0));
			effect->result = unless_zero(field(insn, 0));
		}
	} else if ((insn & 0x3e000000) == 0x38000000 && (insn & 0x01200400) != 0x00200400) {
		find_single(insn, effect);
	} else {
		effect->has_access = false;
	}
}

static void find_arithmetic(u32 insn, struct cf_effect *effect)
{
	u64 constant = (u64)(insn >> 10 & 0xfff) << (insn & BIT(22) ? 12 : 0);

	effect->written = BIT(field(insn, 0));
	if ((insn & 0xbf800000) == 0x91000000) {		/* ADD and SUB of a constant */
		effect->result = field(insn, 0);
		effect->sum.base = field(insn, 5);
		effect->sum.offset = insn & BIT(30) ? -constant : constant;
	} else if ((insn & 0xffe0ffe0) == 0xaa0003e0 && field(insn, 16) != ZERO_OR_SP) {
		effect->result = unless_zero(field(insn, 0));	/* MOV */
		effect->sum.base = field(insn, 16);
	}
}

static void find_control(u32 insn, struct cf_effect *effect)
{
	s64 words;
	enum cf_branch branch = cf_a64_branch(insn, &words);

	if (branch == CF_BRANCH_INDIRECT_CALL || branch == CF_BRANCH_INDIRECT_JUMP) {
		effect->result = CPUFLIGHT_REGISTER_PC;
		effect->sum.base = field(insn, 5);
	}
	if (branch)
		effect->written = branch == CF_BRANCH_CALL || branch == CF_BRANCH_INDIRECT_CALL ?
				  BIT(CF_A64_LINK_REGISTER) : 0;
	else if ((insn & 0xfffff01f) == 0xd503201f)	/* a hint, which may sign a pointer */
		effect->written = BIT(CF_A64_LINK_REGISTER) | BIT(17) | BIT(16);
	else if ((insn & 0xffc00000) == 0xd5000000)	/* a barrier, MSR, MRS or the like */
		effect->written = insn & BIT(21) ? BIT(field(insn, 0)) : 0;
}

struct cf_effect cf_a64_effect(u32 insn)
{
	struct cf_effect effect = cf_unknown_effect();

	if ((insn & 0x0a000000) == 0x08000000)
		find_access(insn, &effect);
	else if ((insn & 0x1c000000) == 0x10000000 || (insn & 0x0e000000) == 0x0a000000)
		find_arithmetic(insn, &effect);
	else if ((insn & 0x1c000000) == 0x14000000)
		find_control(insn, &effect);
	return effect;
}
