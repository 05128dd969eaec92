// SPDX-License-Identifier: GPL-2.0-or-later

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "base/base.h"

bool cf_starts_with(const char *text, const char *prefix)
{
	while (*prefix && *text == *prefix) {
		text++;
		prefix++;
	}
	return !*prefix;
}

bool cf_parse_hex(const char *text, u8 *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++, text += 2) {
		text += *text == '-';
		if (!isxdigit((u8)text[0]) || !isxdigit((u8)text[1]))
			return false;
		bytes[i] = strtoul((char []) { text[0], text[1], '\0' }, NULL, 16);
	}
	return true;
}

bool cf_is_zeros(const void *bytes, size_t size)
{
	const u8 *at = bytes;

	return !size || (!at[0] && !memcmp(at, at + 1, size - 1));
}

void *cf_alloc(size_t count, size_t size)
{
	void *memory = calloc(count ?: 1, size);

	if (!memory)
		cf_note_no_memory();
	return memory;
}

void *cf_map_table(size_t size)
{
	void *table = mmap(NULL, size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (table == MAP_FAILED) {
		cf_note_no_memory();
		return NULL;
	}
	return table;
}

void cf_prefer_huge_pages(void *memory, size_t size)
{
	size_t offset = (uintptr_t)memory % sysconf(_SC_PAGESIZE);

	madvise((u8 *)memory - offset, size + offset, MADV_HUGEPAGE);
}

u64 cf_now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}
