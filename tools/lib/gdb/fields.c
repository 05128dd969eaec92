// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

#include "gdb/fields.h"

static unsigned int value_of(char digit)
{
	return isdigit((u8)digit) ? digit - '0' : tolower((u8)digit) - 'a' + 10;
}

bool cf_take(const char **text, const char *prefix)
{
	if (!cf_starts_with(*text, prefix))
		return false;
	*text += strlen(prefix);
	return true;
}

bool cf_take_number(const char **text, u64 *number)
{
	const char *at = *text;

	for (*number = 0; isxdigit((u8)*at); at++) {
		if (*number >> 60)
			return false;
		*number = *number << 4 | value_of(*at);
	}
	if (at == *text)
		return false;
	*text = at;
	return true;
}

size_t cf_take_bytes(const char *text, void *bytes, size_t room)
{
	size_t count = 0;

	for (; *text; text += 2) {
		if (count == room || !isxdigit((u8)text[0]) || !isxdigit((u8)text[1]))
			return SIZE_MAX;
		((u8 *)bytes)[count++] = value_of(text[0]) << 4 | value_of(text[1]);
	}
	return count;
}

void cf_put(struct cf_bytes *to, const char *format, ...)
{
	va_list args;
	int size;

	va_start(args, format);
	size = vsnprintf(NULL, 0, format, args);
	va_end(args);
	if (size < 0 || vec_reserve(to, size + 1))
		return;

	va_start(args, format);
	to->count += vsprintf((char *)to->data + to->count, format, args);
	va_end(args);
}

void cf_put_bytes(struct cf_bytes *to, const void *bytes, size_t size)
{
	static const char digits[] = "0123456789abcdef";

	if (vec_reserve(to, 2 * size))
		return;
	for (const u8 *byte = bytes; size--; byte++) {
		to->data[to->count++] = digits[*byte >> 4];
		to->data[to->count++] = digits[*byte & 0xf];
	}
}

void cf_put_xml(struct cf_bytes *to, const char *text)
{
	for (; *text; text++)
		cf_put(to, strchr("<>&\"'", *text) ? "&#%d;" : "%c", *text);
}
