/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A segment of Intel PT, boiled down to what steers a walk through the code. */
#ifndef CF_DECODE_PT_STEPS_H
#define CF_DECODE_PT_STEPS_H

#include "decode/pt/path.h"

enum cf_step_kind {
	CF_STEP_BITS,		/* taken or not, from the top of @value, and then a 1 */
	CF_STEP_TARGET,

	/* The rest are events. These come as soon as the branch before them is done. */
	CF_STEP_STATUS,		/* says nothing of the flow; if @value, no TIP waits behind it */
	CF_STEP_MODE,		/* the code is of the mode @value from here on */
	CF_STEP_GUEST,
	CF_STEP_OVERFLOW,
	CF_STEP_BAD,		/* nothing more can be read */
	CF_STEP_ENTER,		/* at @value */

	/* These come with an instruction. */
	CF_STEP_PAGING,
	CF_STEP_LEAVE,		/* for the address @value, unless that is 0 */

	/* These come at the address in @value, */
	CF_STEP_PLACE,
	CF_STEP_TRANSACTION,
	CF_STEP_END,

	/* and these have a CF_STEP_TARGET after them as well. */
	CF_STEP_INTERRUPT,
	CF_STEP_ABORT,
	CF_STEP_STOP,		/* whose target is 0, unless an interrupt has left a filter */
};

struct cf_step {
	u64 value;
	u64 time;		/* 0 if there is none yet */
	u32 offset;
	u8 kind;
	bool is_calm;		/* it and the next two are branches, with no other packet between */
};

struct cf_steps {
	DECLARE_VEC(list, struct cf_step);
	bool is_on;		/* at the start, */
	u64 ip;			/* and then here, */
	enum cf_x86_mode mode;	/* in this, if it is stated */
};

/* Also reads the @timeline. The caller frees both, after a failure too. */
int cf_pt_read_steps(struct cf_steps *steps, struct cf_timeline *timeline,
		     const struct cf_pt_segment *segment);

/*
 * Whether all of the @bits were for branches before that of the @target. Only more
 * targets lie between the two steps.
 */
bool cf_pt_is_in_order(const struct cf_pt_segment *segment, const struct cf_step *bits,
		       const struct cf_step *target);

#endif
