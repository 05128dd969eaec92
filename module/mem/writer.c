// SPDX-License-Identifier: GPL-2.0-only
/* Writes the capture format into memory. */
#include <linux/crc32.h>
#include <linux/string.h>
#include <linux/tick.h>
#include <linux/vmalloc.h>

#include "blob.h"

/* Sooner or later, vfree() interrupts every CPU. Where some are isolated, one is used again. */
static struct cf_blob *spare;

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
size_t cf_span_take(struct cf_span *span, size_t limit, const void **records)
{
	size_t count = min3(span->count, span->nr_slots - span->start, limit / span->record_size);

	*records = span->slots + span->start * span->record_size;
	span_skip(span, count);
	return count;
}

static struct cf_blob *allocate(size_t room, gfp_t gfp)
{
	struct cf_blob *blob = __vmalloc(struct_size(blob, data, room), gfp);

	if (blob)
		*blob = (struct cf_blob) { .users = REFCOUNT_INIT(1), .room = room };
	return blob;
}

/* At loading */
struct cf_blob *cf_blob_alloc(size_t room)
{
	return allocate(room, CF_GFP);
}

/* Later: only if the machine can spare it, and the quota's blobs stay within the @limit. */
struct cf_blob *cf_blob_alloc_within(size_t room, struct cf_quota *quota, size_t limit)
{
	struct cf_blob *blob = xchg(&spare, NULL);
	size_t left = limit - min_t(size_t, limit, atomic_long_read(&quota->used));

	if (blob && blob->room >= room && blob->room <= left) {
		*blob = (struct cf_blob) { .users = REFCOUNT_INIT(1), .room = blob->room };
	} else {
		vfree(blob);
		if (room > left || room > cf_memory_to_spare())
			return NULL;
		blob = allocate(room, CF_GFP | quota->gfp);
	}
	if (blob) {
		blob->quota = quota;
		atomic_long_add(blob->room, &quota->used);
	}
	return blob;
}

static void free_blob(struct cf_blob *blob)
{
	if (blob->quota)
		atomic_long_sub(blob->room, &blob->quota->used);
	vfree(blob->quota && tick_nohz_full_enabled() ? xchg(&spare, blob) : blob);
}

void cf_blob_put(struct cf_blob *blob)
{
	while (blob && refcount_dec_and_test(&blob->users)) {
		struct cf_blob *gathered = blob->gathered;

		free_blob(blob);
		blob = gathered;
	}
}

void cf_blobs_exit(void)
{
	vfree(spare);
}

static void breathe(const struct cf_blob *blob)
{
	if (!blob->is_atomic)
		cond_resched();
}

/* The bytes may be further on in the blob itself. */
static void put_bytes(struct cf_blob *blob, const void *bytes, size_t size)
{
	memmove(blob->data + blob->size, bytes, size);
	blob->size += size;
}

static u32 checksum(const struct cpuflight_chunk *chunk, const void *payload)
{
	u32 crc = crc32(~0, chunk, offsetof(struct cpuflight_chunk, crc));

	return ~crc32(crc, payload, chunk->stored_size);
}

/* A blob that is scattered cannot be sealed later, and only borrows the bulk. */
void cf_put_chunk(struct cf_blob *blob, struct cpuflight_chunk chunk, const void *records)
{
	bool is_borrowed = blob->extents && (chunk.type == CPUFLIGHT_CHUNK_TRACE ||
					     chunk.type == CPUFLIGHT_CHUNK_SWITCHES);
	const u64 padding = 0;
	u64 length;

	chunk.stored_size = chunk.count * chunk.record_size;
	length = CPUFLIGHT_CHUNK_LENGTH(chunk.stored_size);
	if (length - (is_borrowed ? chunk.stored_size : 0) > blob->room - blob->size)
		return;
	if (blob->extents)
		chunk.crc = checksum(&chunk, records);

	put_bytes(blob, &chunk, sizeof(chunk));
	if (is_borrowed)
		cf_scattered_borrow(blob, records, chunk.stored_size);
	else
		put_bytes(blob, records, chunk.stored_size);
	put_bytes(blob, &padding, -chunk.stored_size % sizeof(padding));
	put_bytes(blob, &length, sizeof(length));
}

void cf_put_record(struct cf_blob *blob, u16 type, const void *record, size_t size)
{
	struct cpuflight_chunk chunk = { .type = type, .count = 1, .record_size = size };

	cf_put_chunk(blob, chunk, record);
}

void cf_put_span(struct cf_blob *blob, u16 type, u32 id, struct cf_span span)
{
	struct cpuflight_chunk chunk = { .type = type, .id = id, .record_size = span.record_size };
	const void *records;

	for (; span.count; breathe(blob)) {
		chunk.first = span.first;
		chunk.count = cf_span_take(&span, CPUFLIGHT_CHUNK_MAX, &records);
		cf_put_chunk(blob, chunk, records);
	}
}

/* It begins the blob anew. */
void cf_put_preamble(struct cf_blob *blob, const struct cpuflight_system *system,
		     const struct cpuflight_trigger *trigger)
{
	const struct cpuflight_capture_header header = {
		.magic = CPUFLIGHT_CAPTURE_MAGIC,
		.version = CPUFLIGHT_CAPTURE_VERSION,
	};

	blob->size = 0;
	blob->borrowed = 0;
	blob->nr_extents = !!blob->extents;
	put_bytes(blob, &header, sizeof(header));
	cf_put_record(blob, CPUFLIGHT_CHUNK_SYSTEM, system, sizeof(*system));
	cf_put_record(blob, CPUFLIGHT_CHUNK_TRIGGER, trigger, sizeof(*trigger));
}

/*
 * @areas is NULL if none of the changes is missing, or if they cannot be trusted.
 * @forgotten is NULL then too, and if more are missing than the log itself has dropped.
 */
void cf_put_postamble(struct cf_blob *blob, const struct cf_areas *areas,
		      const struct cpuflight_table *forgotten)
{
	if (areas)
		cf_put_chunk(blob, (struct cpuflight_chunk) {
			.type = CPUFLIGHT_CHUNK_AREAS,
			.count = areas->count,
			.record_size = sizeof(*areas->at),
		}, areas->at);
	if (forgotten)
		cf_put_chunk(blob, (struct cpuflight_chunk) {
			.type = CPUFLIGHT_CHUNK_FORGOTTEN,
			.count = forgotten->count,
			.record_size = forgotten->record_size,
		}, (void *)forgotten->address);
	cf_put_chunk(blob, (struct cpuflight_chunk) { .type = CPUFLIGHT_CHUNK_END }, "");
}

/* The caller has made sure of the room. */
void cf_put_raw(struct cf_blob *blob, struct cf_span span)
{
	const void *bytes;
	size_t size;

	for (; span.count; breathe(blob)) {
		size = cf_span_take(&span, CPUFLIGHT_CHUNK_MAX, &bytes);
		put_bytes(blob, bytes, size);
	}
}

void cf_blob_seal(struct cf_blob *blob)
{
	size_t offset = sizeof(struct cpuflight_capture_header);

	for (; offset < blob->size; breathe(blob)) {
		struct cpuflight_chunk *chunk = (void *)blob->data + offset;

		chunk->crc = checksum(chunk, chunk + 1);
		offset += CPUFLIGHT_CHUNK_LENGTH(chunk->stored_size);
	}
}

void cf_blob_publish(struct cpuflight_table *table, struct cf_blob *blob)
{
	cf_table_publish(table, blob->data, blob->size / sizeof(u64), sizeof(u64));
}
