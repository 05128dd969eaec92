/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The files that gdb gets its symbols from, and where they were in memory. To gdb the kernel is the
 * program, and the modules are its libraries. We make a file for each that has no debuginfo.
 */
#ifndef CF_GDB_IMAGES_H
#define CF_GDB_IMAGES_H

#include "debuginfo/debuginfo.h"

struct cf_images {
	const struct cf_functions *functions;
	struct cf_debuginfo *debuginfo;
	const char *directory;

	struct cf_bytes kernel_path, modules;	/* the answers, once they have been made */
};

/* The address of the kernel's first segment, under KASLR; or 0 if it is not known */
u64 cf_kernel_start(struct cf_images *images);

/* These two return 0, or -1 if a file cannot be written. */
int cf_put_kernel_path(struct cf_bytes *to, struct cf_images *images);

/* In gdb's "Library List Format" */
int cf_put_modules(struct cf_bytes *to, struct cf_images *images);

void cf_images_free(struct cf_images *images);

#endif
