/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps the last lines of a listing, with the thread and the calls that enclose them. */
#ifndef CF_LISTING_TAIL_H
#define CF_LISTING_TAIL_H

#include "listing/lines.h"

struct cf_tail {
	size_t limit;			/* keep this many lines, */
	u64 since;			/* and none from before this time */

	DECLARE_VEC(lines, struct cf_line);	/* those from @first on are kept */
	size_t first;
	DECLARE_VEC(enclosing, struct cf_line);	/* at each depth, the last line to be dropped */
	struct cf_line thread;
	bool has_thread;
	u64 last_dropped;		/* the time of the last line to be dropped */
	size_t switches;		/* among those dropped */
	bool skipped;			/* more has been dropped than encloses the rest */
};

/* A cf_line_sink, whose context is the tail */
int cf_tail_add(void *context, const struct cf_line *line);

/* Fills the tail as all of the @listing would, from as little of the trace as will do. */
int cf_tail_list(struct cf_tail *tail, const struct cf_trace *trace, struct cf_listing listing);

int cf_tail_replay(const struct cf_tail *tail, cf_line_sink *sink, void *context);
void cf_tail_free(struct cf_tail *tail);

#endif
