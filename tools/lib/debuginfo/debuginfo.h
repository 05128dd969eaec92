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

/**
 * cf_debuginfo_open() - prepare to find source lines, in what is installed and what is given
 * @functions: the capture's functions
 * @vmlinux: the kernel's file, or NULL
 * @directory: with kernels and modules, or NULL
 *
 * Return: the debuginfo, or NULL if a given path is wrong or of another build, or memory is
 * lacking.
 */
struct cf_debuginfo *cf_debuginfo_open(const struct cf_functions *functions, const char *vmlinux,
				       const char *directory);

/**
 * cf_debuginfo_close() - close the files
 * @debuginfo: may be NULL
 */
void cf_debuginfo_close(struct cf_debuginfo *debuginfo);

/**
 * cf_origin_of() - find an instruction's source line
 * @debuginfo: may be NULL
 * @function: that holds it, or NULL
 * @address: a virtual address
 *
 * Context: One thread at a time.
 * Return: the line and its inlined calls, which last until closing; or NULL if they are not known.
 */
const struct cf_origin *cf_origin_of(struct cf_debuginfo *debuginfo,
				     const struct cf_function *function, u64 address);

#endif
