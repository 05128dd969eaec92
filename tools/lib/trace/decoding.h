/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the traces of one capture share while they are decoded. */
#ifndef CF_TRACE_DECODING_H
#define CF_TRACE_DECODING_H

#include <stdatomic.h>

#include "code/functions.h"
#include "flow/pool.h"
#include "packet/frames.h"
#include "trace/protocol.h"

enum cf_decoder {
	CF_DECODER_FAST,
	CF_DECODER_LIBIPT,
	CF_DECODER_OPENCSD,
};

struct cf_protocol_instance {
	const struct cf_protocol *ops;
	void *state;
};

struct cf_decoding {
	const struct cf_capture *capture;
	struct cf_versions versions;
	struct cf_functions functions;
	bool is_fast;			/* else all is left to libipt and OpenCSD */
	struct cf_flow_pool pool;
	DECLARE_VEC(protocols, struct cf_protocol_instance);	/* those that the capture uses */
	atomic_ullong touched;		/* bytes of either spill, since pages were last dropped */
	atomic_bool needs_more;		/* than a tail-only capture has: that is why it failed */

	pthread_mutex_t lock;		/* for these two */
	struct cf_frames frames;
	struct cf_spill spill;		/* of syncs, and traces that differ from their streams */
};

/**
 * cf_decoding_init() - prepare to decode a capture
 * @decoding: the caller closes it after a failure too
 * @capture: the capture
 * @decoder: our decoders, or the vendors'
 * @protocols: those to choose from, and then NULL
 *
 * Return: 0, or -1 if there are too many symbols or memory is lacking.
 */
int cf_decoding_init(struct cf_decoding *decoding, const struct cf_capture *capture,
		     enum cf_decoder decoder, const struct cf_protocol * const *protocols);

/**
 * cf_decoding_close() - free a decoding, after its traces have been closed
 * @decoding: the decoding
 */
void cf_decoding_close(struct cf_decoding *decoding);

/**
 * cf_decoding_touch() - count reads of spilled arrays, and drop their pages now and then
 * @decoding: the decoding
 * @start: what is being read
 * @size: in bytes
 *
 * Context: Any thread.
 */
void cf_decoding_touch(struct cf_decoding *decoding, const void *start, size_t size);

#endif
