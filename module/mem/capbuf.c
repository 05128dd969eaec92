// SPDX-License-Identifier: GPL-2.0-only
/* The memory of capture buffers, and its quotas. */
#include <linux/slab.h>
#include <linux/tick.h>
#include <linux/vmalloc.h>

#include "mem/mem.h"

static struct cf_capbuf *capbuf_vmalloc(size_t capacity, gfp_t gfp)
{
	struct cf_capbuf *buf = __vmalloc(struct_size(buf, data, capacity), gfp);

	if (buf)
		*buf = (struct cf_capbuf) { .users = REFCOUNT_INIT(1), .capacity = capacity };
	return buf;
}

/**
 * cf_capbuf_alloc() - allocate a capture buffer that counts against no quota
 * @capacity: in bytes
 *
 * Context: Process context.
 * Return: A reference to the buffer, or NULL.
 */
struct cf_capbuf *cf_capbuf_alloc(size_t capacity)
{
	return capbuf_vmalloc(capacity, CF_GFP);
}

/**
 * cf_capbuf_alloc_small() - allocate a capture buffer of a few pages, which no dump needs
 * @capacity: in bytes
 *
 * Context: Process context.
 * Return: A reference to the buffer, or NULL.
 */
struct cf_capbuf *cf_capbuf_alloc_small(size_t capacity)
{
	struct cf_capbuf *buf = kmalloc(struct_size(buf, data, capacity), CF_GFP | __GFP_ACCOUNT);

	if (buf)
		*buf = (struct cf_capbuf) { REFCOUNT_INIT(1), .capacity = capacity };
	return buf;
}

static struct cf_capbuf *quota_take_cached(struct cf_quota *quota, size_t least, size_t most)
{
	struct cf_capbuf *buf, *best = NULL;

	list_for_each_entry(buf, &quota->cache, list) {
		if (buf->capacity >= least && buf->capacity <= (best ? best->capacity : most))
			best = buf;
	}
	if (best) {
		list_del(&best->list);
		WRITE_ONCE(quota->cached, quota->cached - best->capacity);
		*best = (struct cf_capbuf) { REFCOUNT_INIT(1), .capacity = best->capacity };
	}
	return best;
}

static void quota_shrink_cache(struct cf_quota *quota, size_t size)
{
	while (quota->cached > size)
		vfree(quota_take_cached(quota, 0, SIZE_MAX));
}

/**
 * cf_capbuf_alloc_quota() - allocate a capture buffer, if the machine can spare it
 * @capacity: in bytes
 * @quota: what it counts against
 * @limit: the most that the quota's buffers may take together
 *
 * Context: Process context.
 * Return: A reference to the buffer, or NULL.
 */
struct cf_capbuf *cf_capbuf_alloc_quota(size_t capacity, struct cf_quota *quota, size_t limit)
{
	struct cf_capbuf *buf;
	size_t left;

	mutex_lock(&quota->mutex);
	left = limit - min(limit, quota->used);
	buf = quota_take_cached(quota, capacity, left);
	if (!buf && capacity <= left) {
		quota_shrink_cache(quota, capacity > cf_memory_to_spare() ? 0 : left - capacity);
		if (capacity <= cf_memory_to_spare())
			buf = capbuf_vmalloc(capacity, CF_GFP | quota->gfp);
	}
	if (buf) {
		buf->quota = quota;
		WRITE_ONCE(quota->used, quota->used + buf->capacity);
	}
	mutex_unlock(&quota->mutex);
	return buf;
}

/* Sooner or later, vfree() interrupts every CPU. Where some are isolated, buffers are reused. */
static void capbuf_free(struct cf_capbuf *buf)
{
	struct cf_quota *quota = buf->quota;
	bool is_cached = quota && tick_nohz_full_enabled();

	if (quota) {
		mutex_lock(&quota->mutex);
		WRITE_ONCE(quota->used, quota->used - buf->capacity);
		if (is_cached) {
			list_add(&buf->list, &quota->cache);
			WRITE_ONCE(quota->cached, quota->cached + buf->capacity);
		}
		mutex_unlock(&quota->mutex);
	}
	if (!is_cached)
		kvfree(buf);
}

/**
 * cf_capbuf_put() - drop a reference, and free the buffer with the last
 * @buf: the buffer, or NULL
 *
 * Context: Process context.
 */
void cf_capbuf_put(struct cf_capbuf *buf)
{
	while (buf && refcount_dec_and_test(&buf->users)) {
		struct cf_capbuf *gathered = buf->gathered;

		capbuf_free(buf);
		buf = gathered;
	}
}

/**
 * cf_quota_exit() - free the buffers that are kept for reuse
 * @quota: of which no buffer is in use
 *
 * Context: Unloading, or a load that fails.
 */
void cf_quota_exit(struct cf_quota *quota)
{
	quota_shrink_cache(quota, 0);
}

/**
 * cf_capbuf_publish() - let readers of memory find a finished capture
 * @table: in the anchor
 * @buf: the capture buffer
 *
 * Context: Any.
 */
void cf_capbuf_publish(struct cpuflight_table *table, struct cf_capbuf *buf)
{
	cf_table_publish(table, buf->data, buf->size / sizeof(u64), sizeof(u64));
}
