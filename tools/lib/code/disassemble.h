/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Instructions as text, and what only the code can tell. @earliest is as for cf_versions_read(). */
#ifndef CF_CODE_DISASSEMBLE_H
#define CF_CODE_DISASSEMBLE_H

#include "code/versions.h"

#define CF_INSN_TEXT_SIZE	128

/* Before the first cf_disassemble() */
int cf_disassembly_prepare(const struct cf_capture *capture);

/* In the syntax that the kernel uses. What cannot be read is "(bad)". */
void cf_disassemble(const struct cf_versions *versions, u64 address, u64 earliest,
		    char text[CF_INSN_TEXT_SIZE]);

/*
 * Whether x86 code comes back to @address by direct jumps alone, which leave no trace.
 * If so, gives the addresses of that loop's lowest and highest instructions.
 */
bool cf_is_endless_loop(const struct cf_versions *versions, u64 address, u64 earliest, u64 *first,
			u64 *last);

#endif
