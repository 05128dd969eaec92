/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps the last lines of a listing, with the thread and the calls that enclose them. */
#ifndef CF_LISTING_TAIL_H
#define CF_LISTING_TAIL_H

#include "listing/lines.h"

struct cf_tail {
	size_t limit;			/* keep this many lines, */
	u64 since;			/* and none from before this time */
	bool reads_little;		/* even if some of the calls round them then go unseen */

	DECLARE_VEC(lines, struct cf_line);	/* those from @first on are kept */
	size_t first;
	DECLARE_VEC(enclosing, struct cf_line);	/* at each depth, the last line to be dropped */
	struct cf_line thread;
	bool has_thread;
	u64 last_dropped;		/* the time of the last line to be dropped */
	size_t switches;		/* among those dropped */
	bool has_start;			/* those have a call that is inside no other */
	bool is_full;			/* some have been dropped, besides threads */
	bool skipped;			/* more has been dropped than encloses the rest */
};

/* A cf_line_sink, whose context is the tail */
int cf_tail_add(void *context, const struct cf_line *line);

/**
 * cf_tail_list() - fill a tail as a whole listing would, from as little trace as will do
 * @tail: the tail
 * @trace: the CPU's trace
 * @listing: what is wanted, but for the sink
 *
 * Return: as cf_list_lines().
 */
int cf_tail_list(struct cf_tail *tail, const struct cf_trace *trace, struct cf_listing listing);

/**
 * cf_tail_replay() - give out a tail's lines, with the thread and the calls round them
 * @tail: the tail
 * @sink: gets each line
 * @context: for @sink
 *
 * Return: as the sink or listener does: 0, CF_DONE or -1.
 */
int cf_tail_replay(const struct cf_tail *tail, cf_line_sink *sink, void *context);

/**
 * cf_tail_free() - free a tail, and leave it all zeros
 * @tail: the tail
 */
void cf_tail_free(struct cf_tail *tail);

#endif
