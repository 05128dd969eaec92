// SPDX-License-Identifier: GPL-2.0-only
/* Streams: each has a live ring and a spare, and keeps the live set's record of the first. */
#include "recorder/recorder.h"

DEFINE_PER_CPU(struct cf_stream, cf_streams);

/* The live ring is empty. A reader of memory looks no further until the state is set. */
static void stream_describe_new_ring(struct cf_stream *stream)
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

/**
 * cf_stream_alloc() - give a CPU's stream its live ring, unless it has one
 * @c: the CPU
 *
 * The ring has buffer_size for each of the stream's CPUs.
 *
 * Context: Module loading, or under cf_recorder_lock().
 * Return: 0 or a negative errno, with the CPU's error set.
 */
int cf_stream_alloc(struct cf_cpu *c)
{
	struct cf_stream *stream = c->stream;
	int err;

	if (stream->allocated)
		return 0;

	err = cf_buffer_alloc(c, stream->live,
			      cf_params.buffer_size * cpumask_weight(&stream->cpus),
			      cf_has_reserved_mem());
	if (err)
		return err;
	stream_describe_new_ring(stream);
	stream->allocated = true;
	return 0;
}

/**
 * cf_stream_free() - free both of a stream's rings
 * @stream: the stream
 *
 * Context: Process context.
 */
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

/**
 * cf_stream_swap() - move a stopped ring to the taken set, and make the spare live
 * @stream: the stream
 *
 * Context: Any.
 */
void cf_stream_swap(struct cf_stream *stream)
{
	struct cpuflight_stream *taken = &cf_taken.streams[stream->desc->id];

	WRITE_ONCE(stream->swap_sequence, stream->swap_sequence + 1);
	cf_taken.rings[stream->desc->id] = *stream->ring_desc;
	taken->id = stream->desc->id;
	taken->ring_size = stream->desc->ring_size;
	/* At every instant, one set or the other has the ring. */
	smp_store_release(&taken->state, stream->desc->state);
	smp_wmb();	/* likewise */

	smp_store_mb(stream->desc->state, CPUFLIGHT_STREAM_TURNING);	/* before it changes */
	swap(stream->live, stream->spare);
	stream_describe_new_ring(stream);
	/* After all of the above */
	smp_store_release(&stream->swap_sequence, stream->swap_sequence + 1);
}

/**
 * cf_stream_note_restart() - tell those who copy a live ring that it is about to be emptied
 * @stream: one that is stopped
 *
 * Context: Any.
 */
void cf_stream_note_restart(struct cf_stream *stream)
{
	smp_store_mb(stream->swap_sequence, stream->swap_sequence + 2);	/* before it changes */
}

/**
 * cf_earlier_withdraw() - hide a stream's earlier trace from all readers
 * @stream: the stream
 *
 * Context: Any.
 */
void cf_earlier_withdraw(struct cf_stream *stream)
{
	WRITE_ONCE(stream->live->earlier.bytes, 0);
	smp_store_mb(stream->ring_desc->earlier_bytes, 0);	/* before the bytes change */
}

/**
 * cf_stream_discard() - throw away the trace of a stream that is stopped
 * @stream: the stream
 *
 * Context: Any. It sleeps unless interrupts are off.
 */
void cf_stream_discard(struct cf_stream *stream)
{
	smp_store_mb(stream->desc->state, CPUFLIGHT_STREAM_TURNING);	/* before it changes */
	cf_stream_note_restart(stream);
	cf_earlier_withdraw(stream);
	cf_buffer_clear(stream, stream->live, stream->live->ring.size);
	stream_describe_new_ring(stream);
}

/**
 * cf_trace_of() - find a stream's trace in a set, or else in the live set
 * @set: the live set or the taken one
 * @id: of the stream
 *
 * Context: Any. If the ring changes meanwhile, the caller throws the result away.
 * Return: The stream's record and its bytes.
 */
struct cf_trace cf_trace_of(const struct cf_set *set, u32 id)
{
	const struct cf_stream *stream = cf_stream(id);
	const struct cf_buffer *buffer;
	struct cf_trace trace = {};
	struct cf_earlier earlier;

	if (READ_ONCE(set->streams[id].state) == CPUFLIGHT_STREAM_UNUSED)
		set = &cf_live;
	buffer = set == &cf_live ? READ_ONCE(stream->live) : stream->spare;
	trace.desc = set->streams[id];
	/* A CPU that answers late may stop now, and its state vouches for the head. */
	smp_rmb();
	if (trace.desc.state == CPUFLIGHT_STREAM_TURNING)
		return trace;

	if (cf_backend->sinks)
		cf_backend->sinks->sync_for_cpu(stream, buffer);
	if (!(READ_ONCE(set->rings[id].flags) & CPUFLIGHT_RING_EMPTY))
		trace.newer = cf_ring_span(buffer->ring.data, buffer->ring.size,
					   READ_ONCE(set->rings[id].head) % buffer->ring.size,
					   trace.desc.state == CPUFLIGHT_STREAM_STOPPED);

	earlier = buffer->earlier;
	earlier.bytes = min(earlier.bytes, buffer->ring.size - trace.newer.count);
	if (earlier.bytes) {
		trace.earlier = cf_array_span(earlier.ring->data, earlier.ring->size, 1, 0);
		trace.earlier.start = (earlier.head + earlier.ring->size - earlier.bytes) %
				      earlier.ring->size;
		trace.earlier.count = earlier.bytes;
	}
	trace.newer.first = earlier.bytes;
	return trace;
}
