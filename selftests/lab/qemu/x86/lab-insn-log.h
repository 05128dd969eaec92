/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef LAB_INSN_LOG_H
#define LAB_INSN_LOG_H

#define HF_LAB_LOG_MASK		BIT(30)

void lab_log_wrmsr(CPUX86State *env, uint64_t val);
void lab_log_interrupt(CPUX86State *env);

#endif
