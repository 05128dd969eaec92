/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Stripping guests takes a whole stream in memory. This finds out, in little, if there is need. */
#ifndef CF_GUEST_WATCH_H
#define CF_GUEST_WATCH_H

#include "packet/frames.h"

/* The arrays are by trace ID. Without frames there is only the first. */
struct cf_guest_watch {
	const struct cpuflight_cpu *cpus[CF_NR_TRACE_IDS];
	struct cf_bytes sources[CF_NR_TRACE_IDS];
	unsigned int signs[CF_NR_TRACE_IDS];
	struct cf_bytes start;
	u8 id;
	bool is_framed, was_blank, suspects;
};

/**
 * cf_guest_watch_begin() - start watching a stream
 * @watch: the watch
 * @capture: the capture
 * @stream: the stream
 */
void cf_guest_watch_begin(struct cf_guest_watch *watch, const struct cf_capture *capture,
			  const struct cf_stream *stream);

/**
 * cf_guest_watch_add() - look at the stream's next piece, as one of the stream callbacks
 * @watch: the watch
 * @piece: that piece
 */
void cf_guest_watch_add(void *watch, const struct cf_stream *piece);

/**
 * cf_guest_watch_end() - finish, and free the watch
 * @watch: the watch
 *
 * Return: false only if stripping would leave the stream as it is.
 */
bool cf_guest_watch_end(struct cf_guest_watch *watch);

#endif
