/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Each call of some functions, with the branches that it took in its own code. */
#ifndef CF_STATS_INVOCATIONS_H
#define CF_STATS_INVOCATIONS_H

#include "recording/filter.h"

/* A call with more distinct turns than these is followed no further. */
#define CF_MAX_TURNS	256

/* A way that a conditional or indirect branch went, or a call. Each counts once, however often. */
struct cf_turn {
	u64 from, to;
	const struct cf_function *callee;	/* NULL for a jump, or for code with no name */
	u64 place;				/* where it was first taken */
	bool is_choice;				/* it could have gone elsewhere */
	bool closes_loop;
};

struct cf_invocation {
	const struct cf_function *function;
	u64 from;				/* 0 if its caller is not in the trace */
	const struct cf_function *from_function;
	const struct cpuflight_thread *thread;	/* may be NULL */
	u32 cpu;
	u64 time;
	u64 first_place, last_place;
	bool is_unfinished;			/* the trace does not have all of it */
};

/* The turns are in the order in which they were first taken. Returns 0 or -1. */
typedef int cf_invocation_sink(void *context, const struct cf_invocation *call,
			       const struct cf_turn *turns, size_t count);

struct cf_invocation_search {
	const struct cf_filter *filter;		/* for its threads */
	const u8 *marks;			/* from cf_mark_functions() */
	bool with_turns;			/* or else each call is given as it begins */
	cf_invocation_sink *sink;
	void *context;
	u64 gaps;				/* is added to */
};

/**
 * cf_find_invocations() - give a sink the wanted calls of one CPU
 * @search: what is wanted
 * @trace: the CPU's trace
 * @stretch: the part in which they begin
 *
 * Return: 0, or -1 if the sink or decoding fails.
 */
int cf_find_invocations(struct cf_invocation_search *search, const struct cf_trace *trace,
			struct cf_stretch stretch);

#endif
