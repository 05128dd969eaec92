/* SPDX-License-Identifier: GPL-2.0-or-later */
/* gdb's threads: the task on each CPU at a position, and those that gdb has stopped in before. */
#ifndef CF_GDB_TASKS_H
#define CF_GDB_TASKS_H

#include "gdb/position.h"

/* A task's ID is its PID. These are above any, and have the CPU's number added. */
#define CF_IDLE_ID	10000000
#define CF_UNKNOWN_ID	20000000

struct cf_task {
	u32 id;
	const struct cpuflight_thread *thread;	/* or NULL */
	struct cf_spot spot;		/* what it runs next. The address may be 0, for unknown. */
	size_t step;			/* the same; CF_NO_STEP if the replay lacks it */
	bool is_running;
	bool is_untraced;		/* until then it is in user mode, or outside a filter */
};

struct cf_tasks {
	DECLARE_VEC(running, struct cf_task);
	u64 serial;			/* of the position that those are for */
	size_t now;
	DECLARE_VEC(seen, struct cf_task);
};

u32 cf_task_id(const struct cf_step *step);

/* The task whose step this is */
struct cf_task cf_task_at(const struct cf_position *position, size_t step);

/* Fills in tasks->running. Returns 0 or -1. */
int cf_tasks_list(struct cf_tasks *tasks, const struct cf_position *position);

/* Returns 0, CF_DONE if there is none with that ID, or -1. */
int cf_tasks_find(struct cf_tasks *tasks, const struct cf_position *position, u32 id,
		  struct cf_task *task);

/* So that it can be found when no CPU runs it. Returns 0 or -1. */
int cf_tasks_remember(struct cf_tasks *tasks, const struct cf_task *task);

void cf_tasks_free(struct cf_tasks *tasks);

#endif
