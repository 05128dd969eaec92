// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finds the lock that a task waits for, and its owner. The task's frames tell the kind of lock.
 * The way to the lock itself is in lock_waiters.c, or with PREEMPT_RT in lock_rt.c.
 *
 * No lock is taken, and the kernel may be dying, so no pointer is trusted.
 */
#include <linux/kallsyms.h>
#include <linux/pid.h>
#include <linux/string.h>

#include "events/events.h"

/* The slow path of a lock is among so many of the innermost frames. */
#define LOCK_FRAMES	8

/* In the word that names the owner */
#define OWNER_FLAGS	7UL

/* A task that exits leaves its locks held, and its address in them. A live one's PID leads back. */
static bool lock_owner_is_live(const struct task_struct *task)
{
	struct pid *pid;
	void *first;

	return cf_peek(&pid, &task->thread_pid, sizeof(pid)) &&
	       cf_peek(&first, &pid->tasks[PIDTYPE_PID].first, sizeof(first)) &&
	       first == &task->pid_links[PIDTYPE_PID] && !READ_ONCE(task->exit_state);
}

/* By the outermost slow path, since with PREEMPT_RT each kind ends in that of a mutex */
static enum cpuflight_lock_kind lock_kind_of(const struct cpuflight_sleeper *sleeper)
{
	enum cpuflight_lock_kind kind = CPUFLIGHT_LOCK_NONE;
	char name[KSYM_SYMBOL_LEN];
	const struct cf_lock_path *path;
	unsigned int i;

	for (i = 0; i < LOCK_FRAMES && sleeper->frames[i]; i++) {
		sprint_symbol_no_offset(name, sleeper->frames[i] - 1);
		for (path = cf_lock_paths; path->prefix; path++) {
			if (str_has_prefix(name, path->prefix))
				kind = path->kind;
		}
	}
	/* A task that waits for an rwlock_t is in the same functions as one for an rwsem. */
	if ((sleeper->state & CPUFLIGHT_TASK_RTLOCK_WAIT) && kind != CPUFLIGHT_LOCK_SPINLOCK)
		return CPUFLIGHT_LOCK_NONE;
	return kind;
}

/* A lock on the heap has no name. Without the symbols of data, any would get a function's. */
static void lock_name(struct cpuflight_sleeper *sleeper)
{
	char name[KSYM_SYMBOL_LEN], *end, *offset;

	sprint_symbol(name, sleeper->lock);
	end = strchr(name, '/');
	if (!end || !IS_ENABLED(CONFIG_KALLSYMS_ALL))
		return;
	*end = '\0';
	offset = strrchr(name, '+');
	if (offset && !strcmp(offset, "+0x0"))
		*offset = '\0';
	strscpy(sleeper->lock_name, name, sizeof(sleeper->lock_name));
}

/**
 * cf_find_lock() - find the lock that a task waits for
 * @task: one that is not on a CPU, and whose stack is mapped
 * @sleeper: has its frames, and gets the lock and its owner
 *
 * Context: Any, under RCU.
 * Return: The owner, or NULL.
 */
struct task_struct *cf_find_lock(const struct task_struct *task, struct cpuflight_sleeper *sleeper)
{
	struct task_struct *owner;
	const void *part;

	if (!CF_FINDS_LOCKS)
		return NULL;

	part = cf_lock_find_part(task);
	if (IS_ENABLED(CONFIG_PREEMPT_RT) && !part &&
	    lock_kind_of(sleeper) == CPUFLIGHT_LOCK_RWSEM) {
		/* The first writer has the rt_mutex already, and nothing leads to that. */
		sleeper->lock_kind = CPUFLIGHT_LOCK_RWSEM;
		sleeper->flags |= CPUFLIGHT_SLEEPER_READERS;
	}
	if (!part)
		return NULL;

	sleeper->lock_kind = lock_kind_of(sleeper);
	if (!sleeper->lock_kind)
		return NULL;

	owner = (void *)(cf_lock_read_owner(sleeper, part) & ~OWNER_FLAGS);
	lock_name(sleeper);
	if (owner && !lock_owner_is_live(owner)) {
		sleeper->flags |= CPUFLIGHT_SLEEPER_OWNER_GONE;
		return NULL;
	}
	sleeper->owner = owner ? owner->pid : 0;
	return owner;
}
