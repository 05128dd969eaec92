// SPDX-License-Identifier: GPL-2.0-or-later

#include <errno.h>
#include <stdio.h>

#include "view/json/json.h"

struct cf_json cf_json_begin(const struct cf_view *view, const char *type)
{
	struct cf_json json = { .view = view, .object = json_object_new_object() };

	cf_json_add(&json, "type", json_object_new_string(type));
	return json;
}

int cf_json_end(struct cf_json *json)
{
	const char *text = NULL;

	/* json-c leaves out what it has no memory for, and says nothing. */
	errno = 0;
	if (!json->failed)
		text = json_object_to_json_string_ext(json->object, JSON_C_TO_STRING_NOSLASHESCAPE);
	if (errno == ENOMEM)
		text = NULL;
	if (text)
		fprintf(json->view->out, "%s\n", text);
	json_object_put(json->object);
	return text ? 0 : cf_no_memory();
}

void cf_json_add(struct cf_json *json, const char *key, struct json_object *value)
{
	if (!json->object || !value ||
	    json_object_object_add_ex(json->object, key, value, JSON_C_OBJECT_ADD_CONSTANT_KEY)) {
		json_object_put(value);
		json->failed = true;
	}
}

void cf_json_append(struct cf_json *json, struct json_object *list, struct cf_json *entry)
{
	if (!list || entry->failed || !entry->object ||
	    json_object_array_add(list, entry->object)) {
		json_object_put(entry->object);
		json->failed = true;
	}
}

void cf_json_name(struct cf_json *json, const char *key, const char *bytes, size_t size)
{
	char text[CF_TEXT_SIZE];

	cf_json_add(json, key, json_object_new_string(cf_escape(text, bytes, size)));
}

void cf_json_thread(struct cf_json *json, const struct cpuflight_thread *thread)
{
	cf_json_add(json, "pid", json_object_new_int64(thread->pid));
	cf_json_add(json, "tgid", json_object_new_int64(thread->tgid));
	cf_json_name(json, "comm", thread->comm, sizeof(thread->comm));
}

void cf_json_ticks(struct cf_json *json, const char *key, s64 ticks, u64 hz)
{
	__int128 scaled = (__int128)ticks * 1000000000;

	if (hz)
		cf_json_add(json, key, json_object_new_int64((s64)(scaled / hz)));
}

void cf_json_duration(struct cf_json *json, const char *key, s64 ticks)
{
	cf_json_ticks(json, key, ticks, json->view->recording->capture->system.clock_hz);
}

void cf_json_address(struct cf_json *json, const char *key, u64 address)
{
	char text[32];

	snprintf(text, sizeof(text), "0x%llx", address);
	cf_json_add(json, key, json_object_new_string(text));
}

void cf_json_location(struct cf_json *json, const struct cf_location_keys *keys,
		      const struct cf_function *function, u64 address)
{
	cf_json_address(json, keys->address, address);
	if (!function)
		return;
	cf_json_name(json, keys->function, function->name, SIZE_MAX);
	cf_json_add(json, keys->offset, json_object_new_int64((s64)(address - function->address)));
	if (*function->module)
		cf_json_name(json, keys->module, function->module, SIZE_MAX);
	if (function->fate)
		cf_json_add(json, keys->gone, json_object_new_string(cf_fate_name(function->fate)));
}

void cf_json_origin(struct cf_json *json, const char *key, const struct cf_origin *origin)
{
	struct json_object *list;

	if (!origin)
		return;
	list = json_object_new_array();
	for (size_t i = 0; list && i < origin->count; i++) {
		struct cf_json line = { json->view, json_object_new_object() };

		cf_json_name(&line, "function", origin->data[i].function, SIZE_MAX);
		cf_json_name(&line, "file", origin->data[i].file, SIZE_MAX);
		cf_json_add(&line, "line", json_object_new_int(origin->data[i].line));
		cf_json_append(json, list, &line);
	}
	cf_json_add(json, key, list);
}

void cf_json_instant(struct cf_json *json, const char *key, u64 time)
{
	if (time && time != UINT64_MAX)
		cf_json_duration(json, key, (s64)(time - json->view->recording->zero_time));
}

void cf_json_time(struct cf_json *json, u64 time)
{
	u64 ns;

	cf_json_instant(json, "time_ns", time);
	if (time && json->view->is_merged &&
	    !cf_time_to_log(json->view->recording->capture, time, &ns))
		cf_json_add(json, "log_time_ns", json_object_new_uint64(ns));
}
