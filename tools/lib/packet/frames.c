// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * In a frame, an even byte is a trace ID if its bit 0 is set, and otherwise
 * data. The last byte has a bit for each: the data's bit 0, or whether the ID
 * takes effect only after the next byte. OpenCSD's C interface does not give
 * out one ID's bytes, which we need to start decoding near the end.
 */
#include <stdlib.h>
#include <string.h>

#include "packet/frames.h"

/* Zeros for so long are no trace, but stand for what is lost or was never written. */
#define BLANK_SIZE	(CF_HOLE_SIZE / 2)

/* How much room the holes may take, for each byte of the stream */
#define HOLES_PER_BYTE	4

/* Padding has this ID, and so for us has what precedes the first ID. */
#define NULL_ID		0

/* Each source has room for a frame's worth before it is given any. */
static int source_reserve_frame(struct cf_bytes *source)
{
	if (source->capacity - source->count >= CF_FRAME_SIZE)
		return 0;
	if (!vec_grow(source, CF_FRAME_SIZE))
		return -1;
	source->count -= CF_FRAME_SIZE;
	return 0;
}

static void source_append_byte(struct cf_bytes *source, u8 byte)
{
	source->data[source->count++] = byte;
}

static int split_frame(struct cf_bytes *sources, const u8 *frame, u8 *id)
{
	sources[NULL_ID].count = 0;
	if (source_reserve_frame(&sources[*id]))
		return -1;

	for (int at = 0; at < CF_FRAME_SIZE; at += 2) {
		bool flag = frame[CF_FRAME_SIZE - 1] >> at / 2 & 1;
		u8 next_byte_id = *id;

		if (frame[at] & 1) {
			*id = frame[at] >> 1;
			if (source_reserve_frame(&sources[*id]))
				return -1;
			if (!flag)
				next_byte_id = *id;
		} else {
			source_append_byte(&sources[*id], frame[at] | flag);
		}
		if (at + 1 < CF_FRAME_SIZE - 1)
			source_append_byte(&sources[next_byte_id], frame[at + 1]);
	}
	return 0;
}

int cf_split_frames(struct cf_bytes *sources, const struct cf_bytes *frames, u8 *id)
{
	for (size_t at = 0; at + CF_FRAME_SIZE <= frames->count; at += CF_FRAME_SIZE) {
		if (split_frame(sources, frames->data + at, id))
			return -1;
	}
	return 0;
}

static u8 last_id(const u8 *bytes, size_t size)
{
	for (; size; size -= 2) {
		if (bytes[size - 2] & 1)
			return bytes[size - 2] >> 1;
	}
	return NULL_ID;
}

struct holes {
	size_t after[CF_NR_TRACE_IDS];	/* where each source's last one ends */
	bool at_start[CF_NR_TRACE_IDS];
	bool are_losses;		/* and not memory that was never written */
	u64 budget;
};

static int add_hole(struct cf_bytes *source, const struct holes *holes)
{
	if (holes->are_losses)
		return cf_add_hole(source);
	return vec_grow(source, CF_HOLE_SIZE) ? 0 : -1;
}

/* Any source may have had bytes in a blank. If the holes grow too many, what precedes goes. */
static int add_holes(struct cf_bytes *sources, struct holes *holes)
{
	for (size_t id = NULL_ID + 1; id < CF_NR_TRACE_IDS; id++) {
		if (sources[id].count != holes->after[id] && holes->budget < CF_HOLE_SIZE)
			sources[id].count = 0;
		if (!sources[id].count) {
			holes->at_start[id] = true;
		} else if (sources[id].count != holes->after[id]) {
			holes->budget -= CF_HOLE_SIZE;
			if (add_hole(&sources[id], holes))
				return -1;
		}
		holes->after[id] = sources[id].count;
	}
	return 0;
}

static size_t blank_size(const u8 *frames, size_t size)
{
	size_t blank = 0;

	while (blank < size && cf_is_zeros(frames + blank, CF_FRAME_SIZE))
		blank += CF_FRAME_SIZE;
	return blank;
}

static int split_stream(const struct cf_stream *stream, struct cf_bytes *sources)
{
	size_t size = stream->trace.count - stream->trace.count % CF_FRAME_SIZE, plain = 0;
	bool is_round = stream->desc.state != CPUFLIGHT_STREAM_STOPPED;
	struct holes holes = {
		.are_losses = stream->holes.count, .budget = HOLES_PER_BYTE * size,
	};
	const u8 *trace = stream->trace.data;
	u8 id = NULL_ID;

	/* A ring that was never stopped is cut at an arbitrary place, and goes on round it. */
	if (is_round)
		id = last_id(trace, size);

	for (size_t at = 0; at < size; at += CF_FRAME_SIZE) {
		size_t blank = at < plain ? 0 : blank_size(trace + at, size - at);

		plain = max_u64(plain, at + blank);
		if (blank >= BLANK_SIZE) {
			if (add_holes(sources, &holes))
				return -1;
			id = NULL_ID;
			at += blank - CF_FRAME_SIZE;
		} else if (split_frame(sources, trace + at, &id)) {
			return -1;
		}
	}
	sources[NULL_ID].count = 0;

	for (size_t i = 0; is_round && i < CF_NR_TRACE_IDS; i++) {
		if (holes.at_start[i] && sources[i].count != holes.after[i] &&
		    add_hole(&sources[i], &holes))
			return -1;
	}
	return 0;
}

const struct cf_bytes *cf_frames_source(struct cf_frames *frames, const struct cf_stream *stream,
					u32 trace_id)
{
	struct cf_split_stream *added;

	trace_id %= CF_NR_TRACE_IDS;
	vec_for_each(known, &frames->streams) {
		if (known->stream == stream)
			return &known->sources[trace_id];
	}

	added = vec_grow(&frames->streams, 1);
	if (!added)
		return NULL;
	added->sources = cf_alloc(CF_NR_TRACE_IDS, sizeof(*added->sources));
	if (!added->sources || split_stream(stream, added->sources))
		return NULL;
	added->stream = stream;
	return &added->sources[trace_id];
}

void cf_frames_free(struct cf_frames *frames)
{
	vec_for_each(known, &frames->streams) {
		for (size_t id = 0; known->sources && id < CF_NR_TRACE_IDS; id++)
			free(known->sources[id].data);
		free(known->sources);
	}
	free(frames->streams.data);
}

#define FRAME_DATA	14	/* after an ID */
#define ID_BYTE(id)	((id) << 1 | 1)

/* The null ID ends a short frame. It has an even place, so its effect may have to wait a byte. */
static void fill_frame(u8 *frame, u8 id, const u8 *data, size_t size)
{
	size_t null_at = (size + 1) & ~1;

	frame[0] = ID_BYTE(id);
	memcpy(frame + 1, data, size);
	if (size < FRAME_DATA && size == null_at) {
		frame[size + 1] = frame[size];
		frame[size] = 1;
	}

	for (size_t at = 2; at <= size; at += 2) {
		frame[CF_FRAME_SIZE - 1] |= (frame[at] & 1) << at / 2;
		frame[at] &= ~1;
	}
	if (size < FRAME_DATA)
		frame[null_at] = ID_BYTE(0);
}

int cf_append_frames(struct cf_bytes *framed, u8 id, const struct cf_bytes *source)
{
	for (size_t at = 0; at < source->count; at += FRAME_DATA) {
		u8 *frame = vec_grow(framed, CF_FRAME_SIZE);

		if (!frame)
			return -1;
		fill_frame(frame, id, source->data + at, min_u64(source->count - at, FRAME_DATA));
	}
	return 0;
}
