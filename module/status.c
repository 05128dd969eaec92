// SPDX-License-Identifier: GPL-2.0-only
/* The status file. */
#include <linux/seq_file.h>

#include "cpuflight.h"

static const char *recorder_state(void)
{
	if (cf_frozen())
		return "frozen";
	if (cf_state() != CPUFLIGHT_STATE_RUNNING)
		return "stopping";
	return cf_params.enable ? "running" : "disabled";
}

static const char *why_not_recording(const struct cf_cpu *c)
{
	if (!cpumask_test_cpu(c->cpu, &cf_params.cpus))
		return "not in the cpus parameter";
	if (!cpu_online(c->cpu))
		return "offline";
	return c->problem ?: recorder_state();
}

static void show_hooks(struct seq_file *m, const struct cf_hook *hook)
{
	for (; hook->function; hook++) {
		if (hook->armed)
			seq_printf(m, " %s", hook->function);
	}
}

int cf_status_show(struct seq_file *m, void *unused)
{
	size_t memory = cf_anchor.changes.slots.count * sizeof(struct cpuflight_change);
	unsigned int cpu;

	cf_recorder_lock();
	for_each_possible_cpu(cpu)
		memory += cf_cpu_memory(cf_cpu(cpu));

	seq_printf(m, "state: %s\n", recorder_state());
	seq_printf(m, "backend: %s\n", cf_backend.name);
	seq_printf(m, "buffer_size: %zu\n", cf_params.buffer_size);
	seq_printf(m, "memory: %zu\n", memory);
	seq_puts(m, "hooks: sched_switch");
	show_hooks(m, cf_freeze_hooks);
	show_hooks(m, cf_change_hooks);
	seq_putc(m, '\n');

	for_each_present_cpu(cpu) {
		const struct cf_cpu *c = cf_cpu(cpu);

		if (cf_cpu_running(c))
			seq_printf(m, "cpu%u: recording, timing=%s sync_period=%u segments=%u\n",
				   cpu, cf_timing_names[c->desc->timing], c->desc->sync_period,
				   c->ring.nr_segments);
		else
			seq_printf(m, "cpu%u: not recording, %s\n", cpu, why_not_recording(c));
	}
	cf_recorder_unlock();
	return 0;
}
