// SPDX-License-Identifier: GPL-2.0-only
/*
 * An incident must decode for as long as it is kept, however much code changes meanwhile. So what
 * it needs of the log and the text store is saved before they drop it: each change up to the
 * incident, and after that the first to each byte, whose old code is the code that ran. That is
 * bounded by the size of the kernel's code, not by the number of changes.
 *
 * Nothing is saved until half of the log or the store has gone by. The hooks cannot allocate, and a
 * worker cannot keep up with ftrace, so an irq_work does the saving between one patch and the next.
 */
#include <linux/irq_work.h>
#include <linux/rbtree.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "text/text.h"

#define MAX_SIZE	SZ_32M
#define PINNED_GFP	(GFP_NOWAIT | __GFP_NOWARN | __GFP_NOMEMALLOC)

/* With interrupts off at a time */
#define MAX_STEPS	16

struct pinned_page {
	struct pinned_page *next;
	u8 bytes[CPUFLIGHT_PINNED_PAGE - sizeof(u64)];
};

/* Code that has changed since the incident */
struct changed {
	struct rb_node node;
	u64 address, end;
};

static DEFINE_SPINLOCK(pinned_lock);
static struct cpuflight_pinned * const desc = &cf_anchor.pinned;
static bool is_pinning;
static u64 first_after;		/* the number of the first change after the incident */
static u64 store_saved;		/* no entry that is still to be saved lies before this */
static struct rb_root all_changed;
static size_t nr_changed;

static struct pinned_page *first_page, *last_page, *current_page;
static size_t capacity, size;

#define PAGE_CAPACITY	sizeof_field(struct pinned_page, bytes)

/* Not from a slab, which a dump filter may drop */
static bool pinned_grow(size_t wanted)
{
	struct pinned_page *page;

	while (capacity <= size + wanted) {
		page = size + wanted < MAX_SIZE ? (void *)get_zeroed_page(PINNED_GFP) : NULL;
		if (!page)
			return false;
		if (last_page)
			last_page->next = page;
		else
			first_page = page;
		current_page = current_page ?: page;
		last_page = page;
		capacity += PAGE_CAPACITY;
	}
	return true;
}

static void pinned_append(const void *bytes, size_t count)
{
	size_t part;

	for (; count; count -= part, bytes += part) {
		part = min(count, PAGE_CAPACITY - size % PAGE_CAPACITY);
		memcpy(current_page->bytes + size % PAGE_CAPACITY, bytes, part);
		size += part;
		if (!(size % PAGE_CAPACITY))
			current_page = current_page->next;
	}
}

static void pinned_append_entry(const struct cpuflight_kept *kept)
{
	const struct cpuflight_table *attic = &cf_anchor.attic.slots;
	size_t at = kept->position % attic->count;
	size_t part = min_t(size_t, kept->size, attic->count - at);

	pinned_append((void *)attic->address + at, part);
	pinned_append((void *)attic->address, kept->size - part);
}

/* One that touches the range, or NULL */
static struct changed *pinned_find_changed(u64 address, u64 end)
{
	struct rb_node *node = all_changed.rb_node;

	while (node) {
		struct changed *changed = rb_entry(node, struct changed, node);

		if (changed->address <= end && changed->end >= address)
			return changed;
		node = end < changed->address ? node->rb_left : node->rb_right;
	}
	return NULL;
}

static bool changed_range_less(struct rb_node *a, const struct rb_node *b)
{
	return rb_entry(a, struct changed, node)->address <
	       rb_entry(b, struct changed, node)->address;
}

/* Without memory for it, later changes to the range are saved needlessly. */
static void pinned_add_changed(u64 address, u64 end)
{
	struct changed *new = kmalloc(sizeof(*new), PINNED_GFP), *old;

	if (!new)
		return;
	while ((old = pinned_find_changed(address, end))) {
		address = min(address, old->address);
		end = max(end, old->end);
		rb_erase(&old->node, &all_changed);
		kfree(old);
		nr_changed--;
	}
	*new = (struct changed) { .address = address, .end = end };
	rb_add(&new->node, &all_changed, changed_range_less);
	nr_changed++;
}

static bool change_has_entry(const struct cpuflight_change *change)
{
	return !(change->flags & (CPUFLIGHT_CHANGE_OLD_INLINE | CPUFLIGHT_CHANGE_NEW_INLINE)) &&
	       change->kept.size;
}

static bool pinned_save_change(const struct cpuflight_change *change, bool is_after)
{
	u64 end = change->address + change->size;
	const struct changed *changed = is_after ? pinned_find_changed(change->address, end) : NULL;

	if (changed && changed->address <= change->address && changed->end >= end)
		return true;
	if (!pinned_grow(sizeof(*change) + (change_has_entry(change) ? change->kept.size : 0)))
		return false;

	pinned_append(change, sizeof(*change));
	if (change_has_entry(change))
		pinned_append_entry(&change->kept);
	if (is_after)
		pinned_add_changed(change->address, end);
	return true;
}

/* What the log had dropped before we began is as lost to the incident as to any trace. */
static bool pinned_save_forgotten(void)
{
	const struct cpuflight_table *forgotten = &cf_anchor.forgotten;
	unsigned long flags;

	if (!pinned_grow(CF_MAX_FORGOTTEN * sizeof(struct cpuflight_forgotten)))
		return false;

	raw_spin_lock_irqsave(&cf_text_lock, flags);
	pinned_append((void *)forgotten->address, forgotten->count * forgotten->record_size);
	*desc = (struct cpuflight_pinned) {
		.first_page	= (unsigned long)first_page,
		.next		= cf_log_span(&cf_anchor.changes).first,
		.nr_forgotten	= forgotten->count,
		.forgotten_size	= forgotten->record_size,
		.change_size	= sizeof(struct cpuflight_change),
	};
	raw_spin_unlock_irqrestore(&cf_text_lock, flags);
	return true;
}

static bool pinned_is_due(void)
{
	u64 waiting = READ_ONCE(cf_anchor.changes.written) - READ_ONCE(desc->next);

	return READ_ONCE(is_pinning) && waiting &&
	       (waiting > cf_anchor.changes.slots.count / 2 ||
		READ_ONCE(cf_anchor.attic.written) - store_saved > cf_anchor.attic.slots.count / 2);
}

/* Fails for want of memory, and for good once the log has dropped the change. */
static bool pinned_save_next(void)
{
	const struct cpuflight_change *slots = (void *)cf_anchor.changes.slots.address;
	struct cpuflight_change change;
	unsigned long flags;
	bool is_there;

	lockdep_assert_held(&pinned_lock);
	if (!desc->first_page && !pinned_save_forgotten())
		return false;

	raw_spin_lock_irqsave(&cf_text_lock, flags);
	is_there = desc->next >= cf_log_span(&cf_anchor.changes).first;
	change = slots[desc->next % cf_anchor.changes.slots.count];
	raw_spin_unlock_irqrestore(&cf_text_lock, flags);
	WRITE_ONCE(is_pinning, is_there);
	if (!is_there || !pinned_save_change(&change, desc->next >= first_after))
		return false;

	if (change_has_entry(&change))
		store_saved = max(store_saved, change.kept.position + change.kept.size);
	/* A dump may have a change twice, which does no harm, but must not lack one. */
	smp_store_release(&desc->size, size);
	smp_store_release(&desc->next, desc->next + 1);	/* likewise */
	return true;
}

/* Returns whether there is more to do at once. */
static bool pinned_save_some(void)
{
	unsigned int steps = 0;
	unsigned long flags;

	spin_lock_irqsave(&pinned_lock, flags);
	while (steps < MAX_STEPS && pinned_is_due() && pinned_save_next())
		steps++;
	spin_unlock_irqrestore(&pinned_lock, flags);
	return steps == MAX_STEPS;
}

static void pinned_irq_work_fn(struct irq_work *work)
{
	if (pinned_save_some())
		irq_work_queue(work);
}

static DEFINE_IRQ_WORK(saving_work, pinned_irq_work_fn);

/**
 * cf_pinned_update() - after a change, see that the incident's changes are saved in time
 *
 * Context: Any.
 */
void cf_pinned_update(void)
{
	if (pinned_is_due())
		irq_work_queue(&saving_work);
}

/**
 * cf_pinned_begin() - begin to save the changes that an incident needs
 *
 * Context: Process context. The incident's trace is complete.
 */
void cf_pinned_begin(void)
{
	spin_lock_irq(&pinned_lock);
	first_after = READ_ONCE(cf_anchor.changes.written);
	desc->next = cf_log_span(&cf_anchor.changes).first;
	store_saved = 0;
	WRITE_ONCE(is_pinning, true);
	spin_unlock_irq(&pinned_lock);

	while (pinned_save_some())
		cond_resched();
}

/**
 * cf_pinned_end() - free what was saved for the incident
 *
 * Context: Process context.
 */
void cf_pinned_end(void)
{
	struct changed *changed, *next;
	struct pinned_page *page;

	spin_lock_irq(&pinned_lock);
	WRITE_ONCE(is_pinning, false);
	spin_unlock_irq(&pinned_lock);

	smp_store_mb(desc->size, 0);	/* before the pages go */
	desc->first_page = 0;
	while ((page = first_page)) {
		first_page = page->next;
		free_page((unsigned long)page);
		cond_resched();
	}
	rbtree_postorder_for_each_entry_safe(changed, next, &all_changed, node)
		kfree(changed);
	all_changed = RB_ROOT;
	last_page = NULL;
	current_page = NULL;
	nr_changed = 0;
	capacity = 0;
	size = 0;
}

/**
 * cf_pinned_exit() - wait for any saving that is under way
 *
 * Context: Unloading, or a load that fails.
 */
void cf_pinned_exit(void)
{
	irq_work_sync(&saving_work);
}

/**
 * cf_pinned_memory() - count the memory of what has been saved
 *
 * Context: Any.
 * Return: The size in bytes.
 */
size_t cf_pinned_memory(void)
{
	return READ_ONCE(capacity) / PAGE_CAPACITY * PAGE_SIZE +
	       READ_ONCE(nr_changed) * sizeof(struct changed);
}
