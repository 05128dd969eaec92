/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The operations by which generic code reaches the decoder of one kind of trace. */
#ifndef CF_TRACE_PROTOCOL_H
#define CF_TRACE_PROTOCOL_H

#include "flow/flow.h"

struct cf_decoding;
struct cf_trace;

/**
 * struct cf_protocol - how to decode one kind of trace
 * @id: the CPUFLIGHT_PROTOCOL_* by which a CPU's record asks for it
 * @name: as reports show it
 * @sync_slack_ns: how far from the truth a synchronisation point's time can be
 * @resumes_after_firmware: the flow enters again at the very address where firmware took the CPU
 * @open: optional. Makes the private state that all of a capture's traces of this kind share.
 * @close: frees that state. It is needed with @open, and is called only if that succeeded.
 * @check_cpu: optional. Fails if the capture cannot hold such a trace.
 * @find_syncs: calls cf_trace_add_sync() for each synchronisation point, in order
 * @read_time: gives a synchronisation point's time, or 0
 * @check_clock: optional. Sets the trace's foreign_clock.
 * @decode: gives the sink one segment's flow, with no places, and returns as the sink does.
 *	With our own decoders, other threads may be decoding too, with the same state.
 */
struct cf_protocol {
	enum cpuflight_protocol id;
	const char *name;
	u64 sync_slack_ns;
	bool resumes_after_firmware;

	int (*open)(const struct cf_decoding *decoding, void **state);
	void (*close)(void *state);
	int (*check_cpu)(const struct cf_capture *capture, const struct cpuflight_cpu *cpu);
	int (*find_syncs)(struct cf_trace *trace);
	int (*read_time)(const struct cf_trace *trace, size_t sync, u64 *time);
	int (*check_clock)(struct cf_trace *trace);
	int (*decode)(const struct cf_trace *trace, size_t sync, cf_flows_sink *sink,
		      void *context);
};

#endif
