// SPDX-License-Identifier: GPL-2.0-only
/*
 * A scattered blob is a capture that takes next to no memory. It holds the small chunks and the
 * framing of the large ones, and borrows their traces and logs from where those lie.
 */
#include <linux/sizes.h>
#include <linux/uaccess.h>

#include "mem/mem.h"

/* Its extents come in turn from the blob itself and from a lender. They lie after its room. */
struct cf_blob *cf_scattered_alloc(size_t room, size_t nr_borrowed)
{
	struct cf_blob *blob;

	room = ALIGN(room, sizeof(long));
	blob = cf_blob_alloc(room + (2 * nr_borrowed + 1) * sizeof(*blob->extents));
	if (!blob)
		return NULL;
	blob->room = room;
	blob->extents = (void *)blob->data + room;
	blob->extents[0].bytes = blob->data;
	return blob;
}

/* Gives the bytes at the @offset, and returns how many of them lie together. */
static size_t find_bytes(const struct cf_blob *blob, size_t offset, const void **bytes)
{
	size_t first = 0, end = blob->nr_extents;

	while (end - first > 1) {
		size_t middle = (first + end) / 2;

		if (blob->extents[middle].offset <= offset)
			first = middle;
		else
			end = middle;
	}
	*bytes = blob->extents[first].bytes + offset - blob->extents[first].offset;
	return (end < blob->nr_extents ? blob->extents[end].offset : cf_blob_length(blob)) - offset;
}

ssize_t cf_scattered_read(const struct cf_blob *blob, char __user *to, size_t count, loff_t *pos)
{
	size_t done = 0, size;
	const void *bytes;

	for (; done < count && *pos < cf_blob_length(blob); done += size, *pos += size) {
		size = min(find_bytes(blob, *pos, &bytes), count - done);
		if (copy_to_user(to + done, bytes, size))
			return done ?: -EFAULT;
		cond_resched();
	}
	return done;
}

/* Copies all of it @to an ordinary blob that has the room. */
void cf_scattered_gather(const struct cf_blob *blob, struct cf_blob *to)
{
	const void *bytes;
	size_t size;

	for (to->size = 0; to->size < cf_blob_length(blob); to->size += size) {
		size = find_bytes(blob, to->size, &bytes);
		memcpy(to->data + to->size, bytes, size);
		cond_resched();
	}
}
