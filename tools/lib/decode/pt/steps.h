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

	/* Only among those that are scanned: see branches.h. */
	CF_STEP_BURST,
};

struct cf_step {
	u64 value;
	u64 time;		/* 0 if there is none yet */
	u32 offset;
	u32 burst_end;		/* the offset after its burst, if it is in one */
	u64 last_ip;		/* and then, the last address before it */
	u8 kind;
};

/* A burst is taken apart into steps only as the walk needs them, since it skips most of each. */
struct cf_steps {
	struct cf_span bytes;
	DECLARE_VEC(scanned, struct cf_step);
	struct cf_step *source;	/* the first of those that is not all in the list */
	struct cf_step *list, *end;	/* they never move */
	bool is_on;		/* at the start, */
	u64 ip;			/* and then here, */
	enum cf_x86_mode mode;	/* in this, if it is stated */
};

/* So many steps are in the list from a walk's next on, and the whole of any event. */
#define CF_STEPS_AHEAD	3

/* Also reads the @timeline. The caller frees both, after a failure too. */
int cf_pt_read_steps(struct cf_steps *steps, struct cf_timeline *timeline,
		     const struct cf_pt_segment *segment);
void cf_pt_free_steps(struct cf_steps *steps);

/* Adds some to the list, unless it ends with CF_STEP_END. */
void cf_pt_list_steps(struct cf_steps *steps);

/* Whether the step is in a burst, some of which is yet to be listed */
static inline bool cf_pt_can_skip_from(const struct cf_steps *steps, const struct cf_step *step)
{
	return step->burst_end && steps->source < vec_end(&steps->scanned) &&
	       step->burst_end == steps->source->burst_end;
}

/* The walk has gone on from such a step to @offset, in its burst. That is now the @next step's. */
void cf_pt_skip_steps(struct cf_steps *steps, const struct cf_step *next, size_t offset,
		      u64 last_ip);

/*
 * Whether all of the @bits were for branches before that of the @target. Only more
 * targets lie between the two steps.
 */
bool cf_pt_is_in_order(const struct cf_pt_segment *segment, const struct cf_step *bits,
		       const struct cf_step *target);

#endif
