// SPDX-License-Identifier: GPL-2.0-only
/* The logs that each CPU has beside its trace. */
#include <linux/log2.h>

#include "mem/mem.h"

/* A CPU that does little but switch writes about this much trace for each. */
#define TRACE_BYTES_PER_SWITCH	512

size_t cf_switches_size(size_t ring_size)
{
	return rounddown_pow_of_two(ring_size / TRACE_BYTES_PER_SWITCH) *
	       sizeof(struct cpuflight_switch);
}

/* For a CPU with so much ring */
int cf_switches_alloc(struct cpuflight_table *slots, size_t ring_size, bool in_reserved)
{
	size_t size = cf_switches_size(ring_size), record_size = sizeof(struct cpuflight_switch);
	void *records = cf_records_alloc(size, in_reserved);

	if (!records)
		return -ENOMEM;
	cf_table_publish(slots, records, size / record_size, record_size);
	return 0;
}

void cf_switches_free(struct cpuflight_table *slots)
{
	cf_table_withdraw(slots);
	cf_records_free((void *)slots->address);
}
