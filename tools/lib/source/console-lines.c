// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A line's fields have fixed widths and a checksum. So escape sequences, and all characters that
 * a line never has, can be dropped. If it has been wrapped, each row may have been given a prefix,
 * such as a time, and the checksum tells how long that is.
 */
#include <ctype.h>
#include <zlib.h>

#include "source/console-lines.h"

#define MARKER		"cpuflight:"
#define ESCAPE		0x1b

/* What is left of a prefix, and of a line with all of its rows' prefixes */
#define MAX_PREFIX	96
#define MAX_SPAN	(2 * KIB)

/* Each costs a try of every length of prefix. After so many, only the last good one is tried. */
#define MAX_FAILURES	100000

struct cursor {
	const char *pos, *end;
	size_t prefix;
};

static char scan_char(struct cursor *text)
{
	while (text->pos < text->end && *text->pos == '\n') {
		size_t left = text->end - ++text->pos;
		const char *row_end = memchr(text->pos, '\n', min_u64(left, text->prefix));

		text->pos = row_end ?: text->pos + min_u64(left, text->prefix);
	}
	if (text->pos == text->end)
		return '\0';
	return *text->pos++;
}

static bool scan_word(struct cursor *text, const char *word)
{
	while (*word && scan_char(text) == *word)
		word++;
	return !*word;
}

static bool scan_number(struct cursor *text, size_t digits, u32 base, u32 *value)
{
	for (*value = 0; digits--;) {
		char next = scan_char(text);
		u32 digit = isdigit(next) ? next - '0' : next - 'a' + 10;

		if (!isxdigit(next) || digit >= base)
			return false;
		*value = *value * base + digit;
	}
	return true;
}

static bool scan_bytes(struct cursor *text, u8 *bytes, size_t size)
{
	u32 value;

	for (; size && scan_number(text, 2, 16, &value); size--)
		*bytes++ = value;
	return !size;
}

enum verdict { NO_LINE, BAD_LINE, GOOD_LINE };

static enum verdict parse_line(struct cursor text, struct cpuflight_console_line *line)
{
	u32 crc;

	if (!scan_word(&text, MARKER) || !scan_bytes(&text, line->id, sizeof(line->id)))
		return NO_LINE;
	line->kind = (u8)scan_char(&text);
	if (!scan_number(&text, 3, 10, &line->number) || !scan_word(&text, "/"))
		return NO_LINE;
	return scan_number(&text, 3, 10, &line->total) && line->number < line->total &&
	       scan_bytes(&text, line->data, sizeof(line->data)) &&
	       scan_number(&text, 8, 16, &crc) && crc == crc32(0, (u8 *)line, sizeof(*line)) ?
	       GOOD_LINE : BAD_LINE;
}

/* As far as its row goes */
static bool has_marker(struct cursor text)
{
	const char *wanted = MARKER;

	for (; *wanted && text.pos < text.end && *text.pos == *wanted; text.pos++)
		wanted++;
	return !*wanted || (text.pos < text.end && *text.pos == '\n');
}

static int try_line(struct cf_line_finder *finder, struct cursor text)
{
	struct cpuflight_console_line line;
	enum verdict best;

	text.prefix = finder->prefix;
	best = parse_line(text, &line);
	for (size_t prefix = 0; best != GOOD_LINE && prefix <= MAX_PREFIX; prefix++) {
		text.prefix = prefix;
		best = max_u64(best, parse_line(text, &line));
		if (finder->failures >= MAX_FAILURES)
			break;
	}
	if (best == GOOD_LINE) {
		finder->prefix = text.prefix;
		return finder->found(finder->context, &line);
	}
	finder->bad_lines += best == BAD_LINE;
	finder->failures++;
	return 0;
}

/* For lines that begin in the first @size characters, which are then dropped */
static int search_text(struct cf_line_finder *finder, size_t size)
{
	const char *text = finder->text, *end = text + finder->size;

	for (const char *at = text; (at = memchr(at, *MARKER, text + size - at)); at++) {
		struct cursor cursor = { at, at + min_u64(end - at, MAX_SPAN) };

		if (has_marker(cursor) && try_line(finder, cursor))
			return -1;
	}
	finder->size -= size;
	memmove(finder->text, text + size, finder->size);
	return 0;
}

/* By ECMA-48. None outlasts its row, so that noise on the wire cannot swallow a log. */
static bool is_in_sequence(struct cf_line_finder *finder, u8 next)
{
	typeof(finder->state) state = finder->state;

	if (next == '\n' || next == '\r') {
		finder->state = CF_IN_TEXT;
		return false;
	}
	if (next == ESCAPE)
		finder->state = CF_AFTER_ESCAPE;
	else if (state == CF_AFTER_ESCAPE && (next == '[' || next == ']'))
		finder->state = next == '[' ? CF_IN_CONTROL : CF_IN_STRING;
	else if ((state == CF_AFTER_ESCAPE && next >= '0') ||
		 (state == CF_IN_CONTROL && next >= '@') || (state == CF_IN_STRING && next == '\a'))
		finder->state = CF_IN_TEXT;
	return state != CF_IN_TEXT;
}

static void buffer_char(struct cf_line_finder *finder, u8 next)
{
	if (isalnum(next) || next == ':' || next == '/')
		finder->text[finder->size++] = (char)tolower(next);
	else if ((next == '\n' || next == '\r') && finder->size &&
		 finder->text[finder->size - 1] != '\n')
		finder->text[finder->size++] = '\n';
}

int cf_find_lines(struct cf_line_finder *finder, const u8 *text, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		if (!is_in_sequence(finder, text[i]))
			buffer_char(finder, text[i]);
		if (finder->size == sizeof(finder->text) &&
		    search_text(finder, finder->size - MAX_SPAN))
			return -1;
	}
	return 0;
}

int cf_find_last_lines(struct cf_line_finder *finder)
{
	return search_text(finder, finder->size);
}
