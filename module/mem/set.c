// SPDX-License-Identifier: GPL-2.0-only
/* The anchor's two sets of records: the live one, and the one that an event has taken. */
#include <linux/cpumask.h>

#include "mem/mem.h"

struct cf_set cf_live, cf_taken;

/* One record for each CPU, all zeros */
static void *allocate_table(struct cpuflight_table *table, size_t record_size, bool in_region)
{
	void *records = cf_sideband_alloc(nr_cpu_ids * record_size, in_region);

	if (records)
		cf_table_publish(table, records, nr_cpu_ids, record_size);
	return records;
}

int cf_set_alloc(struct cf_set *set, struct cpuflight_set *tables, bool in_region)
{
	set->streams = allocate_table(&tables->streams, sizeof(*set->streams), in_region);
	set->rings = allocate_table(&tables->rings, sizeof(*set->rings), in_region);
	set->cpus = allocate_table(&tables->cpus, sizeof(*set->cpus), in_region);
	set->logs = allocate_table(&tables->switches, sizeof(*set->logs), in_region);
	if (!set->streams || !set->rings || !set->cpus || !set->logs) {
		cf_set_free(set, tables);
		return -ENOMEM;
	}

	cf_table_publish(&tables->trigger, &set->trigger, 1, sizeof(set->trigger));
	return 0;
}

void cf_set_free(struct cf_set *set, struct cpuflight_set *tables)
{
	*tables = (struct cpuflight_set) {};
	cf_sideband_free(set->streams);
	cf_sideband_free(set->rings);
	cf_sideband_free(set->cpus);
	cf_sideband_free(set->logs);
}
