/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A model of Intel Processor Trace for QEMU's TCG: what QEMU's hooks call.
 *
 * It follows the "Intel Processor Trace" chapter of the Intel SDM, volume 3.
 */
#ifndef LAB_PT_H
#define LAB_PT_H

/* IA32_RTIT_CTL.TraceEn, mirrored so that untraced code has no helper calls. */
#define HF_LAB_PT_MASK		BIT(29)

/* What an instruction means to the packet encoder. */
enum lab_pt_class {
	LAB_PT_NONE,
	LAB_PT_TAKEN,
	LAB_PT_NOT_TAKEN,
	LAB_PT_JUMP,
	LAB_PT_CALL,
	/* From here on, the destination is known only once the block ends. */
	LAB_PT_INDIRECT_JUMP,
	LAB_PT_INDIRECT_CALL,
	LAB_PT_RETURN,
	LAB_PT_FAR,
	LAB_PT_WRMSR,
};

void lab_pt_cpuid(CPUX86State *env, uint32_t leaf, uint32_t subleaf,
		  uint32_t *eax, uint32_t *ebx, uint32_t *ecx, uint32_t *edx);
bool lab_pt_rdmsr(CPUX86State *env, uintptr_t retaddr);
bool lab_pt_wrmsr(CPUX86State *env, uint64_t val, uintptr_t retaddr);
void lab_pt_cr3_written(CPUX86State *env);
void lab_pt_interrupt(CPUX86State *env, uint64_t from);

#endif
