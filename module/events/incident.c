// SPDX-License-Identifier: GPL-2.0-only
/*
 * The incident: the first event that the kernel survived, kept until it is rearmed. Later events
 * are only counted. It is copied out of the rings that it has taken, so that those can be the next
 * spares. Short of memory it stays in them, and is read from there, until there is enough.
 */
#include <linux/poll.h>
#include <linux/wait.h>

#include "events/events.h"

/* In units of a capture of full rings: the incident, and dropped ones that are still open */
#define MAX_COPIES		2

/* As many as a scattered incident has itself. A reader finds the rest in the kernel. */
#define SCATTERED_CHANGES	64

/* It nests inside the spares' lock, which is needed as well to change either buffer. */
static DEFINE_MUTEX(incident_mutex);
static DECLARE_WAIT_QUEUE_HEAD(incident_queue);
static struct cf_capbuf *incident;
static struct cf_quota quota;

/* We hold one reference. With more than that, it is in use, and borrows from the taken set. */
static struct cf_capbuf *scattered;

static DEFINE_PER_CPU(unsigned long, triggers);
static unsigned long triggers_at_rearm;

/**
 * cf_incident_is_kept() - check whether there is an incident
 *
 * Context: Any.
 * Return: True from cf_incident_keep() until cf_incident_drop().
 */
bool cf_incident_is_kept(void)
{
	return READ_ONCE(incident);
}

/**
 * cf_incident_count() - count a trigger, whether or not it is kept
 *
 * Context: Any.
 */
void cf_incident_count(void)
{
	this_cpu_inc(triggers);
}

static unsigned long incident_sum_triggers(void)
{
	unsigned long sum = 0;
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu(triggers, cpu));
	return sum;
}

/* For all the CPUs that there may ever be, each as if it had a ring of its own */
static struct cf_capbuf *incident_alloc_scattered(void)
{
	size_t cpus = cpumask_weight(&cf_params.cpus);
	size_t chunks = cpus * (cf_span_chunks(cf_params.buffer_size) +
				cf_logs_chunks(cf_params.buffer_size));

	return cf_scattered_alloc(CF_PREAMBLE_SIZE + cf_changes_bound(SCATTERED_CHANGES) +
				  cpus * (CPUFLIGHT_CHUNK_LENGTH(sizeof(struct cpuflight_stream)) +
					  CPUFLIGHT_CHUNK_LENGTH(sizeof(struct cpuflight_cpu))) +
				  chunks * CPUFLIGHT_CHUNK_LENGTH(8), chunks);
}

static struct cf_capbuf *incident_alloc_copy(size_t capacity)
{
	size_t full = CF_PREAMBLE_SIZE + cf_changes_bound(CF_ALL_CHANGES);
	unsigned int cpu;

	for_each_cpu(cpu, &cf_params.cpus)
		full += cf_cpu_bound(cf_cpu(cpu));
	return cf_capbuf_alloc_quota(capacity, &quota, MAX_COPIES * full);
}

static const char *incident_cause_name(enum cpuflight_cause cause)
{
	static const char * const causes[] = {
		[CPUFLIGHT_CAUSE_OOPS]		= "an oops",
		[CPUFLIGHT_CAUSE_WARN]		= "a warning",
		[CPUFLIGHT_CAUSE_SOFTLOCKUP]	= "a soft lockup",
		[CPUFLIGHT_CAUSE_HARDLOCKUP]	= "a hard lockup",
		[CPUFLIGHT_CAUSE_RCU_STALL]	= "an RCU stall",
		[CPUFLIGHT_CAUSE_CORRUPTION]	= "a report of corruption",
		[CPUFLIGHT_CAUSE_FUNCTION]	= "a call",
		[CPUFLIGHT_CAUSE_REQUEST]	= "a request",
	};

	return cause < ARRAY_SIZE(causes) && causes[cause] ? causes[cause] : "an event";
}

/**
 * cf_incident_keep() - make the taken set, which is complete, the incident
 *
 * Context: Under cf_spares_lock().
 */
void cf_incident_keep(void)
{
	struct cf_capbuf *buf;

	lockdep_assert_held(&cf_spares_mutex);
	cf_pinned_begin();
	buf = incident_alloc_copy(cf_set_bound(&cf_taken) + cf_changes_bound(CF_ALL_CHANGES));
	if (buf) {
		cf_write_set(buf, &cf_taken);
		cf_write_changes(buf, CF_ALL_CHANGES);
		cf_write_checksums(buf);
	} else {
		buf = cf_capbuf_get(scattered);
		cf_write_set(buf, &cf_taken);
		cf_write_changes(buf, SCATTERED_CHANGES);
	}

	mutex_lock(&incident_mutex);
	WRITE_ONCE(cf_anchor.incident_time, cf_taken.trigger.time);
	if (buf != scattered)
		cf_capbuf_publish(&cf_anchor.incident, buf);
	WRITE_ONCE(incident, buf);
	mutex_unlock(&incident_mutex);

	pr_notice("kept an incident: %s on CPU %u (see cpuflight report --incident)\n",
		  incident_cause_name(cf_taken.trigger.cause), cf_taken.trigger.cpu);
	wake_up_interruptible(&incident_queue);
}

/**
 * cf_incident_leave_spares() - copy out an incident that is still in the spares
 *
 * Context: Under cf_spares_lock().
 * Return: Whether nothing borrows from the taken set any more. False for want of memory.
 */
bool cf_incident_leave_spares(void)
{
	struct cf_capbuf *copy, *next;

	lockdep_assert_held(&cf_spares_mutex);
	if (refcount_read(&scattered->users) == 1)
		return true;

	copy = incident_alloc_copy(cf_capbuf_length(scattered));
	next = copy ? incident_alloc_scattered() : NULL;
	if (!next) {
		cf_capbuf_put(copy);
		return false;
	}
	cf_scattered_gather(scattered, copy);

	mutex_lock(&incident_mutex);
	scattered->gathered = copy;
	if (incident == scattered)
		cf_capbuf_publish(&cf_anchor.incident, copy);
	swap(scattered, next);
	mutex_unlock(&incident_mutex);
	cf_capbuf_put(next);
	return true;
}

/**
 * cf_incident_drop() - drop the incident, if there is one
 * @why: for the kernel's log
 *
 * Context: Under cf_spares_lock().
 */
void cf_incident_drop(const char *why)
{
	struct cf_capbuf *dropped;

	lockdep_assert_held(&cf_spares_mutex);
	mutex_lock(&incident_mutex);
	cf_table_withdraw(&cf_anchor.incident);
	WRITE_ONCE(cf_anchor.incident_time, 0);
	dropped = incident;
	WRITE_ONCE(incident, NULL);
	WRITE_ONCE(triggers_at_rearm, incident_sum_triggers());
	mutex_unlock(&incident_mutex);

	if (!dropped)
		return;
	cf_pinned_end();
	cf_capbuf_put(dropped);
	pr_notice("dropped the incident: %s\n", why);
}

/**
 * cf_incident_get() - get a reference to the incident, if there is one
 * @buf: gets the reference, unless it already has one
 *
 * Context: Process context.
 */
void cf_incident_get(struct cf_capbuf **buf)
{
	mutex_lock(&incident_mutex);
	if (!*buf)
		*buf = cf_capbuf_get(incident);
	mutex_unlock(&incident_mutex);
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
 * cf_incident_poll() - poll the incident's file
 * @file: the open file
 * @table: as for poll_wait()
 *
 * Context: Process context.
 * Return: EPOLLIN and EPOLLRDNORM if there is an incident to read, or else 0.
 */
__poll_t cf_incident_poll(struct file *file, struct poll_table_struct *table)
{
	poll_wait(file, &incident_queue, table);
	return READ_ONCE(incident) || READ_ONCE(file->private_data) ? EPOLLIN | EPOLLRDNORM : 0;
}

/**
 * cf_incident_show() - print the incident's lines of the status file
 * @m: the status file
 *
 * Context: Process context.
 */
void cf_incident_show(struct seq_file *m)
{
	seq_printf(m, "incident: %s\n", cf_incident_is_kept() ? "kept" : "none");
	seq_printf(m, "triggers: %lu\n", incident_sum_triggers() - READ_ONCE(triggers_at_rearm));
}

/**
 * cf_incidents_memory() - count the memory of the incident, and of dropped ones that are open
 *
 * Context: Any.
 * Return: The size in bytes.
 */
size_t cf_incidents_memory(void)
{
	return atomic_long_read(&quota.used);
}

/**
 * cf_incident_init() - allocate what an incident needs when no memory is free
 *
 * Context: Module loading.
 * Return: 0 or a negative errno, which it has logged.
 */
int cf_incident_init(void)
{
	scattered = incident_alloc_scattered();
	return scattered ? 0 : cf_no_memory();
}

/**
 * cf_incident_exit() - undo cf_incident_init()
 *
 * Context: Unloading, or a load that fails.
 */
void cf_incident_exit(void)
{
	cf_spares_lock();
	cf_incident_drop("the module is being unloaded");
	cf_spares_unlock();
	cf_capbuf_put(scattered);
}
