// SPDX-License-Identifier: GPL-2.0-only
/*
 * A driver with ordinary bugs, whose causes lie well before the trouble that they make:
 *
 *	echo NAME > /sys/module/bugs/parameters/provoke
 */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/netdevice.h>
#include <linux/refcount.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/workqueue.h>

#define NR_QUEUES	8
#define NR_FREES	10000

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

struct peer {
	refcount_t users;
	unsigned long *counter;
	void (*on_event)(struct peer *peer);
	struct rcu_head rcu;
	char name[1200];		/* few other objects are of this size */
};

static struct peer *hint;
static void *scratch;

static noinline struct peer *bugs_peer_new(void)
{
	struct peer *peer = kzalloc(sizeof(*peer), GFP_KERNEL | __GFP_NOFAIL);

	refcount_set(&peer->users, 1);
	peer->counter = &checksum;
	WRITE_ONCE(hint, peer);
	return peer;
}

/* Whoever frees a peer leaves it in @hint. */
static noinline void bugs_peer_drop(struct peer *peer)
{
	WRITE_ONCE(peer->counter, NULL);
	WRITE_ONCE(peer->on_event, NULL);
	kfree(peer);
	bugs_account(0);
}

static noinline void bugs_count_event(struct peer *peer)
{
	++*peer->counter;
	bugs_account(peer->name[0]);
}

static noinline void bugs_expire_peer(void)
{
	bugs_peer_drop(kzalloc(offsetof(struct peer, name), GFP_KERNEL | __GFP_NOFAIL));
	bugs_account(1);
}

static noinline void bugs_reset_peer(void)
{
	bugs_peer_drop(READ_ONCE(hint));
	bugs_account(2);
}

static noinline void bugs_new_label(void)
{
	WRITE_ONCE(scratch, kzalloc(sizeof(struct peer), GFP_KERNEL));
}

/* All of the frees are made from one place, so only the trace tells them apart. */
static long bugs_housekeep(void *reuses)
{
	unsigned int i;

	for (i = 0; i < NR_FREES; i++) {
		if (i == NR_FREES * 3 / 4)
			bugs_reset_peer();
		bugs_expire_peer();
	}
	if (reuses)
		bugs_new_label();
	return 0;
}

static long bugs_connect(void *unused)
{
	bugs_peer_new();
	return 0;
}

static void bugs_reused_peer(void)
{
	work_on_cpu(0, bugs_connect, NULL);
	work_on_cpu(0, bugs_housekeep, &scratch);
	msleep(20);
	bugs_count_event(READ_ONCE(hint));
}

static noinline void bugs_send_event(struct peer *peer)
{
	peer->on_event(peer);
	bugs_account(peer->name[0]);
}

static void bugs_freed_callback(void)
{
	work_on_cpu(0, bugs_connect, NULL);
	work_on_cpu(0, bugs_housekeep, NULL);
	bugs_send_event(READ_ONCE(hint));
}

static void bugs_double_free(void)
{
	bugs_peer_new();
	bugs_reset_peer();
	mdelay(5);
	bugs_peer_drop(READ_ONCE(hint));
}

static noinline long bugs_retire_peer(void *unused)
{
	struct peer *peer = READ_ONCE(hint);

	WRITE_ONCE(peer->counter, NULL);
	kfree_rcu(peer, rcu);
	bugs_account(3);
	return 0;
}

/* It sleeps where it should have held rcu_read_lock(), for longer than kfree_rcu() waits. */
static void bugs_rcu_peer(void)
{
	bugs_peer_new();
	work_on_cpu(0, bugs_retire_peer, NULL);
	msleep_interruptible(7000);
	bugs_count_event(READ_ONCE(hint));
}

static noinline long bugs_unmap_ring(void *ring)
{
	free_page((unsigned long)ring);
	bugs_account(4);
	return 0;
}

static noinline void bugs_freed_page(void)
{
	struct peer *ring = (void *)get_zeroed_page(GFP_KERNEL | __GFP_NOFAIL);

	work_on_cpu(0, bugs_unmap_ring, ring);
	bugs_count_event(ring);
	bugs_account(5);
}

static noinline void bugs_peer_put(struct peer *peer)
{
	if (refcount_dec_and_test(&peer->users))
		bugs_account(6);
}

/* A frame that is too short drops a reference that is dropped again below. */
static noinline void bugs_receive(struct peer *peer, unsigned int length)
{
	refcount_inc(&peer->users);
	if (length < 14)
		bugs_peer_put(peer);
	bugs_account(length);
	bugs_peer_put(peer);
}

static void bugs_extra_put(void)
{
	struct peer *peer = bugs_peer_new();
	unsigned int i;

	refcount_inc(&peer->users);
	for (i = 0; i < 100; i++)
		bugs_receive(peer, i == 30 ? 4 : 60 + i);
	msleep(20);
	for (i = 0; i < 2; i++)
		bugs_peer_put(peer);
}

/* The peer is alive, in a slot that this driver has freed before. */
static void bugs_half_set_up(void)
{
	bugs_new_label();
	kfree(scratch);
	WRITE_ONCE(bugs_peer_new()->counter, NULL);
	msleep(20);
	bugs_count_event(READ_ONCE(hint));
}

static unsigned int packets = 1000;
module_param(packets, uint, 0600);

/* Beside the ten: a crash through a packet that is alive, among many that have been freed */
static int bugs_tap(struct sk_buff *skb, struct net_device *dev, struct packet_type *type,
		    struct net_device *first)
{
	if (!--packets)
		bugs_account(*READ_ONCE(*(unsigned int **)&skb->next));
	consume_skb(skb);
	return NET_RX_SUCCESS;
}

static void bugs_tap_packets(void)
{
	static struct packet_type tap = { .type = htons(ETH_P_ALL), .func = bugs_tap };

	dev_add_pack(&tap);
}

static int bugs_provoke(const char *text, const struct kernel_param *kp)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} bugs[] = {
		{ "stale-request", bugs_stale_request },
		{ "unattached-queue", bugs_unattached_queue },
		{ "leaked-lock", bugs_leaked_lock },
		{ "reused-peer", bugs_reused_peer },
		{ "freed-callback", bugs_freed_callback },
		{ "double-free", bugs_double_free },
		{ "rcu-peer", bugs_rcu_peer },
		{ "freed-page", bugs_freed_page },
		{ "extra-put", bugs_extra_put },
		{ "half-set-up", bugs_half_set_up },
		{ "tap", bugs_tap_packets },
	};
	size_t i;

	for (i = 0; i < ARRAY_SIZE(bugs); i++) {
		if (sysfs_streq(text, bugs[i].name)) {
			bugs[i].run();
			return 0;
		}
	}
	return -EINVAL;
}

static const struct kernel_param_ops provoke_ops = { .set = bugs_provoke };
module_param_cb(provoke, &provoke_ops, NULL, 0200);

MODULE_DESCRIPTION("Ordinary bugs, for tests of cpuflight's report");
MODULE_LICENSE("GPL");
