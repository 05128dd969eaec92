// SPDX-License-Identifier: GPL-2.0-only
/* The part of arch_x86.h that is not inline. */
#include <asm/e820/api.h>
#include <asm/unwind.h>

#include "core/core.h"

DEFINE_PER_CPU(unsigned long, cf_last_nmi_ip);
DEFINE_PER_CPU(struct pt_regs *, cf_nmi_regs);

/**
 * cf_firmware_has_ram() - check firmware's map for RAM that the kernel does not use
 * @address: physical
 * @size: in bytes
 *
 * Context: Process context.
 * Return: Whether firmware says that all of the range is RAM.
 */
bool cf_firmware_has_ram(u64 address, u64 size)
{
	for (; size; size -= PAGE_SIZE, address += PAGE_SIZE) {
		if (!cf_e820_has_spare_ram(address, address + PAGE_SIZE))
			return false;
	}
	return true;
}

/**
 * cf_copy_registers() - fill in a record's values, and which of them are known
 * @to: the record
 * @regs: as an exception has saved them
 *
 * Context: Any.
 */
void cf_copy_registers(struct cpuflight_registers *to, const struct pt_regs *regs)
{
	const u64 general[] = {
		regs->ax, regs->cx, regs->dx, regs->bx, regs->sp, regs->bp, regs->si, regs->di,
		regs->r8, regs->r9, regs->r10, regs->r11,
		regs->r12, regs->r13, regs->r14, regs->r15,
	};

	memcpy(to->values, general, sizeof(general));
	to->values[CPUFLIGHT_REGISTER_PC] = regs->ip;
	to->values[CPUFLIGHT_REGISTER_FLAGS] = regs->flags;
	to->known = GENMASK_ULL(ARRAY_SIZE(general) - 1, 0) | BIT_ULL(CPUFLIGHT_REGISTER_PC) |
		    BIT_ULL(CPUFLIGHT_REGISTER_FLAGS);
}

/**
 * cf_unwind_task() - find the return addresses on the stack of a task that is not on a CPU
 * @task: its stack is mapped
 * @frames: gets them, the innermost first. The rest is left as it is.
 * @count: the most to find
 *
 * Linux 6.1 does not export stack_trace_save_tsk(), which also leaves out how the task waits.
 *
 * Context: Any, under RCU.
 */
void cf_unwind_task(struct task_struct *task, u64 *frames, size_t count)
{
	struct unwind_state state;

	for (unwind_start(&state, task, NULL, NULL); count-- && !unwind_done(&state);
	     unwind_next_frame(&state)) {
		*frames = unwind_get_return_address(&state);
		if (!*frames++)
			break;
	}
}
