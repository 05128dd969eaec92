/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Call frame information from the code alone, so that gdb can unwind with no debuginfo. */
#ifndef CF_GDB_FRAMES_H
#define CF_GDB_FRAMES_H

#include "code/functions.h"

/**
 * cf_describe_frames() - work out where each instruction has its caller's registers
 * @to: gets the contents of a .debug_frame section
 * @functions: the capture's functions
 * @module: a module's name, or "" for the kernel
 *
 * Return: 0, or -1 for want of memory.
 */
int cf_describe_frames(struct cf_bytes *to, const struct cf_functions *functions,
		       const char *module);

#endif
