// SPDX-License-Identifier: GPL-2.0-only
/* The part of arch_x86.h that is not inline. */
#include <asm/e820/api.h>
#include <asm/unwind.h>

#include "core/core.h"

DEFINE_PER_CPU(unsigned long, cf_last_nmi_ip);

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
