// SPDX-License-Identifier: GPL-2.0-or-later
#include "gdb/tasks.h"
#include "stack/threads.h"

static u32 id_of(const struct cpuflight_thread *thread, const struct cf_history *history)
{
	u32 cpu = history->trace.cpu->desc.cpu;

	if (!thread || thread->pid >= CF_IDLE_ID)
		return CF_UNKNOWN_ID + cpu;
	return thread->pid ?: CF_IDLE_ID + cpu;
}

u32 cf_task_id(const struct cf_step *step)
{
	return id_of(step->thread, step->history);
}

struct cf_task cf_task_at(const struct cf_position *position, size_t step)
{
	struct cf_step found = cf_replay_step(position->replay, step);

	return (struct cf_task) {
		cf_task_id(&found), found.thread, cf_spot_of(position, step), step,
		.is_running = true,
		.is_untraced = found.kind == CF_STEP_ENTER && step != position->now,
	};
}

/* For each CPU, its first step that has yet to run */
static void find_next_steps(const struct cf_position *position, size_t *steps)
{
	const struct cf_recording *recording = position->recording;
	size_t length = cf_replay_length(position->replay), missing = recording->cpus.count;

	for (size_t i = 0; i < recording->cpus.count; i++) {
		steps[i] = position->endings[i] < position->now ? position->endings[i] : CF_NO_STEP;
		missing -= steps[i] != CF_NO_STEP;
	}
	for (size_t step = position->now; missing && step < length; step++) {
		size_t cpu = cf_replay_step(position->replay, step).history - recording->cpus.data;

		if (steps[cpu] == CF_NO_STEP) {
			steps[cpu] = step;
			missing--;
		}
	}
}

/* A replay may have only an earlier part of another CPU's history, or a later one. */
static bool is_where_cpu_is(const struct cf_position *position, size_t step)
{
	if (step == CF_NO_STEP || !cf_is_in_history(position, step))
		return false;
	return step <= position->now || cf_replay_previous(position->replay, step) != CF_NO_STEP;
}

static int find_in_trace(const struct cf_position *position, const struct cf_history *history,
			 struct cf_task *task)
{
	u64 time = cf_step_now(position).time;
	int result;

	*task = (struct cf_task) {
		.thread = cf_thread_at(history->trace.cpu, time), .is_running = true,
	};
	task->id = id_of(task->thread, history);
	result = cf_find_spot(history, time, &task->spot);
	task->step = result ? CF_NO_STEP : cf_step_at(position, task->spot);
	if (task->step != CF_NO_STEP)
		*task = cf_task_at(position, task->step);
	return result;
}

static struct cf_task *with_id(struct cf_task *tasks, size_t count, u32 id)
{
	for (size_t i = 0; i < count; i++) {
		if (tasks[i].id == id)
			return &tasks[i];
	}
	return NULL;
}

/* Timestamps are coarse, so a task that has just moved may seem to be on two CPUs. */
static int add_running(struct cf_tasks *tasks, const struct cf_task *task)
{
	struct cf_task *twin = with_id(tasks->running.data, tasks->running.count, task->id);

	if (!twin)
		return vec_append(&tasks->running, task, 1);
	if (task->step < twin->step)
		*twin = *task;
	return 0;
}

int cf_tasks_list(struct cf_tasks *tasks, const struct cf_position *position)
{
	const struct cf_recording *recording = position->recording;
	size_t *steps;
	int result = 0;

	if (tasks->serial == position->serial && tasks->now == position->now)
		return 0;
	steps = cf_alloc(recording->cpus.count, sizeof(*steps));
	if (!steps)
		return -1;
	find_next_steps(position, steps);

	tasks->running.count = 0;
	for (size_t i = 0; result >= 0 && i < recording->cpus.count; i++) {
		struct cf_task task;

		result = 0;
		if (is_where_cpu_is(position, steps[i]))
			task = cf_task_at(position, steps[i]);
		else
			result = find_in_trace(position, &recording->cpus.data[i], &task);
		result = result ?: add_running(tasks, &task);
	}
	free(steps);
	tasks->serial = result < 0 ? 0 : position->serial;
	tasks->now = position->now;
	return result < 0 ? -1 : 0;
}

static bool is_of_task(const struct cf_position *position, size_t step, u32 id)
{
	struct cf_step found = cf_replay_step(position->replay, step);

	return cf_task_id(&found) == id && cf_is_in_history(position, step);
}

/* Where it goes on, or else where it has stopped */
static size_t find_sleeper(const struct cf_position *position, u32 id)
{
	for (size_t step = position->now; step < cf_replay_length(position->replay); step++) {
		if (is_of_task(position, step, id))
			return step;
	}
	for (size_t step = position->now; step--;) {
		if (is_of_task(position, step, id))
			return step;
	}
	return CF_NO_STEP;
}

int cf_tasks_find(struct cf_tasks *tasks, const struct cf_position *position, u32 id,
		  struct cf_task *task)
{
	const struct cf_task *found;
	size_t step;

	if (is_of_task(position, position->now, id)) {
		*task = cf_task_at(position, position->now);
		return 0;
	}
	if (cf_tasks_list(tasks, position))
		return -1;
	found = with_id(tasks->running.data, tasks->running.count, id);
	if (found) {
		*task = *found;
		return 0;
	}

	found = with_id(tasks->seen.data, tasks->seen.count, id);
	if (!found)
		return CF_DONE;
	step = find_sleeper(position, id);
	*task = step == CF_NO_STEP ? *found : cf_task_at(position, step);
	task->step = step;
	task->is_running = false;
	task->is_untraced = false;
	return 0;
}

int cf_tasks_remember(struct cf_tasks *tasks, const struct cf_task *task)
{
	struct cf_task *known = with_id(tasks->seen.data, tasks->seen.count, task->id);

	if (!known)
		return vec_append(&tasks->seen, task, 1);
	*known = *task;
	return 0;
}

void cf_tasks_free(struct cf_tasks *tasks)
{
	free(tasks->running.data);
	free(tasks->seen.data);
}
