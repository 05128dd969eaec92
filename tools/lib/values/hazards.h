/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The stores of a replay whose addresses are not known, by the accesses that they may concern. */
#ifndef CF_VALUES_HAZARDS_H
#define CF_VALUES_HAZARDS_H

#include "values/parts.h"

struct cf_hazard {
	u64 key;
};

struct cf_hazards {
	struct cf_hazard *data;
	size_t count, capacity;
};

/* Lists those that are not placed now. Returns 0, or -1 for want of memory. */
int cf_list_hazards(const struct cf_replay *replay, struct cf_hazards *hazards);

/* Whether one is likely to have come between an access and a load, or with CF_NONE, the dump */
bool cf_has_hazard(const struct cf_replay *replay, const struct cf_hazards *hazards, u32 source,
		   u32 load);

#endif
