// SPDX-License-Identifier: GPL-2.0-or-later
#include <zlib.h>

#include "capture/capture.h"

u32 cf_chunk_crc(const struct cpuflight_chunk *chunk, const void *stored)
{
	uLong crc = crc32(0, (const void *)chunk, offsetof(struct cpuflight_chunk, crc));

	return chunk->stored_size ? crc32(crc, stored, chunk->stored_size) : crc;
}
