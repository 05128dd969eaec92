// SPDX-License-Identifier: GPL-2.0-only
/*
 * The events that we hold of perf's, each pinned to a CPU.
 *
 * perf may wait for RCU as it frees an event, as it does with PREEMPT_RT, and so for any CPU that
 * is locked up. Each event is therefore left to a worker, which is awaited only so long.
 */
#include <linux/perf_event.h>
#include <linux/slab.h>
#include <linux/wait.h>

#include "recorder/recorder.h"

#define RELEASE_TIMEOUT	HZ

static struct workqueue_struct *release_queue;
static atomic_t nr_releasing;
static DECLARE_WAIT_QUEUE_HEAD(all_released);

static void perf_release_fn(struct work_struct *work)
{
	struct cf_held_event *held = container_of(work, struct cf_held_event, release);

	perf_event_release_kernel(held->event);
	kfree(held);
	if (atomic_dec_and_test(&nr_releasing))
		wake_up_all(&all_released);
}

/**
 * cf_perf_hold() - create an event
 * @attr: what kind. Its size is filled in, and it is pinned.
 * @cpu: where
 *
 * Context: Process context.
 * Return: The event, or perf's error as an ERR_PTR().
 */
struct cf_held_event *cf_perf_hold(struct perf_event_attr *attr, unsigned int cpu)
{
	struct cf_held_event *held = kzalloc(sizeof(*held), CF_GFP);
	struct perf_event *event;

	if (!held)
		return ERR_PTR(-ENOMEM);

	attr->size = sizeof(*attr);
	attr->pinned = 1;
	event = perf_event_create_kernel_counter(attr, cpu, NULL, NULL, NULL);
	if (IS_ERR(event)) {
		kfree(held);
		return ERR_CAST(event);
	}
	held->event = event;
	INIT_WORK(&held->release, perf_release_fn);
	return held;
}

/**
 * cf_perf_drop() - have an event freed soon
 * @held: from cf_perf_hold(), or NULL
 *
 * Context: Process context.
 */
void cf_perf_drop(struct cf_held_event *held)
{
	if (!held)
		return;
	atomic_inc(&nr_releasing);
	queue_work(release_queue, &held->release);
}

/**
 * cf_perf_wait() - wait until perf can have what has been dropped, but not for long
 *
 * Context: Process context.
 */
void cf_perf_wait(void)
{
	wait_event_timeout(all_released, !atomic_read(&nr_releasing), RELEASE_TIMEOUT);
}

/**
 * cf_perf_init() - prepare to hold events
 *
 * Context: Module loading.
 * Return: 0 or a negative errno, which it has logged.
 */
int cf_perf_init(void)
{
	release_queue = alloc_workqueue(KBUILD_MODNAME "_release", WQ_UNBOUND, 0);
	return release_queue ? 0 : cf_no_memory();
}

/**
 * cf_perf_exit() - undo cf_perf_init(), and wait until perf has freed all of our events
 *
 * Context: Unloading, or a load that fails.
 */
void cf_perf_exit(void)
{
	destroy_workqueue(release_queue);
}
