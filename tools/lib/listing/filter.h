/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which lines are asked for. No filter hides a gap. All zeros asks for everything. */
#ifndef CF_LISTING_FILTER_H
#define CF_LISTING_FILTER_H

#include "code/functions.h"

#define CF_MAX_GLOBS	32

struct cf_globs {
	const char *data[CF_MAX_GLOBS];
	size_t count;
};

struct cf_filter {
	bool has_pid;
	u32 pid;
	struct cf_globs functions;
	struct cf_globs hidden;
	u32 depth;		/* so many levels, counted from any of @functions */
	u64 from, until;	/* a window of time, if @until is not 0 */
};

/* By any of its names, and also without what the compiler has added, such as ".isra.0" */
bool cf_globs_match_name(const struct cf_globs *globs, const struct cf_function *function);

static inline bool cf_globs_match(const struct cf_globs *globs, const struct cf_function *function)
{
	return globs->count && function && cf_globs_match_name(globs, function);
}

#endif
