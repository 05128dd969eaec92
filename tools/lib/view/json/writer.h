/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Writes a JSON object, member by member. There may be millions, so this allocates nothing, and
 * nothing here can fail but the stream. Inside a list, each @key is NULL.
 */
#ifndef CF_VIEW_JSON_WRITER_H
#define CF_VIEW_JSON_WRITER_H

#include <stdio.h>

#include "base/base.h"

struct cf_view;

struct cf_json {
	const struct cf_view *view;	/* for those who add members */
	FILE *out;
	bool needs_comma;
	size_t length;
	char text[1024];		/* has yet to go to the stream */
};

/* Begins the outermost object. What comes @before and @after it is written as it is. */
void cf_json_start(struct cf_json *json, FILE *out, const char *before);
void cf_json_finish(struct cf_json *json, const char *after);

void cf_json_open_object(struct cf_json *json, const char *key);
void cf_json_close_object(struct cf_json *json);
void cf_json_open_list(struct cf_json *json, const char *key);
void cf_json_close_list(struct cf_json *json);

void cf_json_string(struct cf_json *json, const char *key, const char *text);
void cf_json_signed(struct cf_json *json, const char *key, s64 value);
void cf_json_unsigned(struct cf_json *json, const char *key, u64 value);
void cf_json_bool(struct cf_json *json, const char *key, bool value);
void cf_json_null(struct cf_json *json, const char *key);

/* As a number with three decimals */
void cf_json_thousandths(struct cf_json *json, const char *key, u64 thousandths);

#endif
