/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What following Intel PT needs to know of an x86 instruction. */
#ifndef CF_DECODE_PT_INSN_H
#define CF_DECODE_PT_INSN_H

#include "flow/flow.h"
#include "packet/packet.h"

#define CF_X86_MAX_SIZE	15

/* The numbers are MODE.Exec's. */
enum cf_x86_mode {
	CF_X86_16_BIT,
	CF_X86_64_BIT,
	CF_X86_32_BIT,
	CF_X86_NO_MODE,
};

enum cf_pt_insn_flag {
	CF_INSN_FAR		= BIT(0),
	CF_INSN_WRITES_CR3	= BIT(1),
	CF_INSN_TRAPS		= BIT(2),	/* had it run, the trace would show an interrupt */
	CF_INSN_ENTERS_GUEST	= BIT(3),
	CF_INSN_RECENT		= BIT(4),	/* of FRED, APX or user interrupts */
};

struct cf_pt_insn {
	u64 ip;
	s32 distance;		/* from its end to a direct branch's target */
	u8 size;
	u8 branch;
	u8 flags;
};

enum cf_x86_verdict {
	CF_X86_KNOWN,
	CF_X86_CUT,		/* it has more bytes than were given */
	CF_X86_UNKNOWN,
};

enum cf_x86_verdict cf_x86_decode(struct cf_pt_insn *insn, u64 ip, struct cf_span bytes,
				  enum cf_x86_mode mode);

static inline bool cf_pt_consumes_trace(enum cf_branch branch)
{
	return branch && branch != CF_BRANCH_JUMP && branch != CF_BRANCH_CALL;
}

#endif
