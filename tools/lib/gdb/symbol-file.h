/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An ELF file of a recording's own symbols, for a kernel or a module that has no debuginfo. */
#ifndef CF_GDB_SYMBOL_FILE_H
#define CF_GDB_SYMBOL_FILE_H

#include "code/functions.h"

/**
 * cf_write_symbol_file() - write the names of functions and variables, and how to unwind
 * @path: of a new file
 * @functions: the capture's functions
 * @module: a module's name, or "" for the kernel
 * @start: where the file's one segment begins. If it is 0, it gets the address of the first code.
 *
 * The addresses are those at which the code ran. The file has no code or data.
 *
 * Return: 0, or -1 if writing fails or memory is lacking.
 */
int cf_write_symbol_file(const char *path, const struct cf_functions *functions,
			 const char *module, u64 *start);

#endif
