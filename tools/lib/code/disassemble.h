/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Instructions as text, and what only the code can tell. */
#ifndef CF_CODE_DISASSEMBLE_H
#define CF_CODE_DISASSEMBLE_H

#include "code/versions.h"

#define CF_INSN_TEXT_SIZE	128

/**
 * cf_disassembly_prepare() - load what cf_disassemble() needs for a capture's machine
 * @capture: the capture
 *
 * Return: 0, with a warning if LLVM is not installed; or -1 if it cannot be used.
 */
int cf_disassembly_prepare(const struct cf_capture *capture);

/**
 * cf_disassemble() - write an instruction in the syntax that the kernel uses
 * @versions: the versions of the capture's code
 * @address: a virtual address
 * @earliest: the moment.earliest of the flow that came there
 * @text: gets it, or "(bad)"
 *
 * Return: the address that an operand refers to, or 0.
 */
u64 cf_disassemble(const struct cf_versions *versions, u64 address, u64 earliest,
		   char text[CF_INSN_TEXT_SIZE]);

/**
 * cf_is_endless_loop() - ask whether x86 code goes round by direct jumps, which leave no trace
 * @versions: the versions of the capture's code
 * @address: a virtual address
 * @earliest: the moment.earliest of the flow that came there
 * @first: gets the loop's lowest instruction
 * @last: and its highest
 *
 * Return: whether the code comes back to @address.
 */
bool cf_is_endless_loop(const struct cf_versions *versions, u64 address, u64 earliest, u64 *first,
			u64 *last);

#endif
