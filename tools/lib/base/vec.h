/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Growing arrays. */
#ifndef CF_BASE_VEC_H
#define CF_BASE_VEC_H

#include <stdlib.h>
#include <string.h>

#include "base/types.h"

/* A growing array; all zeros is an empty one. With no room, its elements are not on the heap. */
#define DECLARE_VEC(name, type)	struct { typeof((type *)NULL) at; size_t count, room; } name

/* Adds @n zeroed elements, and gives the first of them, or NULL and an error. */
#define vec_grow(vec, n) \
	((typeof((vec)->at))cf_vec_grow((struct cf_vec *)(vec), sizeof(*(vec)->at), n))
#define vec_append(vec, from, n) \
	cf_vec_append((struct cf_vec *)(vec), sizeof(*(vec)->at), 1 ? (from) : (vec)->at, n)
/* Makes room for @n more, and leaves it as it is. */
#define vec_reserve(vec, n)	cf_vec_reserve((struct cf_vec *)(vec), sizeof(*(vec)->at), n)
#define vec_free(vec)		((vec)->room ? free((vec)->at) : (void)0)
#define vec_last(vec)		(&(vec)->at[(vec)->count - 1])
#define vec_for_each(item, vec) \
	for (typeof((vec)->at + 0) item = (vec)->at; item != vec_end(vec); item++)
#define vec_end(vec)		((vec)->count ? (vec)->at + (vec)->count : (vec)->at)
#define vec_sort(vec, compare) \
	((vec)->count ? qsort((vec)->at, (vec)->count, sizeof(*(vec)->at), compare) : (void)0)

/* How many elements, sorted by their u64 @field, have one that is at most @key */
#define vec_rank(vec, field, key) \
	cf_vec_rank((const struct cf_vec *)(vec), sizeof(*(vec)->at), \
		    offsetof(typeof(*(vec)->at), field), key)

struct __attribute__((may_alias)) cf_vec {
	void *at;
	size_t count, room;
};

struct cf_bytes {
	u8 *at;
	size_t count, room;
};

/* Gives back the room that is not in use. */
void cf_bytes_shrink(struct cf_bytes *bytes);

int cf_vec_reserve(struct cf_vec *vec, size_t size, size_t n);
void *cf_vec_grow(struct cf_vec *vec, size_t size, size_t n);
size_t cf_vec_rank(const struct cf_vec *vec, size_t size, size_t offset, u64 key);

static inline int cf_vec_append(struct cf_vec *vec, size_t size, const void *from, size_t n)
{
	if ((!vec->room || n > vec->room - vec->count) && cf_vec_reserve(vec, size, n))
		return -1;
	if (n)
		memcpy((char *)vec->at + vec->count * size, from, n * size);
	vec->count += n;
	return 0;
}

#endif
