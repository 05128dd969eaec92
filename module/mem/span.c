// SPDX-License-Identifier: GPL-2.0-only
/* Spans: the records of a circular array, oldest first. */
#include <linux/string.h>

#include "mem/mem.h"

/* With an exact head, a ring that has wrapped has trace just after it, or at its very end. */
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

/* As a reader of memory does, it leaves out the slot that may be half written. */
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

void cf_span_keep_newest(struct cf_span *span, size_t count)
{
	if (span->count > count)
		span_skip(span, span->count - count);
}

/* Takes the next records that lie together and fit in @limit bytes. Returns how many. */
size_t cf_span_consume(struct cf_span *span, size_t limit, const void **records)
{
	size_t count = min3(span->count, span->nr_slots - span->start, limit / span->record_size);

	*records = span->slots + span->start * span->record_size;
	span_skip(span, count);
	return count;
}

struct cf_span cf_cpu_log_span(const struct cpuflight_cpu_log *desc)
{
	struct cf_span span = cf_log_span(&desc->log);
	u64 end = span.first + span.count, begun = max(READ_ONCE(desc->head), end) - end;

	cf_span_keep_newest(&span, span.nr_slots - min_t(u64, begun, span.nr_slots));
	return span;
}
