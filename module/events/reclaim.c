// SPDX-License-Identifier: GPL-2.0-only
/*
 * What is left to do after an event, in process context: keep it as an incident, make the spares
 * ready again, and end a freeze. Recording waits for this only if an oops had no spares.
 * It takes no lock that a CPU which is locked up can be holding.
 */
#include <linux/kstrtox.h>
#include <linux/moduleparam.h>

#include "events/events.h"

/* Between attempts that fail for want of memory, or of a CPU's answer */
#define RETRY_JIFFIES	(2 * HZ)

/* No report is waited for longer, however much its task prints. */
#define MAX_REPORT_MS	1000

/* Under cf_spares_lock(): the events in the taken set have been kept, or passed over. */
static bool is_settled;

/* A report says whom it accuses, and goes into the incident's log. */
static bool reclaim_awaits_report(void)
{
	const struct cf_slot *slot;

	for_each_slot(slot, CF_SLOT_WAITING) {
		if (cf_set_has_event(&cf_taken, &slot->trigger) &&
		    !cf_listen_is_quiet(&slot->trigger, CF_QUIET_MS) &&
		    cf_ms_since(slot->trigger.time) < MAX_REPORT_MS)
			return true;
	}
	return false;
}

static int reclaim_settle_event(bool in_a_hurry)
{
	if (is_settled)
		return 0;
	if (cf_crash_set() == &cf_taken)
		return -EBUSY;
	if (!in_a_hurry && reclaim_awaits_report())
		return -EAGAIN;
	if (!cf_swap_finish())
		return -EBUSY;

	cf_incidents_keep(&cf_taken);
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
	err = reclaim_settle_event(in_a_hurry);
	if (err || (!in_a_hurry && cf_event_is_undecided()))
		return err ?: -EBUSY;

	/* A panic blames the event first, or finds it gone. */
	has_left = cf_incidents_leave_spares();
	if ((has_left || !cf_nr_incidents()) &&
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

/* With the spares held, for the events that could not have them */
static void reclaim_swap_rings(enum cf_swap_mode mode)
{
	const struct cf_slot *slot;
	unsigned int i;

	local_irq_disable();
	cf_spares_claim_held();
	if (mode == CF_SWAP_THAWING)
		cf_taken.trigger = cf_live.trigger;
	else
		cf_describe_trigger(&cf_taken.trigger, CPUFLIGHT_CAUSE_SNAPSHOT, NULL);
	smp_store_release(&cf_anchor.taken_state, CPUFLIGHT_TAKEN_INCIDENT);	/* after that */
	cf_swap_rings(&cf_params.cpus, mode);
	for_each_slot(slot, CF_SLOT_WAITING) {
		cf_swap_ask(slot->trigger.cpu);
		for (i = 0; i < slot->trigger.nr_accused_cpus; i++)
			cf_swap_ask(slot->trigger.accused_cpus[i]);
	}
	cf_spares_commit();
	local_irq_enable();
	cf_mirror_state();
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
	if (cf_spares_hold() && cf_slot_after(0, CF_SLOT_WAITING) && READ_ONCE(cf_params.enable)) {
		reclaim_swap_rings(CF_SWAP_THAWING);
		return;
	}
	cf_incidents_keep(&cf_live);
	reclaim_resume_in_place();
	cf_mirror_state();
}

/* If want of memory keeps an incident in the spares, the rings stop for a small copy instead. */
static int reclaim_late_events(int err)
{
	const struct cf_slot *slot = cf_slot_after(0, CF_SLOT_WAITING);

	if (!slot || cf_frozen() || !cf_in_service() || (err && err != -ENOMEM))
		return err;

	if (cf_spares_hold() && READ_ONCE(cf_params.enable)) {
		reclaim_swap_rings(CF_SWAP_ALL);
	} else if (slot->trigger.message[0] || cf_listen_is_quiet(&slot->trigger, CF_QUIET_MS)) {
		cf_freeze(CPUFLIGHT_STATE_SURVIVED, CPUFLIGHT_CAUSE_SNAPSHOT, NULL);
		if (cf_can_thaw())
			reclaim_thaw();
	}
	return reclaim_spares(false) ?: cf_slot_after(0, CF_SLOT_WAITING) ? -EAGAIN : 0;
}

/* The worker's job. Returns the jiffies until it should run again. */
static unsigned long reclaim_work_fn(void)
{
	bool is_undecided;
	int err = 0;

	cf_spares_lock();
	is_undecided = cf_events_expire();
	if (cf_can_thaw()) {
		reclaim_spares(false);
		reclaim_thaw();
	}
	if (cf_state() != CPUFLIGHT_STATE_DYING) {
		err = reclaim_late_events(reclaim_spares(false));
		if (!err && !cf_swap_back())
			err = -EBUSY;
	}
	cf_spares_unlock();

	if (is_undecided || err == -EAGAIN)
		return msecs_to_jiffies(CF_QUIET_MS / 2);
	return err ? RETRY_JIFFIES : MAX_SCHEDULE_TIMEOUT;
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
	cf_spares_lock();
	cf_events_reset_count();
	if (cf_incident_drop("rearmed") && !reclaim_awaits_report() &&
	    (cf_reclaim_spares_now() || !cf_swap_back()))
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
MODULE_PARM_DESC(rearm, "Write 1 to drop the oldest incident");

static int param_set_saved(const char *text, const struct kernel_param *kp)
{
	u64 serial;
	int err = kstrtou64(text, 10, &serial);

	cf_spares_lock();
	err = err ?: cf_incident_mark_saved(serial);
	cf_spares_unlock();
	return err;
}

static const struct kernel_param_ops saved_ops = { .set = param_set_saved };
module_param_cb(saved, &saved_ops, NULL, 0200);
MODULE_PARM_DESC(saved, "Write an incident's serial to let it give way to any new event");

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
	if (!cf_nr_incidents() && !cf_reclaim_spares_now())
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
