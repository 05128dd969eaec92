// SPDX-License-Identifier: GPL-2.0-only
/*
 * What an oops, a panic or another event does to the recording. A ring holds milliseconds, and
 * printing a report takes longer, so each event swaps the rings before it prints. Whether it is
 * the crash or an incident is known only later: it is undecided until its task goes to sleep.
 */
#include <linux/atomic.h>
#include <linux/irqflags.h>
#include <linux/jiffies.h>

#include "events/events.h"

/* A task that never sleeps has survived after this, however slow the console is. */
#define UNDECIDED_MS	10000

struct undecided_event {
	struct task_struct *task;	/* never dereferenced */
	u64 since;
};

/* The tasks of the undecided events in the two sets */
static struct undecided_event of_taken, of_live;

static void event_set_task(struct undecided_event *undecided, struct task_struct *task)
{
	undecided->since = cf_clock();
	atomic_add(!!task - !!xchg(&undecided->task, task), &cf_switch_watchers);
}

static bool event_is_of_current(const struct undecided_event *undecided)
{
	return READ_ONCE(undecided->task) == current;
}

static bool current_has_oopsed(void)
{
	return (event_is_of_current(&of_taken) && cf_crash_set() == &cf_taken) ||
	       event_is_of_current(&of_live);
}

static bool event_may_lead_to_panic(enum cpuflight_cause cause)
{
	return cause != CPUFLIGHT_CAUSE_FUNCTION && cause != CPUFLIGHT_CAUSE_REQUEST;
}

/* Fails if the spares are not to be had. Safe in any context. */
static bool event_swap_rings(enum cpuflight_cause cause, const char *reason,
			     enum cpuflight_taken_state state)
{
	unsigned long flags;
	bool is_ours;

	raw_local_irq_save(flags);
	is_ours = cf_spares_claim();
	if (is_ours) {
		cf_describe_trigger(&cf_taken.trigger, cause, reason);
		event_set_task(&of_taken, event_may_lead_to_panic(cause) ? current : NULL);
		smp_store_release(&cf_anchor.taken_state, state);	/* after the trigger */
		/* Each CPU that answers wakes the worker too, since this one may be locked up. */
		cf_worker_request();
		cf_swap_rings(&cf_params.cpus, CF_SWAP_ALL);
		cf_spares_commit();
		cf_mirror_state();
		cf_worker_kick();
	}
	raw_local_irq_restore(flags);
	return is_ours;
}

/**
 * cf_event_freeze() - freeze the rings until the current task proves to have survived
 * @cause: why
 * @reason: a few words for the report, or NULL
 *
 * Context: Any.
 */
void cf_event_freeze(enum cpuflight_cause cause, const char *reason)
{
	event_set_task(&of_live, current);
	cf_freeze(CPUFLIGHT_STATE_FROZEN, cause, reason);
	cf_worker_wake();
}

/**
 * cf_event_oops() - swap or freeze the rings for an oops
 *
 * Without ftrace it always freezes: nothing else would stop the hardware before a capture kernel.
 *
 * Context: Any.
 */
void cf_event_oops(void)
{
	/* One oops may pass several hooks. */
	if (current_has_oopsed())
		return;

	cf_incident_count();
	if (!cf_has_ftrace || !event_swap_rings(CPUFLIGHT_CAUSE_OOPS, NULL, CPUFLIGHT_TAKEN_CRASH))
		cf_event_freeze(CPUFLIGHT_CAUSE_OOPS, NULL);
}

/**
 * cf_event_survivable() - swap or freeze the rings for an event that the kernel should survive
 * @cause: why
 * @reason: a few words for the report, or NULL
 *
 * Context: Any.
 * Return: Whether the event will be the incident.
 */
bool cf_event_survivable(enum cpuflight_cause cause, const char *reason)
{
	if (cf_incident_is_kept() || !READ_ONCE(cf_params.enable))
		return false;
	if (event_swap_rings(cause, reason, CPUFLIGHT_TAKEN_INCIDENT))
		return true;

	/* The spares are not held for long, and the rings can wait that long. */
	if (cf_spares_state() != CF_SPARES_HELD || cf_frozen())
		return cf_spares_state() == CF_SPARES_READY &&
		       event_swap_rings(cause, reason, CPUFLIGHT_TAKEN_INCIDENT);
	cf_freeze(CPUFLIGHT_STATE_SURVIVED, cause, reason);
	cf_worker_wake();
	return true;
}

/**
 * cf_event_panic() - freeze the rings for good
 *
 * Context: Any.
 */
void cf_event_panic(void)
{
	cf_freeze(CPUFLIGHT_STATE_DYING, CPUFLIGHT_CAUSE_PANIC, NULL);
}

static void event_mark_survived(struct undecided_event *undecided, struct task_struct *task)
{
	if (cmpxchg(&undecided->task, task, NULL) != task)
		return;
	atomic_dec(&cf_switch_watchers);

	if (undecided == &of_live)
		cmpxchg(&cf_anchor.state, CPUFLIGHT_STATE_FROZEN, CPUFLIGHT_STATE_SURVIVED);
	else if (cf_state() != CPUFLIGHT_STATE_DYING)
		cmpxchg(&cf_anchor.taken_state, CPUFLIGHT_TAKEN_CRASH, CPUFLIGHT_TAKEN_INCIDENT);
	cf_mirror_state();
	cf_worker_wake();
}

/**
 * cf_event_sched_out() - decide an event as survived, if its task is going to sleep or exit
 * @prev: the task that leaves the CPU
 * @preempt: whether it was preempted
 *
 * No earlier point would do: after oops_exit() the kernel has several more chances to panic.
 *
 * Context: The probe on sched_switch.
 */
void cf_event_sched_out(struct task_struct *prev, bool preempt)
{
	if (!preempt && prev == READ_ONCE(of_taken.task))
		event_mark_survived(&of_taken, prev);
	if (!preempt && prev == READ_ONCE(of_live.task))
		event_mark_survived(&of_live, prev);
	cf_worker_kick();
}

/**
 * cf_event_is_undecided() - check whether the taken set may yet turn out to be the crash
 *
 * Context: Any.
 * Return: True until the event's task has slept, or its time is up.
 */
bool cf_event_is_undecided(void)
{
	return READ_ONCE(of_taken.task);
}

static unsigned long event_expire(struct undecided_event *undecided)
{
	struct task_struct *task = READ_ONCE(undecided->task);
	u64 ms = (cf_clock() - undecided->since) / cf_ms_to_ticks(1);

	if (task && ms < UNDECIDED_MS)
		return msecs_to_jiffies(UNDECIDED_MS - ms);
	if (task)
		event_mark_survived(undecided, task);
	return MAX_SCHEDULE_TIMEOUT;
}

/**
 * cf_events_expire() - decide as survived any event whose task has not slept in time
 *
 * Context: Under cf_spares_lock().
 * Return: The jiffies until it should be called again.
 */
unsigned long cf_events_expire(void)
{
	return min(event_expire(&of_taken), event_expire(&of_live));
}

/* What panic() is told at the end of a report, if the kernel is set to go no further */
static bool panic_ends_report(const char *message)
{
	static const char * const messages[] = {
		"%s: panic_on_warn", "panic_on_warn", "%s: system warned too often",
		"panic_on_taint", "kasan.fault=panic", "softlockup: hung", "Hard LOCKUP",
		"RCU Stall",
	};
	size_t i;

	for (i = 0; i < ARRAY_SIZE(messages); i++) {
		if (str_has_prefix(message, messages[i]))
			return true;
	}
	return false;
}

/**
 * cf_event_attribute_panic() - decide whether the event in the taken set caused this panic
 * @message: what panic() was told
 *
 * Context: Any.
 */
void cf_event_attribute_panic(const char *message)
{
	/* The second hook of one panic finds that its task "has oopsed", if the first blamed it. */
	if (cf_state() == CPUFLIGHT_STATE_DYING || current_has_oopsed())
		return;
	if (event_is_of_current(&of_taken) && panic_ends_report(message))
		cmpxchg(&cf_anchor.taken_state, CPUFLIGHT_TAKEN_INCIDENT, CPUFLIGHT_TAKEN_CRASH);
	else
		cmpxchg(&cf_anchor.taken_state, CPUFLIGHT_TAKEN_CRASH, CPUFLIGHT_TAKEN_INCIDENT);
}
