/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A crash's registers as the kernel has printed them, for a recording that does not have them. */
#ifndef CF_RECORDING_PRINTED_REGISTERS_H
#define CF_RECORDING_PRINTED_REGISTERS_H

#include "recording/recording.h"

/* Whether a fault's address in the trace is of that PC. Arm's trace has it aligned. */
static inline bool cf_is_traced_pc(const struct cf_capture *capture, u64 address, u64 pc)
{
	return address == (capture->system.arch == CPUFLIGHT_ARCH_ARM64 ? pc & -4ULL : pc);
}

/**
 * cf_find_printed_registers() - read a fault's registers from the kernel log
 * @history: the CPU's
 * @pc: the instruction that faulted
 * @earliest: the moment.earliest of that fault
 * @registers: gets the general ones
 *
 * Return: whether the log has them. Two reports at that place which disagree count as none, and
 * so do lines of several reports that are mixed.
 */
bool cf_find_printed_registers(const struct cf_history *history, u64 pc, u64 earliest,
			       struct cpuflight_registers *registers);

#endif
