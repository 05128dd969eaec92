// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sideband: where and when the kernel's code changed, and what it was before. A dump
 * holds only the last version, and trace decoded against the wrong one tells a wrong story.
 */
#include <linux/context_tracking.h>
#include <linux/delay.h>
#include <linux/hardirq.h>
#include <linux/irq_work.h>
#include <linux/rcupdate.h>
#include <linux/smp.h>
#include <linux/spinlock.h>
#include <linux/tick.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>
#include <linux/workqueue.h>

#include "cpuflight.h"

/* The log's share of history_size. The rest is the attic's. */
#define LOG_SHARE	4

/* Far longer than the lock is ever held */
#define LOCK_WAIT_US	100000

DEFINE_RAW_SPINLOCK(cf_changes_lock);
static struct cpuflight_log * const log = &cf_anchor.changes;
static struct cpuflight_change *changes;
static bool begun;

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
	cf_areas_add(change, log->written);
	cf_region_note_change(change, log->written);
	cf_log_commit(log);
	cf_region_note_areas();
}

static void date_patches(struct work_struct *work);
static DECLARE_WORK(dating_work, date_patches);

static void queue_dating(struct irq_work *work)
{
	queue_work(system_unbound_wq, &dating_work);
}

static DEFINE_IRQ_WORK(dating_irq_work, queue_dating);

/*
 * A kprobe's trap counts as an NMI on x86, and is safe. But a debugger sets its breakpoints
 * from one too, and may have stopped the lock's holder.
 */
bool cf_changes_call_locked(void (*function)(void *argument), void *argument)
{
	unsigned int waited;
	unsigned long flags;

	if (!in_nmi()) {
		raw_spin_lock_irqsave(&cf_changes_lock, flags);
		function(argument);
		raw_spin_unlock_irqrestore(&cf_changes_lock, flags);
		return true;
	}
	for (waited = 0; waited < LOCK_WAIT_US; waited++) {
		if (raw_spin_trylock(&cf_changes_lock)) {
			function(argument);
			raw_spin_unlock(&cf_changes_lock);
			return true;
		}
		udelay(1);
	}
	return false;
}

static void append_locked(void *change)
{
	append(change);
}

/**
 * cf_note_change() - record a change to the kernel's code
 * @change:	its times are now unless given. One that is undated is dated once
 *		every CPU must have seen it.
 * @old:	what the range held, or NULL
 * @names:	its symbols, or NULL
 */
void cf_note_change(struct cpuflight_change change, const void *old, const struct cf_names *names)
{
	if (!change.size || !READ_ONCE(begun))
		return;

	if (names || (old && change.size > sizeof(change.old)))
		cf_attic_keep(&change, old, names);
	else if (old && !copy_from_kernel_nofault(change.old, old, change.size))
		change.flags |= CPUFLIGHT_CHANGE_OLD_INLINE;

	if (!cf_changes_call_locked(append_locked, &change))
		return;
	cf_pinned_note_change();
	if (change.time == CPUFLIGHT_CHANGE_UNDATED)
		irq_work_queue(&dating_irq_work);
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
static void wait_for_patches(void)
{
	synchronize_rcu_tasks();
	on_each_cpu_cond(may_run_old_code, fetch_afresh, NULL, true);
}

static void date_patches(struct work_struct *work)
{
	u64 end = READ_ONCE(log->written), now, n;
	bool were_lost;

	wait_for_patches();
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

static void free_history(void)
{
	cf_forgotten_exit();
	cf_attic_exit();
	cf_table_withdraw(&log->slots);
	vfree(changes);
}

static int allocate_history(void)
{
	size_t size = rounddown_pow_of_two(cf_params.history_size / LOG_SHARE);

	BUILD_BUG_ON_NOT_POWER_OF_2(sizeof(*changes));
	changes = __vmalloc(size, CF_GFP);
	if (!changes || cf_attic_init(cf_params.history_size - size) || cf_forgotten_init()) {
		pr_err("cannot record: out of memory (try a smaller history_size)\n");
		free_history();
		return -ENOMEM;
	}
	cf_table_publish(&log->slots, changes, size / sizeof(*changes), sizeof(*changes));
	return 0;
}

int cf_changes_init(void)
{
	int err = allocate_history();

	if (err)
		return err;
	err = cf_patches_init();
	if (err)
		goto err_history;
	err = cf_lifetimes_init();
	if (err)
		goto err_patches;
	err = cf_kprobes_watch();
	if (err)
		goto err_lifetimes;
	return 0;

err_lifetimes:
	cf_lifetimes_exit();
err_patches:
	cf_hooks_disarm(cf_patch_hooks);
err_history:
	free_history();
	return err;
}

/* Our own hooks' patches precede all trace, and need no record. */
void cf_changes_begin(void)
{
	WRITE_ONCE(begun, true);
	if (CF_PATCHES_LAZILY)
		wait_for_patches();
}

void cf_changes_exit(void)
{
	WRITE_ONCE(begun, false);
	cf_kprobes_unwatch();
	cf_lifetimes_exit();
	cf_hooks_disarm(cf_patch_hooks);
	cf_pinned_exit();
	irq_work_sync(&dating_irq_work);
	cancel_work_sync(&dating_work);
	free_history();
}
