/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Splits a stream of CoreSight frames, which several trace units share, by trace ID. */
#ifndef CF_PACKET_FRAMES_H
#define CF_PACKET_FRAMES_H

#include "capture/capture.h"

#define CF_NR_TRACE_IDS	128

struct cf_split_stream {
	const struct cf_stream *stream;
	struct cf_bytes *sources;	/* CF_NR_TRACE_IDS of them */
};

/* All zeros to begin with. Each stream is split once, when it is first asked for. */
struct cf_frames {
	DECLARE_VEC(streams, struct cf_split_stream);
};

/**
 * cf_frames_source() - find one trace unit's bytes in a framed stream
 * @frames: the streams that have been split
 * @stream: the stream
 * @trace_id: the unit's
 *
 * Return: the bytes, which @frames owns; or NULL for want of memory.
 */
const struct cf_bytes *cf_frames_source(struct cf_frames *frames, const struct cf_stream *stream,
					u32 trace_id);

/**
 * cf_frames_free() - free the split streams
 * @frames: the streams that have been split
 */
void cf_frames_free(struct cf_frames *frames);

/**
 * cf_split_frames() - split some frames, heedless of holes
 * @sources: CF_NR_TRACE_IDS arrays to add to
 * @frames: whole frames
 * @id: the trace ID in force, before and after
 *
 * Return: 0, or -1 for want of memory.
 */
int cf_split_frames(struct cf_bytes *sources, const struct cf_bytes *frames, u8 *id);

/**
 * cf_append_frames() - put one trace unit's bytes into frames
 * @framed: gets them
 * @id: the trace ID
 * @source: the bytes
 *
 * Return: 0, or -1 for want of memory.
 */
int cf_append_frames(struct cf_bytes *framed, u8 id, const struct cf_bytes *source);

#endif
