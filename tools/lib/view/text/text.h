/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names, times and lines as text. */
#ifndef CF_VIEW_TEXT_TEXT_H
#define CF_VIEW_TEXT_TEXT_H

#include "view/view.h"

/* Room for a name, with every byte of it escaped */
#define CF_TEXT_SIZE	(4 * CF_MAX_NAME + 1)

/*
 * Up to @size bytes of a string from a dump, in printable ASCII: any other byte
 * is \xNN, and so is a backslash. Each of these returns @text.
 */
const char *cf_escape(char text[CF_TEXT_SIZE], const void *bytes, size_t size);
const char *cf_thread_text(char text[CF_TEXT_SIZE], const struct cpuflight_thread *thread);

/* Every one of the bytes, for which @text has room four times over, and for a NUL */
const char *cf_escape_all(char *text, const void *bytes, size_t size);

enum cf_style { CF_PLAIN, CF_HEADING, CF_FAINT, CF_GOOD, CF_DOUBTFUL, CF_BAD, CF_ASIDE };

/* What makes a terminal take up the style, or "" if the view has no colour */
const char *cf_paint(const struct cf_view *view, enum cf_style style);

/* "3.1 us" */
const char *cf_duration_text(char text[CF_TEXT_SIZE], const struct cf_capture *capture, u64 ticks);

const char *cf_branch_name(enum cf_branch branch);
const char *cf_cause_name(enum cpuflight_cause cause);
const char *cf_fate_name(enum cf_fate fate);
const char *cf_interrupt_name_of(const struct cf_line *line);

/* The source of the instruction that the line is about: for a call, the caller's. May be NULL. */
const struct cf_origin *cf_origin_of_line(const struct cf_view *view, const struct cf_line *line);

/* "name+0x4c [module]", or the bare address */
void cf_print_location(const struct cf_view *view, const struct cf_function *function, u64 address);
void cf_print_origin(const struct cf_view *view, const struct cf_origin *origin);
void cf_print_time(const struct cf_view *view, u64 time);
void cf_print_what(const struct cf_view *view, const struct cf_line *line);
void cf_print_text_line(const struct cf_view *view, const struct cf_line *line);

/* stat.c: ends a table's last line */
void cf_print_gap_count(const struct cf_view *view, u64 gaps);

/* line.c: a cf_line_sink in the view's format, whose context is the view */
int cf_print_line(void *context, const struct cf_line *line);
int cf_view_check(const struct cf_view *view);

#endif
