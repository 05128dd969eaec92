// SPDX-License-Identifier: GPL-2.0-only
/* Each CPU's registers: at the interrupt that asks it to stop, or at its own fault. */
#include <linux/ptrace.h>
#include <linux/sizes.h>

#include "recorder/recorder.h"

/* What is closer to the top than this is more likely a negative number. */
#define HIGHEST_ADDRESS	(-(unsigned long)SZ_8M)

/**
 * cf_registers_note_stop() - keep the registers of the kernel code that has been interrupted
 * @desc: the calling CPU's record
 *
 * Context: Any, with interrupts off.
 */
void cf_registers_note_stop(struct cpuflight_cpu *desc)
{
	struct pt_regs *regs = in_nmi() || in_hardirq() ? cf_interrupted_regs() : NULL;
	struct cpuflight_registers *registers = &desc->registers;
	unsigned int i;

	/* Until KVM has accounted for a guest's exit, some may still be the guest's. */
	if (!regs || user_mode(regs) || (current->flags & PF_VCPU))
		return;

	cf_copy_registers(registers, regs);
	registers->harmless = 0;
	for (i = 0; i < CPUFLIGHT_NR_REGISTERS; i++) {
		u64 value = registers->values[i];

		if (value >= CF_KERNEL_START && value < HIGHEST_ADDRESS)
			registers->harmless |= BIT_ULL(i);
	}
}

/**
 * cf_registers_note_fault() - keep the registers of the oops that has stopped the calling CPU
 * @set: the set that has that oops
 * @regs: those that the kernel prints
 *
 * A second oops on the way out of the first leaves them as they are.
 *
 * Context: Any.
 */
void cf_registers_note_fault(const struct cf_set *set, struct pt_regs *regs)
{
	struct cpuflight_cpu *desc = &set->cpus[set->trigger.cpu];

	if (set->trigger.cause != CPUFLIGHT_CAUSE_OOPS || set->trigger.thread.pid != current->pid ||
	    set->trigger.cpu != raw_smp_processor_id() || user_mode(regs) ||
	    (desc->flags & CPUFLIGHT_CPU_FAULTED))
		return;

	cf_copy_registers(&desc->registers, regs);
	desc->registers.harmless = desc->registers.known;
	smp_wmb();	/* a dump may be taken at any instant: the values before the flag */
	desc->flags |= CPUFLIGHT_CPU_FAULTED;
}
