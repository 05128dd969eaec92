// SPDX-License-Identifier: GPL-2.0-or-later
#include <unistd.h>

#include "capture/tail-only.h"

/* With more streams than these, the budget is exceeded. */
#define MAX_SHARES		128

struct cf_tail_limits cf_tail_limits_for(u64 budget, size_t streams)
{
	u64 newest = budget / min_u64(streams ?: 1, MAX_SHARES);

	return (struct cf_tail_limits) { newest / 16, newest };
}

/* A ring that was never stopped may end anywhere. */
u64 cf_tail_limits_skip(const struct cf_tail_limits *limits, const struct cpuflight_stream *desc,
			u64 size)
{
	if (!limits->newest || desc->state != CPUFLIGHT_STREAM_STOPPED ||
	    size <= limits->oldest + limits->newest)
		return 0;
	return size - limits->newest;
}

static bool add_chunk(struct cf_lengths *lengths, const struct cpuflight_chunk *chunk)
{
	int kind = cf_log_kind_of_chunk(chunk->type);

	if (chunk->id >= CF_MAX_CPUS)
		return false;

	switch (chunk->type) {
	case CPUFLIGHT_CHUNK_STREAM:
		lengths->streams++;
		return true;
	case CPUFLIGHT_CHUNK_TRACE:
		if (chunk->first != lengths->trace[chunk->id])
			return false;
		lengths->trace[chunk->id] += chunk->count;
		return lengths->trace[chunk->id] <= CF_MAX_TRACE;
	default:
		if (kind >= 0)
			lengths->logs[kind][chunk->id] = chunk->first + chunk->count;
		return true;
	}
}

bool cf_find_lengths(int fd, struct cf_lengths *lengths)
{
	u64 offset = sizeof(struct cpuflight_capture_header);
	struct cpuflight_chunk chunk;

	while (pread(fd, &chunk, sizeof(chunk), (off_t)offset) == sizeof(chunk) && chunk.type &&
	       add_chunk(lengths, &chunk)) {
		if (chunk.type == CPUFLIGHT_CHUNK_END)
			return true;
		offset += CPUFLIGHT_CHUNK_LENGTH(chunk.stored_size);
	}
	return false;
}
