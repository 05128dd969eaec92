// SPDX-License-Identifier: GPL-2.0-only
/* The anchor's two sets of records: the live one, and the one that an event has taken. */
#include <linux/cpumask.h>

#include "mem/mem.h"

struct cf_set cf_live, cf_taken;

/* One record for each CPU, all zeros */
static void *set_alloc_table(struct cpuflight_table *table, size_t record_size, bool in_reserved)
{
	void *records = cf_records_alloc(nr_cpu_ids * record_size, in_reserved);

	if (records)
		cf_table_publish(table, records, nr_cpu_ids, record_size);
	return records;
}

int cf_set_alloc(struct cf_set *set, struct cpuflight_set *tables, bool in_reserved)
{
	set->streams = set_alloc_table(&tables->streams, sizeof(*set->streams), in_reserved);
	set->rings = set_alloc_table(&tables->rings, sizeof(*set->rings), in_reserved);
	set->cpus = set_alloc_table(&tables->cpus, sizeof(*set->cpus), in_reserved);
	set->logs = set_alloc_table(&tables->switches, sizeof(*set->logs), in_reserved);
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
	cf_records_free(set->streams);
	cf_records_free(set->rings);
	cf_records_free(set->cpus);
	cf_records_free(set->logs);
}
