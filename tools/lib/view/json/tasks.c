// SPDX-License-Identifier: GPL-2.0-or-later
/* A report's tasks as JSON. */
#include "view/json/json.h"

int cf_json_report_deadlock(const struct cf_view *view, const struct cf_task_report *first)
{
	struct cf_json json = cf_json_begin(view, "deadlock");
	const struct cf_task_report *task = first;

	cf_json_open_list(&json, "pids");
	for (; task; task = task->owner == first ? NULL : task->owner)
		cf_json_signed(&json, NULL, task->thread->pid);
	cf_json_close_list(&json);
	return cf_json_end(&json);
}

static void add_lock(struct cf_json *json, const struct cpuflight_sleeper *sleeper)
{
	cf_json_string(json, "lock", cf_lock_name(sleeper->lock_kind));
	if (sleeper->lock)
		cf_json_address(json, "lock_address", sleeper->lock);
	if (sleeper->lock_name[0])
		cf_json_name(json, "lock_name", sleeper->lock_name, sizeof(sleeper->lock_name));
	if (sleeper->owner)
		cf_json_signed(json, "owner_pid", sleeper->owner);
	else if (sleeper->flags & (CPUFLIGHT_SLEEPER_READERS | CPUFLIGHT_SLEEPER_OWNER_GONE))
		cf_json_string(json, "owner",
			       sleeper->flags & CPUFLIGHT_SLEEPER_READERS ? "readers" : "exited");
}

static void add_sleeper(struct cf_json *json, const struct cf_task_report *task)
{
	const struct cpuflight_sleeper *sleeper = task->sleeper;

	cf_json_string(json, "state",
		       cf_task_is_running(task) ? "running" : cf_state_name(sleeper->state));
	cf_json_unsigned(json, "slept_ns", sleeper->slept_ns);
	cf_json_unsigned(json, "count", 1ULL + sleeper->alike);
	if (sleeper->lock_kind)
		add_lock(json, sleeper);
}

static int print_frame(const struct cf_view *view, const struct cf_site *frame)
{
	struct cf_json json = cf_json_begin(view, "frame");

	cf_json_signed(&json, "pid", view->thread->pid);
	cf_json_location(&json, CF_LOCATION_KEYS(""), frame->function, frame->address);
	cf_json_origin(&json, "source",
		       cf_origin_of(view->debuginfo, frame->function, frame->address - 1));
	return cf_json_end(&json);
}

int cf_json_report_task(struct cf_view *view, const struct cf_task_report *task)
{
	struct cf_json json = cf_json_begin(view, "task");
	int err;

	cf_json_thread(&json, task->thread);
	cf_json_signed(&json, "last_cpu", task->cpu);
	cf_json_bool(&json, "accused", task->is_accused);
	cf_json_instant(&json, "left_ns", task->left);
	cf_json_sites(&json, &task->summary);
	if (task->sleeper)
		add_sleeper(&json, task);
	err = cf_json_end(&json);
	for (size_t i = 0; !err && i < task->nr_frames; i++)
		err = print_frame(view, &task->frames[i]);
	return err ?: cf_tail_replay(&task->summary.tail, cf_print_line, view);
}

int cf_json_report_more_tasks(const struct cf_view *view, size_t count, bool is_at_least)
{
	struct cf_json json = cf_json_begin(view, "more_tasks");

	cf_json_unsigned(&json, "count", count);
	cf_json_bool(&json, "at_least", is_at_least);
	return cf_json_end(&json);
}
