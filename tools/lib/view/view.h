/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What people and scripts get to see. */
#ifndef CF_VIEW_VIEW_H
#define CF_VIEW_VIEW_H

#include "annotation/annotation.h"
#include "code/a64-text.h"
#include "code/insn-cache.h"
#include "debuginfo/debuginfo.h"
#include "listing/lines.h"
#include "recording/recording.h"
#include "stats/counts.h"
#include "types/types.h"

struct cf_failure;
struct cf_formatter;
struct cf_object_event;

struct cf_view {
	const struct cf_recording *recording;
	const struct cf_formatter *formatter;
	bool has_colour;
	unsigned int width;	/* of the screen, or 0 */
	FILE *out;
	FILE *gaps;		/* where they go in the format of addresses */
	struct cf_debuginfo *debuginfo;	/* may be NULL */
	struct cf_types *types;		/* likewise */

	bool with_registers;	/* in a report */
	bool is_merged;
	bool is_unordered;	/* the line may have run before one of another CPU above it */

	bool has_shown_code;	/* besides threads and gaps */

	struct cf_search *search;	/* while a filter picks the lines, or NULL */
	struct cf_insn_cache *insns;	/* while lines are instructions, or NULL */

	/* While lines get their values */
	struct cf_annotator *annotator;
	const struct cf_history *history;		/* whose lines they are */
	const struct cf_annotation *annotation;		/* of this line */
	u64 last_load;		/* no module has been loaded since this time */

	/* Whose lines are being printed */
	const struct cf_job *job;	/* that prints them, or NULL */
	u32 cpu;		/* CF_UNKNOWN for a thread's, on any CPUs */
	const struct cpuflight_thread *thread;
	struct cf_a64_pages pages;
	u64 completed_address;	/* by the instruction on this line, or 0 */
};

/* A time as the user gave it */
struct cf_instant {
	enum { CF_NO_INSTANT, CF_LOG_NS, CF_COUNTER, CF_NS_BEFORE_ZERO, CF_NS_AFTER_ZERO } kind;
	u64 value;
};

/* Which part of a history is wanted, and for show, in what form */
struct cf_query {
	enum cf_level level;
	struct cf_filter filter;	/* but for its window, which these give */
	struct cf_instant since, until, around;
	u64 around_ns;			/* on either side */
	u64 last_lines;		/* 0 for all, and so for the next */
	u64 last_ns;
	bool untrimmed;
	bool merge;
	bool values;
	bool certain;		/* only those */
};

static inline bool cf_has_window(const struct cf_query *query)
{
	return query->around.kind || query->since.kind || query->until.kind;
}

/**
 * cf_show() - print each CPU's history
 * @view: the view
 * @options: which part, and in what detail
 *
 * Return: 0, or -1 if the options need times that the trace lacks, or decoding or printing fails.
 */
int cf_show(struct cf_view *view, const struct cf_query *options);

/**
 * cf_report() - print what stopped the trace, and each CPU's last steps
 * @view: the view
 * @with_log: add the kernel log
 *
 * Return: 0, or -1 if decoding or printing fails.
 */
int cf_report(struct cf_view *view, bool with_log);

/**
 * cf_object() - print who allocated and freed the memory at an address
 * @view: the view
 * @address: a virtual address
 * @newest: at most so many events
 *
 * Return: 0, or -1 if there is no object log, or decoding or printing fails.
 */
int cf_object(struct cf_view *view, u64 address, u64 newest);

/**
 * cf_why() - print where a crash's bad value came from
 * @view: the view
 * @is_certain: leave out what is assumed
 *
 * Return: 0, or -1 if the recording ends with no such value, or decoding or printing fails.
 */
int cf_why(struct cf_view *view, bool is_certain);

/**
 * cf_last_writes() - print who last wrote to an address
 * @view: the view
 * @address: a virtual address
 * @most: so many writes
 * @is_certain: leave out what is assumed
 *
 * Return: 0, or -1 if decoding or printing fails.
 */
int cf_last_writes(struct cf_view *view, u64 address, size_t most, bool is_certain);

/**
 * cf_show_failure() - print the call that failed, in a recording that is about one
 * @view: the view
 * @is_full: with all of its path
 *
 * Return: 0, or -1 if decoding or printing fails.
 */
int cf_show_failure(struct cf_view *view, bool is_full);

/* The same, for one that has been found already */
int cf_print_failure(struct cf_view *view, struct cf_failure *failure, bool is_full);

enum cf_table {
	CF_TABLE_THREADS,
	CF_TABLE_FUNCTIONS,
	CF_TABLE_ENTRIES,	/* to the kernel */
	CF_TABLE_CALLERS,	/* of the functions that the query picks, */
	CF_TABLE_PATHS,		/* and through them */
};

/**
 * cf_stat() - print a table of counts
 * @view: the view
 * @table: which
 * @query: what it covers
 *
 * Return: as cf_show().
 */
int cf_stat(struct cf_view *view, enum cf_table table, const struct cf_query *query);

/**
 * cf_print_line() - print a line by the view's formatter, as a cf_line_sink
 * @context: the view
 * @line: the line
 *
 * Return: 0, or -1 if printing fails, or finding its values does.
 */
int cf_print_line(void *context, const struct cf_line *line);

/**
 * cf_say_filter() - say so if only some modules were traced, as every view must
 * @view: the view. If it has no formatter, this is a warning.
 *
 * Return: 0, or -1 if printing fails.
 */
int cf_say_filter(const struct cf_view *view);

/**
 * cf_view_check() - check for errors of output
 * @view: the view
 *
 * Return: 0, or -1 if there has been one.
 */
int cf_view_check(const struct cf_view *view);

/* Fills in @variable as if it were a function, or gives NULL if none is at the address. */
const struct cf_function *cf_variable_at(const struct cf_view *view, u64 address,
					 struct cf_function *variable);

/**
 * cf_disassemble_line() - write a line's instruction, and find what its operands refer to
 * @view: the view
 * @line: the line
 * @text: room for CF_INSN_TEXT_SIZE bytes
 * @variable: as for cf_variable_at()
 *
 * Return: that place, which has no function if it has no name.
 */
struct cf_site cf_disassemble_line(const struct cf_view *view, const struct cf_line *line,
				   char *text, struct cf_function *variable);

/**
 * cf_origin_of_line() - find the source of a line's instruction, which for a call is the caller's
 * @view: the view
 * @line: the line
 *
 * Return: as cf_origin_of().
 */
const struct cf_origin *cf_origin_of_line(const struct cf_view *view, const struct cf_line *line);

/* The same for the call by which an object was allocated or freed */
const struct cf_origin *cf_origin_of_event(const struct cf_view *view,
					   const struct cf_object_event *event);

/* Time 0 is the last timestamp before a fault, and what its CPU did after that is put there too. */
u64 cf_time_of_event(const struct cf_view *view, const struct cf_object_event *event);

#endif
