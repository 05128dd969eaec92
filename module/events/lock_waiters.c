// SPDX-License-Identifier: GPL-2.0-only
/*
 * The way to a mutex or an rwsem. A stock kernel does not note which one a task waits for, but the
 * task is on the lock's list of waiters, by a node on its own stack. The one node of that list
 * which is on no waiter's stack is in the lock.
 */
#include <linux/mutex.h>
#include <linux/rwsem.h>
#include <linux/sched/task_stack.h>

#include "events/events.h"

#if CF_FINDS_LOCKS
#define MAX_WAITERS	4096

/* In the word that names an rwsem's owner, and in its count */
#define OWNER_IS_READER	BIT(0)
#define COUNT_WRITER	BIT(0)

/* How struct mutex_waiter and struct rwsem_waiter begin */
struct waiter {
	struct list_head list;
	struct task_struct *task;
};

const struct cf_lock_path cf_lock_paths[] = {
	{ "__mutex_lock", CPUFLIGHT_LOCK_MUTEX },
	{ "__ww_mutex_lock", CPUFLIGHT_LOCK_MUTEX },
	{ "rwsem_down_", CPUFLIGHT_LOCK_RWSEM },
	{}
};

/* Moves on to the next node, if that leads back. */
static bool lock_follow(const struct list_head **node)
{
	struct list_head *next, *back;

	if (!cf_peek(&next, &(*node)->next, sizeof(next)) ||
	    !cf_peek(&back, &next->prev, sizeof(back)) || back != *node)
		return false;
	*node = next;
	return true;
}

static bool lock_is_waiter(const struct list_head *node)
{
	struct task_struct *task;
	void *stack;

	return cf_peek(&task, &container_of(node, struct waiter, list)->task, sizeof(task)) &&
	       cf_peek(&stack, &task->stack, sizeof(stack)) &&
	       (unsigned long)((void *)node - stack) < THREAD_SIZE;
}

/**
 * cf_lock_find_part() - find the list of waiters that a task is on
 * @task: one that is not on a CPU, and whose stack is mapped
 *
 * Context: Any, under RCU.
 * Return: The head of the list, or NULL.
 */
const void *cf_lock_find_part(const struct task_struct *task)
{
	const void *end = task_stack_page(task) + THREAD_SIZE - sizeof(struct waiter), *at;
	const struct list_head *node;
	unsigned int count;

	for (at = (void *)cf_task_sp(task); at >= task_stack_page(task) && at <= end;
	     at += sizeof(long)) {
		if (READ_ONCE_NOCHECK(((const struct waiter *)at)->task) != task)
			continue;
		node = at;
		for (count = 0; count < MAX_WAITERS && lock_follow(&node) && node != at; count++) {
			if (!lock_is_waiter(node))
				return node;
		}
	}
	return NULL;
}

/**
 * cf_lock_read_owner() - find a lock's address and its owner
 * @sleeper: has the kind of lock, and gets its address
 * @list: from cf_lock_find_part()
 *
 * Context: Any, under RCU.
 * Return: The word that names the owner, or 0.
 */
unsigned long cf_lock_read_owner(struct cpuflight_sleeper *sleeper, const void *list)
{
	const struct rw_semaphore *rwsem = container_of(list, struct rw_semaphore, wait_list);
	const struct mutex *mutex = container_of(list, struct mutex, wait_list);
	unsigned long owner = 0, count = 0;

	if (sleeper->lock_kind == CPUFLIGHT_LOCK_MUTEX) {
		sleeper->lock = (unsigned long)mutex;
		cf_peek(&owner, &mutex->owner, sizeof(owner));
		return owner;
	}

	sleeper->lock = (unsigned long)rwsem;
	cf_peek(&count, &rwsem->count, sizeof(count));
	cf_peek(&owner, &rwsem->owner, sizeof(owner));
	if (!(owner & OWNER_IS_READER))
		return count & COUNT_WRITER ? owner : 0;
	sleeper->flags |= count & COUNT_WRITER ? 0 : CPUFLIGHT_SLEEPER_READERS;
	return 0;
}
#endif
