// SPDX-License-Identifier: GPL-2.0-only
/* Spans: the records of a circular array, oldest first. */
#include <linux/string.h>

#include "mem/mem.h"

/**
 * cf_ring_span() - find the trace in a ring
 * @data: the ring's memory
 * @size: of the ring
 * @head: the write position
 * @is_stopped: whether @head is exact
 *
 * With an exact head, a ring that has wrapped has trace just after it, or at its very end.
 *
 * Context: Any.
 * Return: The bytes, oldest first.
 */
struct cf_span cf_ring_span(const void *data, size_t size, size_t head, bool is_stopped)
{
	size_t probe = is_stopped ? min(size - head, PAGE_SIZE) : size - head;
	bool wrapped = memchr_inv(data + head, 0, probe) ||
		       (is_stopped && memchr_inv(data + size - probe, 0, probe));

	return (struct cf_span) {
		.slots		= data,
		.nr_slots	= size,
		.record_size	= 1,
		.start		= wrapped ? head : 0,
		.count		= wrapped ? size : head,
	};
}

/**
 * cf_log_span() - find the good records of a log that has one writer
 * @log: its record
 *
 * Context: Any.
 * Return: The records, without the slot that may be half written.
 */
struct cf_span cf_log_span(const struct cpuflight_log *log)
{
	u64 written = READ_ONCE(log->written);
	size_t count = min_t(u64, written, log->slots.count - 1);

	return (struct cf_span) {
		.slots		= (void *)log->slots.address,
		.nr_slots	= log->slots.count,
		.record_size	= log->slots.record_size,
		.start		= (written - count) % log->slots.count,
		.count		= count,
		.first		= written - count,
	};
}

/**
 * cf_array_span() - describe a plain array as a span
 * @records: the records
 * @count: how many records there are
 * @record_size: in bytes
 * @first: the number of the first record
 *
 * Context: Any.
 * Return: The span.
 */
struct cf_span cf_array_span(const void *records, size_t count, size_t record_size, u64 first)
{
	return (struct cf_span) { records, count, record_size, .count = count, .first = first };
}

static void span_skip(struct cf_span *span, size_t count)
{
	span->start = (span->start + count) % span->nr_slots;
	span->count -= count;
	span->first += count;
}

/**
 * cf_span_keep_newest() - drop a span's oldest records
 * @span: the span
 * @count: the most that stay
 *
 * Context: Any.
 */
void cf_span_keep_newest(struct cf_span *span, size_t count)
{
	if (span->count > count)
		span_skip(span, span->count - count);
}

/**
 * cf_span_consume() - take the oldest records that lie together off a span
 * @span: the span
 * @limit: the most bytes to take
 * @records: gets the address of the first
 *
 * Context: Any.
 * Return: How many were taken.
 */
size_t cf_span_consume(struct cf_span *span, size_t limit, const void **records)
{
	size_t count = min3(span->count, span->nr_slots - span->start, limit / span->record_size);

	*records = span->slots + span->start * span->record_size;
	span_skip(span, count);
	return count;
}

/**
 * cf_cpu_log_span() - find the good records of a CPU's log
 * @desc: the log's record
 *
 * Context: Any.
 * Return: The records, without any slot that a writer may have begun to fill.
 */
struct cf_span cf_cpu_log_span(const struct cpuflight_cpu_log *desc)
{
	struct cf_span span = cf_log_span(&desc->log);
	u64 begun = cf_log_head(desc) - (span.first + span.count);

	cf_span_keep_newest(&span, span.nr_slots - min_t(u64, begun, span.nr_slots));
	return span;
}
