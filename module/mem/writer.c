// SPDX-License-Identifier: GPL-2.0-only
/* Writes the capture format into memory. */
#include <linux/crc32.h>
#include <linux/string.h>

#include "mem/mem.h"

static void capbuf_cond_resched(const struct cf_capbuf *buf)
{
	if (!buf->is_atomic)
		cond_resched();
}

/* The bytes may be further on in the buffer itself. */
static void capbuf_append(struct cf_capbuf *buf, const void *bytes, size_t size)
{
	memmove(buf->data + buf->size, bytes, size);
	buf->size += size;
}

static void capbuf_borrow(struct cf_capbuf *buf, const void *bytes, size_t size)
{
	buf->extents[buf->nr_extents++] = (struct cf_extent) { cf_capbuf_length(buf), bytes };
	buf->borrowed += size;
	buf->extents[buf->nr_extents++] =
		(struct cf_extent) { cf_capbuf_length(buf), buf->data + buf->size };
}

static u32 chunk_crc(const struct cpuflight_chunk *chunk, const void *payload)
{
	u32 crc = crc32(~0, chunk, offsetof(struct cpuflight_chunk, crc));

	return ~crc32(crc, payload, chunk->stored_size);
}

/**
 * cf_write_chunk() - add a chunk to a capture, unless there is no room for it
 * @buf: the capture buffer
 * @chunk: all but its stored size and its checksum
 * @records: the records
 *
 * A scattered buffer cannot get its checksums later, and only borrows the bulk.
 *
 * Context: Any.
 */
void cf_write_chunk(struct cf_capbuf *buf, struct cpuflight_chunk chunk, const void *records)
{
	bool is_borrowed = buf->extents &&
			   (chunk.type == CPUFLIGHT_CHUNK_TRACE || cf_is_log_chunk(chunk.type) ||
			    chunk.type == CPUFLIGHT_CHUNK_ONSET_TRACE);
	const u64 padding = 0;
	u64 length;

	chunk.stored_size = chunk.count * chunk.record_size;
	length = CPUFLIGHT_CHUNK_LENGTH(chunk.stored_size);
	if (length - (is_borrowed ? chunk.stored_size : 0) > buf->capacity - buf->size)
		return;
	if (buf->extents)
		chunk.crc = chunk_crc(&chunk, records);

	capbuf_append(buf, &chunk, sizeof(chunk));
	if (is_borrowed)
		capbuf_borrow(buf, records, chunk.stored_size);
	else
		capbuf_append(buf, records, chunk.stored_size);
	capbuf_append(buf, &padding, -chunk.stored_size % sizeof(padding));
	capbuf_append(buf, &length, sizeof(length));
}

/**
 * cf_write_record() - add a chunk of one record to a capture
 * @buf: the capture buffer
 * @type: of chunk
 * @record: its bytes
 * @size: of the record
 *
 * Context: Any.
 */
void cf_write_record(struct cf_capbuf *buf, u16 type, const void *record, size_t size)
{
	struct cpuflight_chunk chunk = { .type = type, .count = 1, .record_size = size };

	cf_write_chunk(buf, chunk, record);
}

/**
 * cf_write_cpu() - add a CPU's record to a capture, with only its harmless registers
 * @buf: the capture buffer
 * @desc: a struct cpuflight_cpu
 * @size: of that. If it is shorter than today's, it has no registers.
 *
 * Context: Any.
 */
void cf_write_cpu(struct cf_capbuf *buf, const void *desc, size_t size)
{
	struct cpuflight_cpu copy = {};

	size = min(size, sizeof(copy));
	memcpy(&copy, desc, size);
	cpuflight_keep_harmless(&copy.registers);
	cf_write_record(buf, CPUFLIGHT_CHUNK_CPU, &copy, size);
}

/**
 * cf_write_span() - add a span to a capture, in as many chunks as it takes
 * @buf: the capture buffer
 * @type: of chunk
 * @id: of the stream or the CPU
 * @span: the span
 *
 * Context: Process context, unless the buffer is marked as atomic.
 */
void cf_write_span(struct cf_capbuf *buf, u16 type, u32 id, struct cf_span span)
{
	struct cpuflight_chunk chunk = { .type = type, .id = id, .record_size = span.record_size };
	const void *records;

	for (; span.count; capbuf_cond_resched(buf)) {
		chunk.first = span.first;
		chunk.count = cf_span_consume(&span, CPUFLIGHT_CHUNK_MAX, &records);
		cf_write_chunk(buf, chunk, records);
	}
}

/**
 * cf_write_preamble() - begin a capture anew
 * @buf: the capture buffer
 * @system: describes the machine
 * @trigger: says why the capture was made
 *
 * Context: Any.
 */
void cf_write_preamble(struct cf_capbuf *buf, const struct cpuflight_system *system,
		       const struct cpuflight_trigger *trigger)
{
	const struct cpuflight_capture_header header = {
		.magic = CPUFLIGHT_CAPTURE_MAGIC,
		.version = CPUFLIGHT_CAPTURE_VERSION,
	};

	buf->size = 0;
	buf->borrowed = 0;
	buf->nr_extents = !!buf->extents;
	capbuf_append(buf, &header, sizeof(header));
	cf_write_record(buf, CPUFLIGHT_CHUNK_SYSTEM, system, sizeof(*system));
	cf_write_record(buf, CPUFLIGHT_CHUNK_TRIGGER, trigger, sizeof(*trigger));
}

/**
 * cf_write_ranges() - add to a capture where the code has changed
 * @buf: the capture buffer
 * @areas: the dirty ranges; NULL if no change is missing, or if they cannot be trusted
 * @forgotten: NULL then too, and if more changes are missing than the log itself has dropped
 *
 * Context: Any.
 */
void cf_write_ranges(struct cf_capbuf *buf, const struct cf_dirty_ranges *areas,
		     const struct cpuflight_table *forgotten)
{
	if (areas)
		cf_write_chunk(buf, (struct cpuflight_chunk) {
			.type = CPUFLIGHT_CHUNK_AREAS,
			.count = areas->count,
			.record_size = sizeof(*areas->at),
		}, areas->at);
	if (forgotten)
		cf_write_chunk(buf, (struct cpuflight_chunk) {
			.type = CPUFLIGHT_CHUNK_FORGOTTEN,
			.count = forgotten->count,
			.record_size = forgotten->record_size,
		}, (void *)forgotten->address);
}

/**
 * cf_write_raw() - add bytes to a buffer, with no chunk around them
 * @buf: has the room
 * @span: the span
 *
 * Context: Process context, unless the buffer is marked as atomic.
 */
void cf_write_raw(struct cf_capbuf *buf, struct cf_span span)
{
	const void *bytes;
	size_t size;

	for (; span.count; capbuf_cond_resched(buf)) {
		size = cf_span_consume(&span, CPUFLIGHT_CHUNK_MAX, &bytes);
		capbuf_append(buf, bytes, size);
	}
}

/**
 * cf_write_end() - end a capture, and fill in any checksums that it lacks
 * @buf: the capture buffer
 *
 * Context: Process context, unless the buffer is marked as atomic.
 */
void cf_write_end(struct cf_capbuf *buf)
{
	size_t offset = sizeof(struct cpuflight_capture_header);

	cf_write_chunk(buf, (struct cpuflight_chunk) { .type = CPUFLIGHT_CHUNK_END }, "");
	for (; !buf->extents && offset < buf->size; capbuf_cond_resched(buf)) {
		struct cpuflight_chunk *chunk = (void *)buf->data + offset;

		chunk->crc = chunk_crc(chunk, chunk + 1);
		offset += CPUFLIGHT_CHUNK_LENGTH(chunk->stored_size);
	}
}
