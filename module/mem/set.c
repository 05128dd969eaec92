// SPDX-License-Identifier: GPL-2.0-only
/* The memory of the anchor's two sets, the live and the taken, and of their logs. */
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

/**
 * cf_set_alloc() - allocate a set's records for every CPU, as zeros
 * @set: the live set or the taken one
 * @tables: the same set as the anchor has it
 * @in_reserved: whether to allocate in reserved RAM
 *
 * Context: Module loading.
 * Return: 0 or -ENOMEM.
 */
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

/**
 * cf_set_free() - undo cf_set_alloc()
 * @set: the live set or the taken one
 * @tables: the same set as the anchor has it
 *
 * Context: Process context.
 */
void cf_set_free(struct cf_set *set, struct cpuflight_set *tables)
{
	*tables = (struct cpuflight_set) {};
	cf_records_free(set->streams);
	cf_records_free(set->rings);
	cf_records_free(set->cpus);
	cf_records_free(set->logs);
}

static void set_free_slots(struct cpuflight_table *slots)
{
	cf_table_withdraw(slots);
	cf_records_free((void *)slots->address);
	slots->address = 0;
}

/**
 * cf_logs_alloc_spare() - allocate a spare for each of a CPU's logs, or for none
 * @logs: one for each kind
 * @ring_size: of the CPU's ring
 * @in_reserved: whether to allocate the durable kinds in reserved RAM
 *
 * Context: Module loading, or under cf_recorder_lock().
 * Return: 0 or -ENOMEM.
 */
int cf_logs_alloc_spare(struct cf_log *logs, size_t ring_size, bool in_reserved)
{
	unsigned int kind;

	for_each_log_kind(kind) {
		bool is_durable = cf_log_types[kind].is_durable;
		u32 record_size = cf_log_types[kind].record_size;
		size_t size = cf_log_size(kind, ring_size);
		void *records = cf_records_alloc(size, in_reserved && is_durable);

		if (!records) {
			while (kind--)
				set_free_slots(&logs[kind].spare);
			return -ENOMEM;
		}
		cf_table_publish(&logs[kind].spare, records, size / record_size, record_size);
	}
	return 0;
}

/**
 * cf_logs_free() - free a CPU's logs and their spares
 * @logs: one for each kind
 *
 * Context: Process context.
 */
void cf_logs_free(struct cf_log *logs)
{
	unsigned int kind;

	for_each_log_kind(kind) {
		set_free_slots(&logs[kind].desc->log.slots);
		set_free_slots(&logs[kind].spare);
	}
}
