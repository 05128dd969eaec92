/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The hardware's stack of return addresses, by which it leaves a return's target unsaid. */
#ifndef CF_FLOW_RETURNS_H
#define CF_FLOW_RETURNS_H

#include "flow/flow.h"

/* Intel PT's. Arm's is smaller, and so never asks for the others. */
#define CF_MAX_RETURNS	64

struct cf_returns {
	bool is_in_use;
	unsigned int top, depth;
	enum cf_gap why_empty;
	u64 data[CF_MAX_RETURNS];
};

/* The hardware's may have calls that we have missed, unless @why is CF_GAP_CODE_MISMATCH. */
static inline void cf_returns_clear(struct cf_returns *returns, enum cf_gap why)
{
	returns->depth = 0;
	returns->why_empty = returns->is_in_use ? why : CF_GAP_CODE_MISMATCH;
}

static inline void cf_returns_push(struct cf_returns *returns, u64 address)
{
	if (!returns->is_in_use)
		return;
	returns->data[returns->top++ % CF_MAX_RETURNS] = address;
	returns->depth += returns->depth < CF_MAX_RETURNS;
}

static inline bool cf_returns_pop(struct cf_returns *returns, u64 *address)
{
	if (!returns->depth)
		return false;
	returns->depth--;
	*address = returns->data[--returns->top % CF_MAX_RETURNS];
	return true;
}

#endif
