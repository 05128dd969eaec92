/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The instruction log. Each of these is called by the CPU's own thread. */
#ifndef LAB_INSN_LOG_H
#define LAB_INSN_LOG_H

bool lab_log_wanted(void);

/* Then lab_log_insn() is to be called while tracing is off too. */
bool lab_log_counts_pauses(void);
void lab_log_start(CPUState *cpu);

/* @completed: the instruction at hand is the last to be traced, not the first to be left out */
void lab_log_stop(CPUState *cpu, bool completed);

/* @registers are the general ones, before the instruction at @ip. */
void lab_log_insn(CPUState *cpu, uint64_t ip, const uint64_t *registers, size_t count);

/* @ip is where the handler will return to. */
void lab_log_interrupt(CPUState *cpu, uint64_t ip);

#endif
