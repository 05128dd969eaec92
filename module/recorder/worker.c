// SPDX-License-Identifier: GPL-2.0-only
/*
 * What is left to do after an event, in process context: keep it as the incident, make the spares
 * ready again, and end a freeze. Recording waits for this only if the event had no spares.
 *
 * The CPU of the event may never run a worker again, and an unbound worker may be woken there too.
 * So the work is also queued on each CPU that answers or switches threads, until one has begun it.
 * It takes no lock that a CPU which is locked up can be keeping from it.
 */
#include <linux/irq_work.h>
#include <linux/rcupdate.h>
#include <linux/tick.h>
#include <linux/workqueue.h>

#include "cpuflight.h"

/* Between attempts that fail for want of memory, or of a CPU's answer */
#define RETRY_JIFFIES	(2 * HZ)

struct local_worker {
	struct irq_work irq_work;
	struct work_struct work;
};

static DEFINE_PER_CPU(struct local_worker, workers);
static u32 is_wanted;
static bool is_available;

/* Under cf_spares_lock(): the event in the taken set has been kept, or passed over. */
static bool is_settled;

static int settle_event(void)
{
	if (is_settled)
		return 0;
	if (cf_crash_set() == &cf_taken || !cf_take_finish())
		return -EBUSY;

	if (!cf_incident_is_kept())
		cf_incident_keep();
	is_settled = true;
	return 0;
}

/* Unless it is @in_a_hurry, it leaves an event in the spares for as long as that is undecided. */
static int free_spares(bool in_a_hurry)
{
	bool has_left;
	int err;

	if (cf_spares_state() == CF_SPARES_TAKING)
		cf_spares_hold();
	if (cf_spares_state() != CF_SPARES_TAKEN)
		return 0;
	err = settle_event();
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

	cf_region_note_state();
	is_settled = false;
	cf_spares_clear();
	return 0;
}

static void take_frozen_rings(void)
{
	local_irq_disable();
	cf_spares_claim_held();
	cf_taken.trigger = cf_live.trigger;
	smp_store_release(&cf_anchor.taken_state, CPUFLIGHT_TAKEN_INCIDENT);	/* after that */
	cf_take(&cf_params.cpus, CF_TAKE_THAWING);
	cf_spares_commit();
	local_irq_enable();
}

static void resume_in_place(void)
{
	unsigned int cpu, id;

	cmpxchg(&cf_anchor.state, CPUFLIGHT_STATE_SURVIVED, CPUFLIGHT_STATE_RUNNING);
	for_each_stream_id(id) {
		if (cf_sink_restart(cf_stream(id)))
			cf_recorder_retry();
	}
	for_each_cpu(cpu, &cf_params.cpus)
		cf_cpu_poke(cf_cpu(cpu));
}

static void thaw(void)
{
	cf_table_withdraw(&cf_anchor.rescued);
	if (cf_spares_hold() && !cf_incident_is_kept() && READ_ONCE(cf_params.enable))
		take_frozen_rings();
	else
		resume_in_place();
	cf_region_note_state();
}

static void work(struct work_struct *unused);
static DECLARE_DELAYED_WORK(unbound_work, work);

static void work(struct work_struct *unused)
{
	unsigned long delay;

	if (xchg(&is_wanted, false))
		atomic_dec(&cf_switch_watchers);

	cf_spares_lock();
	delay = cf_events_expire();
	if (cf_can_thaw()) {
		free_spares(false);
		thaw();
	}
	if (cf_state() != CPUFLIGHT_STATE_DYING && (free_spares(false) || !cf_spares_step_aside()))
		delay = min_t(unsigned long, delay, RETRY_JIFFIES);
	cf_spares_unlock();

	if (delay != MAX_SCHEDULE_TIMEOUT && READ_ONCE(is_available))
		queue_delayed_work(system_unbound_wq, &unbound_work, delay);
}

static void work_locally(struct work_struct *local)
{
	if (READ_ONCE(is_wanted))
		work(local);
}

static void queue(struct irq_work *irq_work)
{
	struct local_worker *worker = container_of(irq_work, struct local_worker, irq_work);
	unsigned int cpu = raw_smp_processor_id();

	if (!READ_ONCE(is_wanted))
		return;
	if (!tick_nohz_full_cpu(cpu))
		queue_work_on(cpu, system_long_wq, &worker->work);
	mod_delayed_work(system_unbound_wq, &unbound_work, 0);
}

/* These three are safe in any context. After the first, the second starts the work. */
void cf_worker_want(void)
{
	if (!xchg(&is_wanted, true))
		atomic_inc(&cf_switch_watchers);
}

void cf_worker_nudge(void)
{
	preempt_disable();
	if (unlikely(READ_ONCE(is_wanted)) && READ_ONCE(is_available))
		irq_work_queue(&this_cpu_ptr(&workers)->irq_work);
	preempt_enable();
}

void cf_worker_wake(void)
{
	cf_worker_want();
	cf_worker_nudge();
}

/* Under cf_spares_lock(): frees the spares now, if they hold an event. */
int cf_worker_hurry(void)
{
	return free_spares(true);
}

int cf_worker_init(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		init_irq_work(&per_cpu(workers, cpu).irq_work, queue);
		INIT_WORK(&per_cpu(workers, cpu).work, work_locally);
	}
	smp_store_release(&is_available, true);	/* after the above */
	return 0;
}

void cf_worker_exit(void)
{
	unsigned int cpu;

	WRITE_ONCE(is_available, false);
	synchronize_rcu();
	for_each_possible_cpu(cpu)
		irq_work_sync(&per_cpu(workers, cpu).irq_work);
	for_each_possible_cpu(cpu)
		cancel_work_sync(&per_cpu(workers, cpu).work);
	cancel_delayed_work_sync(&unbound_work);
}
