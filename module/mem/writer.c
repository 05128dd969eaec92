// SPDX-License-Identifier: GPL-2.0-only
/* Writes the capture format into memory. */
#include <linux/crc32.h>
#include <linux/string.h>

#include "mem/mem.h"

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

static void borrow_bytes(struct cf_blob *blob, const void *bytes, size_t size)
{
	blob->extents[blob->nr_extents++] = (struct cf_extent) { cf_blob_length(blob), bytes };
	blob->borrowed += size;
	blob->extents[blob->nr_extents++] =
		(struct cf_extent) { cf_blob_length(blob), blob->data + blob->size };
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
		borrow_bytes(blob, records, chunk.stored_size);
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
