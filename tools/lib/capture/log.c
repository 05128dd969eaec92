// SPDX-License-Identifier: GPL-2.0-or-later
#include <cpuflight/capture.h>

#include "capture/log.h"

const struct cf_log_kind cf_log_kinds[CPUFLIGHT_NR_LOG_KINDS] = {
	[CPUFLIGHT_LOG_SWITCHES] = {
		.name = "context switches",
		.chunk_type = CPUFLIGHT_CHUNK_SWITCHES,
		.record_size = sizeof(struct cpuflight_switch),
		.min_record_size = offsetof(struct cpuflight_switch, prev_turns),
		.max_records = 8 * MIB,
		/* As the module sizes the log */
		.trace_per_record = 512,
		.time_offset = offsetof(struct cpuflight_switch, time),
		/* These tell which thread ran last, and whether the clocks agree. */
		.lead_in = 16,
	},
	[CPUFLIGHT_LOG_OBJECTS] = {
		.name = "allocations",
		.chunk_type = CPUFLIGHT_CHUNK_OBJECTS,
		.record_size = sizeof(struct cpuflight_object),
		.min_record_size = sizeof(struct cpuflight_object),
		.max_records = 8 * MIB,
		.time_offset = offsetof(struct cpuflight_object, time),
	},
	[CPUFLIGHT_LOG_COUNTS] = {
		.name = "counts of events",
		.chunk_type = CPUFLIGHT_CHUNK_COUNTS,
		.record_size = sizeof(struct cpuflight_counts),
		.min_record_size = sizeof(struct cpuflight_counts),
		.max_records = 8 * MIB,
		.trace_per_record = 512,
		.time_offset = offsetof(struct cpuflight_counts, time),
		.lead_in = 16,
	},
};

int cf_log_kind_of_chunk(u16 type)
{
	for_each_log_kind(kind) {
		if (cf_log_kinds[kind].chunk_type == type)
			return kind;
	}
	return -1;
}

int cf_log_copy(struct cf_log *to, const struct cf_log *from, int kind, size_t first)
{
	*to = (struct cf_log) { .lost = from->lost + first };
	if (first == from->records.count)
		return 0;
	return cf_vec_append(&to->records, cf_log_kinds[kind].record_size,
			     cf_log_record(from, kind, first), from->records.count - first);
}

/* The older records would pass for the end of the log, and put the wrong name on a thread. */
void cf_log_mark_lost(struct cf_log *log)
{
	log->lost = log->lost + log->records.count ?: 1;
	log->records.count = 0;
}
