// SPDX-License-Identifier: GPL-2.0-only
/* The memory of capture buffers, and its quotas. */
#include <linux/tick.h>
#include <linux/vmalloc.h>

#include "mem/mem.h"

/* Sooner or later, vfree() interrupts every CPU. Where some are isolated, one is used again. */
static struct cf_capbuf *spare;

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
	struct cf_capbuf *buf = xchg(&spare, NULL);
	size_t left = limit - min_t(size_t, limit, atomic_long_read(&quota->used));

	if (buf && buf->capacity >= capacity && buf->capacity <= left) {
		*buf = (struct cf_capbuf) { .users = REFCOUNT_INIT(1), .capacity = buf->capacity };
	} else {
		vfree(buf);
		if (capacity > left || capacity > cf_memory_to_spare())
			return NULL;
		buf = capbuf_vmalloc(capacity, CF_GFP | quota->gfp);
	}
	if (buf) {
		buf->quota = quota;
		atomic_long_add(buf->capacity, &quota->used);
	}
	return buf;
}

static void capbuf_free(struct cf_capbuf *buf)
{
	if (buf->quota)
		atomic_long_sub(buf->capacity, &buf->quota->used);
	vfree(buf->quota && tick_nohz_full_enabled() ? xchg(&spare, buf) : buf);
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
 * cf_capbuf_cache_free() - free the buffer that is kept for reuse
 *
 * Context: Unloading, or a load that fails.
 */
void cf_capbuf_cache_free(void)
{
	vfree(spare);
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
