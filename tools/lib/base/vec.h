/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Growing arrays. */
#ifndef CF_BASE_VEC_H
#define CF_BASE_VEC_H

#include <stdlib.h>
#include <string.h>

#include "base/types.h"

/* A growing array; all zeros is an empty one. With no capacity, it does not own its elements. */
#define DECLARE_VEC(name, type) \
	struct { typeof((type *)NULL) data; size_t count, capacity; } name

/* Adds @n zeroed elements, and gives the first of them, or NULL and an error. */
#define vec_grow(vec, n) \
	((typeof((vec)->data))cf_vec_grow((struct cf_vec *)(vec), sizeof(*(vec)->data), n))
#define vec_append(vec, from, n) \
	cf_vec_append((struct cf_vec *)(vec), sizeof(*(vec)->data), 1 ? (from) : (vec)->data, n)
/* Makes room for @n more, and leaves it as it is. */
#define vec_reserve(vec, n)	cf_vec_reserve((struct cf_vec *)(vec), sizeof(*(vec)->data), n)
#define vec_free(vec)		((vec)->capacity ? free((vec)->data) : (void)0)
#define vec_last(vec)		(&(vec)->data[(vec)->count - 1])
#define vec_for_each(item, vec) \
	for (typeof((vec)->data + 0) item = (vec)->data; item != vec_end(vec); item++)
#define vec_end(vec)		((vec)->count ? (vec)->data + (vec)->count : (vec)->data)
#define vec_sort(vec, compare) \
	((vec)->count ? qsort((vec)->data, (vec)->count, sizeof(*(vec)->data), compare) : (void)0)

/* How many elements, sorted by their u64 @field, have one that is at most @key */
#define vec_rank(vec, field, key) \
	cf_vec_rank((const struct cf_vec *)(vec), sizeof(*(vec)->data), \
		    offsetof(typeof(*(vec)->data), field), key)

struct __attribute__((may_alias)) cf_vec {
	void *data;
	size_t count, capacity;
};

struct cf_bytes {
	u8 *data;
	size_t count, capacity;
};

/**
 * cf_bytes_shrink() - give back the capacity that is not in use
 * @bytes: an array on the heap
 */
void cf_bytes_shrink(struct cf_bytes *bytes);

/**
 * cf_vec_reserve() - make room for more elements
 * @vec: the array
 * @size: of an element
 * @n: how many more
 *
 * Return: 0, or -1 for want of memory.
 */
int cf_vec_reserve(struct cf_vec *vec, size_t size, size_t n);

/**
 * cf_vec_grow() - add zeroed elements
 * @vec: the array
 * @size: of an element
 * @n: how many
 *
 * Return: the first of them, or NULL for want of memory.
 */
void *cf_vec_grow(struct cf_vec *vec, size_t size, size_t n);

/**
 * cf_vec_rank() - search a sorted array
 * @vec: the array
 * @size: of an element
 * @offset: of the u64 by which they are sorted
 * @key: any value
 *
 * Return: how many elements have at most @key there.
 */
size_t cf_vec_rank(const struct cf_vec *vec, size_t size, size_t offset, u64 key);

static inline int cf_vec_append(struct cf_vec *vec, size_t size, const void *from, size_t n)
{
	if ((!vec->capacity || n > vec->capacity - vec->count) && cf_vec_reserve(vec, size, n))
		return -1;
	if (n)
		memcpy((char *)vec->data + vec->count * size, from, n * size);
	vec->count += n;
	return 0;
}

#endif
