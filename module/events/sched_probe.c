// SPDX-License-Identifier: GPL-2.0-only
/* Sideband: which thread ran when, on each CPU. */
#include <linux/log2.h>
#include <linux/sizes.h>

#include "cpuflight.h"

/* A CPU that does little but switch writes about this much trace for each. */
#define TRACE_BYTES_PER_SWITCH	512

/* The probe says that it is busy within so many bytes of its entry. */
#define PROLOGUE_SIZE		64

atomic_t cf_switch_watchers __read_mostly;

static __always_inline struct cpuflight_switch *next_slot(struct cf_cpu *c)
{
	return &c->switches[c->switch_log->written & (c->switch_log->slots.count - 1)];
}

/* While the CPU is traced, each entry here writes one record: the reader counts on it. */
static void cf_note_switch(void *unused, bool preempt, struct task_struct *prev,
			   struct task_struct *next, unsigned int prev_state)
{
	struct cf_cpu *c;

	this_cpu_write(cf_cpus.busy, true);
	barrier();
	c = this_cpu_ptr(&cf_cpus);
	if (likely(cf_cpu_running(c))) {
		struct cpuflight_switch *record = next_slot(c);

		record->time = cf_clock();
		cf_describe_thread(&record->prev, prev);
		record->next_pid = next->pid;
		record->flags = 0;
		record->prev_turns = prev->nvcsw + prev->nivcsw;
		record->next_turns = next->nvcsw + next->nivcsw;
		cf_log_commit(c->switch_log);
		WRITE_ONCE(c->task, next);
	} else if (c->away) {
		/* An entry to a guest that fails has no exit. */
		WRITE_ONCE(c->away, CPUFLIGHT_CAUSE_NONE);
		cf_cpu_update_soon();
	}
	smp_store_release(&c->busy, false);	/* after the record */

	if (unlikely(atomic_read(&cf_switch_watchers)))
		cf_event_note_switch(prev, preempt);
}

/* An NMI there must not change the log: the entry is in one trace, and its record would be lost. */
bool cf_is_entering_switch_probe(unsigned long ip)
{
	return ip - (unsigned long)cf_note_switch < PROLOGUE_SIZE;
}

/*
 * Keeps the last stop, which is about to be overwritten. The stop cannot log
 * itself: it may be an NMI in the midst of cf_note_switch().
 */
void cf_switches_note_pause(struct cf_cpu *c)
{
	*next_slot(c) = (struct cpuflight_switch) {
		.time		= c->desc->stop_time,
		.prev		= c->desc->stop_thread,
		.next_pid	= current->pid,
		.flags		= CPUFLIGHT_SWITCH_PAUSE,
	};
	cf_log_commit(c->switch_log);
}

size_t cf_switches_size(size_t ring_size)
{
	return rounddown_pow_of_two(ring_size / TRACE_BYTES_PER_SWITCH) *
	       sizeof(struct cpuflight_switch);
}

/* For a CPU with so much ring */
int cf_switches_alloc(struct cpuflight_table *slots, size_t ring_size, bool in_region)
{
	size_t size = cf_switches_size(ring_size), record_size = sizeof(struct cpuflight_switch);
	void *records = cf_sideband_alloc(size, in_region);

	if (!records)
		return -ENOMEM;
	cf_table_publish(slots, records, size / record_size, record_size);
	return 0;
}

void cf_switches_free(struct cpuflight_table *slots)
{
	cf_table_withdraw(slots);
	cf_sideband_free((void *)slots->address);
}

/* Begins a new log, while the CPU is stopped. */
void cf_switches_use(struct cf_cpu *c, const struct cpuflight_table *slots)
{
	cf_table_withdraw(&c->switch_log->slots);
	WRITE_ONCE(c->switch_log->written, 0);
	c->switches = (void *)slots->address;
	cf_table_publish(&c->switch_log->slots, c->switches, slots->count, slots->record_size);
}

int cf_switches_init(void)
{
	cf_system.switch_probe = (unsigned long)cf_note_switch;
	return cf_tracepoint_hook("sched_switch", cf_note_switch, NULL);
}

void cf_switches_exit(void)
{
	cf_tracepoint_unhook("sched_switch", cf_note_switch, NULL);
}
