// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>

#include "base/base.h"

int cf_vec_reserve(struct cf_vec *vec, size_t size, size_t n)
{
	size_t room;
	void *at;

	if (vec->room && n <= vec->room - vec->count)
		return 0;
	room = max_u64(vec->count + n, 2 * vec->room) ?: 1;
	at = reallocarray(vec->room ? vec->at : NULL, room, size);
	if (!at)
		return cf_no_memory();
	if (!vec->room && vec->count)
		memcpy(at, vec->at, vec->count * size);
	vec->at = at;
	vec->room = room;
	return 0;
}

void *cf_vec_grow(struct cf_vec *vec, size_t size, size_t n)
{
	char *added;

	if (cf_vec_reserve(vec, size, n))
		return NULL;
	added = (char *)vec->at + vec->count * size;
	vec->count += n;
	return memset(added, 0, n * size);
}

void cf_bytes_shrink(struct cf_bytes *bytes)
{
	size_t room = bytes->count ?: 1;
	u8 *at = realloc(bytes->at, room);

	if (at)
		*bytes = (struct cf_bytes) { at, bytes->count, room };
}

size_t cf_vec_rank(const struct cf_vec *vec, size_t size, size_t offset, u64 key)
{
	size_t low = 0, high = vec->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (*(const u64 *)((const char *)vec->at + middle * size + offset) <= key)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
