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
#include <linux/sizes.h>
#include <linux/slab.h>

#include "text/text.h"

#define MAX_SIZE	SZ_32M
#define PINNED_GFP	(GFP_NOWAIT | __GFP_NOWARN | __GFP_NOMEMALLOC)

/* With interrupts off at a time */
#define MAX_STEPS	16

struct cf_pinned_page {
	struct cf_pinned_page *next;
	u8 bytes[CPUFLIGHT_PINNED_PAGE - sizeof(u64)];
};

/* Code that has changed since the incident */
struct changed {
	struct rb_node node;
	u64 address, end;
};

static DEFINE_SPINLOCK(pinned_lock);
static LIST_HEAD(all_pinned);
static atomic_long_t memory;

/* The hooks ask for saving once the log or the text store has grown past one of these. */
static u64 due_changes = U64_MAX, due_store = U64_MAX;

#define PAGE_CAPACITY	sizeof_field(struct cf_pinned_page, bytes)

/* Not from a slab, which a dump filter may drop */
static bool pinned_grow(struct cf_pinned *pinned, size_t wanted)
{
	struct cf_pinned_page *page;

	while (pinned->capacity <= pinned->size + wanted) {
		if (pinned->size + wanted >= MAX_SIZE)
			return false;
		page = (void *)get_zeroed_page(PINNED_GFP);
		if (!page)
			return false;
		if (pinned->last_page)
			pinned->last_page->next = page;
		else
			pinned->first_page = page;
		pinned->current_page = pinned->current_page ?: page;
		pinned->last_page = page;
		pinned->capacity += PAGE_CAPACITY;
		atomic_long_add(PAGE_SIZE, &memory);
	}
	return true;
}

static void pinned_append(struct cf_pinned *pinned, const void *bytes, size_t count)
{
	size_t part;

	for (; count; count -= part, bytes += part) {
		part = min(count, PAGE_CAPACITY - pinned->size % PAGE_CAPACITY);
		memcpy(pinned->current_page->bytes + pinned->size % PAGE_CAPACITY, bytes, part);
		pinned->size += part;
		if (!(pinned->size % PAGE_CAPACITY))
			pinned->current_page = pinned->current_page->next;
	}
}

static void pinned_append_entry(struct cf_pinned *pinned, const struct cpuflight_kept *kept)
{
	const struct cpuflight_table *attic = &cf_anchor.attic.slots;
	size_t at = kept->position % attic->count;
	size_t part = min_t(size_t, kept->size, attic->count - at);

	pinned_append(pinned, (void *)attic->address + at, part);
	pinned_append(pinned, (void *)attic->address, kept->size - part);
}

/* One that touches the range, or NULL */
static struct changed *pinned_find_changed(struct cf_pinned *pinned, u64 address, u64 end)
{
	struct rb_node *node = pinned->changed.rb_node;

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

static void pinned_free_changed(struct changed *changed)
{
	kfree(changed);
	atomic_long_sub(sizeof(*changed), &memory);
}

/* Without memory for it, later changes to the range are saved needlessly. */
static void pinned_add_changed(struct cf_pinned *pinned, u64 address, u64 end)
{
	struct changed *new = kmalloc(sizeof(*new), PINNED_GFP), *old;

	if (!new)
		return;
	while ((old = pinned_find_changed(pinned, address, end))) {
		address = min(address, old->address);
		end = max(end, old->end);
		rb_erase(&old->node, &pinned->changed);
		pinned_free_changed(old);
	}
	*new = (struct changed) { .address = address, .end = end };
	rb_add(&new->node, &pinned->changed, changed_range_less);
	atomic_long_add(sizeof(*new), &memory);
}

static bool change_has_entry(const struct cpuflight_change *change)
{
	return !(change->flags & (CPUFLIGHT_CHANGE_OLD_INLINE | CPUFLIGHT_CHANGE_NEW_INLINE)) &&
	       change->kept.size;
}

static bool pinned_save_change(struct cf_pinned *pinned, const struct cpuflight_change *change,
			       bool is_after)
{
	u64 end = change->address + change->size;
	const struct changed *changed = pinned_find_changed(pinned, change->address, end);
	size_t entry_size = change_has_entry(change) ? change->kept.size : 0;

	if (is_after && changed && changed->address <= change->address && changed->end >= end)
		return true;
	if (!pinned_grow(pinned, sizeof(*change) + entry_size))
		return false;

	pinned_append(pinned, change, sizeof(*change));
	if (entry_size)
		pinned_append_entry(pinned, &change->kept);
	if (is_after)
		pinned_add_changed(pinned, change->address, end);
	return true;
}

/* What the log had dropped before we began is as lost to the incident as to any trace. */
static bool pinned_save_forgotten(struct cf_pinned *pinned)
{
	const struct cpuflight_table *forgotten = &cf_anchor.forgotten;
	unsigned long flags;

	if (!pinned_grow(pinned, CF_MAX_FORGOTTEN * sizeof(struct cpuflight_forgotten)))
		return false;

	raw_spin_lock_irqsave(&cf_text_lock, flags);
	pinned_append(pinned, (void *)forgotten->address,
		      forgotten->count * forgotten->record_size);
	*pinned->desc = (struct cpuflight_pinned) {
		.first_page	= (unsigned long)pinned->first_page,
		.next		= cf_log_span(&cf_anchor.changes).first,
		.nr_forgotten	= forgotten->count,
		.forgotten_size	= forgotten->record_size,
		.change_size	= sizeof(struct cpuflight_change),
	};
	raw_spin_unlock_irqrestore(&cf_text_lock, flags);
	return true;
}

/* Whether any change that is still to be saved is in the older half of the log or the store */
static bool pinned_is_due(const struct cf_pinned *pinned)
{
	u64 waiting = READ_ONCE(cf_anchor.changes.written) - pinned->desc->next;

	return pinned->is_pinning && waiting &&
	       (waiting > cf_anchor.changes.slots.count / 2 ||
		READ_ONCE(cf_anchor.attic.written) - pinned->store_saved >
		cf_anchor.attic.slots.count / 2);
}

/* Fails for want of memory, and for good once the log has dropped the change. */
static bool pinned_save_next(struct cf_pinned *pinned)
{
	const struct cpuflight_change *slots = (void *)cf_anchor.changes.slots.address;
	struct cpuflight_pinned *desc = pinned->desc;
	struct cpuflight_change change;
	unsigned long flags;

	lockdep_assert_held(&pinned_lock);
	if (!desc->first_page && !pinned_save_forgotten(pinned))
		return false;

	raw_spin_lock_irqsave(&cf_text_lock, flags);
	pinned->is_pinning = desc->next >= cf_log_span(&cf_anchor.changes).first;
	change = slots[desc->next % cf_anchor.changes.slots.count];
	raw_spin_unlock_irqrestore(&cf_text_lock, flags);
	if (!pinned->is_pinning ||
	    !pinned_save_change(pinned, &change, desc->next >= pinned->first_after))
		return false;

	if (change_has_entry(&change))
		pinned->store_saved = max(pinned->store_saved,
					  change.kept.position + change.kept.size);
	/* A dump may have a change twice, which does no harm, but must not lack one. */
	smp_store_release(&desc->size, pinned->size);
	smp_store_release(&desc->next, desc->next + 1);	/* likewise */
	return true;
}

/* Returns whether there is more to do at once. */
static bool pinned_save_some(void)
{
	u64 changes = U64_MAX, store = U64_MAX;
	struct cf_pinned *pinned;
	bool has_more = false;
	unsigned long flags;

	spin_lock_irqsave(&pinned_lock, flags);
	list_for_each_entry(pinned, &all_pinned, list) {
		unsigned int steps = 0;

		while (steps < MAX_STEPS && pinned_is_due(pinned) && pinned_save_next(pinned))
			steps++;
		has_more |= steps == MAX_STEPS;
		if (!pinned->is_pinning)
			continue;
		changes = min(changes, pinned->desc->next + cf_anchor.changes.slots.count / 2);
		store = min(store, pinned->store_saved + cf_anchor.attic.slots.count / 2);
	}
	WRITE_ONCE(due_changes, changes);
	WRITE_ONCE(due_store, store);
	spin_unlock_irqrestore(&pinned_lock, flags);
	return has_more;
}

static void pinned_irq_work_fn(struct irq_work *work)
{
	if (pinned_save_some())
		irq_work_queue(work);
}

static DEFINE_IRQ_WORK(saving_work, pinned_irq_work_fn);

/**
 * cf_pinned_update() - after a change, see that the incidents' changes are saved in time
 *
 * Context: Any.
 */
void cf_pinned_update(void)
{
	if (READ_ONCE(cf_anchor.changes.written) > READ_ONCE(due_changes) ||
	    READ_ONCE(cf_anchor.attic.written) > READ_ONCE(due_store))
		irq_work_queue(&saving_work);
}

/**
 * cf_pinned_begin() - begin to save the changes that an incident needs
 * @pinned: gets them
 * @desc: its record, for readers of memory
 *
 * Context: Process context. The incident's trace is complete.
 */
void cf_pinned_begin(struct cf_pinned *pinned, struct cpuflight_pinned *desc)
{
	*pinned = (struct cf_pinned) {
		.desc		= desc,
		.is_pinning	= true,
		.first_after	= READ_ONCE(cf_anchor.changes.written),
	};
	desc->next = cf_log_span(&cf_anchor.changes).first;
	spin_lock_irq(&pinned_lock);
	list_add_tail(&pinned->list, &all_pinned);
	spin_unlock_irq(&pinned_lock);

	while (pinned_save_some())
		cond_resched();
}

/**
 * cf_pinned_end() - free what was saved for an incident
 * @pinned: from cf_pinned_begin()
 *
 * Context: Process context.
 */
void cf_pinned_end(struct cf_pinned *pinned)
{
	struct changed *changed, *next;
	struct cf_pinned_page *page;

	spin_lock_irq(&pinned_lock);
	list_del(&pinned->list);
	spin_unlock_irq(&pinned_lock);

	smp_store_mb(pinned->desc->size, 0);	/* before the pages go */
	pinned->desc->first_page = 0;
	while ((page = pinned->first_page)) {
		pinned->first_page = page->next;
		free_page((unsigned long)page);
		atomic_long_sub(PAGE_SIZE, &memory);
		cond_resched();
	}
	rbtree_postorder_for_each_entry_safe(changed, next, &pinned->changed, node)
		pinned_free_changed(changed);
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
	return atomic_long_read(&memory);
}
