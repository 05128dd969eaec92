// SPDX-License-Identifier: GPL-2.0-only
/* Streams: each has a live ring and a spare, and keeps the live set's record of the first. */
#include <linux/sizes.h>
#include <linux/string.h>

#include "cpuflight.h"

DEFINE_PER_CPU(struct cf_stream, cf_streams);

/* For c->stream */
int cf_buffer_alloc(struct cf_cpu *c, struct cf_buffer *buffer, size_t size, bool in_region)
{
	int err;

	buffer->ring = (struct cf_ring) { .size = size, .is_reserved = in_region };
	err = cf_backend->allocate(c, buffer);
	if (err)
		cf_backend->free(c->stream, buffer);
	return err;
}

/* Makes a ring as new, of which so many bytes are @used. Sleeps, unless interrupts are off. */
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

size_t cf_buffer_memory(const struct cf_buffer *buffer)
{
	return buffer->ring.size + buffer->ring.size / PAGE_SIZE * sizeof(*buffer->ring.segments);
}

/* The live ring is empty. A reader of memory looks no further until the state is set. */
static void describe_new_ring(struct cf_stream *stream)
{
	const struct cf_ring *ring = &stream->live->ring;

	*stream->ring_desc = (struct cpuflight_ring) {
		.segments = {
			(unsigned long)ring->segments, ring->nr_segments, sizeof(*ring->segments),
		},
	};
	stream->desc->ring_size = ring->size;
	smp_store_release(&stream->desc->state, CPUFLIGHT_STREAM_STOPPED);	/* see above */
}

/* For c->stream, unless it has one: a ring of buffer_size for each of its CPUs. */
int cf_stream_allocate(struct cf_cpu *c)
{
	struct cf_stream *stream = c->stream;
	int err;

	if (stream->allocated)
		return 0;

	err = cf_buffer_alloc(c, stream->live,
			      cf_params.buffer_size * cpumask_weight(&stream->cpus),
			      cf_has_region());
	if (err)
		return err;
	describe_new_ring(stream);
	stream->allocated = true;
	return 0;
}

void cf_stream_free(struct cf_stream *stream)
{
	unsigned int i;

	if (!stream->allocated)
		return;

	stream->allocated = false;
	/* A reader of memory leaves it alone, before the memory goes. */
	smp_store_mb(stream->desc->state, CPUFLIGHT_STREAM_UNUSED);
	for (i = 0; i < ARRAY_SIZE(stream->buffers); i++) {
		cf_earlier_free(&stream->buffers[i]);
		cf_backend->free(stream, &stream->buffers[i]);
	}
}

/* Moves the ring, which is stopped, to the taken set, and makes the spare live. In any context. */
void cf_stream_exchange(struct cf_stream *stream)
{
	struct cpuflight_stream *taken = &cf_taken.streams[stream->desc->id];

	WRITE_ONCE(stream->exchanges, stream->exchanges + 1);
	cf_taken.rings[stream->desc->id] = *stream->ring_desc;
	taken->id = stream->desc->id;
	taken->ring_size = stream->desc->ring_size;
	/* At every instant, one set or the other has the ring. */
	smp_store_release(&taken->state, stream->desc->state);
	smp_wmb();	/* likewise */

	smp_store_mb(stream->desc->state, CPUFLIGHT_STREAM_TURNING);	/* before it changes */
	swap(stream->live, stream->spare);
	describe_new_ring(stream);
	smp_store_release(&stream->exchanges, stream->exchanges + 1);	/* after all of it */
}

/* Throws away the trace of a stream that is stopped. */
void cf_stream_discard(struct cf_stream *stream)
{
	smp_store_mb(stream->desc->state, CPUFLIGHT_STREAM_TURNING);	/* before it changes */
	cf_earlier_withdraw(stream);
	cf_buffer_clear(stream, stream->live, stream->live->ring.size);
	describe_new_ring(stream);
}
