// SPDX-License-Identifier: GPL-2.0-or-later
#include "view/json/writer.h"
#include "view/strings.h"

/* Room for any number, and for any byte of a string */
#define ITEM_SIZE	32
#define ESCAPE_SIZE	sizeof("\\u0000")

/* A string is written in pieces of so many bytes. */
#define PIECE_SIZE	64

static void flush_text(struct cf_json *json)
{
	fwrite_unlocked(json->text, 1, json->length, json->out);
	json->length = 0;
}

static inline char *make_room(struct cf_json *json, size_t size)
{
	if (json->length + size > sizeof(json->text))
		flush_text(json);
	return json->text + json->length;
}

static inline void keep_up_to(struct cf_json *json, const char *end)
{
	json->length = end - json->text;
}

static inline void add_char(struct cf_json *json, char c)
{
	*make_room(json, 1) = c;
	json->length++;
}

static void add_verbatim(struct cf_json *json, const char *text)
{
	while (*text)
		add_char(json, *text++);
}

static inline char *put_quoted(char *to, u8 byte)
{
	if (byte < ' ')
		return to + sprintf(to, "\\u%04x", byte);
	if (byte == '"' || byte == '\\')
		*to++ = '\\';
	*to++ = (char)byte;
	return to;
}

static void add_quoted(struct cf_json *json, const char *text)
{
	add_char(json, '"');
	while (*text) {
		char *to = make_room(json, PIECE_SIZE * ESCAPE_SIZE);

		for (int i = 0; i < PIECE_SIZE && *text; i++)
			to = put_quoted(to, *text++);
		keep_up_to(json, to);
	}
	add_char(json, '"');
}

static void add_key(struct cf_json *json, const char *key)
{
	if (json->needs_comma)
		add_char(json, ',');
	json->needs_comma = true;
	if (key) {
		add_quoted(json, key);
		add_char(json, ':');
	}
}

static void open_with(struct cf_json *json, const char *key, char bracket)
{
	add_key(json, key);
	add_char(json, bracket);
	json->needs_comma = false;
}

static void close_with(struct cf_json *json, char bracket)
{
	add_char(json, bracket);
	json->needs_comma = true;
}

void cf_json_open_object(struct cf_json *json, const char *key)
{
	open_with(json, key, '{');
}

void cf_json_close_object(struct cf_json *json)
{
	close_with(json, '}');
}

void cf_json_open_list(struct cf_json *json, const char *key)
{
	open_with(json, key, '[');
}

void cf_json_close_list(struct cf_json *json)
{
	close_with(json, ']');
}

void cf_json_start(struct cf_json *json, FILE *out, const char *before)
{
	json->view = NULL;
	json->out = out;
	json->needs_comma = false;
	json->length = 0;
	add_verbatim(json, before);
	cf_json_open_object(json, NULL);
}

void cf_json_finish(struct cf_json *json, const char *after)
{
	cf_json_close_object(json);
	add_verbatim(json, after);
	flush_text(json);
}

void cf_json_string(struct cf_json *json, const char *key, const char *text)
{
	add_key(json, key);
	add_quoted(json, text);
}

static void add_digits(struct cf_json *json, u64 value, int least)
{
	keep_up_to(json, cf_put_decimal(make_room(json, ITEM_SIZE), value, least));
}

void cf_json_signed(struct cf_json *json, const char *key, s64 value)
{
	add_key(json, key);
	if (value < 0)
		add_char(json, '-');
	add_digits(json, value < 0 ? -(u64)value : (u64)value, 1);
}

void cf_json_unsigned(struct cf_json *json, const char *key, u64 value)
{
	add_key(json, key);
	add_digits(json, value, 1);
}

void cf_json_thousandths(struct cf_json *json, const char *key, u64 thousandths)
{
	cf_json_unsigned(json, key, thousandths / 1000);
	add_char(json, '.');
	add_digits(json, thousandths % 1000, 3);
}

void cf_json_bool(struct cf_json *json, const char *key, bool value)
{
	add_key(json, key);
	add_verbatim(json, value ? "true" : "false");
}

void cf_json_null(struct cf_json *json, const char *key)
{
	add_key(json, key);
	add_verbatim(json, "null");
}
