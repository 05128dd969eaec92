/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Types, errors and growing arrays, for all of the library. */
#ifndef CF_BASE_BASE_H
#define CF_BASE_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <linux/types.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s32 s32;
typedef __s64 s64;

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))
#define BIT(n)			(1ULL << (n))
#define KIB			1024ULL
#define MIB			(1024 * KIB)
#define GIB			(1024 * MIB)
#define NS_PER_SECOND		1000000000ULL

#define __printf(format_at, args_at)	__attribute__((format(printf, format_at, args_at)))

/* Members that can also be had all together, as a struct @tag by the name @name */
#define struct_group_tagged(tag, name, ...) \
	union { struct { __VA_ARGS__ }; struct tag { __VA_ARGS__ } name; }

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
	__uint128_t scaled = (__uint128_t)value * times / over;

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

bool cf_starts_with(const char *text, const char *prefix);

/* Reads two digits for each byte, and skips a dash before any. Returns false if @text has fewer. */
bool cf_parse_hex(const char *text, u8 *bytes, size_t size);

bool cf_is_zeros(const void *bytes, size_t size);

/*
 * A function that fails returns -1 or NULL, and leaves the cause in cf_error().
 * Its callers may say where, and the outermost prints it.
 */
#define cf_fail(...)		(cf_error_set(__VA_ARGS__), -1)
#define cf_fail_in(...)		(cf_error_prefix(__VA_ARGS__), -1)

#define CF_ERROR_SIZE	1024

const char *cf_error(void);
__printf(1, 2) void cf_error_set(const char *format, ...);
__printf(1, 2) void cf_error_prefix(const char *format, ...);

/*
 * Much code takes a failure for damage, and goes on without the part. Want of memory must not
 * pass for that, so it is remembered for all threads, and the job's owner asks at the end.
 * A cf_fail() whose %m stands for ENOMEM counts too.
 */
#define cf_no_memory()		(cf_note_no_memory(), -1)

void cf_note_no_memory(void);
int cf_check_memory(void);

/* Gives @err, or fails for want of memory. It forgets that, so that the next job can begin. */
int cf_end_job(int err);

/*
 * For damage that costs part of the result. It prints one line of ASCII, whatever it is given,
 * or nothing in a job that has run out of memory.
 */
__printf(1, 2) void cf_warn(const char *format, ...);

/* From now on none is given twice, as by work that is begun again. */
void cf_warn_only_once(void);

/* Zeroed memory, or NULL and an error. */
void *cf_alloc(size_t count, size_t size);

/* The same, for munmap(), of a large table. It costs only what is used. */
void *cf_map_table(size_t size);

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
