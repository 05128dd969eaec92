/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names and durations, as every format writes them. */
#ifndef CF_VIEW_STRINGS_H
#define CF_VIEW_STRINGS_H

#include "listing/lines.h"
#include "view/finding.h"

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

/* "3.1 us" */
const char *cf_duration_text(char text[CF_TEXT_SIZE], const struct cf_capture *capture, u64 ticks);
char *cf_duration_text_before(char *end, const struct cf_capture *capture, u64 ticks);

const char *cf_branch_name(enum cf_branch branch);
const char *cf_cause_name(enum cpuflight_cause cause);
const char *cf_verdict_name(enum cf_verdict verdict);
const char *cf_fate_name(enum cf_fate fate);
const char *cf_interrupt_name_of(const struct cf_line *line);

#endif
