// SPDX-License-Identifier: GPL-2.0-or-later
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "base/base.h"

/* In bytes. A huge page adds at most half to such an array. */
#define LARGE	(4 * MIB)

int cf_vec_reserve(struct cf_vec *vec, size_t size, size_t n)
{
	size_t capacity;
	void *data;

	if (vec->capacity && n <= vec->capacity - vec->count)
		return 0;
	capacity = max_u64(vec->count + n, 2 * vec->capacity) ?: 1;
	data = reallocarray(vec->capacity ? vec->data : NULL, capacity, size);
	if (!data)
		return cf_no_memory();
	if (capacity * size >= LARGE)
		cf_prefer_huge_pages(data, malloc_usable_size(data));
	if (!vec->capacity && vec->count)
		memcpy(data, vec->data, vec->count * size);
	vec->data = data;
	vec->capacity = capacity;
	return 0;
}

void *cf_vec_grow(struct cf_vec *vec, size_t size, size_t n)
{
	char *added;

	if (cf_vec_reserve(vec, size, n))
		return NULL;
	added = (char *)vec->data + vec->count * size;
	vec->count += n;
	return memset(added, 0, n * size);
}

void cf_bytes_shrink(struct cf_bytes *bytes)
{
	size_t capacity = bytes->count ?: 1;
	u8 *data = realloc(bytes->data, capacity);

	if (data)
		*bytes = (struct cf_bytes) { data, bytes->count, capacity };
}

size_t cf_vec_rank(const struct cf_vec *vec, size_t size, size_t offset, u64 key)
{
	size_t low = 0, high = vec->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (*(const u64 *)((const char *)vec->data + middle * size + offset) <= key)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
