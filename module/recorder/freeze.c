// SPDX-License-Identifier: GPL-2.0-only
/*
 * Stops every CPU where it is, in the live rings: for good when the kernel dies, and otherwise
 * for an oops that cannot have the spares. Nothing in the kernel stops us before a capture kernel.
 *
 *	RUNNING --oops--> FROZEN --its task sleeps--> SURVIVED --the worker--> RUNNING
 *
 * Another oops takes SURVIVED back to FROZEN. A panic takes any state to DYING.
 * The worker goes straight to SURVIVED, to copy an incident that cannot have the spares.
 */
#include <linux/atomic.h>
#include <linux/irqflags.h>

#include "recorder/recorder.h"

/* Long enough for a virtual CPU to be scheduled, short enough not to matter to kdump. */
#define WAIT_MS		100

/* The rings end at an event that the kernel is known to have survived. */
static bool is_stale;
static atomic_t freezers;

static bool cpu_still_writes(const struct cf_cpu *c)
{
	return cf_cpu_running(c) && (!cf_backend->sinks || READ_ONCE(c->stream->sink_on));
}

static void freeze_wait_for_others(void)
{
	unsigned int cpu, id;

	for_each_stream_id(id)
		cf_sink_watch_overwrite(cf_stream(id));
	cf_spin_for_cpus(cpu_still_writes, WAIT_MS);

	/* In this order, no timestamp in a shared ring is later than its CPU's time of stopping. */
	cf_sinks_stop();
	for_each_online_cpu(cpu)
		cf_cpu_mark_unresponsive(cf_cpu(cpu), cf_cpu(cpu)->desc);
	cf_sinks_sync();
}

static bool freeze_may_enter(enum cpuflight_state new, enum cpuflight_state old)
{
	if (new == CPUFLIGHT_STATE_DYING || old == CPUFLIGHT_STATE_RUNNING)
		return true;
	return new == CPUFLIGHT_STATE_FROZEN && old == CPUFLIGHT_STATE_SURVIVED;
}

/* Returns the state that it was in, and may still be. */
static enum cpuflight_state freeze_enter_state(enum cpuflight_state new)
{
	u32 old = cf_state();

	while (freeze_may_enter(new, old) && !try_cmpxchg(&cf_anchor.state, &old, new))
		cpu_relax();
	return old;
}

/**
 * cf_freeze() - stop every CPU in the live rings
 * @state: FROZEN, SURVIVED or DYING
 * @cause: why
 * @reason: a few words for the report, or NULL
 *
 * The first cause is the trigger, but a panic is not blamed on an event that was survived. The
 * other CPUs are asked first, so that they need not wait for our hardware to drain.
 *
 * Context: Any.
 * Return: Whether the live set's trigger now describes this call.
 */
bool cf_freeze(enum cpuflight_state state, enum cpuflight_cause cause, const char *reason)
{
	enum cpuflight_state old;
	bool is_first, is_trigger;
	unsigned long flags;

	raw_local_irq_save(flags);
	atomic_inc(&freezers);
	old = freeze_enter_state(state);
	is_first = old < CPUFLIGHT_STATE_FROZEN && freeze_may_enter(state, old);
	is_stale = !is_first && (is_stale || old == CPUFLIGHT_STATE_SURVIVED);
	is_trigger = is_first ||
		     (is_stale && state == CPUFLIGHT_STATE_DYING && old != CPUFLIGHT_STATE_DYING);
	if (is_trigger)
		cf_describe_trigger(&cf_live.trigger, cause, reason);

	if (is_first)
		cf_ipi_send(cf_cpu_running);
	if (cf_frozen())
		cf_cpu_stop(cause);
	if (is_first)
		freeze_wait_for_others();
	if (old != state)
		cf_mirror_state();
	atomic_dec_return_release(&freezers);
	raw_local_irq_restore(flags);
	return is_trigger;
}

/**
 * cf_can_thaw() - check whether a freeze is over
 *
 * Context: Any.
 * Return: False also while a CPU is still at work on the freeze. That CPU wakes the worker later.
 */
bool cf_can_thaw(void)
{
	/* The state before the count, which went up before it was set */
	return smp_load_acquire(&cf_anchor.state) == CPUFLIGHT_STATE_SURVIVED &&
	       !atomic_read_acquire(&freezers);
}
