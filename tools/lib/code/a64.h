/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the flow needs to know of A64 instructions. */
#ifndef CF_CODE_A64_H
#define CF_CODE_A64_H

#include "flow/flow.h"

#define CF_A64_SIZE	4
#define CF_A64_NOP	0xd503201f
#define CF_A64_RET	0xd65f03c0
#define CF_A64_ERET	0xd69f03e0

static inline s64 cf_a64_offset(u32 insn, unsigned int shift, unsigned int bits)
{
	return (s64)((u64)insn << (64 - shift - bits)) >> (64 - bits);
}

/* FEAT_CMPBR's CB, CBB and CBH */
static inline bool cf_a64_is_compare_branch(u32 insn)
{
	if ((insn & 0x7f000000) == 0x75000000)
		return !(insn & 0x4000);
	if ((insn & 0xff000000) == 0x74000000)
		return (insn & 0xc000) != 0x4000;
	return (insn & 0xff00c000) == 0xf4000000;
}

/* FEAT_PAuth_LR's RETAASPPC and RETABSPPC, with a label or a register */
static inline bool cf_a64_is_pc_return(u32 insn)
{
	return (insn & 0xffc0001f) == 0x5500001f ||
	       ((insn & 0xfffffbe0) == 0xd65f0be0 && (insn & 0x1f) != 0x1f);
}

static inline bool cf_a64_is_texit(u32 insn)
{
	return (insn & 0xfffffbff) == 0xd6ff03e0;
}

/* Each form has two more, which authenticate the pointer with either key. */
static inline enum cf_branch cf_a64_indirect_branch(u32 insn)
{
	if ((insn & 0xfffffc1f) == 0xd65f0000 || (insn & 0xfffffbff) == 0xd65f0bff ||
	    cf_a64_is_pc_return(insn))
		return CF_BRANCH_RETURN;
	if ((insn & 0xffdffc1f) == 0xd61f0000 || (insn & 0xffdff81f) == 0xd61f081f ||
	    (insn & 0xffdff800) == 0xd71f0800)
		return insn & BIT(21) ? CF_BRANCH_INDIRECT_CALL : CF_BRANCH_INDIRECT_JUMP;
	if (insn == CF_A64_ERET || (insn & 0xfffffbff) == 0xd69f0bff || cf_a64_is_texit(insn))
		return CF_BRANCH_SYSTEM_RETURN;
	return CF_BRANCH_NONE;
}

/* Sets *@words, the distance to its target, if the branch is a direct one. */
static inline enum cf_branch cf_a64_branch(u32 insn, s64 *words)
{
	if ((insn & 0x7c000000) == 0x14000000) {
		*words = cf_a64_offset(insn, 0, 26);
		return insn >> 31 ? CF_BRANCH_CALL : CF_BRANCH_JUMP;
	}
	if ((insn & 0xff000000) == 0x54000000 || (insn & 0x7c000000) == 0x34000000) {
		/* tbz and tbnz have the shorter reach. */
		*words = cf_a64_offset(insn, 5, (insn & 0x7e000000) == 0x36000000 ? 14 : 19);
		return CF_BRANCH_CONDITIONAL;
	}
	if (cf_a64_is_compare_branch(insn)) {
		*words = cf_a64_offset(insn, 5, 9);
		return CF_BRANCH_CONDITIONAL;
	}
	return cf_a64_indirect_branch(insn);
}

static inline bool cf_a64_is_direct(enum cf_branch branch)
{
	return branch == CF_BRANCH_CONDITIONAL || branch == CF_BRANCH_JUMP ||
	       branch == CF_BRANCH_CALL;
}

/*
 * Whether it is in a group of loads, stores or arithmetic. The others are that of branches,
 * exceptions and system instructions, and those that Arm has yet to allocate.
 */
static inline bool cf_a64_is_plain(u32 insn)
{
	return (0xf3f4 | insn >> 31) >> (insn >> 25 & 0xf) & 1;
}

/* It may be a branch of a later architecture, and so is not to be stepped over. */
static inline bool cf_a64_is_unknown(u32 insn)
{
	s64 words;

	return !cf_a64_is_plain(insn) && !cf_a64_branch(insn, &words) &&
	       (insn & 0xfe000000) != 0xd4000000 && insn >> 16;
}

static inline bool cf_a64_is_isb(u32 insn)
{
	return (insn & 0xfffff0ff) == 0xd50330df;
}

/* WFE, WFI, WFET and WFIT */
static inline bool cf_a64_is_wfx(u32 insn)
{
	return (insn & 0xffffffdf) == 0xd503205f || (insn & 0xffffffc0) == 0xd5031000;
}

static inline bool cf_a64_is_tstart(u32 insn)
{
	return (insn & 0xffffffe0) == 0xd5233060;
}

/* BRK and UDF: had one run, the trace would have shown an exception. */
static inline bool cf_a64_traps(u32 insn)
{
	return (insn & 0xffe0001f) == 0xd4200000 || !(insn >> 16);
}

/* ADRP, ADD and BR, all on x16, take a module's call further than BL reaches. */
#define CF_A64_VENEER_INSNS	3

/* Whether @insns begin with a veneer, or with what is left of one */
static inline bool cf_a64_is_in_veneer(const u32 insns[CF_A64_VENEER_INSNS])
{
	insns += (*insns & 0x9f00001f) == 0x90000010;
	insns += (*insns & 0xffc003ff) == 0x91000210;
	return *insns == 0xd61f0200;
}

#endif
