/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A view decides what is printed and in which order. A formatter decides how it looks. */
#ifndef CF_VIEW_FORMATTER_H
#define CF_VIEW_FORMATTER_H

#include "failure/failure.h"
#include "objects/verdict.h"
#include "stats/entries.h"
#include "stats/leads.h"
#include "stats/schedule.h"
#include "values/trail.h"
#include "view/finding.h"
#include "view/report.h"
#include "view/view.h"

/* The operations print to view->out, and return 0 or -1. The view checks for errors of output. */
typedef int cf_format_line(const struct cf_view *view, const struct cf_line *line);
typedef int cf_format_begin_cpu(const struct cf_view *view, bool is_first);
typedef int cf_format_begin_values(const struct cf_view *view, bool is_certain);
typedef int cf_format_coverage(const struct cf_view *view, u64 time, bool is_complete);
typedef int cf_format_timeslice(const struct cf_view *view, const struct cf_timeslice *slice);
typedef int cf_format_heading(const struct cf_view *view);
typedef int cf_format_cpu(struct cf_view *view, const struct cf_cpu_report *cpu);
typedef int cf_format_task(struct cf_view *view, const struct cf_task_report *task);
typedef int cf_format_deadlock(const struct cf_view *view, const struct cf_task_report *first);
typedef int cf_format_more_tasks(const struct cf_view *view, size_t count, bool is_at_least);
typedef int cf_format_group(const struct cf_view *view, const struct cf_cpu_report *group,
			    bool is_first);
typedef int cf_format_log_line(const struct cf_view *view, const char *text, bool is_after_zero);
typedef int cf_format_failure(const struct cf_view *view, const struct cf_failure *failure);
typedef int cf_format_failure_path(const struct cf_view *view, const struct cf_failure *failure,
				   bool is_full);
typedef int cf_format_incidents(const struct cf_view *view, const struct cf_capture *capture);
typedef int cf_format_counts(const struct cf_view *view, const struct cf_counts *counts,
			     enum cf_count_by by);
typedef int cf_format_entries(const struct cf_view *view, const struct cf_entries *entries,
			      u64 count);
typedef int cf_format_groups(const struct cf_view *view, const struct cf_groups *groups);
typedef int cf_format_leads(const struct cf_view *view, const struct cf_leads *leads);
typedef int cf_format_object(const struct cf_view *view, const struct cf_object_verdict *verdict);
typedef int cf_format_trail(const struct cf_view *view, const struct cf_trail *trail,
			    bool is_brief);
typedef int cf_format_writes(const struct cf_view *view, const struct cf_last_writes *writes);
typedef int cf_format_registers(const struct cf_view *view, const struct cpuflight_cpu *cpu);
typedef int cf_format_finding(const struct cf_view *view, const struct cf_finding *finding,
			      const char *text);
typedef int cf_format_history_length(const struct cf_view *view, u32 cpu, u64 ticks, u64 hz);
typedef int cf_format_conclusion(const struct cf_view *view,
				 const unsigned int counts[CF_NR_VERDICTS]);

/**
 * struct cf_formatter - one value of --format
 * @shows_contexts: lines need their context, which takes time to find
 * @shows_insn_text: instructions are disassembled
 * @shows_values: a line has view->annotation in it, if there is one
 * @filter: optional. Only some modules were traced. Without this operation, that is a warning.
 * @line: one line of view->cpu's history
 * @begin_cpu: optional. The lines of view->cpu follow.
 * @begin_values: optional. The lines will have values, or only the certain ones.
 * @coverage: from this time on, a merged history does or does not cover every CPU
 * @timeslice: one of view->cpu's, at the level of switches
 * @report_heading: the kernel, what stopped the recording, and the leads if it has them here
 * @report_deadlock: tasks each of which is the owner for the one before, back to the first
 * @report_task: a task that was not running, and is accused, is blocked, or holds up one that is
 * @report_more_tasks: so many blocked tasks are left out
 * @report_cpu: one CPU of a report, with its last lines
 * @report_leads: optional. The search for unusual calls, after the accused.
 * @report_group: optional. An array of group->peers CPUs that were doing the same. Without this
 *	operation, every CPU is reported in full.
 * @report_registers: one CPU's, of which some are known
 * @begin_log: optional. The kernel log follows.
 * @log_line: one line of the kernel log, which has been escaped
 * @log_zero: optional. Time 0 is here in the kernel log.
 * @object: what the object logs have of an address, in a report or by itself
 * @trail: where a crash's bad value came from, in a report or by itself
 * @last_writes: those to an address
 * @failure: a call that failed, and the way back from where its error arose
 * @begin_failure_path: optional. The lines of that call follow.
 * @incidents: the list of a source's incidents
 * @counts: the table of threads or of functions
 * @entries: the table of entries to the kernel, and how many there were in all
 * @groups: the table of callers or of paths
 * @finding: the result of one check of the running machine
 * @history_length: optional. How far back one CPU's ring reaches, on a clock of that rate.
 * @conclusion: how many findings there were with each verdict
 *
 * A command refuses a formatter that lacks the operations which it needs.
 */
struct cf_formatter {
	bool shows_contexts;
	bool shows_insn_text;
	bool shows_values;

	/* show, report and stat */
	cf_format_heading *filter;

	/* show, whose lines a report has too */
	cf_format_line *line;
	cf_format_begin_cpu *begin_cpu;
	cf_format_begin_values *begin_values;
	cf_format_coverage *coverage;
	cf_format_timeslice *timeslice;

	/* report */
	cf_format_leads *report_heading;
	cf_format_deadlock *report_deadlock;
	cf_format_task *report_task;
	cf_format_more_tasks *report_more_tasks;
	cf_format_cpu *report_cpu;
	cf_format_leads *report_leads;
	cf_format_group *report_group;
	cf_format_registers *report_registers;
	cf_format_heading *begin_log;
	cf_format_log_line *log_line;
	cf_format_heading *log_zero;

	/* object, and report */
	cf_format_object *object;

	/* why, and report */
	cf_format_trail *trail;
	cf_format_writes *last_writes;

	/* run, and the report of an error */
	cf_format_failure *failure;
	cf_format_failure_path *begin_failure_path;

	/* incidents */
	cf_format_incidents *incidents;

	/* stat */
	cf_format_counts *counts;
	cf_format_entries *entries;
	cf_format_groups *groups;

	/* status */
	cf_format_finding *finding;
	cf_format_history_length *history_length;
	cf_format_conclusion *conclusion;
};

#endif
