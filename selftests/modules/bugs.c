// SPDX-License-Identifier: GPL-2.0-only
/*
 * A driver with ordinary bugs, whose causes lie well before the trouble that they make:
 *
 *	echo NAME > /sys/module/bugs/parameters/provoke
 */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/workqueue.h>

#define NR_QUEUES	8

struct request {
	unsigned int size;
	bool was_cancelled;
	unsigned long *status;
};

struct queue {
	unsigned int depth;
	void (*notify)(struct queue *queue);
};

static DEFINE_MUTEX(config_mutex);
static struct queue queues[NR_QUEUES];
static struct request requests[200], *last_request;
static unsigned long statuses[ARRAY_SIZE(requests)], checksum;

static noinline void bugs_account(unsigned int word)
{
	WRITE_ONCE(checksum, checksum * 31 + word);
}

static noinline void bugs_forget(struct request *request)
{
	cmpxchg(&last_request, request, NULL);
}

/* A cancelled request stays the last one. */
static noinline void bugs_complete(struct request *request)
{
	unsigned int i;

	for (i = 0; i < request->size; i++)
		bugs_account(i);
	if (!request->was_cancelled)
		bugs_forget(request);
	WRITE_ONCE(request->status, NULL);
}

static long bugs_serve(void *unused)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(requests); i++) {
		requests[i] = (struct request) { 1 + i % 23, i == 41, &statuses[i] };
		cmpxchg(&last_request, NULL, &requests[i]);
		bugs_complete(&requests[i]);
	}
	return 0;
}

static void bugs_stale_request(void)
{
	work_on_cpu(0, bugs_serve, NULL);
	msleep(20);
	if (last_request)
		WRITE_ONCE(*last_request->status, 1);
}

static void bugs_notify(struct queue *queue)
{
	bugs_account(queue->depth);
}

static noinline void bugs_attach(struct queue *queue)
{
	WRITE_ONCE(queue->notify, bugs_notify);
}

/* It sleeps, and a shallow queue is never attached. */
static noinline void bugs_set_up(struct queue *queue, unsigned int depth)
{
	usleep_range(100, 200);
	queue->depth = depth;
	if (depth > 1)
		bugs_attach(queue);
	bugs_account(depth);
}

static void bugs_unattached_queue(void)
{
	unsigned int i;

	for (i = 0; i < NR_QUEUES; i++)
		bugs_set_up(&queues[i], (i + 6) % NR_QUEUES + 1);
	msleep(20);
	for (i = 0; i < NR_QUEUES; i++)
		queues[i].notify(&queues[i]);
}

static noinline int bugs_check_depth(unsigned int depth)
{
	if (depth > 64) {
		pr_info("bugs: a depth of %u is too great\n", depth);
		return -EINVAL;
	}
	return 0;
}

/* The way out for an error keeps the lock. */
static noinline int bugs_configure(unsigned int depth)
{
	int err;

	mutex_lock(&config_mutex);
	err = bugs_check_depth(depth);
	if (err)
		return err;
	bugs_account(depth);
	mutex_unlock(&config_mutex);
	return 0;
}

static void bugs_leaked_lock(void)
{
	unsigned int depth;

	for (depth = 1; depth <= 65; depth++)
		bugs_configure(depth);
	bugs_configure(1);
}

static int bugs_provoke(const char *text, const struct kernel_param *kp)
{
	if (sysfs_streq(text, "stale-request"))
		bugs_stale_request();
	else if (sysfs_streq(text, "unattached-queue"))
		bugs_unattached_queue();
	else if (sysfs_streq(text, "leaked-lock"))
		bugs_leaked_lock();
	else
		return -EINVAL;
	return 0;
}

static const struct kernel_param_ops provoke_ops = { .set = bugs_provoke };
module_param_cb(provoke, &provoke_ops, NULL, 0200);

MODULE_DESCRIPTION("Ordinary bugs, for tests of cpuflight's report");
MODULE_LICENSE("GPL");
