/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Replaces each CPU's bytes in a stream, whether it has the stream to itself or not. */
#ifndef CF_PACKET_REWRITE_H
#define CF_PACKET_REWRITE_H

#include "packet/packet.h"

/* Returns 1 and appends to @result, or 0 if the CPU's @bytes are to stay as they are, or -1. */
typedef int cf_rewriter(void *context, const struct cf_stream *stream,
			const struct cpuflight_cpu *cpu, struct cf_span bytes,
			struct cf_bytes *result);

/**
 * cf_stream_rewrite() - replace each CPU's bytes in a stream
 * @capture: the capture
 * @stream: the stream
 * @cpu: any that writes to it
 * @rewriter: makes the new bytes
 * @context: for @rewriter
 *
 * Return: 0, or -1 if @rewriter fails or memory is lacking.
 */
int cf_stream_rewrite(const struct cf_capture *capture, struct cf_stream *stream,
		      const struct cpuflight_cpu *cpu, cf_rewriter *rewriter, void *context);

/**
 * cf_capture_rewrite() - replace each CPU's bytes in all streams
 * @capture: the capture
 * @rewriter: makes the new bytes
 * @context: for @rewriter
 *
 * Return: as cf_stream_rewrite().
 */
int cf_capture_rewrite(struct cf_capture *capture, cf_rewriter *rewriter, void *context);

#endif
