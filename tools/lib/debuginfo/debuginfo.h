/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Source lines and inlined functions. Debuginfo never decides what ran. */
#ifndef CF_DEBUGINFO_DEBUGINFO_H
#define CF_DEBUGINFO_DEBUGINFO_H

#include "code/functions.h"

#define CF_MAX_INLINED	16

/* These are bytes from a file: escape them to show them. */
struct cf_source_line {
	const char *function;
	const char *file;
	int line;
};

/* The line itself, and then that of each call by which it was inlined */
struct cf_origin {
	size_t count;
	const struct cf_source_line *data;
};

/* Either of the user's @vmlinux and @directory may be NULL. What is installed is used too. */
struct cf_debuginfo *cf_debuginfo_open(const struct cf_functions *functions, const char *vmlinux,
				       const char *directory);
void cf_debuginfo_close(struct cf_debuginfo *debuginfo);

/* NULL if it is not known. Each of the pointers may be NULL. */
const struct cf_origin *cf_origin_of(struct cf_debuginfo *debuginfo,
				     const struct cf_function *function, u64 address);

#endif
