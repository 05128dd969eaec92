// SPDX-License-Identifier: GPL-2.0-only
/*
 * Where the changes were that the log has dropped, and until when the old code ran there.
 * Older trace is then a gap in just those ranges, and the rest of the kernel is not affected.
 */
#include <linux/string.h>
#include <linux/vmalloc.h>

#include "text/text.h"

/* Under cf_text_lock. They are in order, and apart. */
static struct cpuflight_table * const table = &cf_anchor.forgotten;
static struct cpuflight_forgotten *ranges;

static void forgotten_merge(struct cpuflight_forgotten *range,
			    const struct cpuflight_forgotten *other)
{
	range->address = min(range->address, other->address);
	range->end = max(range->end, other->end);
	range->changes = max(range->changes, other->changes);
	if (other->epoch > range->epoch ||
	    (other->epoch == range->epoch && other->time > range->time)) {
		range->time = other->time;
		range->epoch = other->epoch;
	}
}

static void forgotten_merge_within(u64 distance)
{
	struct cpuflight_forgotten *last = ranges, *range;

	for (range = ranges + 1; range < ranges + table->count; range++) {
		if (range->address <= last->end || range->address - last->end <= distance)
			forgotten_merge(last, range);
		else
			*++last = *range;
	}
	table->count = last - ranges + 1;
}

/* The nearest first, and many at a time, so that this is seldom needed. */
static void forgotten_compact(void)
{
	u64 distance;

	for (distance = 16; table->count > CF_MAX_FORGOTTEN / 8 * 7; distance += distance / 2)
		forgotten_merge_within(distance);
}

/* The first that ends at or after the @address */
static struct cpuflight_forgotten *forgotten_find(u64 address)
{
	size_t first = 0, end = table->count;

	while (first < end) {
		size_t middle = (first + end) / 2;

		if (ranges[middle].end < address)
			first = middle + 1;
		else
			end = middle;
	}
	return ranges + first;
}

static void forgotten_insert(struct cpuflight_forgotten *at, const struct cpuflight_forgotten *new)
{
	bool touches = at < ranges + table->count && at->address <= new->end;

	memmove(at + 1, at, (ranges + table->count++ - at) * sizeof(*at));
	*at = *new;
	if (touches) {
		at->address = min(at->address, at[1].address);
		forgotten_merge_within(0);
	}
	if (table->count == CF_MAX_FORGOTTEN)
		forgotten_compact();
}

/**
 * cf_forgotten_add() - cover a change that the log is dropping
 * @change: the change
 * @number: the change's number in the log
 *
 * Context: Under cf_text_lock.
 */
void cf_forgotten_add(const struct cpuflight_change *change, u64 number)
{
	const struct cpuflight_forgotten new = {
		change->address, change->address + change->size, number + 1, change->time,
		change->flags >> CPUFLIGHT_EPOCH_SHIFT,
	};
	struct cpuflight_forgotten *range;

	if (!change->size)
		return;

	range = forgotten_find(new.address);
	if (range < ranges + table->count && range->address <= new.address &&
	    range->end >= new.end) {
		forgotten_merge(range, &new);
		return;
	}

	/* A reader of memory must not take the ranges for whole while they move. */
	smp_store_mb(cf_anchor.forgotten_sequence, cf_anchor.forgotten_sequence + 1);
	forgotten_insert(range, &new);
	/* Likewise */
	smp_store_release(&cf_anchor.forgotten_sequence, cf_anchor.forgotten_sequence + 1);
}

/**
 * cf_forgotten_set_time() - give a time to the changes that were dropped without one
 * @time: by when no CPU ran their old code
 *
 * Context: Under cf_text_lock.
 */
void cf_forgotten_set_time(u64 time)
{
	struct cpuflight_forgotten *range;

	for (range = ranges; range < ranges + table->count; range++) {
		if (range->time == CPUFLIGHT_CHANGE_UNDATED) {
			range->time = time;
			range->epoch = cf_epoch;
		}
	}
}

/**
 * cf_forgotten_init() - allocate the forgotten ranges
 *
 * Context: Module loading.
 * Return: 0 or -ENOMEM.
 */
int cf_forgotten_init(void)
{
	ranges = __vmalloc(CF_MAX_FORGOTTEN * sizeof(*ranges), CF_GFP);
	if (!ranges)
		return -ENOMEM;
	cf_table_publish(table, ranges, 0, sizeof(*ranges));
	return 0;
}

/**
 * cf_forgotten_exit() - undo cf_forgotten_init()
 *
 * Context: Unloading, or a load that fails.
 */
void cf_forgotten_exit(void)
{
	cf_table_withdraw(table);
	vfree(ranges);
}
