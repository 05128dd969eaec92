/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Output for people to read. */
#ifndef CF_VIEW_TEXT_TEXT_H
#define CF_VIEW_TEXT_TEXT_H

#include "view/formatter.h"
#include "view/strings.h"

enum cf_style { CF_PLAIN, CF_HEADING, CF_FAINT, CF_GOOD, CF_DOUBTFUL, CF_BAD, CF_ASIDE };

/* What makes a terminal take up the style, or "" if the view has no colour */
const char *cf_paint(const struct cf_view *view, enum cf_style style);

/* "name+0x4c [module]", or the bare address */
void cf_print_location(const struct cf_view *view, const struct cf_function *function, u64 address);
/* The most columns that such a location takes */
size_t cf_location_width(const struct cf_function *function);

/* The function's own line, and then as many of those inlined there as fit after the @column */
void cf_print_origin(const struct cf_view *view, const struct cf_origin *origin, size_t column);

/* A line of so many words and then the site */
void cf_print_site(const struct cf_view *view, const char *words, struct cf_site site);
/* Where the trouble is, which a summary's lines show only at their end */
void cf_print_sites(const struct cf_view *view, const struct cf_summary *summary, bool is_looping);

/* Such as "3000 cycles, unknown instructions". @counts may be NULL. */
void cf_print_counts(const struct cf_view *view, const struct cpuflight_counts *counts);
/* A table's columns for the hardware's counters. With no @sums they are blank. */
void cf_print_counter_headings(const struct cf_view *view, const char *prefix);
void cf_print_counter_totals(const struct cf_view *view, const char *prefix,
			     const struct cf_sums *sums);
void cf_print_counter_means(const struct cf_view *view, const char *prefix,
			    const struct cf_sums *sums);

/* Ends a table's last line. */
void cf_print_gap_count(const struct cf_view *view, u64 gaps);

void cf_print_log_time(const struct cf_view *view, u64 ns);
void cf_print_time(const struct cf_view *view, u64 time);

/**
 * cf_print_line_body() - print what a line says, without its time, indentation or end
 * @view: the view
 * @line: the line
 */
void cf_print_line_body(const struct cf_view *view, const struct cf_line *line);

/* With its symbol as of that @line, and with the mark of its grade */
void cf_print_value(const struct cf_view *view, const struct cf_line *line,
		    const struct cf_datum *datum, bool is_result);

/* Prints view->annotation, which is that of the @line. Returns roughly how wide it is. */
size_t cf_print_annotation(const struct cf_view *view, const struct cf_line *line);

/* The operations of cf_text_formatter */
cf_format_line cf_text_line;
cf_format_begin_cpu cf_text_begin_cpu;
cf_format_begin_values cf_text_begin_values;
cf_format_coverage cf_text_coverage;
cf_format_heading cf_text_filter;
cf_format_timeslice cf_text_timeslice;
cf_format_leads cf_text_report_heading;
cf_format_deadlock cf_text_report_deadlock;
cf_format_task cf_text_report_task;
cf_format_more_tasks cf_text_report_more_tasks;
cf_format_cpu cf_text_report_cpu;
cf_format_group cf_text_report_group;
cf_format_heading cf_text_begin_log;
cf_format_log_line cf_text_log_line;
cf_format_heading cf_text_log_zero;
cf_format_registers cf_text_report_registers;
cf_format_object cf_text_object;
cf_format_trail cf_text_trail;
cf_format_writes cf_text_last_writes;
cf_format_failure cf_text_failure;
cf_format_failure_path cf_text_begin_failure_path;
cf_format_incidents cf_text_incidents;
cf_format_counts cf_text_counts;
cf_format_entries cf_text_entries;
cf_format_groups cf_text_groups;
cf_format_leads cf_text_report_leads;
cf_format_finding cf_text_finding;
cf_format_conclusion cf_text_conclusion;

extern const struct cf_formatter cf_text_formatter, cf_address_formatter;

#endif
