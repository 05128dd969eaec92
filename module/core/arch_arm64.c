// SPDX-License-Identifier: GPL-2.0-only
/* The part of arch_arm64.h that is not inline. */
#include <linux/of.h>
#include <linux/of_address.h>
#include <linux/sched/task_stack.h>

#include "core/core.h"

/**
 * cf_firmware_has_ram() - check firmware's map for RAM that the kernel does not use
 * @address: physical
 * @size: in bytes
 *
 * To touch a hole is fatal. But under UEFI the device tree has no memory, and a module cannot ask.
 * The user's word must do.
 *
 * Context: Process context.
 * Return: Whether firmware says that all of the range is RAM.
 */
bool cf_firmware_has_ram(u64 address, u64 size)
{
	struct resource bank, wanted = DEFINE_RES_MEM(address, size);
	bool has_banks = false, found = false;
	struct device_node *node;
	int i;

	for_each_node_by_type(node, "memory") {
		for (i = 0; !of_address_to_resource(node, i, &bank); i++) {
			has_banks = true;
			found |= resource_contains(&bank, &wanted);
		}
	}
	return found || !has_banks;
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
	static_assert(sizeof(to->values) == sizeof(regs->user_regs));
	memcpy(to->values, &regs->user_regs, sizeof(to->values));
	to->known = GENMASK_ULL(CPUFLIGHT_NR_REGISTERS - 1, 0);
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
	unsigned long low = cf_task_sp(task);
	unsigned long end = (unsigned long)task_stack_page(task) + THREAD_SIZE;
	unsigned long fp = thread_saved_fp(task), pc = thread_saved_pc(task);

	/* Bit 55 tells kernel addresses from the user's. Those round it may be a signature. */
	while (count-- && (pc & BIT(55))) {
		*frames++ = pc | GENMASK(63, VA_BITS_MIN);
		if (fp < low || fp > end - 2 * sizeof(long) || fp % sizeof(long))
			break;
		low = fp + 2 * sizeof(long);
		pc = READ_ONCE_NOCHECK(((unsigned long *)fp)[1]);
		fp = READ_ONCE_NOCHECK(((unsigned long *)fp)[0]);
	}
}
