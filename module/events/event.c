// SPDX-License-Identifier: GPL-2.0-only
/*
 * What an oops, a panic or another event does to the recording. A ring holds milliseconds, and
 * printing a report takes longer, so each event swaps the rings before it prints. Whether it is
 * the crash or an incident is known only later: it is undecided until its task goes to sleep.
 *
 * If the spares are in use, an oops freezes the rings. Any other event must not keep a crash from
 * being recorded, so it only leaves a mark in the trace, and the worker takes the rings later.
 */
#include <linux/atomic.h>
#include <linux/irqflags.h>

#include "events/events.h"

/* A task that never sleeps has survived after this, however slow the console is. */
#define UNDECIDED_MS	10000

/* A report that waits for no other CPU would have panicked after so long a silence. */
#define SILENCE_MS	1000

struct undecided_event {
	struct task_struct *task;	/* never dereferenced */
	u64 since;
	struct cf_set *set;
};

/* The tasks of the undecided events in the two sets */
static struct undecided_event of_taken = { .set = &cf_taken }, of_live = { .set = &cf_live };

static DEFINE_PER_CPU(unsigned long, nr_events);
static unsigned long nr_events_at_reset;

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
	return !cf_cause_is_silent(cause) && cause != CPUFLIGHT_CAUSE_MESSAGE;
}

static void event_mark_survived(struct undecided_event *undecided, struct task_struct *task)
{
	if (cmpxchg(&undecided->task, task, NULL) != task)
		return;
	atomic_dec(&cf_switch_watchers);
	cf_listen_end(&undecided->set->trigger);

	if (undecided == &of_live)
		cmpxchg(&cf_anchor.state, CPUFLIGHT_STATE_FROZEN, CPUFLIGHT_STATE_SURVIVED);
	else if (cf_state() != CPUFLIGHT_STATE_DYING)
		cmpxchg(&cf_anchor.taken_state, CPUFLIGHT_TAKEN_CRASH, CPUFLIGHT_TAKEN_INCIDENT);
	cf_mirror_state();
	cf_worker_wake();
}

/* The caller has claimed the spares and described the event, with interrupts off. */
static void event_swap_rings(struct cf_slot *slot, enum cpuflight_taken_state state)
{
	bool may_panic = event_may_lead_to_panic(cf_taken.trigger.cause);

	event_set_task(&of_taken, may_panic ? current : NULL);
	smp_store_release(&cf_anchor.taken_state, state);	/* after the trigger */
	/* Each CPU that answers wakes the worker too, since this one may be locked up. */
	cf_worker_request();
	cf_swap_rings(&cf_params.cpus, CF_SWAP_ALL);

	if (may_panic)
		cf_listen(&cf_taken.trigger);
	else
		cf_listen_end(&cf_taken.trigger);
	if (state == CPUFLIGHT_TAKEN_CRASH)
		slot = cf_slot_claim(CPUFLIGHT_CAUSE_OOPS, 0);
	if (slot)
		cf_slot_open(slot, &cf_taken.trigger);
	cf_spares_commit();
	cf_mirror_state();
	cf_worker_kick();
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
	struct cf_slot *slot;

	event_set_task(&of_live, current);
	if (cf_freeze(CPUFLIGHT_STATE_FROZEN, cause, reason)) {
		cf_listen(&cf_live.trigger);
		slot = cf_slot_claim(cause, 0);
		if (slot)
			cf_slot_open(slot, &cf_live.trigger);
	}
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
	unsigned long flags;

	/* One oops may pass several hooks. */
	if (current_has_oopsed())
		return;

	this_cpu_inc(nr_events);
	raw_local_irq_save(flags);
	if (cf_has_ftrace && cf_spares_claim()) {
		cf_describe_trigger(&cf_taken.trigger, CPUFLIGHT_CAUSE_OOPS, NULL);
		event_swap_rings(NULL, CPUFLIGHT_TAKEN_CRASH);
	} else {
		cf_event_freeze(CPUFLIGHT_CAUSE_OOPS, NULL);
	}
	raw_local_irq_restore(flags);
}

#define DEFINE_LATE_MARK(n)				\
	static noinline void cf_late_mark_##n(void)	\
	{						\
		barrier_data(n);			\
	}

DEFINE_LATE_MARK(0)
DEFINE_LATE_MARK(1)
DEFINE_LATE_MARK(2)
DEFINE_LATE_MARK(3)
DEFINE_LATE_MARK(4)
DEFINE_LATE_MARK(5)
DEFINE_LATE_MARK(6)
DEFINE_LATE_MARK(7)

/*
 * A reader finds a late event in the trace by the call of a mark. An error is returned by one
 * function after another, with no timestamp in between, so the marks take turns.
 */
static unsigned long event_call_late_mark(void)
{
	static void (* const marks[])(void) = {
		cf_late_mark_0, cf_late_mark_1, cf_late_mark_2, cf_late_mark_3,
		cf_late_mark_4, cf_late_mark_5, cf_late_mark_6, cf_late_mark_7,
	};
	static DEFINE_PER_CPU(unsigned int, turn);
	void (*mark)(void) = marks[this_cpu_inc_return(turn) % ARRAY_SIZE(marks)];

	mark();
	return (unsigned long)mark;
}

static noinline void event_begin(struct cf_slot *slot, enum cpuflight_cause cause, u64 place,
				 const char *reason, const struct task_struct *accused)
{
	struct cpuflight_trigger late, *trigger;
	unsigned long flags;

	raw_local_irq_save(flags);
	trigger = cf_spares_claim() ? &cf_taken.trigger : &late;
	cf_describe_trigger(trigger, cause, reason);
	trigger->place = place;
	cf_accuse_task(trigger, accused);
	if (trigger == &late) {
		late.late_mark = event_call_late_mark();
		cf_cpu_timestamp();
		cf_slot_open(slot, &late);
		cf_swap_ask(late.cpu);
		cf_worker_wake();
	} else {
		event_swap_rings(slot, CPUFLIGHT_TAKEN_INCIDENT);
	}
	raw_local_irq_restore(flags);
}

/* Returns false if the new event is only part of an oops. Any other is over, and was survived. */
static noinline bool event_end_last(enum cpuflight_cause cause)
{
	if (current_has_oopsed())
		return false;
	if (!event_may_lead_to_panic(cause))
		return true;

	if (cf_taken.trigger.cause != CPUFLIGHT_CAUSE_HUNG_TASK)
		event_mark_survived(&of_taken, current);
	if (cf_listen_end_own())
		cf_worker_wake();
	return true;
}

/**
 * cf_event_survivable() - count an event that the kernel should survive, and keep it if it is new
 * @cause: why
 * @place: tells it from other events of that cause
 * @reason: a few words for the report, or NULL
 * @accused: the task that it is about, if that is not the current one; or NULL
 *
 * Context: Any.
 */
void cf_event_survivable(enum cpuflight_cause cause, u64 place, const char *reason,
			 const struct task_struct *accused)
{
	struct cf_slot *slot;

	this_cpu_inc(nr_events);
	if (unlikely(atomic_read(&cf_line_watchers)) && !event_end_last(cause))
		return;
	if (cf_state() != CPUFLIGHT_STATE_RUNNING || !READ_ONCE(cf_params.enable))
		return;

	slot = cf_slot_claim(cause, place);
	if (unlikely(slot))
		event_begin(slot, cause, place, reason, accused);
}

/**
 * cf_event_panic() - freeze the rings for good
 *
 * Context: Any.
 */
void cf_event_panic(void)
{
	if (cf_freeze(CPUFLIGHT_STATE_DYING, CPUFLIGHT_CAUSE_PANIC, NULL))
		cf_listen(&cf_live.trigger);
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
	if (!preempt && (prev == READ_ONCE(of_taken.task) || prev == READ_ONCE(of_live.task))) {
		cf_listen_end_task(prev);
		event_mark_survived(&of_taken, prev);
		event_mark_survived(&of_live, prev);
	}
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

/* A detector may wait for other CPUs' backtraces, but not while a newer event needs the spares. */
static bool event_report_is_over(void)
{
	enum cpuflight_cause cause = cf_taken.trigger.cause;
	const struct cf_slot *slot;

	if (cf_crash_set() == &cf_taken)
		return false;
	for_each_slot(slot, CF_SLOT_WAITING) {
		if (!cf_set_has_event(&cf_taken, &slot->trigger))
			return cf_listen_is_quiet(&cf_taken.trigger, CF_QUIET_MS);
	}
	return (cause == CPUFLIGHT_CAUSE_WARN || cause == CPUFLIGHT_CAUSE_BUG ||
		cause == CPUFLIGHT_CAUSE_CORRUPTION) &&
	       cf_listen_is_quiet(&cf_taken.trigger, SILENCE_MS);
}

static bool event_expire(struct undecided_event *undecided)
{
	struct task_struct *task = READ_ONCE(undecided->task);

	if (task && (cf_ms_since(undecided->since) >= UNDECIDED_MS ||
		     (undecided == &of_taken && event_report_is_over())))
		event_mark_survived(undecided, task);
	return READ_ONCE(undecided->task);
}

/**
 * cf_events_expire() - decide as survived any event whose task has not slept in time
 *
 * Context: Under cf_spares_lock().
 * Return: Whether any is still undecided.
 */
bool cf_events_expire(void)
{
	bool is_undecided = event_expire(&of_taken);

	return event_expire(&of_live) || is_undecided;
}

static unsigned long events_sum(void)
{
	unsigned long sum = 0;
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu(nr_events, cpu));
	return sum;
}

/**
 * cf_events_count() - count the events, whether or not they were kept
 *
 * Context: Any.
 * Return: How many there have been since loading, or since cf_events_reset_count().
 */
unsigned long cf_events_count(void)
{
	return events_sum() - READ_ONCE(nr_events_at_reset);
}

/**
 * cf_events_reset_count() - begin to count the events anew
 *
 * Context: Any.
 */
void cf_events_reset_count(void)
{
	WRITE_ONCE(nr_events_at_reset, events_sum());
}

/* What panic() is told at the end of a report, if the kernel is set to go no further */
static bool panic_ends_report(const char *message)
{
	static const char * const messages[] = {
		"%s: panic_on_warn", "panic_on_warn", "%s: system warned too often",
		"panic_on_taint", "kasan.fault=panic", "softlockup: hung", "Hard LOCKUP",
		"RCU Stall", "hung_task: blocked",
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
