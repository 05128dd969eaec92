// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <errno.h>
#include <search.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/base.h"
#include "base/progress.h"

static _Thread_local char error_text[CF_ERROR_SIZE];
static atomic_bool lacks_memory;

bool cf_starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

const char *cf_error(void)
{
	return error_text;
}

void cf_error_set(const char *format, ...)
{
	va_list args;

	if (errno == ENOMEM && strstr(format, "%m"))
		lacks_memory = true;
	va_start(args, format);
	vsnprintf(error_text, sizeof(error_text), format, args);
	va_end(args);
}

void cf_note_no_memory(void)
{
	lacks_memory = true;
	cf_error_set("out of memory");
}

int cf_check_memory(void)
{
	return lacks_memory ? cf_no_memory() : 0;
}

int cf_end_job(int err)
{
	err = cf_check_memory() ?: err;
	lacks_memory = false;
	return err;
}

void cf_error_prefix(const char *format, ...)
{
	char prefix[sizeof(error_text)], cause[sizeof(error_text)];
	va_list args;

	va_start(args, format);
	vsnprintf(prefix, sizeof(prefix), format, args);
	va_end(args);
	memcpy(cause, error_text, sizeof(cause));
	cf_error_set("%s: %s", prefix, cause);
}

static bool warns_only_once;

void cf_warn_only_once(void)
{
	warns_only_once = true;
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(a, b);
}

static bool is_repeated(const char *text)
{
	static void *given;
	char *copy = strdup(text), **first = copy ? tsearch(copy, &given, compare_texts) : NULL;

	if (first && *first == copy)
		return false;
	free(copy);
	return first;
}

void cf_warn(const char *format, ...)
{
	char text[2 * sizeof(error_text)], escaped[4 * sizeof(text)], *to = escaped;
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (lacks_memory || (warns_only_once && is_repeated(text)))
		return;

	for (const char *from = text; *from; from++) {
		if (*from >= ' ' && *from <= '~')
			*to++ = *from;
		else
			to += sprintf(to, "\\x%02x", (u8)*from);
	}
	cf_progress_hide();
	fprintf(stderr, "cpuflight: %.*s\n", (int)(to - escaped), escaped);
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
