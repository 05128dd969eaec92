/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Makes lines of those of a stack's frames that a filter asks for, and of their callers. */
#ifndef CF_LISTING_CALLS_H
#define CF_LISTING_CALLS_H

#include "listing/fold.h"

struct cf_call {
	const struct cf_frame *frame;
	size_t line;		/* in the fold, once it is opened there */
	size_t interrupt;	/* one more than the index of the innermost round it, or 0 */
	u32 level;		/* 1 for one of the filter's functions, and rising inside it */
	u8 context;
	bool has_from;
	bool is_hidden;
	bool is_earlier;	/* than the lines at hand */
};

struct cf_calls {
	const struct cf_filter *filter;
	const struct cf_trace *trace;
	cf_line_sink *sink;
	void *context;
	bool wants_all;			/* the filter neither picks nor hides any function */
	bool drops_cut_interrupt;	/* as the listing's */
	bool with_places;		/* likewise */

	/* The caller keeps these up to date. */
	bool is_muted;
	bool in_user_mode;
	enum cf_context flow_context;

	struct cf_fold fold;
	struct cf_call data[CF_MAX_DEPTH];
	size_t count;
	size_t opened;		/* so many of them are in the fold */
	DECLARE_VEC(loops, int);	/* while flushing: the depths of those round a line */
};

/* Its context is a struct cf_calls. */
extern const struct cf_stack_listener cf_calls_listener;

/**
 * cf_stray_line() - describe a branch that a stack's listener is told of as stray
 * @functions: the capture's functions
 * @flow: where it led
 * @transfer: the branch
 * @expected: the frame that a return should have left, or NULL
 *
 * Return: the line.
 */
struct cf_line cf_stray_line(const struct cf_functions *functions, const struct cf_flow *flow,
			     const struct cf_transfer *transfer, const struct cf_frame *expected);

/* The same for a detour */
struct cf_line cf_detour_line(const struct cf_trace *trace, const struct cf_flow *flow,
			      const struct cf_flow *back);

/* Names the innermost event of FRED's, if the flow has not come far enough to do so. */
void cf_calls_name_event(struct cf_calls *calls, const struct cf_function *handler);

/* Gives away the lines so far. Returns as the sink does. */
int cf_calls_flush(struct cf_calls *calls);

/*
 * After that, or when no longer muted, the calls that are under way will enclose the next
 * lines. They are opened by those, or else by cf_calls_catch_up().
 */
void cf_calls_begin(struct cf_calls *calls);
int cf_calls_catch_up(struct cf_calls *calls);
void cf_calls_free(struct cf_calls *calls);

#endif
