/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A tree of calls, folded as it grows: a run of equal siblings, or of equal
 * sequences of them, is kept once with a count, and an interrupt that has
 * returned is one line. Only what is exactly equal folds, down to the last leaf.
 */
#ifndef CF_LISTING_FOLD_H
#define CF_LISTING_FOLD_H

#include "listing/lines.h"

/* A line, and those inside it */
struct cf_fold_node {
	size_t first;
	u64 address;		/* that line's, once it is closed. A loop's is 0. */
};

struct cf_fold {
	bool by_time;		/* times must be equal too */
	bool opens_interrupts;	/* one that has returned keeps its calls */
	const char *module;	/* or only those of this module, if it is marked as unfolded */

	DECLARE_VEC(lines, struct cf_line);	/* in the order in which they are shown */
	DECLARE_VEC(nodes, struct cf_fold_node);	/* each open line, and its children */
	DECLARE_VEC(open, size_t);	/* each open line's index in @nodes */
	DECLARE_VEC(outer, struct cf_line);	/* revealed functions, innermost first */
	bool outer_is_open;
};

/* Depths are kept less the number of functions revealed so far, which flushing adds. */
static inline int cf_fold_depth(const struct cf_fold *fold)
{
	return (int)fold->open.count + fold->outer_is_open - (int)fold->outer.count;
}

int cf_fold_reserve(struct cf_fold *fold);

/*
 * Adds a line that encloses those up to its closing. The caller writes all of it, with this
 * *@depth. Returns NULL for want of memory.
 */
static inline struct cf_line *cf_fold_open(struct cf_fold *fold, int *depth)
{
	if ((fold->lines.count == fold->lines.capacity ||
	     fold->nodes.count == fold->nodes.capacity ||
	     fold->open.count == fold->open.capacity) && cf_fold_reserve(fold))
		return NULL;
	*depth = cf_fold_depth(fold);
	fold->open.data[fold->open.count++] = fold->nodes.count;
	fold->nodes.data[fold->nodes.count++].first = fold->lines.count;
	return &fold->lines.data[fold->lines.count++];
}

int cf_fold_close(struct cf_fold *fold);
int cf_fold_note(struct cf_fold *fold, const struct cf_line *line);

/* Likewise, with no line open: all the lines so far, and those to come, are inside this one. */
struct cf_line *cf_fold_reveal(struct cf_fold *fold);

/* The line that would be closed next, or NULL */
struct cf_line *cf_fold_innermost(const struct cf_fold *fold);

/* Gives the lines away, and starts afresh. Returns as @sink does. */
int cf_fold_flush(struct cf_fold *fold, cf_line_sink *sink, void *context);
void cf_fold_clear(struct cf_fold *fold);
void cf_fold_free(struct cf_fold *fold);

#endif
