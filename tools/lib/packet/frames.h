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

const struct cf_bytes *cf_frames_source(struct cf_frames *frames, const struct cf_stream *stream,
					u32 trace_id);
void cf_frames_free(struct cf_frames *frames);

/* Adds to CF_NR_TRACE_IDS @sources, heedless of holes. @id is the one in force. */
int cf_split_frames(struct cf_bytes *sources, const struct cf_bytes *frames, u8 *id);

/* The other way: frames that hold nothing but the @source */
int cf_append_frames(struct cf_bytes *framed, u8 id, const struct cf_bytes *source);

#endif
