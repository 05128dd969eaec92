/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Machine code, by address. */
#ifndef CF_CAPTURE_CODE_H
#define CF_CAPTURE_CODE_H

#include "base/base.h"

#define CF_MAX_CODE	(2 * GIB)

struct cf_code_range {
	u64 address;
	struct cf_bytes bytes;
};

struct cf_code {
	DECLARE_VEC(ranges, struct cf_code_range);
	u64 size;
};

/**
 * cf_code_add() - add a copy of some code
 * @code: the code
 * @address: a virtual address
 * @bytes: the code. If it is always NULL, the result only says where code is, and cannot be read.
 * @size: in bytes
 *
 * Return: 0, or -1 past the last address or CF_MAX_CODE, or for want of memory.
 */
int cf_code_add(struct cf_code *code, u64 address, const u8 *bytes, size_t size);

/**
 * cf_code_finish() - sort the ranges, and join those that touch
 * @code: the code
 *
 * Return: 0, or -1 if two overlap or memory is lacking.
 */
int cf_code_finish(struct cf_code *code);

/**
 * cf_code_free() - free the code, and leave it empty
 * @code: the code
 */
void cf_code_free(struct cf_code *code);

/**
 * cf_code_find() - find the range that holds an address
 * @code: after cf_code_finish(), or added in order of address
 * @address: a virtual address
 *
 * Return: the range, or NULL.
 */
const struct cf_code_range *cf_code_find(const struct cf_code *code, u64 address);

/**
 * cf_code_read() - copy code, as far as there is any
 * @code: the code
 * @address: a virtual address
 * @to: the buffer
 * @size: in bytes
 *
 * Return: how many bytes were copied.
 */
size_t cf_code_read(const struct cf_code *code, u64 address, void *to, size_t size);

static inline u64 cf_code_range_end(const struct cf_code_range *range)
{
	return range->address + range->bytes.count;
}

#endif
