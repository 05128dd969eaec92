// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>

#include "capture/code.h"

int cf_code_add(struct cf_code *code, u64 address, const u8 *bytes, size_t size)
{
	if (!size)
		return 0;
	if (size > UINT64_MAX - address)
		return cf_fail("the code at 0x%llx runs past the last address", address);
	if (size > CF_MAX_CODE - code->size)
		return cf_fail("there is more code than the limit of %llu GiB", CF_MAX_CODE / GIB);

	if (!code->ranges.count || cf_code_range_end(vec_last(&code->ranges)) != address) {
		if (!vec_grow(&code->ranges, 1))
			return -1;
		vec_last(&code->ranges)->address = address;
	}
	code->size += size;
	if (bytes)
		return vec_append(&vec_last(&code->ranges)->bytes, bytes, size);
	vec_last(&code->ranges)->bytes.count += size;
	return 0;
}

static int compare_ranges(const void *a, const void *b)
{
	const struct cf_code_range *first = a, *second = b;

	return compare_u64(first->address, second->address);
}

/* The same code makes the same ranges, in whatever order its pieces came. */
static int join_ranges(struct cf_code *code)
{
	struct cf_code joined = {};
	int err = 0;

	vec_for_each(range, &code->ranges)
		err = err ?: cf_code_add(&joined, range->address, range->bytes.data,
					 range->bytes.count);
	cf_code_free(code);
	*code = joined;
	return err;
}

int cf_code_finish(struct cf_code *code)
{
	bool some_touch = false;

	vec_sort(&code->ranges, compare_ranges);
	for (size_t i = 1; i < code->ranges.count; i++) {
		const struct cf_code_range *range = &code->ranges.data[i];

		if (range->address < cf_code_range_end(range - 1))
			return cf_fail("two pieces of code overlap at 0x%llx", range->address);
		some_touch |= range->address == cf_code_range_end(range - 1);
	}
	return some_touch ? join_ranges(code) : 0;
}

void cf_code_free(struct cf_code *code)
{
	vec_for_each(range, &code->ranges)
		free(range->bytes.data);
	free(code->ranges.data);
	*code = (struct cf_code) {};
}

const struct cf_code_range *cf_code_find(const struct cf_code *code, u64 address)
{
	size_t rank = vec_rank(&code->ranges, address, address);

	if (!rank || address >= cf_code_range_end(&code->ranges.data[rank - 1]))
		return NULL;
	return &code->ranges.data[rank - 1];
}

size_t cf_code_read(const struct cf_code *code, u64 address, void *to, size_t size)
{
	const struct cf_code_range *range;
	size_t done = 0, part;

	for (; done < size && (range = cf_code_find(code, address)); address += part) {
		part = min_u64(size - done, cf_code_range_end(range) - address);
		memcpy((u8 *)to + done, range->bytes.data + (address - range->address), part);
		done += part;
	}
	return done;
}
