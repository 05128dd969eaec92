/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Instructions as text. */
#ifndef CF_DECODE_DISASSEMBLE_H
#define CF_DECODE_DISASSEMBLE_H

#include "capture/capture.h"

#define CF_INSN_TEXT_SIZE	128

/* In the syntax that the kernel uses. What cannot be read is "(bad)". */
void cf_disassemble(const struct cf_capture *capture, u64 address, char text[CF_INSN_TEXT_SIZE]);

#endif
