// SPDX-License-Identifier: GPL-2.0-only
/* A stream's buffers: each is a ring, and for a sink perhaps a store of earlier trace. */
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "recorder/recorder.h"

static atomic_long_t memory;

/**
 * cf_buffer_alloc() - have the back end allocate one of a stream's rings
 * @c: a CPU of the stream
 * @buffer: one of the stream's two
 * @size: of the ring
 * @in_reserved: whether to allocate in reserved RAM
 *
 * Context: Process context.
 * Return: 0 or a negative errno, with the CPU's error set.
 */
int cf_buffer_alloc(struct cf_cpu *c, struct cf_buffer *buffer, size_t size, bool in_reserved)
{
	int err;

	buffer->ring = (struct cf_ring) { .size = size, .is_reserved = in_reserved };
	err = cf_backend->allocate(c, buffer);
	if (err)
		cf_backend->free(c->stream, buffer);
	return err;
}

/**
 * cf_buffer_clear() - fill a ring with zeros again
 * @stream: the stream
 * @buffer: one of the stream's two
 * @used: how many of its bytes have been written
 *
 * Context: Any. It sleeps unless interrupts are off.
 */
void cf_buffer_clear(const struct cf_stream *stream, struct cf_buffer *buffer, size_t used)
{
	size_t done;

	for (done = 0; done < used; done += SZ_1M) {
		memset(buffer->ring.data + done, 0, min_t(size_t, used - done, SZ_1M));
		if (!irqs_disabled())
			cond_resched();
	}
	if (cf_backend->sinks)
		cf_backend->sinks->sync_for_sink(stream, buffer);
	/* The zeros, before any hardware is told to write there */
	wmb();
}

/**
 * cf_buffer_memory() - count the memory of a ring, its list of segments and its hardware's tables
 * @buffer: one of the stream's two
 *
 * Context: Any.
 * Return: The size in bytes.
 */
size_t cf_buffer_memory(const struct cf_buffer *buffer)
{
	return buffer->ring.size + buffer->ring.size / PAGE_SIZE * sizeof(*buffer->ring.segments) +
	       buffer->tables_size;
}

/**
 * cf_earlier_alloc() - allocate a store for earlier trace, if the machine can spare it
 * @size: in bytes
 *
 * Context: Process context.
 * Return: The store, or NULL.
 */
struct cf_ring *cf_earlier_alloc(size_t size)
{
	struct cf_ring *store = size <= cf_memory_to_spare() ? kzalloc(sizeof(*store), CF_GFP) :
				NULL;

	if (!store)
		return NULL;
	store->size = size;
	if (cf_ring_alloc(store, NUMA_NO_NODE)) {
		cf_ring_free(store);
		kfree(store);
		return NULL;
	}
	atomic_long_add(size, &memory);
	return store;
}

/**
 * cf_earlier_free() - drop a buffer's earlier trace, and free its store
 * @buffer: one of the stream's two
 *
 * Context: Process context.
 */
void cf_earlier_free(struct cf_buffer *buffer)
{
	buffer->earlier = (struct cf_earlier) {};
	if (!buffer->store)
		return;
	atomic_long_sub(buffer->store->size, &memory);
	cf_ring_free(buffer->store);
	kfree(buffer->store);
	buffer->store = NULL;
}

/**
 * cf_earlier_memory() - count the memory of all stores of earlier trace
 *
 * Context: Any.
 * Return: The size in bytes.
 */
size_t cf_earlier_memory(void)
{
	return atomic_long_read(&memory);
}
