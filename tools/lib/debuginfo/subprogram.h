/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A function's own DWARF, for those that read more of it than source lines. */
#ifndef CF_DEBUGINFO_SUBPROGRAM_H
#define CF_DEBUGINFO_SUBPROGRAM_H

#include <elfutils/libdw.h>

#include "debuginfo/debuginfo.h"

/**
 * cf_subprogram_of() - find the DIE of the code that begins where a function does
 * @debuginfo: may be NULL
 * @function: one of the capture's
 *
 * Context: One thread at a time.
 * Return: the DIE, which lasts until closing. It is all zeros if no file has it.
 */
Dwarf_Die cf_subprogram_of(struct cf_debuginfo *debuginfo, const struct cf_function *function);

#endif
