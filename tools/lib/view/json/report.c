// SPDX-License-Identifier: GPL-2.0-or-later
/* The report as JSON. */
#include "view/json/json.h"

int cf_json_report_heading(const struct cf_view *view)
{
	const struct cf_capture *capture = view->recording->capture;
	struct cf_json json = cf_json_begin(view, "recording");

	cf_json_name(&json, "release", capture->system.release, sizeof(capture->system.release));
	cf_json_add(&json, "protocol",
		    json_object_new_string(view->recording->cpus.data[0].trace.protocol->name));
	cf_json_add(&json, "cpus", json_object_new_uint64(capture->cpus.count));
	cf_json_add(&json, "cause", json_object_new_string(cf_cause_name(capture->trigger.cause)));
	if (capture->trigger.cause && capture->trigger.cause != CF_UNKNOWN &&
	    capture->trigger.cause != CPUFLIGHT_CAUSE_RESET &&
	    capture->trigger.cause != CPUFLIGHT_CAUSE_SHUTDOWN) {
		cf_json_add(&json, "cpu", json_object_new_int64(capture->trigger.cpu));
		cf_json_thread(&json, &capture->trigger.thread);
	}
	if (capture->trigger.reason[0])
		cf_json_name(&json, "reason", capture->trigger.reason,
			     sizeof(capture->trigger.reason));
	return cf_json_end(&json);
}

static void add_loop(struct cf_json *json, const struct cf_loop *loop)
{
	cf_json_location(json, CF_LOCATION_KEYS("loop_"), loop->function, loop->first);
	cf_json_location(json, CF_LOCATION_KEYS("loop_end_"), loop->function, loop->last);
	if (loop->rounds)
		cf_json_add(json, "loop_rounds", json_object_new_uint64(loop->rounds));
	cf_json_origin(json, "loop_source",
		       cf_origin_of(json->view->debuginfo, loop->function, loop->last));
}

int cf_json_report_cpu(struct cf_view *view, const struct cf_cpu_report *cpu)
{
	const struct cf_summary *summary = &cpu->summary;
	struct cf_json json = cf_json_begin(view, "cpu");

	cf_json_add(&json, "cpu", json_object_new_int64(cpu->desc->cpu));
	if (cpu->thread)
		cf_json_thread(&json, cpu->thread);
	if (cpu->desc->stop_cause)
		cf_json_add(&json, "stopped_by",
			    json_object_new_string(cf_cause_name(cpu->desc->stop_cause)));
	cf_json_duration(&json, "history_ns", (s64)summary->recorded);
	cf_json_duration(&json, "examined_ns", (s64)summary->examined);
	if (summary->on_cpu)
		cf_json_duration(&json, "on_cpu_ns", (s64)summary->on_cpu);
	cf_json_add(&json, "gaps", json_object_new_int64(summary->gaps));
	cf_json_add(&json, "exact_end", json_object_new_boolean(summary->history->ending.exact));
	cf_json_add(&json, "in_user_mode", json_object_new_boolean(summary->in_user_mode));
	if (cpu->is_looping)
		add_loop(&json, &summary->loop);
	return cf_json_end(&json) ?: cf_tail_replay(&summary->tail, cf_print_line, view);
}

int cf_json_log_line(const struct cf_view *view, const char *text)
{
	struct cf_json json = cf_json_begin(view, "log");

	cf_json_add(&json, "text", json_object_new_string(text));
	return cf_json_end(&json);
}
