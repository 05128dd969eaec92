/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A model of Intel's architectural performance monitoring: what QEMU's hooks call. */
#ifndef LAB_PMU_H
#define LAB_PMU_H

void lab_pmu_cpuid(uint32_t leaf, uint32_t *eax, uint32_t *ebx, uint32_t *ecx, uint32_t *edx);
bool lab_pmu_rdmsr(CPUX86State *env, uintptr_t retaddr);
bool lab_pmu_wrmsr(CPUX86State *env, uint64_t val, uintptr_t retaddr);

/* A hook adds this to QEMU's local APIC. */
void lab_pmu_apic_deliver(DeviceState *apic);

#endif
