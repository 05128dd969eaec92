// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>

#include "code/disassemble.h"
#include "stack/names.h"
#include "view/json/json.h"
#include "view/text/text.h"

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

void cf_json_duration(struct cf_json *json, const char *key, s64 ticks)
{
	u64 hz = json->view->recording->capture->system.clock_hz;
	__int128 scaled = (__int128)ticks * 1000000000;

	if (hz)
		cf_json_add(json, key, json_object_new_int64((s64)(scaled / hz)));
}

static void add_address(struct cf_json *json, const char *key, u64 address)
{
	char text[32];

	snprintf(text, sizeof(text), "0x%llx", address);
	cf_json_add(json, key, json_object_new_string(text));
}

void cf_json_location(struct cf_json *json, const struct cf_location_keys *keys,
		      const struct cf_function *function, u64 address)
{
	add_address(json, keys->address, address);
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

		cf_json_name(&line, "function", origin->at[i].function, SIZE_MAX);
		cf_json_name(&line, "file", origin->at[i].file, SIZE_MAX);
		cf_json_add(&line, "line", json_object_new_int(origin->at[i].line));
		if (line.failed || json_object_array_add(list, line.object)) {
			json_object_put(line.object);
			json->failed = true;
		}
	}
	cf_json_add(json, key, list);
}

static void add_instant(struct cf_json *json, const char *key, u64 time)
{
	if (time && time != UINT64_MAX)
		cf_json_duration(json, key, (s64)(time - json->view->recording->zero_time));
}

void cf_json_time(struct cf_json *json, u64 time)
{
	u64 ns;

	add_instant(json, "time_ns", time);
	if (time && json->view->is_merged &&
	    !cf_time_to_log(json->view->recording->capture, time, &ns))
		cf_json_add(json, "log_time_ns", json_object_new_uint64(ns));
}

static void add_details(struct cf_json *json, const struct cf_line *line)
{
	char text[CF_INSN_TEXT_SIZE];

	switch (line->kind) {
	case CF_LINE_THREAD:
		if (line->thread)
			cf_json_thread(json, line->thread);
		return;
	case CF_LINE_GAP:
		cf_json_add(json, "cause", json_object_new_string(cf_gap_name(line->gap)));
		if (line->address)
			add_address(json, "address", line->address);
		return;
	case CF_LINE_RECURSION:
		cf_json_add(json, "calls", json_object_new_int(line->period));
		cf_json_add(json, "count", json_object_new_uint64(line->count));
		return;
	case CF_LINE_LOOP:
		cf_json_add(json, "count", json_object_new_uint64(line->count));
		return;
	case CF_LINE_SKIPPED:
		return;
	case CF_LINE_INTERRUPT:
		cf_json_name(json, "name", cf_interrupt_name_of(line) ?: "interrupt", SIZE_MAX);
		cf_json_add(json, "returned", json_object_new_boolean(line->returned));
		cf_json_add(json, "count", json_object_new_uint64(line->count));
		break;
	case CF_LINE_CALL:
		cf_json_add(json, "count", json_object_new_uint64(line->count));
		break;
	case CF_LINE_FIRMWARE:
		if (line->duration)
			cf_json_duration(json, line->is_at_most ? "max_duration_ns" : "duration_ns",
					 (s64)line->duration);
		break;
	case CF_LINE_STRAY:
	case CF_LINE_BRANCH:
		cf_json_add(json, "branch", json_object_new_string(cf_branch_name(line->branch)));
		break;
	case CF_LINE_INSN:
		cf_disassemble(&json->view->recording->decoding.versions, line->address,
			       line->moment.earliest, text);
		cf_json_add(json, "text", json_object_new_string(text));
		break;
	default:
		break;
	}

	cf_json_location(json, CF_LOCATION_KEYS(""), line->function, line->address);
	if (line->kind == CF_LINE_STRAY && line->expected)
		cf_json_location(json, CF_LOCATION_KEYS("expected_"), line->expected_function,
				 line->expected);
	if (line->has_from)
		cf_json_location(json, CF_LOCATION_KEYS("from_"), line->from_function, line->from);
	if (line->replaced)
		cf_json_location(json, CF_LOCATION_KEYS("replaced_"), line->replaced,
				 line->address);
	if (line->is_tail_call)
		cf_json_add(json, "tail_call", json_object_new_boolean(true));
	cf_json_origin(json, "source", cf_origin_of_line(json->view, line));
}

int cf_print_json_line(const struct cf_view *view, const struct cf_line *line)
{
	static const char * const types[] = {
		[CF_LINE_THREAD]	= "thread",
		[CF_LINE_GAP]		= "gap",
		[CF_LINE_INTERRUPT]	= "interrupt",
		[CF_LINE_ENTER]		= "enter",
		[CF_LINE_LEAVE]		= "leave",
		[CF_LINE_CALL]		= "call",
		[CF_LINE_OUTER]		= "outer",
		[CF_LINE_LOOP]		= "loop",
		[CF_LINE_RECURSION]	= "recursion",
		[CF_LINE_STRAY]		= "stray",
		[CF_LINE_FIRMWARE]	= "firmware",
		[CF_LINE_ABORT]		= "abort",
		[CF_LINE_BRANCH]	= "branch",
		[CF_LINE_INSN]		= "insn",
		[CF_LINE_SKIPPED]	= "skipped",
	};
	struct cf_json json = cf_json_begin(view, types[line->kind]);

	cf_json_add(&json, "cpu", json_object_new_int64(view->cpu));
	if (view->thread)
		cf_json_add(&json, "pid", json_object_new_int64(view->thread->pid));
	if (line->context)
		cf_json_add(&json, "context",
			    json_object_new_string(cf_context_name(line->context)));
	cf_json_time(&json, line->time);
	if (view->is_merged && line->moment.latest) {
		add_instant(&json, "earliest_ns", line->moment.earliest);
		add_instant(&json, "latest_ns", line->moment.latest);
		cf_json_add(&json, "unordered", json_object_new_boolean(view->is_unordered));
	}
	cf_json_add(&json, "depth", json_object_new_int(line->depth));
	add_details(&json, line);
	return cf_json_end(&json);
}
