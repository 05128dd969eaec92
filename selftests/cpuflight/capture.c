// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Reads the module's binary files. The capture format is spelt out here, not
 * taken from the module's headers, so that a change to it shows as a failure.
 */
#include <fcntl.h>
#include <stdint.h>

#include "lib.h"

#define HEADER		"cpuflight\r\n\x1a\x01\0\0\0"
#define HEADER_SIZE	(sizeof(HEADER) - 1)
#define READ_SIZE	(64 << 10)

enum {
	CHUNK_END = 1, CHUNK_TRACE = 5, CHUNK_CPU = 6, CHUNK_SWITCHES = 7, CHUNK_INCIDENTS = 18,
	CHUNK_ONSET = 19, CHUNK_SLEEPERS = 21, CHUNK_OBJECTS = 22, CHUNK_COUNTS = 25,
};

/* After the payload come zeros up to a multiple of 8 bytes, and the length of the whole. */
struct chunk {
	uint16_t type;
	uint16_t flags;
	uint32_t id;
	uint64_t first;
	uint32_t count;
	uint32_t record_size;
	uint32_t stored_size;
	uint32_t crc;
	char payload[];
};

/* A NUL follows the bytes, for those that are text. */
static void append(struct bytes *bytes, const void *more, size_t size)
{
	char *data = realloc(bytes->data, bytes->size + size + 1);

	if (!data)
		ksft_exit_fail_msg("out of memory\n");
	memcpy(data + bytes->size, more, size);
	bytes->data = data;
	bytes->size += size;
	data[bytes->size] = '\0';
}

struct bytes read_all(int fd)
{
	static char buffer[READ_SIZE];
	struct bytes bytes = {};
	ssize_t size;

	do {
		size = read(fd, buffer, sizeof(buffer));
		if (size < 0)
			ksft_exit_fail_msg("read: %s\n", strerror(errno));
		append(&bytes, buffer, size);
	} while (size);
	return bytes;
}

struct bytes read_file(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct bytes bytes;

	if (fd < 0)
		ksft_exit_fail_msg("%s: %s\n", path, strerror(errno));
	bytes = read_all(fd);
	close(fd);
	return bytes;
}

bool same_bytes(struct bytes a, struct bytes b)
{
	return a.size == b.size && (!a.size || !memcmp(a.data, b.data, a.size));
}

/* Returns the chunk at *@offset and steps over it, or NULL if no whole chunk is there. */
static const struct chunk *next_chunk(struct bytes capture, size_t *offset)
{
	const struct chunk *chunk;
	uint64_t length;

	if (*offset + sizeof(*chunk) > capture.size)
		return NULL;
	chunk = (const struct chunk *)(capture.data + *offset);
	length = sizeof(*chunk) + (chunk->stored_size + 7ULL) / 8 * 8 + sizeof(length);
	if (*offset + length > capture.size ||
	    memcmp(capture.data + *offset + length - sizeof(length), &length, sizeof(length)) != 0)
		return NULL;
	*offset += length;
	return chunk;
}

bool capture_is_whole(struct bytes capture)
{
	size_t offset = HEADER_SIZE;
	const struct chunk *chunk;

	do {
		chunk = next_chunk(capture, &offset);
	} while (chunk && chunk->type != CHUNK_END);
	return chunk && offset == capture.size && !memcmp(capture.data, HEADER, HEADER_SIZE);
}

/* Whether any record of that type has the @value as its 32-bit field number @field */
static bool has_record(struct bytes capture, unsigned int type, size_t field, int value)
{
	size_t offset = HEADER_SIZE;
	const struct chunk *chunk;

	while ((chunk = next_chunk(capture, &offset))) {
		for (size_t i = 0; chunk->type == type && i < chunk->count; i++) {
			if (!memcmp(chunk->payload + i * chunk->record_size + field * sizeof(value),
				    &value, sizeof(value)))
				return true;
		}
	}
	return false;
}

bool capture_has_cpu(struct bytes capture, int cpu)
{
	return has_record(capture, CHUNK_CPU, 0, cpu);
}

bool capture_has_onset(struct bytes capture, int cpu)
{
	return has_record(capture, CHUNK_ONSET, 1, cpu);
}

bool capture_has_sleeper(struct bytes capture, int pid)
{
	return has_record(capture, CHUNK_SLEEPERS, 0, pid);
}

int capture_nr_incidents(struct bytes capture)
{
	size_t offset = HEADER_SIZE;
	const struct chunk *chunk;
	int count = 0;

	while ((chunk = next_chunk(capture, &offset)))
		count += chunk->type == CHUNK_INCIDENTS ? (int)chunk->count : 0;
	return count;
}

static struct bytes join_chunks(struct bytes capture, unsigned int type, unsigned int id)
{
	size_t offset = HEADER_SIZE;
	const struct chunk *chunk;
	struct bytes all = {};

	while ((chunk = next_chunk(capture, &offset))) {
		if (chunk->type == type && chunk->id == id)
			append(&all, chunk->payload, chunk->stored_size);
	}
	return all;
}

struct bytes capture_trace(struct bytes capture, unsigned int stream)
{
	return join_chunks(capture, CHUNK_TRACE, stream);
}

struct bytes capture_objects(struct bytes capture, int cpu)
{
	return join_chunks(capture, CHUNK_OBJECTS, cpu);
}

struct bytes capture_switches(struct bytes capture, int cpu)
{
	return join_chunks(capture, CHUNK_SWITCHES, cpu);
}

struct bytes capture_counts(struct bytes capture, int cpu)
{
	return join_chunks(capture, CHUNK_COUNTS, cpu);
}
