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

DEFINE_RAW_SPINLOCK(cf_text_lock);
struct cf_dirty_ranges cf_dirty_ranges;

static struct cpuflight_log * const log = &cf_anchor.changes;
static struct cpuflight_change *changes;
static struct cf_deferred_work timestamp_work;

static u64 first_pending;
static u64 forgotten;		/* the latest time among the records that are gone */
static u64 epoch_ended_at;
static u64 lost_pending;	/* one past the newest that went without a time */

static struct cpuflight_change *change_log_slot(u64 number)
{
	return &changes[number & (log->slots.count - 1)];
}

static bool change_is_of_this_epoch(const struct cpuflight_change *change)
{
	return change->flags >> CPUFLIGHT_EPOCH_SHIFT == cf_epoch;
}

static void change_log_append(struct cpuflight_change *change)
{
	/* A reader of memory does without the slot that will be written next. */
	const struct cpuflight_change *doomed = change_log_slot(log->written + 1);

	lockdep_assert_held(&cf_text_lock);
	if (doomed->time == CPUFLIGHT_CHANGE_UNDATED)
		lost_pending = log->written + 2 - log->slots.count;
	else if (change_is_of_this_epoch(doomed))
		forgotten = max(forgotten, doomed->time);
	cf_forgotten_add(doomed, log->written + 1 - log->slots.count);

	change->flags |= cf_epoch << CPUFLIGHT_EPOCH_SHIFT;
	change->time = change->time ?: cf_clock();
	change->since = change->since ?: change->time;
	change->forgotten = lost_pending > first_pending ? CPUFLIGHT_CHANGE_UNDATED : forgotten;
	*change_log_slot(log->written) = *change;
	cf_dirty_ranges_add(&cf_dirty_ranges, change, log->written);
	cf_mirror_change(change, log->written);
	/* A dump may be taken at any instant: the record before its count. */
	smp_store_release(&log->written, log->written + 1);
	cf_mirror_dirty_ranges(&cf_dirty_ranges);
}

/*
 * A kprobe's trap counts as an NMI on x86, and is safe. But a debugger sets its breakpoints
 * from one too, and may have stopped the lock's holder.
 */
static void change_log_append_in_nmi(struct cpuflight_change *change)
{
	unsigned int waited;

	for (waited = 0; waited < LOCK_WAIT_US; waited++) {
		if (raw_spin_trylock(&cf_text_lock)) {
			change_log_append(change);
			raw_spin_unlock(&cf_text_lock);
			return;
		}
		udelay(1);
	}
}

/**
 * cf_change_log_append() - add a change to the log
 * @change: the change
 *
 * Context: Any. In an NMI the change is lost if the lock is not to be had.
 */
void cf_change_log_append(struct cpuflight_change *change)
{
	unsigned long flags;

	if (!in_nmi()) {
		raw_spin_lock_irqsave(&cf_text_lock, flags);
		change_log_append(change);
		raw_spin_unlock_irqrestore(&cf_text_lock, flags);
	} else {
		change_log_append_in_nmi(change);
	}
	if (change->time == CPUFLIGHT_CHANGE_UNDATED)
		cf_deferred_work_queue(&timestamp_work);
}

static bool cpu_is_in_user_mode(int cpu)
{
#ifdef CONFIG_CONTEXT_TRACKING_USER
	return (atomic_read(&per_cpu(context_tracking, cpu).state) & CT_STATE_MASK) ==
	       CT_STATE_USER;
#else
	return false;
#endif
}

/* An isolated core that is in user mode fetches afresh when it leaves that. */
static bool cpu_may_run_old_code(int cpu, void *unused)
{
	return !tick_nohz_full_cpu(cpu) || !cpu_is_in_user_mode(cpu);
}

static void sync_core_ipi(void *unused)
{
}

/**
 * cf_wait_for_patches() - wait until every CPU fetches what has been patched so far
 *
 * Context: Process context.
 */
void cf_wait_for_patches(void)
{
	synchronize_rcu_tasks();
	on_each_cpu_cond(cpu_may_run_old_code, sync_core_ipi, NULL, true);
}

static void change_log_timestamp_fn(struct work_struct *work)
{
	u64 end = READ_ONCE(log->written), now, n;
	bool were_lost;

	cf_wait_for_patches();
	now = cf_clock();

	for (n = first_pending; n < end; n++) {
		raw_spin_lock_irq(&cf_text_lock);
		if (n + log->slots.count >= log->written &&
		    change_log_slot(n)->time == CPUFLIGHT_CHANGE_UNDATED) {
			bool is_current = change_is_of_this_epoch(change_log_slot(n));

			WRITE_ONCE(change_log_slot(n)->time, is_current ? now : epoch_ended_at);
			cf_mirror_change(change_log_slot(n), n);
		}
		raw_spin_unlock_irq(&cf_text_lock);
		cond_resched();
	}

	raw_spin_lock_irq(&cf_text_lock);
	were_lost = lost_pending > first_pending;
	first_pending = end;
	if (were_lost) {
		forgotten = max(forgotten, now);
		if (lost_pending <= end)
			cf_forgotten_set_time(now);
		change_log_append(&(struct cpuflight_change) { .kind = CPUFLIGHT_CHANGE_PATCHED });
	}
	raw_spin_unlock_irq(&cf_text_lock);
}

/**
 * cf_change_log_end_epoch() - begin a new epoch, since sleep has set the clock back
 * @time: the last that the old clock said
 *
 * Context: Interrupts are off, and every CPU is stopped.
 */
void cf_change_log_end_epoch(u64 time)
{
	raw_spin_lock(&cf_text_lock);
	cf_epoch++;
	epoch_ended_at = time;
	forgotten = 0;
	raw_spin_unlock(&cf_text_lock);
}

/**
 * cf_change_log_init() - allocate the log
 * @size: in bytes, a power of two
 *
 * Context: Module loading.
 * Return: 0 or -ENOMEM.
 */
int cf_change_log_init(size_t size)
{
	BUILD_BUG_ON_NOT_POWER_OF_2(sizeof(*changes));
	cf_deferred_work_init(&timestamp_work, change_log_timestamp_fn);
	changes = __vmalloc(size, CF_GFP);
	if (!changes)
		return -ENOMEM;
	cf_table_publish(&log->slots, changes, size / sizeof(*changes), sizeof(*changes));

	raw_spin_lock_irq(&cf_text_lock);
	cf_mirror_dirty_ranges(&cf_dirty_ranges);
	raw_spin_unlock_irq(&cf_text_lock);
	return 0;
}

/**
 * cf_change_log_exit() - undo cf_change_log_init()
 *
 * Context: Unloading, or a load that fails.
 */
void cf_change_log_exit(void)
{
	cf_deferred_work_cancel(&timestamp_work);
	cf_table_withdraw(&log->slots);
	vfree(changes);
}
