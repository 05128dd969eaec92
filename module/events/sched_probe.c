// SPDX-License-Identifier: GPL-2.0-only
/* The probe on sched_switch, which logs which thread ran when. */
#include "events/events.h"

#define SAME_STATE(name)	(CPUFLIGHT_TASK_##name == TASK_##name)

static_assert(SAME_STATE(INTERRUPTIBLE) && SAME_STATE(UNINTERRUPTIBLE) && SAME_STATE(PARKED) &&
	      SAME_STATE(DEAD) && SAME_STATE(WAKING) && SAME_STATE(NOLOAD) &&
	      CPUFLIGHT_TASK_STOPPED == __TASK_STOPPED && CPUFLIGHT_TASK_TRACED == __TASK_TRACED);
#ifdef TASK_RTLOCK_WAIT
static_assert(SAME_STATE(RTLOCK_WAIT));
#endif

/* The tracepoint's own argument has a task asleep that a pending signal has kept runnable. */
static __always_inline void sched_log_switch(struct cf_cpu *c, bool preempt,
					     const struct task_struct *prev,
					     const struct task_struct *next, bool with_counts)
{
	struct cf_log *log = &c->logs[CPUFLIGHT_LOG_SWITCHES];
	struct cpuflight_switch *record;
	u64 end;

	record = cf_log_reserve(log, sizeof(*record), &end);
	if (unlikely(!record))
		return;
	record->time = cf_clock();
	cf_describe_thread(&record->prev, prev);
	record->next_pid = next->pid;
	record->flags = (cf_task_state(prev) << CPUFLIGHT_SWITCH_STATE_SHIFT) +
			preempt * CPUFLIGHT_SWITCH_PREEMPTED + CPUFLIGHT_SWITCH_HAS_STATE;
	record->prev_turns = prev->nvcsw + prev->nivcsw;
	record->next_turns = next->nvcsw + next->nivcsw;
	cf_log_commit(log, end);

	/* If a freeze comes between the two, the counts are still @prev's. */
	if (with_counts)
		cf_counts_log_switch(c, record->time);
}

/* Apart from the probe, which then makes no call that returns, and saves few registers */
static noinline void sched_switch_slow(struct task_struct *prev, bool preempt)
{
	struct cf_cpu *c = this_cpu_ptr(&cf_cpus);

	if (!cf_cpu_running(c) && c->paused) {
		/* An entry to a guest that fails has no exit. */
		WRITE_ONCE(c->paused, CPUFLIGHT_CAUSE_NONE);
		cf_cpu_update_soon();
	}
	cf_cpu_timestamp();
	if (atomic_read(&cf_switch_watchers))
		cf_event_sched_out(prev, preempt);
}

/* While the CPU is traced, each entry to a probe writes one record: the reader counts on it. */
static __always_inline void sched_probe(bool preempt, struct task_struct *prev,
					struct task_struct *next, bool with_counts)
{
	struct cf_cpu *c;
	bool is_running;

	this_cpu_write(cf_cpus.busy, true);
	barrier();
	c = this_cpu_ptr(&cf_cpus);
	is_running = cf_cpu_running(c);
	if (likely(is_running)) {
		sched_log_switch(c, preempt, prev, next, with_counts);
		WRITE_ONCE(c->task, next);
	}
	smp_store_release(&c->busy, false);	/* after the record */

	if (unlikely(!is_running || atomic_read(&cf_switch_watchers)))
		sched_switch_slow(prev, preempt);
}

static void cf_probe_sched_switch(void *unused, CF_SWITCH_ARGS(bool preempt,
							       struct task_struct *prev,
							       struct task_struct *next))
{
	sched_probe(preempt, prev, next, false);
}

/* Apart from the usual probe, which then pays nothing for counters */
static void cf_probe_counted_switch(void *unused, CF_SWITCH_ARGS(bool preempt,
								 struct task_struct *prev,
								 struct task_struct *next))
{
	sched_probe(preempt, prev, next, true);
}

static cf_probe_sched_switch_t *sched_chosen_probe(void)
{
	return cf_params.nr_counters ? cf_probe_counted_switch : cf_probe_sched_switch;
}

/**
 * cf_sched_probe_init() - begin to log context switches
 *
 * Context: Module loading.
 * Return: 0 or a negative errno, which it has logged.
 */
int cf_sched_probe_init(void)
{
	cf_system.switch_probe = (unsigned long)sched_chosen_probe();
	return cf_tracepoint_hook(sched_switch, sched_chosen_probe(), NULL);
}

/**
 * cf_sched_probe_exit() - undo cf_sched_probe_init()
 *
 * Context: Unloading, or a load that fails.
 */
void cf_sched_probe_exit(void)
{
	cf_tracepoint_unhook(sched_switch, sched_chosen_probe(), NULL);
}
