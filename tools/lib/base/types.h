/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel's names for integers, and a few of its macros. */
#ifndef CF_BASE_TYPES_H
#define CF_BASE_TYPES_H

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

/* Bytes that somebody else owns */
struct cf_span {
	const u8 *data;
	size_t size;
};

#endif
