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
	bool keeps_chains;		/* and chains too, which last only until it returns */

	u64 place;
	u64 time;
	bool in_gap;			/* nothing has followed it yet */
	enum cf_gap gap;
	u64 doubted;			/* timestamps after this one may have been lost */
	bool near_wrap_point;		/* where the trace breaks off, it is we that cut it */
};

/**
 * cf_read_segment() - give the sink the next segment's flow
 * @reading: the reading
 *
 * Context: Any thread, with a reading of its own. A sink may start another reading.
 * Return: as the sink does, and CF_DONE also after the last segment; or -1 if decoding fails.
 */
int cf_read_segment(struct cf_reading *reading);

/**
 * cf_read_rest() - give the sink all further segments' flow
 * @reading: the reading
 *
 * Return: CF_DONE, or -1 if the sink or decoding fails.
 */
int cf_read_rest(struct cf_reading *reading);

/**
 * cf_trace_decode() - give a sink a trace's flow, block by block
 * @trace: the CPU's trace
 * @first: the segment to start from
 * @sink: gets each item, and may end the work
 * @context: for @sink
 *
 * Return: 0, or -1 if the sink or decoding fails.
 */
int cf_trace_decode(const struct cf_trace *trace, size_t first, cf_flow_sink *sink, void *context);

/**
 * cf_trace_decode_coalesced() - give a sink a trace's flow, in fewer and longer blocks
 * @trace: the CPU's trace
 * @first: the segment to start from
 * @sink: gets each item, and may end the work
 * @context: for @sink
 *
 * Return: as cf_trace_decode().
 */
int cf_trace_decode_coalesced(const struct cf_trace *trace, size_t first, cf_flow_sink *sink,
			      void *context);

/* The same for a sink that takes chains too */
int cf_trace_decode_chained(const struct cf_trace *trace, size_t first, cf_flow_sink *sink,
			    void *context);

#endif
