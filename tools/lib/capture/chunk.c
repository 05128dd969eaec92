// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>
#include <zlib.h>

#include "capture/chunk.h"

u32 cf_chunk_crc(const struct cpuflight_chunk *chunk, const void *stored)
{
	uLong crc = crc32(0, (const void *)chunk, offsetof(struct cpuflight_chunk, crc));

	return chunk->stored_size ? crc32(crc, stored, chunk->stored_size) : crc;
}

/* The next @size bytes, or NULL if the file has no more than a part of them */
static const u8 *chunk_file_peek(struct cf_chunk_file *file, size_t size)
{
	struct cf_bytes *window = &file->window;
	size_t held = window->count - file->start;

	if (held < size && !feof(file->file) && !ferror(file->file)) {
		if (file->start > held) {
			memmove(window->data, window->data + file->start, held);
			window->count = held;
			file->start = 0;
		}
		file->out_of_memory |= vec_reserve(window, size - held) != 0;
		if (file->out_of_memory)
			return NULL;
		held += fread(window->data + file->start + held, 1, size - held, file->file);
		window->count = file->start + held;
	}
	return held < size ? NULL : window->data + file->start;
}

static void chunk_file_advance(struct cf_chunk_file *file, size_t size)
{
	file->start += size;
	file->offset += size;
}

/* In a search, the length at a chunk's end spares us nearly every checksum. */
static const u8 *intact_payload(struct cf_chunk_file *file, const struct cpuflight_chunk *chunk,
				bool searching)
{
	u64 length = CPUFLIGHT_CHUNK_LENGTH(chunk->stored_size);
	const u8 *bytes = chunk->stored_size <= CPUFLIGHT_CHUNK_MAX ?
			  chunk_file_peek(file, length) : NULL;

	if (!bytes ||
	    (searching && memcmp(bytes + length - sizeof(length), &length, sizeof(length)) != 0))
		return NULL;
	if (cf_chunk_crc(chunk, bytes + sizeof(*chunk)) == chunk->crc)
		return bytes + sizeof(*chunk);
	file->bad_chunks++;
	return NULL;
}

const u8 *cf_chunk_next(struct cf_chunk_file *file, struct cpuflight_chunk *chunk,
			struct cf_damage *damage)
{
	const u8 *bytes, *payload;
	u64 last_word = 0;

	*damage = (struct cf_damage) { .offset = file->offset };
	while (file->bad_chunks < CF_MAX_BAD_CHUNKS &&
	       (bytes = chunk_file_peek(file, sizeof(*chunk)))) {
		memcpy(chunk, bytes, sizeof(*chunk));
		payload = intact_payload(file, chunk, damage->size);
		if (payload) {
			damage->is_one_chunk = damage->size == last_word ||
				damage->size == CPUFLIGHT_CHUNK_LENGTH(damage->header.stored_size);
			chunk_file_advance(file, CPUFLIGHT_CHUNK_LENGTH(chunk->stored_size));
			return payload;
		}

		if (!damage->size)
			damage->header = *chunk;
		/* A chunk begins at a multiple of eight bytes. */
		memcpy(&last_word, chunk, sizeof(last_word));
		damage->size += sizeof(last_word);
		chunk_file_advance(file, sizeof(last_word));
	}
	return NULL;
}

bool cf_chunk_peek(struct cf_chunk_file *file, struct cpuflight_chunk *chunk)
{
	const u8 *bytes = chunk_file_peek(file, sizeof(*chunk));

	if (bytes)
		memcpy(chunk, bytes, sizeof(*chunk));
	return bytes;
}

bool cf_chunk_skip(struct cf_chunk_file *file, const struct cpuflight_chunk *chunk)
{
	u64 next = file->offset + CPUFLIGHT_CHUNK_LENGTH(chunk->stored_size);

	if (fseeko(file->file, (off_t)next, SEEK_SET))
		return false;
	file->offset = next;
	file->window.count = 0;
	file->start = 0;
	return true;
}
