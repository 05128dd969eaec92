// SPDX-License-Identifier: GPL-2.0-only
/* The memory of capture buffers, and its quotas. */
#include <linux/tick.h>
#include <linux/vmalloc.h>

#include "mem/mem.h"

/* Sooner or later, vfree() interrupts every CPU. Where some are isolated, one is used again. */
static struct cf_blob *spare;

static struct cf_blob *allocate(size_t room, gfp_t gfp)
{
	struct cf_blob *blob = __vmalloc(struct_size(blob, data, room), gfp);

	if (blob)
		*blob = (struct cf_blob) { .users = REFCOUNT_INIT(1), .room = room };
	return blob;
}

/* At loading */
struct cf_blob *cf_blob_alloc(size_t room)
{
	return allocate(room, CF_GFP);
}

/* Later: only if the machine can spare it, and the quota's blobs stay within the @limit. */
struct cf_blob *cf_blob_alloc_within(size_t room, struct cf_quota *quota, size_t limit)
{
	struct cf_blob *blob = xchg(&spare, NULL);
	size_t left = limit - min_t(size_t, limit, atomic_long_read(&quota->used));

	if (blob && blob->room >= room && blob->room <= left) {
		*blob = (struct cf_blob) { .users = REFCOUNT_INIT(1), .room = blob->room };
	} else {
		vfree(blob);
		if (room > left || room > cf_memory_to_spare())
			return NULL;
		blob = allocate(room, CF_GFP | quota->gfp);
	}
	if (blob) {
		blob->quota = quota;
		atomic_long_add(blob->room, &quota->used);
	}
	return blob;
}

static void free_blob(struct cf_blob *blob)
{
	if (blob->quota)
		atomic_long_sub(blob->room, &blob->quota->used);
	vfree(blob->quota && tick_nohz_full_enabled() ? xchg(&spare, blob) : blob);
}

void cf_blob_put(struct cf_blob *blob)
{
	while (blob && refcount_dec_and_test(&blob->users)) {
		struct cf_blob *gathered = blob->gathered;

		free_blob(blob);
		blob = gathered;
	}
}

void cf_blobs_exit(void)
{
	vfree(spare);
}

void cf_blob_publish(struct cpuflight_table *table, struct cf_blob *blob)
{
	cf_table_publish(table, blob->data, blob->size / sizeof(u64), sizeof(u64));
}
