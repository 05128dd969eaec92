// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reaches the other CPUs by IPI. A module has no NMI to send, so one that spins
 * with interrupts masked is out of reach: it is noted, and left to run.
 */
#include <linux/smp.h>

#include "recorder/recorder.h"

static DEFINE_PER_CPU(u32, asked);

static void hook_update_wall_time(const struct cf_call *call)
{
	unsigned long flags;

	raw_local_irq_save(flags);
	if (xchg(this_cpu_ptr(&asked), false))
		cf_cpu_update();
	raw_local_irq_restore(flags);
}

/*
 * Woken from a tickless idle, a CPU brings the clocks up to date before it looks at
 * our request, which takes longer than all the rest. This runs once a jiffy at most.
 */
static struct cf_hook early_hooks[] = {
	CF_HOOK(update_wall_time, hook_update_wall_time),
	{}
};

/**
 * cf_ipi_send() - make other online CPUs call cf_cpu_update(), in the surest way there is
 * @is_wanted: picks the CPUs
 *
 * Context: Any, with interrupts off. It does not wait.
 */
void cf_ipi_send(bool (*is_wanted)(const struct cf_cpu *c))
{
	unsigned int cpu;

	for_each_online_cpu(cpu) {
		if (cpu == smp_processor_id() || !is_wanted(cf_cpu(cpu)))
			continue;
		/* After what is asked for, which it will read. */
		smp_store_release(per_cpu_ptr(&asked, cpu), true);
		cf_xcall_kick(cf_cpu(cpu));
	}
}

/**
 * cf_ipi_init() - prepare for cf_ipi_send()
 *
 * Context: Module loading.
 * Return: 0 or a negative errno, which it has logged.
 */
int cf_ipi_init(void)
{
	return cf_hooks_arm_if_possible(early_hooks);
}

/**
 * cf_ipi_exit() - undo cf_ipi_init()
 *
 * Context: Unloading, or a load that fails.
 */
void cf_ipi_exit(void)
{
	cf_hooks_disarm(early_hooks);
}
