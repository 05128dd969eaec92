// SPDX-License-Identifier: GPL-2.0-only
/*
 * kdump dumps only the kernel's own RAM. So with reserved RAM, the crash is copied to ordinary
 * memory before the capture kernel starts, and with it any incident that is still in its rings.
 */
#include <linux/ioport.h>

#include "events/events.h"

/* A reader has the whole log in the same dump. */
#define MAX_CHANGES	32

/* Of the set that has the crash, and of the other */
static struct cf_capbuf *of_crash, *of_other;

static int kdump_found_resource(struct resource *resource, void *unused)
{
	return 1;
}

static struct cf_capbuf *kdump_alloc_for_set(void)
{
	size_t each = CPUFLIGHT_CHUNK_LENGTH(sizeof(struct cpuflight_stream)) +
		      CPUFLIGHT_CHUNK_LENGTH(sizeof(struct cpuflight_cpu)) +
		      cf_span_bound(cf_params.buffer_size) +
		      cf_onset_bound(cf_params.buffer_size / CF_ONSET_SHARE * cf_params.onset) +
		      cf_logs_bound(cf_params.buffer_size);
	size_t cpus = min_t(size_t, cpumask_weight(&cf_params.cpus),
			    cf_params.reserved_size / cf_durable_logs_size(cf_params.buffer_size));
	size_t capacity = min_t(size_t, cpus * each, cf_span_bound(cf_params.reserved_size) +
			    cpus * (each - cf_params.buffer_size));

	capacity += CF_PREAMBLE_SIZE + cf_changes_bound(MAX_CHANGES);
	if (of_crash && capacity > cf_memory_to_spare())
		return NULL;
	return cf_capbuf_alloc(capacity);
}

/**
 * cf_kdump_init() - allocate the copies, if there are both reserved RAM and a crash kernel
 *
 * The crash must have its copy. An incident is seldom still in its rings, and may go without.
 *
 * Context: Module loading.
 * Return: 0 or a negative errno, which it has logged.
 */
int cf_kdump_init(void)
{
	if (!cf_has_reserved_mem() ||
	    walk_iomem_res_desc(IORES_DESC_CRASH_KERNEL, IORESOURCE_MEM, 0, U64_MAX, NULL,
				kdump_found_resource) != 1)
		return 0;

	of_crash = kdump_alloc_for_set();
	if (!of_crash) {
		pr_err("cannot record: out of memory for a copy of reserved RAM\n");
		return -ENOMEM;
	}
	of_other = kdump_alloc_for_set();
	return 0;
}

/**
 * cf_kdump_exit() - undo cf_kdump_init()
 *
 * Context: Unloading, or a load that fails.
 */
void cf_kdump_exit(void)
{
	cf_capbuf_put(of_other);
	cf_capbuf_put(of_crash);
}

static void kdump_copy_set(const struct cf_set *set, struct cf_capbuf *buf)
{
	buf->is_atomic = true;
	cf_write_excerpt(buf, cf_whole_set(set, &set->trigger));
	cf_write_changes_nolock(buf, MAX_CHANGES);
	cf_write_end(buf);
}

/* Each that has no capture yet gets the copy of the set that it is in, if there can be one. */
static void kdump_copy_incidents(enum cf_slot_state state)
{
	const struct cf_slot *slot;

	for_each_slot(slot, state) {
		const struct cf_set *set = READ_ONCE(cf_anchor.taken_state) &&
					   cf_set_has_event(&cf_taken, &slot->trigger) ?
					   &cf_taken : &cf_live;
		struct cf_capbuf *copy = set == cf_crash_set() ? of_crash : of_other;

		if (slot->desc->capture.count || !copy)
			continue;
		if (!copy->size)
			kdump_copy_set(set, copy);
		cf_capbuf_publish(&slot->desc->capture, copy);
	}
}

/**
 * cf_kdump_copy() - copy a frozen recording from reserved RAM to where kdump finds it
 *
 * Context: Any.
 */
void cf_kdump_copy(void)
{
	static u32 is_busy;

	if (!of_crash || !cf_frozen() || xchg(&is_busy, true))
		return;

	cf_table_withdraw(&cf_anchor.rescued);
	kdump_copy_set(cf_crash_set(), of_crash);
	cf_capbuf_publish(&cf_anchor.rescued, of_crash);
	if (cf_state() == CPUFLIGHT_STATE_DYING) {
		kdump_copy_incidents(CF_SLOT_KEPT);
		kdump_copy_incidents(CF_SLOT_WAITING);
	}
	smp_store_release(&is_busy, false);	/* after the copies, for the next crash */
}

/**
 * cf_kdump_memory() - count the memory of the copies for kdump
 *
 * Context: Any.
 * Return: The size in bytes.
 */
size_t cf_kdump_memory(void)
{
	return (of_crash ? of_crash->capacity : 0) + (of_other ? of_other->capacity : 0);
}
