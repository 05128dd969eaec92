/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What makes QEMU's PMUv3 count for each CPU alone: what QEMU's hooks call. */
#ifndef LAB_PMU_H
#define LAB_PMU_H

#define LAB_PMU_BR_RETIRED	0x21

void lab_pmu_init(ARMCPU *cpu);
bool lab_pmu_has_branches(CPUARMState *env);
uint64_t lab_pmu_branches(CPUARMState *env);

/* A counter that is running will overflow after so many more events. */
void lab_pmu_expect_overflow(CPUARMState *env, uint64_t events);

#endif
