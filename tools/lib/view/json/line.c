// SPDX-License-Identifier: GPL-2.0-or-later
/* A history's lines as JSON. */
#include "code/disassemble.h"
#include "stack/names.h"
#include "view/json/json.h"

static void add_insn(struct cf_json *json, const struct cf_line *line)
{
	char text[CF_INSN_TEXT_SIZE];
	struct cf_location_keys keys = *CF_LOCATION_KEYS("operand_");
	struct cf_function variable;
	struct cf_site operand = cf_disassemble_line(json->view, line, text, &variable);

	cf_json_string(json, "text", text);
	if (operand.function == &variable)
		keys.function = "operand_variable";
	if (operand.function)
		cf_json_location(json, &keys, operand.function, operand.address);
}

static void add_details(struct cf_json *json, const struct cf_line *line)
{
	switch (line->kind) {
	case CF_LINE_THREAD:
		if (line->thread)
			cf_json_rest_of_thread(json, line->thread);
		return;
	case CF_LINE_GAP:
		cf_json_string(json, "cause", cf_gap_name(line->gap));
		if (line->address)
			cf_json_address(json, "address", line->address);
		if (line->duration)
			cf_json_duration(json, "duration_ns", (s64)line->duration);
		return;
	case CF_LINE_RECURSION:
		cf_json_signed(json, "calls", line->period);
		cf_json_unsigned(json, "count", line->count);
		return;
	case CF_LINE_LOOP:
		cf_json_unsigned(json, "count", line->count);
		return;
	case CF_LINE_SKIPPED:
		return;
	case CF_LINE_INTERRUPT:
		cf_json_name(json, "name", cf_interrupt_name_of(line) ?: "interrupt", SIZE_MAX);
		if (line->served)
			cf_json_location(json, CF_LOCATION_KEYS("handler_"), line->served,
					 line->served->address);
		cf_json_bool(json, "returned", line->returned);
		cf_json_unsigned(json, "count", line->count);
		break;
	case CF_LINE_CALL:
		cf_json_unsigned(json, "count", line->count);
		break;
	case CF_LINE_FIRMWARE:
		if (line->duration)
			cf_json_duration(json, line->is_at_most ? "max_duration_ns" : "duration_ns",
					 (s64)line->duration);
		break;
	case CF_LINE_STRAY:
	case CF_LINE_BRANCH:
		cf_json_string(json, "branch", cf_branch_name(line->branch));
		break;
	case CF_LINE_INSN:
	case CF_LINE_FAULTING_INSN:
		add_insn(json, line);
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
		cf_json_bool(json, "tail_call", true);
	if (json->view->annotation)
		cf_json_annotation(json, line);
	cf_json_origin(json, "source", cf_origin_of_line(json->view, line));
}

int cf_json_line(const struct cf_view *view, const struct cf_line *line)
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
		[CF_LINE_FAULTING_INSN]	= "faulting_insn",
		[CF_LINE_SKIPPED]	= "skipped",
	};
	struct cf_json json = cf_json_begin(view, types[line->kind]);

	if (view->cpu != CF_UNKNOWN)
		cf_json_signed(&json, "cpu", view->cpu);
	if (view->thread)
		cf_json_signed(&json, "pid", view->thread->pid);
	if (line->context)
		cf_json_string(&json, "context", cf_context_name(line->context));
	cf_json_time(&json, line->time);
	if (view->is_merged && line->moment.latest) {
		cf_json_instant(&json, "earliest_ns", line->moment.earliest);
		cf_json_instant(&json, "latest_ns", line->moment.latest);
		cf_json_bool(&json, "unordered", view->is_unordered);
	}
	cf_json_signed(&json, "depth", line->depth);
	add_details(&json, line);
	return cf_json_end(&json);
}

int cf_json_coverage(const struct cf_view *view, u64 time, bool is_complete)
{
	struct cf_json json = cf_json_begin(view, "coverage");

	cf_json_time(&json, time);
	cf_json_bool(&json, "complete", is_complete);
	return cf_json_end(&json);
}

int cf_json_filter(const struct cf_view *view)
{
	const struct cpuflight_system *system = &view->recording->capture->system;
	struct cf_json json = cf_json_begin(view, "filter");

	cf_json_name(&json, "only", system->only, sizeof(system->only));
	return cf_json_end(&json);
}
