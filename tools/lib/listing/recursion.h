/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Folds a recursion: a cycle of calls, each inside the last, with no other line among them. */
#ifndef CF_LISTING_RECURSION_H
#define CF_LISTING_RECURSION_H

#include "listing/lines.h"

struct cf_lines {
	struct cf_line *data;
	size_t count, capacity;
};

/* Gives the lines to the sink. No line is left out but the further rounds of a recursion. */
int cf_fold_recursions(const struct cf_lines *lines, cf_line_sink *sink, void *context);

#endif
