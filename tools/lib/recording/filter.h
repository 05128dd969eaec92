/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which part of a history is asked for. No filter hides a gap. All zeros asks for everything. */
#ifndef CF_RECORDING_FILTER_H
#define CF_RECORDING_FILTER_H

#include "recording/recording.h"

#define CF_MAX_GLOBS	32

/* The stack at the start of a window is followed from so many segments before it. */
#define CF_LEAD_IN	64

struct cf_globs {
	const char *data[CF_MAX_GLOBS];
	size_t count;
};

struct cf_filter {
	bool has_pid;
	u32 pid;
	const u64 *pids;		/* any of these, which are in order */
	size_t nr_pids;
	struct cf_globs comms;
	struct cf_globs functions;
	struct cf_globs modules;	/* "vmlinux" is the kernel itself */
	struct cf_globs hidden;
	u32 depth;		/* so many levels, counted from any of @functions */
	u64 from, until;	/* a window of time, if @until is not 0 */
};

/* What a count is to cover */
struct cf_scope {
	struct cf_filter filter;
	u64 last;		/* only so many ticks before each CPU's end, or 0 */
	bool untrimmed;		/* go on past each CPU's ending */
};

/* The same for one CPU */
struct cf_stretch {
	size_t first_sync;
	u64 from, until;
	u64 end;		/* the place of the first flow to leave out */
};

struct cf_stretch cf_stretch_of(const struct cf_scope *scope, const struct cf_history *history);

static inline bool cf_is_past(const struct cf_stretch *stretch, const struct cf_flow *flow)
{
	return flow->place >= stretch->end ||
	       (flow->time > stretch->until && flow->kind != CF_FLOW_SYNC);
}

/* By any of its names, and also without what the compiler has added, such as ".isra.0" */
bool cf_globs_match_name(const struct cf_globs *globs, const struct cf_function *function);

static inline bool cf_globs_match(const struct cf_globs *globs, const struct cf_function *function)
{
	return globs->count && function && cf_globs_match_name(globs, function);
}

bool cf_globs_match_module(const struct cf_globs *globs, const struct cf_function *function);

static inline bool cf_picks_threads(const struct cf_filter *filter)
{
	return filter->has_pid || filter->nr_pids || filter->comms.count;
}

/* @thread is NULL if it is not known. */
bool cf_wants_thread(const struct cf_filter *filter, const struct cpuflight_thread *thread);

static inline bool cf_picks_functions(const struct cf_filter *filter)
{
	return filter->functions.count || filter->modules.count;
}

/* By its name and its module, for a filter that picks functions */
static inline bool cf_wants_function(const struct cf_filter *filter,
				     const struct cf_function *function)
{
	return (!filter->modules.count || cf_globs_match_module(&filter->modules, function)) &&
	       (!filter->functions.count || cf_globs_match(&filter->functions, function));
}

enum cf_mark {
	CF_MARK_WANTED = BIT(0),
	CF_MARK_HIDDEN = BIT(1),
};

/**
 * cf_mark_functions() - match every function against a filter at once
 * @filter: the filter
 * @functions: the capture's functions
 *
 * Return: CF_MARK_* for each and then for code with no name, for free(); or NULL for want of
 * memory.
 */
u8 *cf_mark_functions(const struct cf_filter *filter, const struct cf_functions *functions);

#endif
