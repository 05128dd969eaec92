// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads a capture file from start to end, so a pipe or a debugfs file will do. */
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "capture/capture.h"

struct reader {
	struct cf_capture *capture;
	FILE *file;
	u64 offset;			/* of the chunk */
	struct cpuflight_chunk chunk;
	const u8 *payload;
	u8 stored[CPUFLIGHT_CHUNK_LENGTH(CPUFLIGHT_CHUNK_MAX)];
	u8 expanded[CPUFLIGHT_CHUNK_MAX];
};

static int bad_chunk(const struct reader *reader, const char *how)
{
	return cf_fail("damaged: the chunk at offset %llu %s", reader->offset, how);
}

static int read_exactly(struct reader *reader, void *to, size_t size)
{
	if (fread(to, 1, size, reader->file) == size)
		return 0;
	if (ferror(reader->file))
		return cf_fail("%m");
	return cf_fail("truncated: the capture ends inside the chunk at offset %llu",
		       reader->offset);
}

static int read_chunk(struct reader *reader)
{
	const struct cpuflight_chunk *chunk = &reader->chunk;
	size_t rest;

	if (read_exactly(reader, &reader->chunk, sizeof(*chunk)))
		return -1;
	if (chunk->stored_size > CPUFLIGHT_CHUNK_MAX)
		return bad_chunk(reader, "is too long");

	rest = CPUFLIGHT_CHUNK_LENGTH(chunk->stored_size) - sizeof(*chunk);
	if (read_exactly(reader, reader->stored, rest))
		return -1;
	if (cf_chunk_crc(chunk, reader->stored) != chunk->crc)
		return bad_chunk(reader, "fails its checksum");
	return 0;
}

static int expand(struct reader *reader)
{
	const struct cpuflight_chunk *chunk = &reader->chunk;
	size_t size = chunk->stored_size;

	if (chunk->flags & ~CPUFLIGHT_CHUNK_ZSTD)
		return cf_fail("the chunk at offset %llu needs a newer cpuflight", reader->offset);

	reader->payload = reader->stored;
	if (chunk->flags & CPUFLIGHT_CHUNK_ZSTD) {
		reader->payload = reader->expanded;
		size = ZSTD_decompress(reader->expanded, sizeof(reader->expanded), reader->stored,
				       size);
	}
	if (ZSTD_isError(size) || size != (u64)chunk->count * chunk->record_size)
		return bad_chunk(reader, "is not of the size that it states");
	return 0;
}

static int take_one(struct reader *reader, void *record, size_t size)
{
	if (expand(reader))
		return -1;
	if (reader->chunk.count != 1 || !reader->chunk.record_size)
		return bad_chunk(reader, "lacks its record");
	memset(record, 0, size);
	memcpy(record, reader->payload, min_u64(size, reader->chunk.record_size));
	return 0;
}

/* Continues an array. Only one that has a @lost may begin with other than record 0. */
static int take_records(struct reader *reader, struct cf_vec *vec, size_t size, u64 limit,
			u64 *lost)
{
	const struct cpuflight_chunk *chunk = &reader->chunk;
	u8 *to;

	if (expand(reader))
		return -1;
	if (!vec->count && lost)
		*lost = chunk->first;
	if (chunk->first != vec->count + (lost ? *lost : 0))
		return bad_chunk(reader, "is out of order");
	if (chunk->count && chunk->record_size < size)
		return bad_chunk(reader, "has records that are too short");
	if (vec->count + chunk->count > limit)
		return cf_fail("the chunk at offset %llu goes past the limit of %llu records",
			       reader->offset, limit);

	to = cf_vec_grow(vec, size, chunk->count);
	if (!to)
		return -1;
	if (chunk->record_size == size) {
		memcpy(to, reader->payload, chunk->count * size);
		return 0;
	}
	for (size_t i = 0; i < chunk->count; i++)
		memcpy(to + i * size, reader->payload + i * chunk->record_size, size);
	return 0;
}

#define take_array(reader, vec, limit, lost) \
	take_records(reader, (struct cf_vec *)(vec), sizeof(*(vec)->at), limit, lost)

static int take_stream(struct reader *reader)
{
	struct cpuflight_stream desc;

	return take_one(reader, &desc, sizeof(desc)) ?:
	       cf_capture_add_stream(reader->capture, &desc);
}

static int take_cpu(struct reader *reader)
{
	struct cpuflight_cpu desc;

	return take_one(reader, &desc, sizeof(desc)) ?: cf_capture_add_cpu(reader->capture, &desc);
}

static int take_trace(struct reader *reader)
{
	struct cf_stream *stream = cf_capture_stream(reader->capture, reader->chunk.id);

	if (!stream)
		return bad_chunk(reader, "belongs to no stream");
	return take_array(reader, &stream->trace, CF_MAX_TRACE, NULL);
}

static int take_switches(struct reader *reader)
{
	struct cf_cpu *cpu = cf_capture_cpu(reader->capture, reader->chunk.id);

	if (!cpu)
		return bad_chunk(reader, "belongs to no CPU");
	return take_array(reader, &cpu->switches, CF_MAX_SWITCHES, &cpu->lost_switches);
}

static int take_code(struct reader *reader)
{
	const struct cpuflight_chunk *chunk = &reader->chunk;

	return expand(reader) ?: cf_code_add(&reader->capture->code, chunk->first, reader->payload,
					     (size_t)chunk->count * chunk->record_size);
}

static int take_chunk(struct reader *reader)
{
	struct cf_capture *capture = reader->capture;

	switch (reader->chunk.type) {
	case CPUFLIGHT_CHUNK_SYSTEM:
		return take_one(reader, &capture->system, sizeof(capture->system));
	case CPUFLIGHT_CHUNK_TRIGGER:
		return take_one(reader, &capture->trigger, sizeof(capture->trigger));
	case CPUFLIGHT_CHUNK_NOTES:
		return take_one(reader, &capture->notes, sizeof(capture->notes));
	case CPUFLIGHT_CHUNK_STREAM:
		return take_stream(reader);
	case CPUFLIGHT_CHUNK_TRACE:
		return take_trace(reader);
	case CPUFLIGHT_CHUNK_CPU:
		return take_cpu(reader);
	case CPUFLIGHT_CHUNK_SWITCHES:
		return take_switches(reader);
	case CPUFLIGHT_CHUNK_CHANGES:
		return take_array(reader, &capture->changes.list, CF_MAX_CHANGES,
				  &capture->changes.lost);
	case CPUFLIGHT_CHUNK_CODE:
		return take_code(reader);
	case CPUFLIGHT_CHUNK_SYMBOLS:
		return take_array(reader, &capture->symbols.list, CF_MAX_SYMBOLS, NULL);
	case CPUFLIGHT_CHUNK_NAMES:
		return take_array(reader, &capture->symbols.names, CF_MAX_NAMES, NULL);
	case CPUFLIGHT_CHUNK_LOG:
		return take_array(reader, &capture->log, CF_MAX_LOG, NULL);
	default:
		return 0;
	}
}

int cf_capture_read(struct cf_capture *capture, const struct cpuflight_capture_header *header,
		    FILE *file)
{
	struct reader *reader;
	int err;

	if (header->version != CPUFLIGHT_CAPTURE_VERSION)
		return cf_fail("a capture of version %u needs a newer cpuflight", header->version);

	reader = cf_alloc(1, sizeof(*reader));
	if (!reader)
		return -1;
	reader->capture = capture;
	reader->file = file;
	reader->offset = sizeof(*header);

	do {
		err = read_chunk(reader) ?: take_chunk(reader);
		reader->offset += CPUFLIGHT_CHUNK_LENGTH(reader->chunk.stored_size);
	} while (!err && reader->chunk.type != CPUFLIGHT_CHUNK_END);

	free(reader);
	return err ?: cf_capture_finish(capture);
}
