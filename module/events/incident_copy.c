// SPDX-License-Identifier: GPL-2.0-only
/*
 * The memory of the incidents. Each is copied out of the rings that it has taken, so that those can
 * be the next spares. The first is always whole: short of memory it stays in them, and is read from
 * there. A later one gets its share of the budget, or what memory there is, or else a small
 * reserve. It then keeps the accused CPUs first, and the ends of the others.
 */
#include <linux/tick.h>

#include "events/events.h"

/* For all incidents together, in units of the rings */
#define BUDGET		3

/* As many as an incident has itself if room is short. A reader finds the rest in the kernel. */
#define FEW_CHANGES	64

/* Less than this of a CPU's trace may not decode at all. */
#define MIN_TRACE	SZ_16K
#define RESERVE_TRACE	SZ_128K

static CF_DEFINE_QUOTA(quota, 0);

/* We hold one reference to each of these. With more than that, it is in use. */
static struct cf_capbuf *scattered;		/* it borrows from the taken set */
static struct cf_capbuf *reserves[CF_MAX_INCIDENTS];

static bool copy_is_in_use(const struct cf_capbuf *buf)
{
	return refcount_read(&buf->users) > 1;
}

/* What a capture has beside the set */
static size_t copy_trailer_bound(u64 changes)
{
	return cf_changes_bound(changes) + CPUFLIGHT_CHUNK_LENGTH(CF_KLOG_SIZE) + CF_SLEEPERS_BOUND;
}

/* For each CPU, as if it had a ring of its own */
static size_t copy_records_size(void)
{
	return CPUFLIGHT_CHUNK_LENGTH(sizeof(struct cpuflight_stream)) +
	       CPUFLIGHT_CHUNK_LENGTH(sizeof(struct cpuflight_cpu)) +
	       CPUFLIGHT_CHUNK_LENGTH(sizeof(struct cpuflight_onset));
}

static size_t copy_whole_size(void)
{
	size_t size = CF_PREAMBLE_SIZE + copy_trailer_bound(CF_ALL_CHANGES);
	unsigned int cpu;

	for_each_cpu(cpu, &cf_params.cpus)
		size += cf_cpu_bound(cf_cpu(cpu));
	return size;
}

/* The accused CPU may share its ring with all the others, each of which has a record. */
static size_t copy_reserve_size(void)
{
	size_t trace = min_t(size_t, cf_params.buffer_size, RESERVE_TRACE);
	size_t sharers = cf_backend->sinks ? cpumask_weight(&cf_params.cpus) : 1;

	return CF_PREAMBLE_SIZE + copy_trailer_bound(FEW_CHANGES) + cf_span_bound(trace) +
	       cf_logs_size(trace) + sharers * (copy_records_size() + cf_span_bound(0));
}

static size_t copy_limit(void)
{
	size_t rings = 0;
	unsigned int id;

	for_each_stream_id(id)
		rings += cf_stream(id)->buffers[0].ring.size;
	return max(BUDGET * rings, copy_whole_size());
}

/* A later incident shares what is left with those that may follow it. */
static size_t copy_allowance(unsigned int nr_kept)
{
	size_t used = READ_ONCE(quota.used) + (copy_is_in_use(scattered) ? copy_whole_size() : 0);
	size_t left = copy_limit() - min(used, copy_limit());

	return nr_kept ? left / (cf_params.incidents - nr_kept) : left;
}

/* All of them, with room for those that come while the rings are copied */
static u64 copy_nr_changes(void)
{
	u64 soon = 2 * READ_ONCE(cf_anchor.changes.written) + FEW_CHANGES;

	return soon < cf_anchor.changes.slots.count ? soon : CF_ALL_CHANGES;
}

/* Where buffers are reused, they come in few sizes. */
static struct cf_capbuf *copy_alloc(size_t size, size_t allowance)
{
	size_t usual = min(allowance, copy_whole_size());
	struct cf_capbuf *buf = NULL;

	if (size > allowance)
		return NULL;
	if (tick_nohz_full_enabled() && usual > size)
		buf = cf_capbuf_alloc_quota(usual, &quota, copy_limit());
	return buf ?: cf_capbuf_alloc_quota(size, &quota, copy_limit());
}

static struct cf_capbuf *copy_alloc_scattered(void)
{
	size_t cpus = cpumask_weight(&cf_params.cpus);
	size_t chunks = cpus * (cf_span_chunks(cf_params.buffer_size) +
				cf_span_chunks(cf_params.buffer_size / CF_ONSET_SHARE) +
				cf_logs_chunks(cf_params.buffer_size));

	return cf_scattered_alloc(CF_PREAMBLE_SIZE + copy_trailer_bound(FEW_CHANGES) +
				  cpus * copy_records_size() + chunks * CPUFLIGHT_CHUNK_LENGTH(8),
				  chunks);
}

static struct cf_capbuf *copy_get_reserve(void)
{
	unsigned int i;

	for (i = 0; i < cf_params.incidents; i++) {
		if (reserves[i] && !copy_is_in_use(reserves[i]))
			return cf_capbuf_get(reserves[i]);
	}
	return NULL;
}

/* Up to buffer_size, an @amount is the accused CPUs'. Only what is beyond that is the others'. */
static struct cf_excerpt copy_excerpt_of(struct cf_excerpt excerpt, size_t amount)
{
	excerpt.of_accused = min(amount, cf_params.buffer_size);
	excerpt.of_others = amount - excerpt.of_accused;
	if (excerpt.of_others < MIN_TRACE)
		excerpt.of_others = 0;
	return excerpt;
}

/* The most that fits */
static struct cf_excerpt copy_fit(struct cf_excerpt excerpt, size_t size)
{
	size_t fits = 0, too_much = 2 * cf_params.buffer_size + 1;

	while (too_much - fits > SZ_1K) {
		size_t amount = (fits + too_much) / 2;

		if (cf_excerpt_bound(copy_excerpt_of(excerpt, amount)) +
		    copy_trailer_bound(FEW_CHANGES) <= size)
			fits = amount;
		else
			too_much = amount;
	}
	return copy_excerpt_of(excerpt, fits);
}

static struct cf_capbuf *copy_write(struct cf_capbuf *buf, const struct cf_slot *slot,
				    struct cf_excerpt excerpt, u64 changes)
{
	cf_write_excerpt(buf, excerpt);
	cf_write_changes(buf, changes);
	cf_write_klog(buf, slot->klog_position);
	cf_write_sleepers(buf, &slot->trigger);
	cf_write_end(buf);
	return buf;
}

/**
 * cf_incident_copy() - make the capture of an incident
 * @set: the taken set, which is complete, or the live one while it is frozen
 * @slot: the event's. Its trigger is marked if trace is left out.
 * @nr_kept: how many other incidents there are
 *
 * Context: Under cf_spares_lock().
 * Return: A reference to the capture, or NULL if not even a reserve is free.
 */
struct cf_capbuf *cf_incident_copy(const struct cf_set *set, struct cf_slot *slot,
				   unsigned int nr_kept)
{
	struct cf_excerpt whole = cf_whole_set(set, &slot->trigger);
	size_t allowance = copy_allowance(nr_kept), size = cf_excerpt_bound(whole);
	u64 changes = copy_nr_changes();
	struct cf_capbuf *buf = copy_alloc(size + copy_trailer_bound(changes), allowance);

	if (buf)
		return copy_write(buf, slot, whole, changes);
	if (!nr_kept && set == &cf_taken && !copy_is_in_use(scattered))
		return copy_write(cf_capbuf_get(scattered), slot, whole, FEW_CHANGES);

	size += copy_trailer_bound(FEW_CHANGES);
	for (allowance = min(allowance, size); !buf && allowance > copy_reserve_size();
	     allowance /= 2)
		buf = cf_capbuf_alloc_quota(allowance, &quota, copy_limit());
	buf = buf ?: copy_get_reserve();
	if (!buf)
		return NULL;
	if (size <= buf->capacity)
		return copy_write(buf, slot, whole, FEW_CHANGES);

	slot->trigger.flags |= CPUFLIGHT_TRIGGER_PARTIAL;
	return copy_write(buf, slot, copy_fit(whole, buf->capacity), FEW_CHANGES);
}

/**
 * cf_incident_borrows_spares() - check whether an incident is still in the taken set
 *
 * Context: Under cf_spares_lock().
 * Return: True also for one that has been dropped, while it is open.
 */
bool cf_incident_borrows_spares(void)
{
	return copy_is_in_use(scattered);
}

/**
 * cf_incident_gather() - copy out the incident that is still in the taken set
 * @old: gets a reference to its scattered capture, whose readers must now go to the copy
 *
 * Context: Under cf_spares_lock().
 * Return: A reference to the copy, or NULL for want of memory.
 */
struct cf_capbuf *cf_incident_gather(struct cf_capbuf **old)
{
	struct cf_capbuf *copy = copy_alloc(cf_capbuf_length(scattered), copy_limit());
	struct cf_capbuf *next = copy ? copy_alloc_scattered() : NULL;

	if (!next) {
		cf_capbuf_put(copy);
		return NULL;
	}
	cf_scattered_gather(scattered, copy);
	*old = scattered;
	scattered = next;
	return copy;
}

/**
 * cf_incidents_memory() - count the memory of the incidents, and of dropped ones that are open
 *
 * Context: Any.
 * Return: The size in bytes.
 */
size_t cf_incidents_memory(void)
{
	return cf_quota_memory(&quota);
}

/**
 * cf_reserves_memory() - count the memory that is set aside for when there is no other
 *
 * Context: Any.
 * Return: The size in bytes.
 */
size_t cf_reserves_memory(void)
{
	size_t size = 0;
	unsigned int i;

	for (i = 0; i < cf_params.incidents; i++)
		size += reserves[i] ? reserves[i]->capacity : 0;
	return size;
}

/**
 * cf_incident_copy_init() - allocate what the incidents need when no memory is free
 *
 * Context: Module loading.
 * Return: 0 or a negative errno, which it has logged.
 */
int cf_incident_copy_init(void)
{
	unsigned int i;

	scattered = copy_alloc_scattered();
	if (!scattered)
		return cf_no_memory();
	for (i = 0; i < max(cf_params.incidents - 1, 1U); i++) {
		if (copy_reserve_size() <= cf_memory_to_spare())
			reserves[i] = cf_capbuf_alloc(copy_reserve_size());
	}
	return 0;
}

/**
 * cf_incident_copy_exit() - undo cf_incident_copy_init()
 *
 * Context: Unloading, or a load that fails.
 */
void cf_incident_copy_exit(void)
{
	unsigned int i;

	for (i = 0; i < cf_params.incidents; i++)
		cf_capbuf_put(reserves[i]);
	cf_capbuf_put(scattered);
	cf_quota_exit(&quota);
}
