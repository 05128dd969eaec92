// SPDX-License-Identifier: GPL-2.0-only
/*
 * Gets each CPU's performance counters from perf, and gives them back. counts.c reads them.
 *
 * Only a CPU reads its own counters, with interrupts off. So they are shown to it and hidden from
 * it by a call on that CPU, after which no reader is left.
 */
#include <linux/perf_event.h>
#include <linux/rcupdate.h>

#include "recorder/recorder.h"

static bool is_suspended;	/* under cf_recorder_mutex */

/* The timeslice that is under way has not been counted whole. */
static void counters_forget_readings(struct cf_cpu *c)
{
	WRITE_ONCE(c->at_switch.known, 0);
	WRITE_ONCE(c->at_entry.known, 0);
	barrier();	/* an NMI finds no reading of other counters than it sees */
}

static int counters_attach(struct cf_cpu *c)
{
	unsigned int i;

	counters_forget_readings(c);
	for (i = 0; i < cf_params.nr_counters; i++) {
		struct cf_counter *counter = &c->counters[i];

		if (!counter->held)
			continue;
		counter->mask = cf_counter_mask(counter->held->event);
		smp_store_release(&counter->event, counter->held->event);	/* after the mask */
	}
	return 0;
}

static int counters_detach(struct cf_cpu *c)
{
	unsigned int i;

	counters_forget_readings(c);
	for (i = 0; i < cf_params.nr_counters; i++)
		WRITE_ONCE(c->counters[i].event, NULL);
	return 0;
}

/* perf's drivers differ in how they say so. */
static bool means_no_such_event(int err)
{
	return err == -ENOENT || err == -EOPNOTSUPP || err == -EINVAL || err == -ENODEV;
}

/* A hybrid processor may have an event on only some of its cores, so its lack is no error here. */
static int counter_claim(struct cf_cpu *c, unsigned int i)
{
	const struct cf_counter_param *param = &cf_params.counters[i];
	struct perf_event_attr attr = {
		.type		= param->type,
		.config		= param->config,
		.config1	= CF_COUNTER_CONFIG1,
		.exclude_guest	= 1,
	};
	struct cf_held_event *held = cf_perf_hold(&attr, c->cpu);

	if (IS_ERR(held) && means_no_such_event(PTR_ERR(held)))
		return 0;
	if (IS_ERR(held)) {
		pr_err("cannot count %s on CPU %u: perf refuses: %pe\n", param->name, c->cpu, held);
		return PTR_ERR(held);
	}

	/* perf puts a pinned event into this state if it finds no counter for it. */
	if (READ_ONCE(held->event->state) == PERF_EVENT_STATE_ERROR) {
		pr_err("cannot count %s on CPU %u: no counter is free (ask for fewer events, or stop what has pinned them, such as the NMI watchdog)\n",
		       param->name, c->cpu);
		cf_perf_drop(held);
		return -EBUSY;
	}
	c->counters[i].held = held;
	return 0;
}

/* After an error, the CPU still has the counters that it had got by then. */
static int counters_claim_cpu(struct cf_cpu *c)
{
	unsigned int i;
	int err = 0;

	lockdep_assert_held(&cf_recorder_mutex);
	if (!cf_params.nr_counters || is_suspended || !c->claimed || c->has_counters)
		return 0;

	for (i = 0; i < cf_params.nr_counters; i++)
		err = err ?: counter_claim(c, i);
	c->has_counters = true;
	cf_cpu_call(c, counters_attach);
	return err;
}

/* Whether CPUs have asked for it, and none has got it */
static bool counter_is_nowhere(const struct cpumask *cpus, unsigned int i)
{
	bool is_wanted = false;
	unsigned int cpu;

	for_each_cpu(cpu, cpus) {
		if (cf_cpu(cpu)->counters[i].held)
			return false;
		is_wanted |= cf_cpu(cpu)->has_counters;
	}
	return is_wanted;
}

/**
 * cf_counters_claim() - get the counters of all the CPUs that are about to start
 * @cpus: the CPUs
 *
 * Context: Under cf_recorder_lock().
 * Return: 0 or a negative errno, which it has logged. Release the CPUs after a failure too.
 */
int cf_counters_claim(const struct cpumask *cpus)
{
	unsigned int cpu, i;
	int err;

	for_each_cpu_and(cpu, cpus, cpu_online_mask) {
		err = counters_claim_cpu(cf_cpu(cpu));
		if (err)
			return err;
	}
	for (i = 0; i < cf_params.nr_counters; i++) {
		if (counter_is_nowhere(cpus, i)) {
			pr_err("cannot count %s: this processor does not offer that event (virtual machines often offer none)\n",
			       cf_params.counters[i].name);
			return -EOPNOTSUPP;
		}
	}
	return 0;
}

/**
 * cf_counters_claim_late() - get what counters a CPU can have, unless it has asked before
 * @c: the CPU
 *
 * Its trace is not given up for want of a counter. That one's counts are unknown.
 *
 * Context: Under cf_recorder_lock().
 */
void cf_counters_claim_late(struct cf_cpu *c)
{
	counters_claim_cpu(c);
}

/**
 * cf_counters_release() - give a CPU's counters back to perf, if it has any
 * @c: the CPU
 *
 * Call cf_perf_wait() after the last CPU.
 *
 * Context: Under cf_recorder_lock().
 */
void cf_counters_release(struct cf_cpu *c)
{
	unsigned int i;

	lockdep_assert_held(&cf_recorder_mutex);
	if (!c->has_counters)
		return;

	cf_cpu_call(c, counters_detach);
	for (i = 0; i < cf_params.nr_counters; i++) {
		cf_perf_drop(c->counters[i].held);
		c->counters[i].held = NULL;
	}
	c->has_counters = false;
}

/**
 * cf_counters_suspend() - give up all counters before a sleep
 *
 * The platform may clear those of the last CPU, and perf does not notice.
 *
 * Context: Process context.
 */
void cf_counters_suspend(void)
{
	unsigned int cpu;

	if (!cf_params.nr_counters)
		return;

	cf_recorder_lock();
	is_suspended = true;
	for_each_recorded_cpu(cpu)
		cf_counters_release(cf_cpu(cpu));
	cf_recorder_unlock();
	cf_perf_wait();
}

/**
 * cf_counters_resume() - undo cf_counters_suspend()
 *
 * Context: Process context.
 */
void cf_counters_resume(void)
{
	unsigned int cpu;

	if (!cf_params.nr_counters)
		return;

	cf_recorder_lock();
	is_suspended = false;
	for_each_recorded_cpu(cpu)
		cf_counters_claim_late(cf_cpu(cpu));
	cf_recorder_unlock();
}

/* perf frees an event only after a grace period. */
static bool counter_is_missing(const struct cf_cpu *c, unsigned int i)
{
	const struct perf_event *event;
	bool is_missing;

	rcu_read_lock();
	event = READ_ONCE(c->counters[i].event);
	is_missing = !event || READ_ONCE(event->state) < PERF_EVENT_STATE_INACTIVE;
	rcu_read_unlock();
	return is_missing && READ_ONCE(c->claimed);
}

/**
 * cf_counters_show() - print the status file's line about the counters
 * @m: the status file
 *
 * Context: Process context.
 */
void cf_counters_show(struct seq_file *m)
{
	unsigned int cpu, i, count;

	seq_puts(m, cf_params.nr_counters ? "counters:" : "counters: off");
	for (i = 0; i < cf_params.nr_counters; i++) {
		seq_printf(m, "%s %s", i ? "," : "", cf_params.counters[i].name);
		count = 0;
		for_each_recorded_cpu(cpu)
			count += counter_is_missing(cf_cpu(cpu), i);
		if (count)
			seq_printf(m, " (not on %u CPU%s)", count, count == 1 ? "" : "s");
	}
	seq_putc(m, '\n');
}
