// SPDX-License-Identifier: GPL-2.0-only
/*
 * The way to a lock with PREEMPT_RT. A mutex, an rwsem and a spinlock are each built on an
 * rt_mutex, and a task that waits leads to that.
 */
#include <linux/mutex.h>
#include <linux/rwsem.h>
#include <linux/spinlock.h>

#include "events/events.h"

#if CF_FINDS_LOCKS
/* Enough of struct rt_mutex_waiter, which is private */
#define RT_WAITER_WORDS	12

const struct cf_lock_path cf_lock_paths[] = {
	{ "rt_mutex_slowlock", CPUFLIGHT_LOCK_MUTEX },
	{ "rt_spin_lock", CPUFLIGHT_LOCK_SPINLOCK },
	{ "__rwbase_read_lock", CPUFLIGHT_LOCK_RWSEM },
	{ "rwbase_write_lock", CPUFLIGHT_LOCK_RWSEM },
	{ "down_read", CPUFLIGHT_LOCK_RWSEM },
	{ "down_write", CPUFLIGHT_LOCK_RWSEM },
	{}
};

/**
 * cf_lock_find_part() - find the rt_mutex that a task waits for
 * @task: one that is not on a CPU, and whose stack is mapped
 *
 * Context: Any, under RCU.
 * Return: The address that follows the task's in its struct rt_mutex_waiter, or NULL.
 */
const void *cf_lock_find_part(const struct task_struct *task)
{
	const void *words[RT_WAITER_WORDS];
	unsigned int i;

	if (!cf_peek(words, READ_ONCE(task->pi_blocked_on), sizeof(words)))
		return NULL;
	for (i = 1; i < ARRAY_SIZE(words); i++) {
		if (words[i - 1] == task)
			return words[i];
	}
	return NULL;
}

/**
 * cf_lock_read_owner() - find a lock's address and its owner
 * @sleeper: has the kind of lock, and gets its address
 * @part: from cf_lock_find_part()
 *
 * Context: Any, under RCU.
 * Return: The word that names the owner, or 0.
 */
unsigned long cf_lock_read_owner(struct cpuflight_sleeper *sleeper, const void *part)
{
	const struct rw_semaphore *rwsem = container_of(part, struct rw_semaphore, rwbase.rtmutex);
	const struct rt_mutex_base *base = part;
	unsigned long owner = 0;
	unsigned int readers;

	cf_peek(&owner, &base->owner, sizeof(owner));
	if (sleeper->lock_kind != CPUFLIGHT_LOCK_RWSEM) {
		static_assert(!offsetof(struct mutex, rtmutex) && !offsetof(spinlock_t, lock));
		sleeper->lock = (unsigned long)part;
		return owner;
	}

	/* A writer has the rt_mutex while it waits for readers. */
	sleeper->lock = (unsigned long)rwsem;
	if (!cf_peek(&readers, &rwsem->rwbase.readers, sizeof(readers)))
		return 0;
	if (readers == WRITER_BIAS)
		return owner;
	sleeper->flags |= readers & ~READER_BIAS ? CPUFLIGHT_SLEEPER_READERS : 0;
	return 0;
}
#endif
