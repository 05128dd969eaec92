// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads a ring from its head round to its head, so that the oldest byte comes first. */
#include <stdlib.h>
#include <string.h>

#include "anchor/parts.h"

/* No hardware pads the end of its trace with so many. */
#define TOO_MANY_ZEROS	2048

struct segments {
	DECLARE_VEC(list, struct cpuflight_segment);
	u64 size;
};

struct copy {
	struct cf_dump *dump;
	struct cf_stream *stream;
	struct segments segments;
	struct cf_spill *spill;	/* NULL while only the tail is read */
	u64 zeros;		/* read, but not yet kept: they may be all that there is */
	bool has_lost;
};

/* Until they reach the @size, or else all of them */
static int list_segments(struct cf_dump *dump, const struct cpuflight_table *table, u64 size,
			 struct segments *segments)
{
	struct cpuflight_segment segment;

	for (; size ? segments->size < size : segments->list.count < table->count;
	     segments->size += segment.size) {
		if (cf_table_read_one(dump, table, segments->list.count, &segment))
			return -1;
		if (segment.offset != segments->size || !segment.size ||
		    segment.size > (size ?: CF_MAX_TRACE) - segments->size ||
		    (segment.size | segment.phys) % CF_PAGE_SIZE)
			return cf_fail("damaged: the ring's pages do not add up");
		if (vec_append(&segments->list, &segment, 1))
			return -1;
	}
	return 0;
}

/* What lies together from the @offset on */
static struct cpuflight_segment segment_at(const struct segments *segments, u64 offset)
{
	const struct cpuflight_segment *segment =
		&segments->list.data[vec_rank(&segments->list, offset, offset) - 1];
	u64 skip = offset - segment->offset;

	return (struct cpuflight_segment) { segment->phys + skip, offset, segment->size - skip };
}

/* Only whole frames go, since a loss takes the rest of one with it; and no part of a hole. */
static void ring_flush_piece(struct copy *copy)
{
	const struct cf_stream_callbacks *to = copy->dump->callbacks;
	struct cf_stream *stream = copy->stream, piece = *stream;
	size_t framed = stream->trace.count & -CF_FRAME_SIZE;

	if (!to || framed < CPUFLIGHT_CHUNK_MAX)
		return;
	piece.trace.count = stream->holes.count ? framed : CPUFLIGHT_CHUNK_MAX;
	to->trace(to->context, &piece);

	stream->streamed += piece.trace.count;
	stream->trace.count -= piece.trace.count;
	stream->holes.count = 0;
	memmove(stream->trace.data, stream->trace.data + piece.trace.count, stream->trace.count);
}

static int ring_append(struct copy *copy, const u8 *bytes, size_t size)
{
	struct cf_bytes *trace = &copy->stream->trace;

	if (copy->spill)
		return vec_spill_append(copy->spill, trace, bytes, size);
	if (vec_append(trace, bytes, size))
		return -1;
	ring_flush_piece(copy);
	return 0;
}

static int ring_append_after_zeros(struct copy *copy, const u8 *bytes, size_t size)
{
	static const u8 zeros[CF_PAGE_SIZE];

	if (cf_dump_spend(copy->dump, copy->zeros + size))
		return -1;
	for (u64 part; (part = min_u64(copy->zeros, sizeof(zeros))); copy->zeros -= part) {
		if (ring_append(copy, zeros, part))
			return -1;
	}
	return ring_append(copy, bytes, size);
}

static int ring_mark_lost(struct copy *copy)
{
	copy->has_lost = true;
	copy->zeros = 0;
	return cf_mark_trace_lost(copy->stream);
}

static int copy_part(struct copy *copy, u64 offset, u64 end)
{
	u8 bytes[CF_PAGE_SIZE];
	int err = 0;

	for (u64 size; offset < end && !err; offset += size) {
		struct cpuflight_segment segment = segment_at(&copy->segments, offset);

		size = min_u64(min_u64(end - offset, segment.size),
			       CF_PAGE_SIZE - segment.phys % CF_PAGE_SIZE);
		if (cf_dump_read_sparse_phys(copy->dump, segment.phys, bytes, size))
			err = copy->dump->allowance ? ring_mark_lost(copy) : -1;
		else if (cf_is_zeros(bytes, size))
			copy->zeros += size;
		else
			err = ring_append_after_zeros(copy, bytes, size);
	}
	return err;
}

static int copy_ring(struct copy *copy, u64 head)
{
	const struct cf_stream *stream = copy->stream;

	copy->spill = copy->dump->spill;
	if (copy_part(copy, head, copy->segments.size))
		return -1;
	/* Nothing but zeros, and no hole that could hide anything else: it has not wrapped. */
	if (!stream->trace.count && !stream->streamed)
		copy->zeros = 0;
	if (copy_part(copy, 0, head))
		return -1;

	if (stream->desc.state == CPUFLIGHT_STREAM_STOPPED && copy->zeros >= TOO_MANY_ZEROS)
		return cf_fail("its newest pages are blank");
	return ring_append_after_zeros(copy, NULL, 0);
}

static int copy_round(struct copy *copy, u64 start, u64 size)
{
	u64 ring_size = copy->segments.size, part = min_u64(size, ring_size - start);

	return copy_part(copy, start, start + part) ?: copy_part(copy, 0, size - part);
}

/* A ring that has wrapped has trace just after its head, or else at its very end. */
static int has_wrapped(struct copy *copy, u64 head)
{
	struct cf_bytes *trace = &copy->stream->trace;
	u64 size = copy->segments.size, part = min_u64(size - head, CF_PAGE_SIZE);
	int result = copy_part(copy, head, head + part) ?: copy_part(copy, size - part, size) ?:
		     trace->count > 0;

	trace->count = 0;
	copy->zeros = 0;
	return result;
}

static int copy_oldest(struct copy *copy, u64 start)
{
	struct cf_stream *stream = copy->stream;

	if (copy_round(copy, start, copy->dump->tail_limits.oldest) ||
	    ring_append_after_zeros(copy, NULL, 0))
		return -1;
	stream->is_tail_only = true;
	stream->oldest = stream->trace;
	stream->trace = (struct cf_bytes) {};
	copy->zeros = 0;
	return 0;
}

/* Returns whether that has been enough. If anything is amiss, all of the ring must be read. */
static bool copy_tail(struct copy *copy, u64 head)
{
	const struct cpuflight_stream *desc = &copy->stream->desc;
	const struct cf_tail_limits *limits = &copy->dump->tail_limits;
	u64 start, size, skip;
	int wrapped;

	if (!cf_tail_limits_skip(limits, desc, copy->segments.size))
		return false;
	wrapped = has_wrapped(copy, head);
	start = wrapped ? head : 0;
	size = wrapped ? copy->segments.size : head;
	skip = cf_tail_limits_skip(limits, desc, size);

	if (wrapped >= 0 && !(skip && copy_oldest(copy, start)) &&
	    !copy_round(copy, (start + skip) % copy->segments.size, size - skip) &&
	    !copy->has_lost && copy->zeros < TOO_MANY_ZEROS &&
	    !ring_append_after_zeros(copy, NULL, 0))
		return true;

	cf_stream_free(copy->stream);
	copy->zeros = 0;
	copy->has_lost = false;
	return false;
}

/* A page that cannot be read may be anything. */
static bool is_written(const struct copy *copy, u64 offset)
{
	u8 bytes[CF_PAGE_SIZE];
	size_t size = CF_PAGE_SIZE - offset % CF_PAGE_SIZE;

	return cf_dump_read_sparse_phys(copy->dump, segment_at(&copy->segments, offset).phys, bytes,
					size) || !cf_is_zeros(bytes, size);
}

/* How much of the ring is filled: to the byte if it was stopped, and otherwise to the page */
static u64 filled_size(const struct copy *copy, const struct cpuflight_ring *ring)
{
	u64 size = copy->segments.size, first = 0, end = size / CF_PAGE_SIZE;

	if (ring->flags & CPUFLIGHT_RING_EMPTY)
		return 0;
	if (copy->stream->desc.state == CPUFLIGHT_STREAM_STOPPED)
		return is_written(copy, ring->head) ||
		       is_written(copy, max_u64(ring->head, size - CF_PAGE_SIZE)) ?
		       size : ring->head;

	while (first < end) {
		u64 middle = (first + end) / 2;

		if (is_written(copy, middle * CF_PAGE_SIZE))
			first = middle + 1;
		else
			end = middle;
	}
	return first * CF_PAGE_SIZE;
}

/* Adds so many bytes of a ring, going round from the @offset. */
static int join_segments(struct segments *joined, const struct segments *ring, u64 offset, u64 size)
{
	struct cpuflight_segment segment;

	for (; size; size -= segment.size, offset += segment.size) {
		segment = segment_at(ring, offset % ring->size);
		segment.offset = joined->size;
		segment.size = min_u64(segment.size, size);
		joined->size += segment.size;
		if (vec_append(&joined->list, &segment, 1))
			return -1;
	}
	return 0;
}

/* Unless the ring has wrapped, the earlier trace and its own become one ring, that is full. */
static int add_earlier(struct copy *copy, struct cpuflight_ring *ring)
{
	u64 own = filled_size(copy, ring);
	u64 size = min_u64(ring->earlier_bytes, copy->segments.size - own);
	struct segments earlier = {}, joined = {};
	int err = 0;

	if (own == copy->segments.size)
		return 0;
	if (size && (list_segments(copy->dump, &ring->earlier, 0, &earlier) ||
		     size > earlier.size || ring->earlier_head >= earlier.size ||
		     (size | ring->earlier_head) % CF_FRAME_SIZE)) {
		cf_error_set("damaged: its earlier trace makes no sense");
		err = ring_mark_lost(copy);
		size = 0;
	}

	err = err ?:
	      join_segments(&joined, &earlier, ring->earlier_head + earlier.size - size, size) ?:
	      join_segments(&joined, &copy->segments, 0, own);
	free(earlier.list.data);
	free(copy->segments.list.data);
	copy->segments = joined;
	ring->head = 0;
	return err;
}

int cf_ring_read(struct cf_dump *dump, const struct cpuflight_table *rings,
		 struct cf_stream *stream)
{
	struct copy copy = { dump, stream };
	struct cpuflight_ring ring;

	if (cf_table_read(dump, rings, stream->desc.id, &ring, sizeof(ring),
			  offsetof(struct cpuflight_ring, earlier)))
		return -1;
	if (stream->desc.state == CPUFLIGHT_STREAM_TURNING)
		return cf_fail("the dump was taken while its ring was being made ready to go on");
	if (stream->desc.ring_size > CF_MAX_TRACE || ring.head >= stream->desc.ring_size)
		return cf_fail("damaged: the ring's size or position makes no sense");

	if (list_segments(dump, &ring.segments, stream->desc.ring_size, &copy.segments) ||
	    ((ring.earlier_bytes || ring.flags) && add_earlier(&copy, &ring)) ||
	    ((copy.has_lost || !copy_tail(&copy, ring.head)) && copy_ring(&copy, ring.head)))
		ring_mark_lost(&copy);
	free(copy.segments.list.data);
	return copy.has_lost ? -1 : 0;
}
