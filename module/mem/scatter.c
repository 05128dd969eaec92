// SPDX-License-Identifier: GPL-2.0-only
/*
 * A scattered buffer is a capture that takes next to no memory. It holds the small chunks and the
 * framing of the large ones, and borrows their traces and logs from where those lie.
 */
#include <linux/sizes.h>
#include <linux/uaccess.h>

#include "mem/mem.h"

/**
 * cf_scattered_alloc() - allocate a buffer that borrows its traces and logs
 * @capacity: for the bytes that it holds itself
 * @nr_borrowed: the most chunks that it will borrow
 *
 * Its extents come in turn from the buffer itself and from a ring or log. They lie at its end.
 *
 * Context: Process context.
 * Return: A reference to the buffer, or NULL.
 */
struct cf_capbuf *cf_scattered_alloc(size_t capacity, size_t nr_borrowed)
{
	struct cf_capbuf *buf;

	capacity = ALIGN(capacity, sizeof(long));
	buf = cf_capbuf_alloc(capacity + (2 * nr_borrowed + 1) * sizeof(*buf->extents));
	if (!buf)
		return NULL;
	buf->capacity = capacity;
	buf->extents = (void *)buf->data + capacity;
	buf->extents[0].bytes = buf->data;
	return buf;
}

/* Gives the bytes at the @offset, and returns how many of them lie together. */
static size_t scatter_find_bytes(const struct cf_capbuf *buf, size_t offset, const void **bytes)
{
	size_t first = 0, end = buf->nr_extents;

	while (end - first > 1) {
		size_t middle = (first + end) / 2;

		if (buf->extents[middle].offset <= offset)
			first = middle;
		else
			end = middle;
	}
	*bytes = buf->extents[first].bytes + offset - buf->extents[first].offset;
	return (end < buf->nr_extents ? buf->extents[end].offset : cf_capbuf_length(buf)) - offset;
}

/**
 * cf_scattered_read() - read from a scattered buffer
 * @buf: the capture buffer
 * @to: the reader's buffer
 * @count: its size
 * @pos: the offset, which is advanced
 *
 * Context: Process context.
 * Return: The number of bytes read, or -EFAULT.
 */
ssize_t cf_scattered_read(const struct cf_capbuf *buf, char __user *to, size_t count, loff_t *pos)
{
	size_t done = 0, size;
	const void *bytes;

	for (; done < count && *pos < cf_capbuf_length(buf); done += size, *pos += size) {
		size = min(scatter_find_bytes(buf, *pos, &bytes), count - done);
		if (copy_to_user(to + done, bytes, size))
			return done ?: -EFAULT;
		cond_resched();
	}
	return done;
}

/**
 * cf_scattered_gather() - copy all of a scattered buffer
 * @buf: the capture buffer
 * @to: an ordinary buffer that has the room
 *
 * Context: Process context.
 */
void cf_scattered_gather(const struct cf_capbuf *buf, struct cf_capbuf *to)
{
	const void *bytes;
	size_t size;

	for (to->size = 0; to->size < cf_capbuf_length(buf); to->size += size) {
		size = scatter_find_bytes(buf, to->size, &bytes);
		memcpy(to->data + to->size, bytes, size);
		cond_resched();
	}
}
