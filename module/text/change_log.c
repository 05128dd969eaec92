// SPDX-License-Identifier: GPL-2.0-only
/*
 * The log of where and when the kernel's code changed. A patch that other CPUs may not have
 * seen yet is logged with no time, and gets one once they all must have.
 */
#include <linux/context_tracking.h>
#include <linux/delay.h>
#include <linux/hardirq.h>
#include <linux/rcupdate.h>
#include <linux/smp.h>
#include <linux/spinlock.h>
#include <linux/tick.h>
#include <linux/vmalloc.h>

#include "text/text.h"

/* Far longer than the lock is ever held */
#define LOCK_WAIT_US	100000

DEFINE_RAW_SPINLOCK(cf_changes_lock);
struct cf_areas cf_areas;

static struct cpuflight_log * const log = &cf_anchor.changes;
static struct cpuflight_change *changes;
static struct cf_deferred_work dating_work;

static u64 first_undated;
static u64 forgotten;		/* the latest date among the records that are gone */
static u64 epoch_ended_at;
static u64 lost_undated;	/* one past the newest that went without a date */

static struct cpuflight_change *slot_of(u64 number)
{
	return &changes[number & (log->slots.count - 1)];
}

static bool is_of_this_epoch(const struct cpuflight_change *change)
{
	return change->flags >> CPUFLIGHT_EPOCH_SHIFT == cf_epoch;
}

static void append(struct cpuflight_change *change)
{
	/* A reader of memory does without the slot that will be written next. */
	const struct cpuflight_change *doomed = slot_of(log->written + 1);

	lockdep_assert_held(&cf_changes_lock);
	if (doomed->time == CPUFLIGHT_CHANGE_UNDATED)
		lost_undated = log->written + 2 - log->slots.count;
	else if (is_of_this_epoch(doomed))
		forgotten = max(forgotten, doomed->time);
	cf_forgotten_add(doomed, log->written + 1 - log->slots.count);

	change->flags |= cf_epoch << CPUFLIGHT_EPOCH_SHIFT;
	change->time = change->time ?: cf_clock();
	change->since = change->since ?: change->time;
	change->forgotten = lost_undated > first_undated ? CPUFLIGHT_CHANGE_UNDATED : forgotten;
	*slot_of(log->written) = *change;
	cf_areas_add(&cf_areas, change, log->written);
	cf_region_note_change(change, log->written);
	/* A dump may be taken at any instant: the record before its count. */
	smp_store_release(&log->written, log->written + 1);
	cf_region_note_areas(&cf_areas);
}

/*
 * A kprobe's trap counts as an NMI on x86, and is safe. But a debugger sets its breakpoints
 * from one too, and may have stopped the lock's holder.
 */
static bool lock_in_nmi(void)
{
	unsigned int waited;

	for (waited = 0; waited < LOCK_WAIT_US; waited++) {
		if (raw_spin_trylock(&cf_changes_lock))
			return true;
		udelay(1);
	}
	return false;
}

void cf_change_log_append(struct cpuflight_change *change)
{
	unsigned long flags;

	if (!in_nmi()) {
		raw_spin_lock_irqsave(&cf_changes_lock, flags);
		append(change);
		raw_spin_unlock_irqrestore(&cf_changes_lock, flags);
	} else if (lock_in_nmi()) {
		append(change);
		raw_spin_unlock(&cf_changes_lock);
	}
	if (change->time == CPUFLIGHT_CHANGE_UNDATED)
		cf_deferred_work_queue(&dating_work);
}

static bool is_in_user_mode(int cpu)
{
#ifdef CONFIG_CONTEXT_TRACKING_USER
	return (atomic_read(&per_cpu(context_tracking, cpu).state) & CT_STATE_MASK) ==
	       CT_STATE_USER;
#else
	return false;
#endif
}

/* An isolated core that is in user mode fetches afresh when it leaves that. */
static bool may_run_old_code(int cpu, void *unused)
{
	return !tick_nohz_full_cpu(cpu) || !is_in_user_mode(cpu);
}

static void fetch_afresh(void *unused)
{
}

/* Until all that were patching have finished, and all CPUs fetch what they wrote */
void cf_wait_for_patches(void)
{
	synchronize_rcu_tasks();
	on_each_cpu_cond(may_run_old_code, fetch_afresh, NULL, true);
}

static void date_patches(struct work_struct *work)
{
	u64 end = READ_ONCE(log->written), now, n;
	bool were_lost;

	cf_wait_for_patches();
	now = cf_clock();

	for (n = first_undated; n < end; n++) {
		raw_spin_lock_irq(&cf_changes_lock);
		if (n + log->slots.count >= log->written &&
		    slot_of(n)->time == CPUFLIGHT_CHANGE_UNDATED) {
			WRITE_ONCE(slot_of(n)->time,
				   is_of_this_epoch(slot_of(n)) ? now : epoch_ended_at);
			cf_region_note_change(slot_of(n), n);
		}
		raw_spin_unlock_irq(&cf_changes_lock);
		cond_resched();
	}

	raw_spin_lock_irq(&cf_changes_lock);
	were_lost = lost_undated > first_undated;
	first_undated = end;
	if (were_lost) {
		forgotten = max(forgotten, now);
		if (lost_undated <= end)
			cf_forgotten_date(now);
		append(&(struct cpuflight_change) { .kind = CPUFLIGHT_CHANGE_PATCHED });
	}
	raw_spin_unlock_irq(&cf_changes_lock);
}

/* The clock has been set back, since it last said this @time. With interrupts off. */
void cf_changes_end_epoch(u64 time)
{
	raw_spin_lock(&cf_changes_lock);
	cf_epoch++;
	epoch_ended_at = time;
	forgotten = 0;
	raw_spin_unlock(&cf_changes_lock);
}

int cf_change_log_init(size_t size)
{
	BUILD_BUG_ON_NOT_POWER_OF_2(sizeof(*changes));
	cf_deferred_work_init(&dating_work, date_patches);
	changes = __vmalloc(size, CF_GFP);
	if (!changes)
		return -ENOMEM;
	cf_table_publish(&log->slots, changes, size / sizeof(*changes), sizeof(*changes));

	raw_spin_lock_irq(&cf_changes_lock);
	cf_region_note_areas(&cf_areas);
	raw_spin_unlock_irq(&cf_changes_lock);
	return 0;
}

void cf_change_log_exit(void)
{
	cf_deferred_work_cancel(&dating_work);
	cf_table_withdraw(&log->slots);
	vfree(changes);
}
