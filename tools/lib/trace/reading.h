/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A trace's flow as a stream: it is given to a sink, oldest first. */
#ifndef CF_TRACE_READING_H
#define CF_TRACE_READING_H

#include "trace/trace.h"

/* A decoding that its caller drives, a segment at a time */
struct cf_reading {
	const struct cf_trace *trace;
	size_t sync;			/* the next to decode */
	cf_flow_sink *sink;
	void *context;
	bool coalesce;			/* the sink takes coalesced blocks: see struct cf_flow */

	u64 place;
	u64 time;
	bool in_gap;			/* nothing has followed it yet */
	enum cf_gap gap;
	bool near_wrap_point;		/* where the trace breaks off, it is we that cut it */
};

/* Returns as the sink does, and CF_DONE also after the last segment. */
int cf_read_segment(struct cf_reading *reading);

/* Until that is not 0. The sink may be called by other threads, one at a time. */
int cf_read_rest(struct cf_reading *reading);

/* From the synchronisation point @first to the end. */
int cf_trace_decode(const struct cf_trace *trace, size_t first, cf_flow_sink *sink, void *context);
int cf_trace_decode_coalesced(const struct cf_trace *trace, size_t first, cf_flow_sink *sink,
			      void *context);

#endif
