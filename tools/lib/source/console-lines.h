/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the module's lines in text, whatever terminals, loggers and mail have done to it. */
#ifndef CF_SOURCE_CONSOLE_LINES_H
#define CF_SOURCE_CONSOLE_LINES_H

#include <cpuflight/console.h>

#include "base/base.h"

/* All zeros but the first two, to begin with */
struct cf_line_finder {
	int (*found)(void *context, const struct cpuflight_console_line *line);
	void *context;
	u64 bad_lines;

	/* The text that is yet to be searched: what a line can have of it, and the rows' ends */
	char text[16 * KIB];
	size_t size;
	enum { CF_IN_TEXT, CF_AFTER_ESCAPE, CF_IN_CONTROL, CF_IN_STRING } state;
	size_t prefix;		/* as on the last line that was found */
	u64 failures;
};

int cf_find_lines(struct cf_line_finder *finder, const u8 *text, size_t size);
int cf_find_last_lines(struct cf_line_finder *finder);

#endif
