// SPDX-License-Identifier: GPL-2.0-only
/*
 * A driver that relays messages between ports, with three bugs. In each, a bad pointer is made
 * in one place and used in another:
 *
 *	echo NAME > /sys/module/courier/parameters/provoke
 */
#include <linux/jhash.h>
#include <linux/list.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/spinlock.h>
#include <linux/string.h>
#include <linux/workqueue.h>

#define NR_PORTS	4
#define NR_CLASSES	8
#define MTU		96

struct message {
	struct list_head node;
	unsigned int class, length;
	u8 data[];
};

struct codec {
	struct list_head node;
	unsigned int id, header_size;
	u8 key;
};

struct link_stats {
	u64 messages, bytes;
};

struct port_config {
	unsigned int codec_id, nr_classes;
};

struct port {
	unsigned int number;
	spinlock_t lock;		/* for @queue */
	struct list_head queue;
	const struct codec *codec;
	struct link_stats *stats;	/* while the link is up */
	struct work_struct link_down;
	unsigned long quotas[NR_CLASSES];
	void (*complete)(struct port *port, struct message *message);
	u32 digest;
};

static struct codec known_codecs[] = {
	{ .id = 1, .header_size = 4, .key = 0x5a },
	{ .id = 2, .header_size = 8, .key = 0x33 },
	{ .id = 4, .header_size = 12, .key = 0xc1 },
};

static LIST_HEAD(codecs);
static struct port *ports[NR_PORTS];

static noinline const struct codec *courier_find_codec(unsigned int id)
{
	const struct codec *codec;

	list_for_each_entry(codec, &codecs, node) {
		if (codec->id == id)
			return codec;
	}
	return NULL;
}

static noinline const struct codec *courier_negotiate(struct port *port,
						      const struct port_config *config)
{
	const struct codec *codec = courier_find_codec(config->codec_id);

	port->digest = jhash(config, sizeof(*config), port->number);
	return codec;
}

/* Bug: the peer may have asked for a codec that we lack. */
static noinline int courier_bring_up(struct port *port, const struct port_config *config)
{
	port->codec = courier_negotiate(port, config);
	port->stats = kzalloc(sizeof(*port->stats), GFP_KERNEL);
	return port->stats ? 0 : -ENOMEM;
}

/* Bug: the peer says how many classes there are, and may have more than we do. */
static noinline void courier_share_quota(struct port *port, unsigned int nr_classes,
					 unsigned long total)
{
	unsigned int class;

	for (class = 0; class < nr_classes; class++)
		port->quotas[class] = total / (class + 2);
}

static void courier_complete(struct port *port, struct message *message)
{
	port->quotas[message->class] -= message->length;
	kfree(message);
}

/* Bug: nothing keeps this from running while the port transmits. */
static void courier_link_down(struct work_struct *work)
{
	struct port *port = container_of(work, struct port, link_down);
	struct link_stats *stats = port->stats;

	port->stats = NULL;
	kfree(stats);
}

static noinline int courier_open(unsigned int number, const struct port_config *config)
{
	struct port *port = kzalloc(sizeof(*port), GFP_KERNEL);

	if (!port)
		return -ENOMEM;
	port->number = number;
	spin_lock_init(&port->lock);
	INIT_LIST_HEAD(&port->queue);
	INIT_WORK(&port->link_down, courier_link_down);
	port->complete = courier_complete;
	ports[number] = port;

	courier_share_quota(port, config->nr_classes, 1 << 20);
	return courier_bring_up(port, config);
}

static noinline int courier_queue(struct port *port, unsigned int sequence)
{
	unsigned int length = 16 + sequence * 29 % (MTU - 16);
	struct message *message = kmalloc(struct_size(message, data, length), GFP_KERNEL);

	if (!message)
		return -ENOMEM;
	message->class = sequence % NR_CLASSES;
	message->length = length;
	memset(message->data, sequence, length);
	spin_lock(&port->lock);
	list_add_tail(&message->node, &port->queue);
	spin_unlock(&port->lock);
	return 0;
}

static noinline void courier_encode(const struct codec *codec, struct message *message)
{
	unsigned int i;

	for (i = codec->header_size; i < message->length; i++)
		message->data[i] ^= codec->key;
}

static noinline void courier_count(struct link_stats *stats, const struct message *message)
{
	stats->messages++;
	stats->bytes += message->length;
}

static noinline void courier_transmit(struct port *port)
{
	struct message *message, *next;
	LIST_HEAD(batch);

	spin_lock(&port->lock);
	list_splice_init(&port->queue, &batch);
	spin_unlock(&port->lock);

	list_for_each_entry_safe(message, next, &batch, node) {
		courier_encode(port->codec, message);
		port->digest = jhash(message->data, message->length, port->digest);
		courier_count(port->stats, message);
		port->complete(port, message);
	}
}

/* A few messages through each port in turn */
static noinline int courier_round(unsigned int round)
{
	unsigned int number, i;
	int err;

	for (number = 0; number < NR_PORTS; number++) {
		for (i = 0; i < 3; i++) {
			err = courier_queue(ports[number], round * 7 + number + i);
			if (err)
				return err;
		}
		courier_transmit(ports[number]);
	}
	return 0;
}

/* What the peer on port 2 does. Those on the others behave. */
static const struct scenario {
	const char *name;
	struct port_config config;
	bool drops_link;
} scenarios[] = {
	{ "unchecked-null", { 3, NR_CLASSES } },
	{ "bad-index", { 2, NR_CLASSES + 1 } },
	{ "other-cpu", { 2, NR_CLASSES }, true },
};

static int courier_run(const struct scenario *scenario)
{
	static const struct port_config usual = { 1, NR_CLASSES };
	unsigned int i;
	int err = 0;

	for (i = 0; !err && i < NR_PORTS; i++)
		err = courier_open(i, i == 2 ? &scenario->config : &usual);
	for (i = 0; !err && i < 10000; i++) {
		if (scenario->drops_link && i == 5)
			queue_work_on(!raw_smp_processor_id(), system_highpri_wq,
				      &ports[2]->link_down);
		err = courier_round(i);
	}
	return err;
}

static int courier_provoke(const char *text, const struct kernel_param *kp)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(scenarios); i++) {
		if (sysfs_streq(text, scenarios[i].name))
			return courier_run(&scenarios[i]);
	}
	return -EINVAL;
}

static const struct kernel_param_ops provoke_ops = { .set = courier_provoke };
module_param_cb(provoke, &provoke_ops, NULL, 0200);

static int __init courier_init(void)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(known_codecs); i++)
		list_add_tail(&known_codecs[i].node, &codecs);
	return 0;
}

module_init(courier_init);

MODULE_DESCRIPTION("Bad pointers that are made long before their use, for tests of cpuflight why");
MODULE_LICENSE("GPL");
