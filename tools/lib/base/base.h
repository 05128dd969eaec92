/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What all of the library uses: types, errors, growing arrays and small helpers. */
#ifndef CF_BASE_BASE_H
#define CF_BASE_BASE_H

#include "base/error.h"
#include "base/types.h"
#include "base/vec.h"

static inline u64 min_u64(u64 a, u64 b)
{
	return a < b ? a : b;
}

static inline u64 max_u64(u64 a, u64 b)
{
	return a > b ? a : b;
}

/* @value * @times / @over, or the most that there can be */
static inline u64 cf_scale(u64 value, u64 times, u64 over)
{
	__uint128_t scaled = (__uint128_t)value * times;

	if (scaled <= UINT64_MAX)
		return (u64)scaled / over;
	scaled /= over;
	return scaled < UINT64_MAX ? (u64)scaled : UINT64_MAX;
}

static inline int compare_u64(u64 a, u64 b)
{
	return (a > b) - (a < b);
}

/* One of 2 to the @bits slots, by Fibonacci hashing */
static inline size_t cf_hash(u64 key, unsigned int bits)
{
	return key * 0x9e3779b97f4a7c15 >> (64 - bits);
}

/**
 * cf_starts_with() - test for a prefix
 * @text: a string
 * @prefix: another
 *
 * Return: whether @text begins with @prefix.
 */
bool cf_starts_with(const char *text, const char *prefix);

/**
 * cf_parse_hex() - read two digits for each byte, skipping a dash before any
 * @text: the digits
 * @bytes: the buffer
 * @size: in bytes
 *
 * Return: false if @text has too few.
 */
bool cf_parse_hex(const char *text, u8 *bytes, size_t size);

/**
 * cf_is_zeros() - test for blank memory
 * @bytes: the memory
 * @size: in bytes
 *
 * Return: whether every byte is 0.
 */
bool cf_is_zeros(const void *bytes, size_t size);

/**
 * cf_alloc() - allocate a zeroed array
 * @count: of elements, which may be 0
 * @size: of each
 *
 * Return: memory for free(), or NULL and an error.
 */
void *cf_alloc(size_t count, size_t size);

/**
 * cf_map_table() - allocate a large zeroed table, which costs only what is used
 * @size: in bytes
 *
 * Return: memory for munmap(), or NULL and an error.
 */
void *cf_map_table(size_t size);

/* For memory that will be filled. To fault it in by small pages takes longer than to fill it. */
void cf_prefer_huge_pages(void *memory, size_t size);

/* By the monotonic clock */
u64 cf_now_ns(void);

#endif
