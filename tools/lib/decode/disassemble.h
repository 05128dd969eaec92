/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Instructions as text. */
#ifndef CF_DECODE_DISASSEMBLE_H
#define CF_DECODE_DISASSEMBLE_H

#include "capture/code.h"

#define CF_INSN_TEXT_SIZE	128

/* In AT&T syntax, like the kernel's own. What cannot be read is "(bad)". */
void cf_disassemble(const struct cf_code *code, u64 address, char text[CF_INSN_TEXT_SIZE]);

#endif
