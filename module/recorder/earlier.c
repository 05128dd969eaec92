// SPDX-License-Identifier: GPL-2.0-only
/*
 * A sink starts at its ring's beginning, so each start needs an empty ring. What it wrote before
 * is kept as the new ring's earlier trace, in a store of ordinary memory. Short of memory, or if
 * the two would not join up, it is dropped.
 */
#include <linux/sizes.h>

#include "recorder/recorder.h"

/* A reader of memory goes by the count of bytes. */
static void earlier_publish(struct cf_stream *stream, struct cf_earlier earlier)
{
	struct cpuflight_ring *desc = stream->ring_desc;

	cf_earlier_withdraw(stream);
	stream->live->earlier.ring = earlier.ring;
	stream->live->earlier.head = earlier.head;
	if (!earlier.bytes)
		return;

	cf_table_publish(&desc->earlier, earlier.ring->segments, earlier.ring->nr_segments,
			 sizeof(*earlier.ring->segments));
	desc->earlier_head = earlier.head;
	smp_store_release(&desc->earlier_bytes, earlier.bytes);		/* see above */
	smp_store_release(&stream->live->earlier.bytes, earlier.bytes);	/* likewise */
}

/* A CPU that ran on has lost bytes between the two rings, and nothing in its trace says so. */
static bool earlier_can_continue(const struct cf_stream *stream, const struct cf_trace *trace)
{
	return trace->desc.state == CPUFLIGHT_STREAM_STOPPED && !stream->is_cut;
}

/* Adds the buffer's @trace to the @earlier trace in its store, and returns all of that. */
static struct cf_earlier earlier_store(const struct cf_stream *stream, struct cf_buffer *buffer,
				       struct cf_earlier earlier, struct cf_span trace)
{
	const void *bytes;
	size_t size;

	if (trace.count && !buffer->store)
		buffer->store = cf_earlier_alloc(stream->buffers[0].ring.size);
	if (!buffer->store)
		return (struct cf_earlier) {};

	if (trace.count == buffer->ring.size || !earlier.bytes)
		earlier = (struct cf_earlier) { buffer->store };
	while (trace.count) {
		size = cf_span_consume(&trace,
				       min_t(size_t, earlier.ring->size - earlier.head, SZ_1M),
				       &bytes);
		memcpy(earlier.ring->data + earlier.head, bytes, size);
		earlier.head = (earlier.head + size) % earlier.ring->size;
		earlier.bytes = min(earlier.bytes + size, earlier.ring->size);
		cond_resched();
	}
	return earlier;
}

/**
 * cf_earlier_set_aside() - empty a stopped sink's live ring, and keep its trace as earlier trace
 * @stream: the stream
 *
 * Context: Under cf_spares_lock().
 */
void cf_earlier_set_aside(struct cf_stream *stream)
{
	struct cf_trace trace = cf_trace_of(&cf_live, stream->desc->id);
	struct cf_earlier earlier = stream->live->earlier;

	lockdep_assert_held(&cf_spares_mutex);
	if (!earlier_can_continue(stream, &trace)) {
		cf_stream_discard(stream);
		return;
	}
	if (!trace.newer.count)
		return;

	cf_stream_note_restart(stream);
	cf_earlier_withdraw(stream);
	earlier = earlier_store(stream, stream->live, earlier, trace.newer);
	/* No dump may have the ring's trace twice. */
	smp_store_mb(stream->ring_desc->flags, CPUFLIGHT_RING_EMPTY);
	earlier_publish(stream, earlier);

	cf_buffer_clear(stream, stream->live, trace.newer.count);
	stream->ring_desc->head = 0;
	smp_store_release(&stream->ring_desc->flags, 0);	/* after the zeros and the head */
}

static bool stream_was_taken(u32 id)
{
	return cf_taken.streams[id].state != CPUFLIGHT_STREAM_UNUSED;
}

/**
 * cf_earlier_lend_spares() - let the taken rings serve as earlier trace until they are stored
 *
 * Context: Under cf_spares_lock(), after a swap with CF_SWAP_SINKS.
 */
void cf_earlier_lend_spares(void)
{
	unsigned int id;

	lockdep_assert_held(&cf_spares_mutex);
	for_each_stream_id(id) {
		struct cf_stream *stream = cf_stream(id);
		struct cf_trace trace;

		if (!stream_was_taken(id))
			continue;
		trace = cf_trace_of(&cf_taken, id);
		if (earlier_can_continue(stream, &trace))
			earlier_publish(stream, (struct cf_earlier) {
				&stream->spare->ring, cf_taken.rings[id].head, trace.newer.count,
			});
	}
}

/**
 * cf_earlier_store_spares() - copy the rings that were lent into stores of their own
 *
 * Context: Under cf_spares_lock(), before the spares are cleared.
 */
void cf_earlier_store_spares(void)
{
	unsigned int id;

	lockdep_assert_held(&cf_spares_mutex);
	for_each_stream_id(id) {
		struct cf_stream *stream = cf_stream(id);
		struct cf_buffer *taken = stream->spare;

		if (!stream_was_taken(id) || !stream->live->earlier.ring)
			continue;
		earlier_publish(stream, earlier_store(stream, taken, taken->earlier,
						      cf_trace_of(&cf_taken, id).newer));
		swap(stream->live->store, taken->store);
	}
}
