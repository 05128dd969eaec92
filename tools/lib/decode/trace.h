/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One CPU's trace, ready to decode from any of its synchronisation points. */
#ifndef CF_DECODE_TRACE_H
#define CF_DECODE_TRACE_H

#include "decode/flow.h"
#include "decode/validity.h"

struct cf_sync {
	u64 offset;
	u64 time;
};

struct cf_trace {
	const struct cf_capture *capture;
	const struct cf_validity *validity;
	const struct cf_cpu *cpu;
	const struct cf_stream *stream;
	const struct cf_protocol *protocol;
	DECLARE_VEC(syncs, struct cf_sync);
};

struct cf_protocol {
	const char *name;
	int (*find_syncs)(struct cf_trace *trace);
	/* What lies between one synchronisation point and the next, with no @place */
	int (*decode)(const struct cf_trace *trace, size_t sync, cf_flow_sink *sink, void *context);
};

extern const struct cf_protocol cf_intel_pt;

/* The caller calls cf_trace_close() after a failure too. */
int cf_trace_open(struct cf_trace *trace, const struct cf_capture *capture,
		  const struct cf_validity *validity, const struct cf_cpu *cpu);
void cf_trace_close(struct cf_trace *trace);

/* The last synchronisation point with at least @bytes after it, or else the first */
size_t cf_trace_tail(const struct cf_trace *trace, u64 bytes);

/* From the synchronisation point @first to the end. */
int cf_trace_decode(const struct cf_trace *trace, size_t first, cf_flow_sink *sink, void *context);

static inline size_t cf_flow_sync(const struct cf_flow *flow)
{
	return flow->place >> 32;
}

#endif
