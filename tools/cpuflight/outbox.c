// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The captures that collect has yet to deliver. The directory and the command are served apart,
 * so that neither's failure keeps an incident from the other. The kernel's copy of an incident is
 * dropped as soon as either has it, so that the kernel can keep the next.
 */
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "collect.h"

struct item {
	struct saved_capture saved;	/* with no file once only the directory has it */
	bool is_incident;
	bool to_store, to_send, to_rearm;
	bool is_being_sent, has_failed;
};

/* When something that has failed is next tried */
struct retry {
	u64 time;
	unsigned int pause;
};

static struct destination to;
static DECLARE_VEC(items, struct item);
static struct retry storing, sending, rearming;
static struct child child = { .fd = -1 };
static u64 child_deadline;

void outbox_init(const struct destination *destination)
{
	to = *destination;
}

/* A snapshot that fails is not tried again: the next will come. */
static void note_result(struct item *item, bool *is_pending, struct retry *retry, int err, u64 now)
{
	if (err && item->is_incident) {
		retry->pause = longer_pause(retry->pause);
		retry->time = now + retry->pause * NS_PER_SECOND;
		cf_warn("%s; trying the incident again in %u s", cf_error(), retry->pause);
		return;
	}

	*is_pending = false;
	item->has_failed |= err;
	if (err)
		cf_warn("going on without this snapshot: %s", cf_error());
	else if (item->is_incident)
		*retry = (struct retry) {};
}

static bool is_due(const struct item *item, const struct retry *retry, u64 now)
{
	return !item->is_incident || now >= retry->time;
}

static bool is_safe(const struct item *item)
{
	return (to.directory && !item->to_store) || (to.command && !item->to_send);
}

static void close_capture(struct item *item)
{
	if (item->saved.file)
		fclose(item->saved.file);
	item->saved.file = NULL;
}

static void begin_sending(struct item *item, u64 now)
{
	item->saved.file = item->saved.file ?: open_stored(&item->saved, to.directory);
	if (!item->saved.file) {
		cf_warn("the command goes without %s", cf_error());
		item->to_send = false;
	} else if (start_command(&child, &item->saved, to.command)) {
		note_result(item, &item->to_send, &sending, -1, now);
	} else {
		item->is_being_sent = true;
		child_deadline = now + to.timeout_ns;
	}
}

static void check_sending(struct item *item, u64 now)
{
	bool has_ended = child.fd < 0 || poll(&(struct pollfd) { child.fd, POLLIN }, 1, 0) > 0;

	if (!has_ended && now < child_deadline)
		return;
	item->is_being_sent = false;
	note_result(item, &item->to_send, &sending, finish_command(&child, !has_ended), now);
}

static void item_advance(struct item *item, u64 now)
{
	if (item->to_store && is_due(item, &storing, now))
		note_result(item, &item->to_store, &storing, store_capture(&item->saved, &to), now);
	if (item->to_send && !child.pid && is_due(item, &sending, now))
		begin_sending(item, now);
	if (item->is_being_sent)
		check_sending(item, now);
	if (item->to_rearm && is_safe(item) && is_due(item, &rearming, now))
		note_result(item, &item->to_rearm, &rearming, write_parameter("rearm", "1"), now);
	if (item->is_incident && to.directory && !item->to_store)
		close_capture(item);
}

/* Returns whether it is finished with. */
static bool item_retire(struct item *item)
{
	if (item->to_store || item->to_send || item->to_rearm)
		return false;
	close_capture(item);
	if (!item->has_failed) {
		puts(item->saved.name);
		fflush(stdout);
	}
	return true;
}

static u64 next_time(const struct item *item)
{
	u64 time = item->is_being_sent ? child_deadline : UINT64_MAX;

	if (item->to_store)
		time = min_u64(time, storing.time);
	if (item->to_send && !child.pid)
		time = min_u64(time, item->is_incident ? sending.time : 0);
	if (item->to_rearm && is_safe(item))
		time = min_u64(time, rearming.time);
	return time;
}

/* Does what is due. Returns when to call it again, unless outbox_fd() is readable before that. */
u64 outbox_work(u64 now)
{
	u64 time = UINT64_MAX;
	size_t left = 0;

	vec_for_each(item, &items) {
		item_advance(item, now);
		if (!item_retire(item))
			items.data[left++] = *item;
	}
	items.count = left;
	vec_for_each(item, &items)
		time = min_u64(time, next_time(item));
	return time;
}

int outbox_fd(void)
{
	return child.fd;
}

/* Whether the kernel's incident is one that we already have */
bool outbox_holds_incident(void)
{
	vec_for_each(item, &items) {
		if (item->to_rearm)
			return true;
	}
	return false;
}

/* What waits in memory is bounded: one snapshot, and the directory's size of incidents. */
static void drop_oldest(const struct item *new)
{
	u64 size = new->saved.size;

	for (size_t i = items.count; i--;) {
		struct item *item = &items.data[i];

		if (item->is_incident != new->is_incident || item->is_being_sent)
			continue;
		size += item->to_store ? item->saved.size : 0;
		if (!item->is_incident) {
			cf_warn("going on without %s: the command is still busy",
				item->saved.name);
			item->to_send = false;
			item->has_failed = true;
		} else if (item->to_store && size > to.max_size) {
			cf_warn("only the command has %s: the directory has failed for too long",
				item->saved.name);
			item->to_store = false;
		}
	}
}

/* It takes the capture's file, after a failure too. */
int outbox_add(struct saved_capture *saved, bool is_incident)
{
	struct item item = { *saved, is_incident, to.directory, to.command, is_incident };

	drop_oldest(&item);
	if (!vec_append(&items, &item, 1))
		return 0;
	close_capture(&item);
	return -1;
}
