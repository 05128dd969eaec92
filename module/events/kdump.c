// SPDX-License-Identifier: GPL-2.0-only
/*
 * kdump dumps only the kernel's own RAM. So with reserved RAM, the crash is copied to ordinary
 * memory before the capture kernel starts, and with it any incident that is still in its rings.
 */
#include <linux/ioport.h>

#include "events/events.h"

/* A reader has the whole log in the same dump. */
#define MAX_CHANGES	32

static struct cf_blob *of_crash, *of_incident;

static int is_found(struct resource *resource, void *unused)
{
	return 1;
}

static struct cf_blob *alloc_for_set(void)
{
	size_t each = CPUFLIGHT_CHUNK_LENGTH(sizeof(struct cpuflight_stream)) +
		      CPUFLIGHT_CHUNK_LENGTH(sizeof(struct cpuflight_cpu)) +
		      cf_span_bound(cf_params.buffer_size) +
		      cf_span_bound(cf_switches_size(cf_params.buffer_size));
	size_t cpus = min_t(size_t, cpumask_weight(&cf_params.cpus),
			    cf_params.reserved_size / cf_switches_size(cf_params.buffer_size));
	size_t room = min_t(size_t, cpus * each, cf_span_bound(cf_params.reserved_size) +
			    cpus * (each - cf_params.buffer_size));

	room += CF_PREAMBLE_SIZE + cf_changes_bound(MAX_CHANGES);
	if (of_crash && room > cf_memory_to_spare())
		return NULL;
	return cf_blob_alloc(room);
}

/* The crash must have its room. An incident is seldom still in its rings, and may go without. */
int cf_rescue_init(void)
{
	if (!cf_has_region() || walk_iomem_res_desc(IORES_DESC_CRASH_KERNEL, IORESOURCE_MEM, 0,
						    U64_MAX, NULL, is_found) != 1)
		return 0;

	of_crash = alloc_for_set();
	if (!of_crash) {
		pr_err("cannot record: out of memory for a copy of reserved RAM\n");
		return -ENOMEM;
	}
	of_incident = alloc_for_set();
	return 0;
}

void cf_rescue_exit(void)
{
	cf_blob_put(of_incident);
	cf_blob_put(of_crash);
}

static void rescue(const struct cf_set *set, struct cf_blob *blob, struct cpuflight_table *table)
{
	cf_table_withdraw(table);
	blob->is_atomic = true;
	cf_put_set(blob, set);
	cf_put_changes_in_crash(blob, MAX_CHANGES);
	cf_blob_seal(blob);
	cf_blob_publish(table, blob);
}

/* With the recording frozen, and a capture kernel perhaps about to start. Safe in any context. */
void cf_rescue(void)
{
	static u32 is_busy;

	if (!of_crash || !cf_frozen() || xchg(&is_busy, true))
		return;

	rescue(cf_crash_set(), of_crash, &cf_anchor.rescued);
	if (of_incident && cf_state() == CPUFLIGHT_STATE_DYING && !cf_anchor.incident.count &&
	    READ_ONCE(cf_anchor.taken_state) == CPUFLIGHT_TAKEN_INCIDENT)
		rescue(&cf_taken, of_incident, &cf_anchor.incident);
	smp_store_release(&is_busy, false);	/* after the blobs, for the next crash */
}

size_t cf_rescue_memory(void)
{
	return (of_crash ? of_crash->room : 0) + (of_incident ? of_incident->room : 0);
}
