// SPDX-License-Identifier: GPL-2.0-only
/*
 * What is left to do after an event, in process context: keep it as the incident, make the spares
 * ready again, and end a freeze. Recording waits for this only if the event had no spares.
 * It takes no lock that a CPU which is locked up can be holding.
 */
#include <linux/kstrtox.h>
#include <linux/moduleparam.h>

#include "events/events.h"

/* Between attempts that fail for want of memory, or of a CPU's answer */
#define RETRY_JIFFIES	(2 * HZ)

/* Under cf_spares_lock(): the event in the taken set has been kept, or passed over. */
static bool is_settled;

static int reclaim_settle_event(void)
{
	if (is_settled)
		return 0;
	if (cf_crash_set() == &cf_taken || !cf_swap_finish())
		return -EBUSY;

	if (!cf_incident_is_kept())
		cf_incident_keep();
	is_settled = true;
	return 0;
}

/* Unless it is @in_a_hurry, it leaves an event in the spares for as long as that is undecided. */
static int reclaim_spares(bool in_a_hurry)
{
	bool has_left;
	int err;

	lockdep_assert_held(&cf_spares_mutex);
	if (cf_spares_state() == CF_SPARES_TAKING)
		cf_spares_hold();
	if (cf_spares_state() != CF_SPARES_TAKEN)
		return 0;
	err = reclaim_settle_event();
	if (err || (!in_a_hurry && cf_event_is_undecided()))
		return err ?: -EBUSY;

	/* A panic blames the event first, or finds it gone. */
	has_left = cf_incident_leave_spares();
	if ((has_left || !cf_incident_is_kept()) &&
	    cmpxchg(&cf_anchor.taken_state, CPUFLIGHT_TAKEN_INCIDENT, CPUFLIGHT_TAKEN_NOTHING) ==
	    CPUFLIGHT_TAKEN_CRASH)
		return -EBUSY;
	if (!has_left)
		return -ENOMEM;

	cf_mirror_state();
	is_settled = false;
	cf_spares_clear();
	return 0;
}

static void reclaim_swap_frozen(void)
{
	local_irq_disable();
	cf_spares_claim_held();
	cf_taken.trigger = cf_live.trigger;
	smp_store_release(&cf_anchor.taken_state, CPUFLIGHT_TAKEN_INCIDENT);	/* after that */
	cf_swap_rings(&cf_params.cpus, CF_SWAP_THAWING);
	cf_spares_commit();
	local_irq_enable();
}

static void reclaim_resume_in_place(void)
{
	unsigned int cpu, id;

	cmpxchg(&cf_anchor.state, CPUFLIGHT_STATE_SURVIVED, CPUFLIGHT_STATE_RUNNING);
	for_each_stream_id(id) {
		if (cf_sink_restart(cf_stream(id)))
			cf_recorder_retry();
	}
	for_each_cpu(cpu, &cf_params.cpus)
		cf_xcall_kick(cf_cpu(cpu));
}

static void reclaim_thaw(void)
{
	lockdep_assert_held(&cf_spares_mutex);
	cf_table_withdraw(&cf_anchor.rescued);
	if (cf_spares_hold() && !cf_incident_is_kept() && READ_ONCE(cf_params.enable))
		reclaim_swap_frozen();
	else
		reclaim_resume_in_place();
	cf_mirror_state();
}

/* The worker's job. Returns the jiffies until it should run again. */
static unsigned long reclaim_work_fn(void)
{
	unsigned long delay;

	cf_spares_lock();
	delay = cf_events_expire();
	if (cf_can_thaw()) {
		reclaim_spares(false);
		reclaim_thaw();
	}
	if (cf_state() != CPUFLIGHT_STATE_DYING && (reclaim_spares(false) || !cf_swap_back()))
		delay = min_t(unsigned long, delay, RETRY_JIFFIES);
	cf_spares_unlock();
	return delay;
}

/**
 * cf_reclaim_spares_now() - free the spares at once, if they hold an event
 *
 * Context: Under cf_spares_lock().
 * Return: 0, -EBUSY if the event is the crash or a CPU is still swapping, or -ENOMEM.
 */
int cf_reclaim_spares_now(void)
{
	return reclaim_spares(true);
}

/* When it returns, the next event will be kept, if the spares can be had at all. */
static void incident_rearm(void)
{
	bool was_kept;

	cf_spares_lock();
	was_kept = cf_incident_is_kept();
	cf_incident_drop("rearmed");
	if (was_kept && (cf_reclaim_spares_now() || !cf_swap_back()))
		cf_worker_wake();
	cf_spares_unlock();
}

static int param_set_rearm(const char *text, const struct kernel_param *kp)
{
	bool rearm;

	if (kstrtobool(text, &rearm))
		return -EINVAL;
	if (rearm)
		incident_rearm();
	return 0;
}

static const struct kernel_param_ops rearm_ops = { .set = param_set_rearm };
module_param_cb(rearm, &rearm_ops, NULL, 0200);
MODULE_PARM_DESC(rearm, "Write 1 to drop the incident and wait for the next");

/**
 * cf_incident_put() - drop a reference from cf_incident_get()
 * @buf: the incident, or NULL
 *
 * The last reader of a dropped incident may be all that keeps us from the spares.
 *
 * Context: Process context.
 */
void cf_incident_put(struct cf_capbuf *buf)
{
	bool borrows = buf && buf->extents && !READ_ONCE(buf->gathered);

	cf_capbuf_put(buf);
	if (!borrows)
		return;
	cf_spares_lock();
	if (!cf_incident_is_kept() && !cf_reclaim_spares_now())
		cf_swap_back();
	cf_spares_unlock();
}

/**
 * cf_reclaim_init() - start the worker that follows up each event
 *
 * Context: Module loading.
 * Return: 0.
 */
int cf_reclaim_init(void)
{
	cf_worker_init(reclaim_work_fn);
	return 0;
}

/**
 * cf_reclaim_exit() - undo cf_reclaim_init()
 *
 * Context: Unloading, or a load that fails.
 */
void cf_reclaim_exit(void)
{
	cf_worker_exit();
}
