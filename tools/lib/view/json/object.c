// SPDX-License-Identifier: GPL-2.0-or-later
#include "view/json/json.h"

struct cf_json cf_json_begin(const struct cf_view *view, const char *type)
{
	struct cf_json json;

	cf_json_start(&json, view->out, "");
	json.view = view;
	cf_json_string(&json, "type", type);
	return json;
}

int cf_json_end(struct cf_json *json)
{
	cf_json_finish(json, "\n");
	return cf_view_check(json->view);
}

void cf_json_name(struct cf_json *json, const char *key, const char *bytes, size_t size)
{
	char text[CF_TEXT_SIZE];

	cf_json_string(json, key, cf_escape(text, bytes, size));
}

void cf_json_thread(struct cf_json *json, const struct cpuflight_thread *thread)
{
	cf_json_signed(json, "pid", thread->pid);
	cf_json_rest_of_thread(json, thread);
}

void cf_json_rest_of_thread(struct cf_json *json, const struct cpuflight_thread *thread)
{
	cf_json_signed(json, "tgid", thread->tgid);
	cf_json_name(json, "comm", thread->comm, sizeof(thread->comm));
}

void cf_json_ticks(struct cf_json *json, const char *key, s64 ticks, u64 hz)
{
	__int128 scaled = (__int128)ticks * 1000000000;

	if (hz)
		cf_json_signed(json, key, (s64)(scaled / hz));
}

void cf_json_duration(struct cf_json *json, const char *key, s64 ticks)
{
	cf_json_ticks(json, key, ticks, json->view->recording->capture->system.clock_hz);
}

void cf_json_address(struct cf_json *json, const char *key, u64 address)
{
	char text[32];

	*cf_put_hex(text, address) = '\0';
	cf_json_string(json, key, text);
}

void cf_json_location(struct cf_json *json, const struct cf_location_keys *keys,
		      const struct cf_function *function, u64 address)
{
	cf_json_address(json, keys->address, address);
	if (!function)
		return;
	cf_json_name(json, keys->function, function->name, SIZE_MAX);
	cf_json_signed(json, keys->offset, (s64)(address - function->address));
	if (*function->module)
		cf_json_name(json, keys->module, function->module, SIZE_MAX);
	if (function->fate)
		cf_json_string(json, keys->gone, cf_fate_name(function->fate));
}

void cf_json_origin(struct cf_json *json, const char *key, const struct cf_origin *origin)
{
	if (!origin)
		return;
	cf_json_open_list(json, key);
	for (size_t i = 0; i < origin->count; i++) {
		cf_json_open_object(json, NULL);
		cf_json_name(json, "function", origin->data[i].function, SIZE_MAX);
		cf_json_name(json, "file", origin->data[i].file, SIZE_MAX);
		cf_json_signed(json, "line", origin->data[i].line);
		cf_json_close_object(json);
	}
	cf_json_close_list(json);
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
		cf_json_unsigned(json, "log_time_ns", ns);
}
