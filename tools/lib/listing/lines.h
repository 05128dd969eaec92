/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A CPU's flow as a list of lines, at three levels of detail. */
#ifndef CF_LISTING_LINES_H
#define CF_LISTING_LINES_H

#include "recording/filter.h"
#include "recording/onset.h"
#include "recording/parts.h"
#include "recording/skim.h"

enum cf_level {
	CF_LEVEL_CALLS,
	CF_LEVEL_BRANCHES,
	CF_LEVEL_INSNS,
	CF_LEVEL_SWITCHES,	/* not a listing's: it comes from the log of switches */
};

enum cf_line_kind {
	CF_LINE_THREAD,		/* what follows is @thread's, or nobody knows whose */
	CF_LINE_GAP,		/* that of a stall has a @duration */
	CF_LINE_INTERRUPT,	/* taken at @from, to the handler at @address */
	CF_LINE_ENTER,		/* from untraced code, at @address */
	CF_LINE_LEAVE,
	CF_LINE_CALL,
	CF_LINE_OUTER,		/* a function that was entered before these lines */
	CF_LINE_LOOP,		/* the deeper lines that follow, @count times over */
	CF_LINE_RECURSION,	/* the calls that follow, each inside the last, @count times over */
	CF_LINE_STRAY,		/* a branch to no code, or a return to other than @expected */
	CF_LINE_FIRMWARE,	/* it had the CPU at @address, for @duration */
	CF_LINE_ABORT,		/* of a transaction, at @from; its fallback is @address */
	CF_LINE_BRANCH,
	CF_LINE_INSN,
	CF_LINE_FAULTING_INSN,	/* the last, which has not completed */
	CF_LINE_SKIPPED,	/* lines are left out here */
};

struct cf_line {
	u8 kind;
	union {
		u8 branch;
		u8 gap;
		u8 period;	/* the calls in one round of a recursion */
		bool is_at_most;	/* a duration, whose start is not known well */
		bool returned;	/* an interrupt, whose calls are then left out */
	};
	u8 exception;
	u8 context;
	bool has_from;		/* calls that fold have none unless they share it */
	bool is_tail_call;
	bool is_unfolded;	/* an interrupt that keeps its calls of the listing's module */
	int depth;
	u64 time;		/* in a loop, of its first round */
	struct cf_moment moment;
	u64 address;
	u64 from;
	/*
	 * If the listing has places: that of the flow with the instruction, or with the called
	 * function's entry; and that of the flow to which it has returned. Each may be 0.
	 */
	u64 place, return_place;
	union {
		u64 count;	/* calls, interrupts and loops: how many in a row */
		u64 expected;
		u64 duration;	/* 0 if it is not known */
		const struct cpuflight_thread *thread;
	};

	/* At those addresses and that time. Each may be NULL. */
	const struct cf_function *function, *from_function;
	union {
		const struct cf_function *expected_function;
		const struct cf_function *handler;	/* as a frame's */
	};
	const struct cf_function *replaced;	/* what an indirect call may have been meant for */
	const struct cf_function *served;	/* what an interrupt ran: a driver's handler, say */
};

/* It is no call, and stands for one occurrence. */
static inline bool cf_line_is_note(const struct cf_line *line)
{
	return line->kind >= CF_LINE_STRAY && line->kind <= CF_LINE_ABORT;
}

static inline bool cf_line_is_insn(const struct cf_line *line)
{
	return line->kind == CF_LINE_INSN || line->kind == CF_LINE_FAULTING_INSN;
}

static inline bool cf_is_of_module(const struct cf_function *function, const char *module)
{
	return function && module && !strcmp(function->module, module);
}

/* Returns as a cf_flow_sink does. */
typedef int cf_line_sink(void *context, const struct cf_line *line);

struct cf_listing {
	enum cf_level level;
	struct cf_filter filter;
	size_t first_sync;
	u64 end;		/* the place of the first flow to leave out */
	const struct cf_function *handler;	/* as the ending's */
	const struct cf_onset_history *onset;	/* is listed before the first segment, or NULL */
	struct cf_part *part;	/* it ends where the next takes over; may be NULL */
	const struct cf_search *search;	/* for its filter, or NULL. Then it has no results. */
	struct cf_timeslices *timeslices;
	enum cf_effort effort;
	bool with_contexts;
	bool with_loop;
	bool with_faulting_insn;
	bool with_places;	/* then no call is like another, and so none folds */
	const char *module;	/* interrupts that run its code are unfolded; may be NULL */
	bool drops_cut_interrupt;	/* one in whose midst it begins, if that returns */
	bool is_shallow;	/* no deeper than the calls that the last function has made */
	bool folds_by_time;	/* only what has the same times */
	cf_line_sink *sink;
	void *context;

	/* Results. At the level of calls, the innermost function at the end, or 0 */
	u64 innermost;
	const struct cf_function *innermost_function;
	struct cf_site site;		/* where it last called, trapped or was interrupted, */
	struct cf_site module_site;	/* and the innermost in a module on the way there */
	const struct cf_function *callers[CF_NEAR_CALLERS];	/* from that site outwards */
	struct cf_loop loop;
	bool in_user_mode;
	const struct cpuflight_thread *last_thread;	/* as the record of its timeslice has it */
};

/**
 * cf_listing_seams() - find where a listing may be divided into parts
 * @capture: the capture
 * @level: the listing's
 * @filter: likewise
 *
 * Return: the kind of seams.
 */
enum cf_seams cf_listing_seams(const struct cf_capture *capture, enum cf_level level,
			       const struct cf_filter *filter);

/**
 * cf_list_lines() - give a listing's sink all of its lines
 * @trace: the CPU's trace
 * @listing: what is wanted. It also gets the results.
 *
 * Return: 0, or -1 if the sink or decoding fails, or too little of the trace has been read.
 */
int cf_list_lines(const struct cf_trace *trace, struct cf_listing *listing);

/**
 * cf_stall_line() - describe what the ring has lost since the onset of a stall
 * @onset: the onset
 * @ring: the CPU's trace
 *
 * Return: a gap's line, or one of what is left out if nothing is lost.
 */
struct cf_line cf_stall_line(const struct cf_onset_history *onset, const struct cf_trace *ring);

/**
 * cf_lister_new() - prepare to list a segment at a time
 * @trace: the CPU's trace
 * @listing: as for cf_list_lines()
 *
 * Return: the lister, or NULL if memory is lacking or too little of the trace has been read.
 */
struct cf_lister *cf_lister_new(const struct cf_trace *trace, struct cf_listing *listing);

/**
 * cf_lister_step() - list the next segment
 * @lister: the lister
 *
 * Return: 0 for more, CF_DONE after the last line, or -1 if the sink or decoding fails.
 */
int cf_lister_step(struct cf_lister *lister);

/**
 * cf_lister_free() - free a lister
 * @lister: may be NULL
 */
void cf_lister_free(struct cf_lister *lister);

#endif
