/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the traces of one capture share while they are decoded. */
#ifndef CF_TRACE_DECODING_H
#define CF_TRACE_DECODING_H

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
	struct cf_frames frames;
	bool is_fast;			/* else all is left to libipt and OpenCSD */
	struct cf_flow_pool pool;
	DECLARE_VEC(protocols, struct cf_protocol_instance);	/* those that the capture uses */
	struct cf_spill spill;		/* of syncs, and traces that differ from their streams */
	u64 touched;			/* bytes of either spill, since pages were last dropped */
	bool needs_more;		/* than a tail-only capture has: that is why it failed */
};

int cf_decoding_init(struct cf_decoding *decoding, const struct cf_capture *capture,
		     enum cf_decoder decoder, const struct cf_protocol * const *protocols);
void cf_decoding_close(struct cf_decoding *decoding);

/* Bounds the memory that spilled arrays take. Only one thread at a time may call it. */
void cf_decoding_touch(struct cf_decoding *decoding, u64 bytes);

#endif
