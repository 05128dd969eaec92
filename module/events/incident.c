// SPDX-License-Identifier: GPL-2.0-only
/*
 * The incidents: events that the kernel has survived, each kept until it is rearmed. When there is
 * no room, a new kind of event displaces one, and any event displaces one that has been saved.
 * Nothing displaces the oldest.
 */
#include <linux/moduleparam.h>
#include <linux/poll.h>
#include <linux/sysfs.h>
#include <linux/wait.h>

#include "events/events.h"

/* It nests inside the spares' lock, which is needed as well to keep or to drop an incident. */
static DEFINE_MUTEX(incident_mutex);
static DECLARE_WAIT_QUEUE_HEAD(incident_queue);
static unsigned int nr_kept;

/* Unlike a file in debugfs, this one can be polled without keeping the module loaded. */
static unsigned long long last_incident;
static struct kernfs_node *last_incident_file;
module_param(last_incident, ullong, 0444);
MODULE_PARM_DESC(last_incident, "The serial of the incident that was last kept; it can be polled");

/* The least grave first. What the user has asked for by name comes last. */
static const struct {
	enum cpuflight_cause cause;
	const char *name;
} kinds[] = {
	{ CPUFLIGHT_CAUSE_WARN, "a warning" },
	{ CPUFLIGHT_CAUSE_BUG, "a report of a bug" },
	{ CPUFLIGHT_CAUSE_HUNG_TASK, "a hung task" },
	{ CPUFLIGHT_CAUSE_RCU_STALL, "an RCU stall" },
	{ CPUFLIGHT_CAUSE_SOFTLOCKUP, "a soft lockup" },
	{ CPUFLIGHT_CAUSE_HARDLOCKUP, "a hard lockup" },
	{ CPUFLIGHT_CAUSE_CORRUPTION, "a report of corruption" },
	{ CPUFLIGHT_CAUSE_OOPS, "an oops" },
	{ CPUFLIGHT_CAUSE_MESSAGE, "a message" },
	{ CPUFLIGHT_CAUSE_FUNCTION, "a call" },
	{ CPUFLIGHT_CAUSE_ERROR, "an error" },
	{ CPUFLIGHT_CAUSE_REQUEST, "a request" },
	{ CPUFLIGHT_CAUSE_NONE, "an event" },
};

static unsigned int incident_gravity(const struct cf_slot *slot)
{
	unsigned int i = 0;

	while (kinds[i].cause && kinds[i].cause != slot->trigger.cause)
		i++;
	return i;
}

static unsigned int incident_count_kind(enum cpuflight_cause cause)
{
	const struct cf_slot *slot;
	unsigned int count = 0;

	for_each_slot(slot, CF_SLOT_KEPT)
		count += slot->trigger.cause == cause;
	return count;
}

/* The oldest that is saved; or for a new kind, the newest of the commonest and least grave */
static struct cf_slot *incident_choose_victim(enum cpuflight_cause cause)
{
	struct cf_slot *oldest = cf_slot_after(0, CF_SLOT_KEPT), *slot, *victim = NULL;
	unsigned int best = 0;

	for_each_slot(slot, CF_SLOT_KEPT) {
		unsigned int score = incident_count_kind(slot->trigger.cause) * ARRAY_SIZE(kinds) -
				     incident_gravity(slot);

		if (slot == oldest)
			continue;
		if (slot->trigger.flags & CPUFLIGHT_TRIGGER_SAVED)
			return slot;
		if (score >= best) {
			best = score;
			victim = slot;
		}
	}
	return incident_count_kind(cause) ? NULL : victim;
}

static void incident_free(struct cf_slot *slot)
{
	struct cf_capbuf *capture = slot->capture;

	if (capture)
		cf_pinned_end(&slot->pinned);
	mutex_lock(&incident_mutex);
	WRITE_ONCE(nr_kept, nr_kept - !!capture);
	slot->capture = NULL;
	cf_slot_free(slot);
	mutex_unlock(&incident_mutex);
	cf_capbuf_put(capture);
	wake_up_interruptible(&incident_queue);
}

static void incident_drop(struct cf_slot *slot, const char *why)
{
	pr_notice("dropped the incident of %s on CPU %u: %s\n", kinds[incident_gravity(slot)].name,
		  slot->trigger.cpu, why);
	incident_free(slot);
}

static bool incident_make_room(const struct cf_slot *slot)
{
	struct cf_slot *victim;

	if (nr_kept < cf_params.incidents)
		return true;
	victim = incident_choose_victim(slot->trigger.cause);
	cf_slot_mute(victim ?: slot);
	if (victim)
		incident_drop(victim, "a new one needs its room");
	return victim;
}

static bool incident_keep(const struct cf_set *set, struct cf_slot *slot)
{
	const char *name = kinds[incident_gravity(slot)].name;
	struct cf_capbuf *capture;
	char option[16] = "";

	cf_listen_end(&slot->trigger);
	if (cf_slot_merge_repeat(slot) || !incident_make_room(slot))
		return false;

	cf_pinned_begin(&slot->pinned, &slot->desc->pinned);
	capture = cf_incident_copy(set, slot, nr_kept);
	if (!capture) {
		cf_pinned_end(&slot->pinned);
		cf_slot_mute(slot);
		pr_notice("no memory to keep %s on CPU %u\n", name, slot->trigger.cpu);
		return false;
	}

	mutex_lock(&incident_mutex);
	slot->capture = capture;
	if (!capture->extents)
		cf_capbuf_publish(&slot->desc->capture, capture);
	WRITE_ONCE(slot->state, CF_SLOT_KEPT);
	WRITE_ONCE(nr_kept, nr_kept + 1);
	mutex_unlock(&incident_mutex);

	if (nr_kept > 1)
		snprintf(option, sizeof(option), "=%u", nr_kept);
	pr_notice("kept an incident: %s on CPU %u (see cpuflight report --incident%s)\n", name,
		  slot->trigger.cpu, option);
	WRITE_ONCE(last_incident, slot->trigger.serial);
	if (last_incident_file)
		sysfs_notify_dirent(last_incident_file);
	wake_up_interruptible(&incident_queue);
	return true;
}

/**
 * cf_incidents_keep() - make an incident of each waiting event that a set has, if there is room
 * @set: the taken set, which is complete, or the live one while it is frozen
 *
 * Context: Under cf_spares_lock().
 */
void cf_incidents_keep(const struct cf_set *set)
{
	struct cf_slot *slot;
	u64 serial = 0;

	lockdep_assert_held(&cf_spares_mutex);
	while ((slot = cf_slot_after(serial, CF_SLOT_WAITING))) {
		serial = slot->trigger.serial;
		if (cf_set_has_event(set, &slot->trigger) && !incident_keep(set, slot))
			incident_free(slot);
	}
}

/**
 * cf_incidents_leave_spares() - copy out an incident that is still in the spares
 *
 * Context: Under cf_spares_lock().
 * Return: Whether nothing borrows from the taken set any more. False for want of memory.
 */
bool cf_incidents_leave_spares(void)
{
	struct cf_capbuf *scattered, *copy;
	struct cf_slot *slot;

	lockdep_assert_held(&cf_spares_mutex);
	if (!cf_incident_borrows_spares())
		return true;
	copy = cf_incident_gather(&scattered);
	if (!copy)
		return false;

	mutex_lock(&incident_mutex);
	scattered->gathered = copy;
	for_each_slot(slot, CF_SLOT_KEPT) {
		if (slot->capture == scattered)
			cf_capbuf_publish(&slot->desc->capture, copy);
	}
	mutex_unlock(&incident_mutex);
	cf_capbuf_put(scattered);
	return true;
}

/**
 * cf_incident_drop() - drop the oldest incident if there is one, and unmute all events
 * @why: for the kernel's log
 *
 * Context: Under cf_spares_lock().
 * Return: Whether there was one.
 */
bool cf_incident_drop(const char *why)
{
	struct cf_slot *slot = cf_slot_after(0, CF_SLOT_KEPT);

	lockdep_assert_held(&cf_spares_mutex);
	cf_slots_unmute(true);
	if (!slot)
		return false;
	incident_drop(slot, why);
	return true;
}

/**
 * cf_incident_mark_saved() - let an incident give way to any new event
 * @serial: its serial
 *
 * Context: Under cf_spares_lock().
 * Return: 0, or -ENOENT if it is not kept.
 */
int cf_incident_mark_saved(u64 serial)
{
	struct cf_slot *slot = cf_slot_after(serial - 1, CF_SLOT_KEPT);

	lockdep_assert_held(&cf_spares_mutex);
	if (!slot || slot->trigger.serial != serial)
		return -ENOENT;
	WRITE_ONCE(slot->trigger.flags, slot->trigger.flags | CPUFLIGHT_TRIGGER_SAVED);
	cf_slots_unmute(false);
	return 0;
}

/**
 * cf_incidents_settle() - wait a moment for any event that has just happened to be kept
 *
 * Context: Process context.
 */
void cf_incidents_settle(void)
{
	wait_event_interruptible_timeout(incident_queue, !cf_slot_after(0, CF_SLOT_WAITING),
					 msecs_to_jiffies(10 * CF_QUIET_MS));
}

/**
 * cf_incident_get() - get a reference to an incident's capture, if there is that incident
 * @buf: gets the reference, unless it already has one
 * @number: 1 for the oldest
 *
 * Context: Process context.
 */
void cf_incident_get(struct cf_capbuf **buf, unsigned int number)
{
	struct cf_slot *slot;

	mutex_lock(&incident_mutex);
	for_each_slot(slot, CF_SLOT_KEPT) {
		if (!--number && !*buf)
			*buf = cf_capbuf_get(slot->capture);
	}
	mutex_unlock(&incident_mutex);
}

/**
 * cf_incidents_list() - make a capture that has no trace, and only lists the incidents
 *
 * Context: Process context.
 * Return: A reference to the capture, or ERR_PTR(-ENOMEM).
 */
struct cf_capbuf *cf_incidents_list(void)
{
	static const struct cpuflight_trigger none;
	size_t size = CF_PREAMBLE_SIZE + CPUFLIGHT_CHUNK_LENGTH(0) +
		      cf_params.incidents * CPUFLIGHT_CHUNK_LENGTH(sizeof(none));
	struct cpuflight_chunk chunk = {
		.type = CPUFLIGHT_CHUNK_INCIDENTS, .count = 1, .record_size = sizeof(none),
	};
	struct cf_capbuf *buf = cf_capbuf_alloc_small(size);
	const struct cf_slot *slot;

	if (!buf)
		return ERR_PTR(-ENOMEM);
	cf_write_preamble(buf, &cf_system, &none);
	mutex_lock(&incident_mutex);
	for_each_slot(slot, CF_SLOT_KEPT) {
		cf_write_chunk(buf, chunk, &slot->trigger);
		chunk.first++;
	}
	mutex_unlock(&incident_mutex);
	cf_write_end(buf);
	return buf;
}

/**
 * cf_incident_read() - read from an incident, wherever its bytes lie by now
 * @buf: the capture buffer
 * @to: the reader's buffer
 * @count: its size
 * @pos: the offset, which is advanced
 *
 * Context: Process context.
 * Return: The number of bytes read, or a negative errno.
 */
ssize_t cf_incident_read(struct cf_capbuf *buf, char __user *to, size_t count, loff_t *pos)
{
	ssize_t result = 0;
	bool borrows;

	mutex_lock(&incident_mutex);
	buf = buf->gathered ?: buf;
	borrows = buf->extents;
	if (borrows)
		result = cf_scattered_read(buf, to, count, pos);
	mutex_unlock(&incident_mutex);
	return borrows ? result : simple_read_from_buffer(to, count, pos, buf->data, buf->size);
}

/**
 * cf_incident_poll() - poll the oldest incident's file
 * @file: the open file
 * @table: as for poll_wait()
 *
 * Context: Process context.
 * Return: EPOLLIN and EPOLLRDNORM if there is an incident to read, or else 0.
 */
__poll_t cf_incident_poll(struct file *file, struct poll_table_struct *table)
{
	poll_wait(file, &incident_queue, table);
	return READ_ONCE(nr_kept) || READ_ONCE(file->private_data) ? EPOLLIN | EPOLLRDNORM : 0;
}

/**
 * cf_nr_incidents() - count the incidents that are kept
 *
 * Context: Any.
 * Return: The number.
 */
unsigned int cf_nr_incidents(void)
{
	return READ_ONCE(nr_kept);
}

/**
 * cf_incident_init() - prepare to keep incidents
 *
 * Context: Module loading.
 * Return: 0.
 */
int cf_incident_init(void)
{
	struct kernfs_node *parameters = sysfs_get_dirent(THIS_MODULE->mkobj.kobj.sd, "parameters");

	last_incident_file = parameters ? sysfs_get_dirent(parameters, "last_incident") : NULL;
	sysfs_put(parameters);
	cf_slots_init();
	return 0;
}

/**
 * cf_incident_exit() - undo cf_incident_init()
 *
 * Context: Unloading, or a load that fails.
 */
void cf_incident_exit(void)
{
	cf_spares_lock();
	while (cf_incident_drop("the module is being unloaded"))
		;
	cf_spares_unlock();
	sysfs_put(last_incident_file);
}
