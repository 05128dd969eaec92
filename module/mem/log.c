// SPDX-License-Identifier: GPL-2.0-only
/*
 * The logs that each CPU has beside its trace. All kinds are allocated, swapped, copied and
 * recovered alike, so a new kind needs only a row here, and a probe that writes it.
 *
 * A writer reserves a record, fills it in, and commits it. An interrupt may do the same at any
 * point of that. Only the outermost writer publishes, for itself and all that interrupted it:
 *
 *	  good records		being written		free, or oldest
 *	... [n - 2] [n - 1]	[n] [n + 1] [n + 2]	[n + 3] ...
 *				 ^ written		 ^ head
 */
#include <linux/log2.h>

#include "mem/mem.h"

const struct cf_log_type cf_log_types[CPUFLIGHT_NR_LOG_KINDS] = {
	[CPUFLIGHT_LOG_SWITCHES] = {
		.chunk_type		= CPUFLIGHT_CHUNK_SWITCHES,
		.record_size		= sizeof(struct cpuflight_switch),
		.trace_per_record	= 512,
		.filtered_per_record	= 64,
		.console_records	= 16,
		.is_durable		= true,
	},
	/* Reserved RAM is not cached for writing, which every allocation would pay for. */
	[CPUFLIGHT_LOG_OBJECTS] = {
		.chunk_type		= CPUFLIGHT_CHUNK_OBJECTS,
		.record_size		= sizeof(struct cpuflight_object),
		.trace_per_record	= 128,
		.filtered_per_record	= 128,
	},
	/* It has a record for each context switch, and so is as long as their log. */
	[CPUFLIGHT_LOG_COUNTS] = {
		.chunk_type		= CPUFLIGHT_CHUNK_COUNTS,
		.record_size		= sizeof(struct cpuflight_counts),
		.trace_per_record	= 512,
		.filtered_per_record	= 64,
	},
};

/* With fewer, a log that nobody writes would be a special case everywhere. */
#define MIN_RECORDS	2

static size_t most_records[CPUFLIGHT_NR_LOG_KINDS];

/**
 * cf_log_limit() - make the logs of one kind smaller than their rings would have them
 * @kind: of log
 * @size: the most bytes in each
 *
 * Context: Module loading, before any log is allocated.
 */
void cf_log_limit(enum cpuflight_log_kind kind, size_t size)
{
	most_records[kind] = max_t(size_t, size / cf_log_types[kind].record_size, MIN_RECORDS);
}

/**
 * cf_log_records() - find how many records of one kind go with some trace
 * @kind: of log
 * @trace_size: in bytes
 *
 * Context: Any.
 * Return: That number.
 */
size_t cf_log_records(enum cpuflight_log_kind kind, size_t trace_size)
{
	const struct cf_log_type *type = &cf_log_types[kind];
	size_t each = cf_params.nr_only ? type->filtered_per_record : type->trace_per_record;

	return min(trace_size / each, most_records[kind] ?: SIZE_MAX);
}

/**
 * cf_log_size() - find the size of one log
 * @kind: of log
 * @ring_size: of the CPU's ring
 *
 * Context: Any.
 * Return: The size in bytes, of a power of two of records.
 */
size_t cf_log_size(enum cpuflight_log_kind kind, size_t ring_size)
{
	return rounddown_pow_of_two(cf_log_records(kind, ring_size)) *
	       cf_log_types[kind].record_size;
}

/**
 * cf_logs_size() - find the size of one log of each kind
 * @ring_size: of the CPU's ring
 *
 * Context: Any.
 * Return: The size in bytes.
 */
size_t cf_logs_size(size_t ring_size)
{
	unsigned int kind;
	size_t size = 0;

	for_each_log_kind(kind)
		size += cf_log_size(kind, ring_size);
	return size;
}

/**
 * cf_durable_logs_size() - find the size of one log of each kind that reserved RAM would have
 * @ring_size: of the CPU's ring
 *
 * Context: Any.
 * Return: The size in bytes.
 */
size_t cf_durable_logs_size(size_t ring_size)
{
	unsigned int kind;
	size_t size = 0;

	for_each_log_kind(kind)
		size += cf_log_types[kind].is_durable ? cf_log_size(kind, ring_size) : 0;
	return size;
}

/**
 * cf_is_log_chunk() - check whether a type of chunk holds a CPU's log
 * @type: of chunk
 *
 * Context: Any.
 * Return: True if some kind of log has that type.
 */
bool cf_is_log_chunk(u16 type)
{
	unsigned int kind;

	for_each_log_kind(kind) {
		if (cf_log_types[kind].chunk_type == type)
			return true;
	}
	return false;
}

/**
 * cf_log_recover() - forget a writer that an oops has cut short, which all others would wait for
 * @log: the log
 *
 * Context: Any. The log's CPU is stopped.
 */
void cf_log_recover(struct cf_log *log)
{
	local64_set(&log->head, log->desc->log.written);
}

/**
 * cf_log_clear() - empty a log
 * @log: the log
 *
 * Context: Any. The log's CPU is stopped.
 */
void cf_log_clear(struct cf_log *log)
{
	WRITE_ONCE(log->desc->log.written, 0);
	WRITE_ONCE(log->desc->head, 0);
	local64_set(&log->head, 0);
}

/**
 * cf_log_swap() - go on in a log's spare, which begins empty
 * @log: the log
 *
 * Context: Any. The log's CPU is stopped.
 */
void cf_log_swap(struct cf_log *log)
{
	struct cpuflight_table *slots = &log->desc->log.slots, spare = log->spare;

	log->spare = *slots;
	cf_table_withdraw(slots);
	cf_log_clear(log);
	cf_table_publish(slots, (void *)spare.address, spare.count, spare.record_size);
}
