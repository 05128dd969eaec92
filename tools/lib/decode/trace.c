// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "decode/trace.h"

const char *cf_gap_name(enum cf_gap gap)
{
	static const char * const names[] = {
		[CF_GAP_OVERFLOW]	= "overflow",
		[CF_GAP_NO_CODE]	= "no code",
		[CF_GAP_CODE_CHANGED]	= "code changed",
		[CF_GAP_CODE_MISMATCH]	= "code mismatch",
		[CF_GAP_BAD_PACKET]	= "bad packet",
		[CF_GAP_MISSING_TRACE]	= "missing trace",
		[CF_GAP_PAUSED]		= "paused",
		[CF_GAP_NO_SYNC]	= "no sync point",
		[CF_GAP_NEVER_STOPPED]	= "never stopped",
	};

	return names[gap];
}

static int choose_protocol(struct cf_trace *trace)
{
	if (trace->cpu->desc.protocol != CPUFLIGHT_PROTOCOL_INTEL_PT)
		return cf_fail("CPU %u's kind of trace needs a newer cpuflight",
			       trace->cpu->desc.cpu);
#ifdef HAVE_LIBIPT
	trace->protocol = &cf_intel_pt;
	return 0;
#else
	return cf_fail("this cpuflight was built without libipt, and cannot decode Intel PT; it can still save a capture for one that can");
#endif
}

int cf_trace_open(struct cf_trace *trace, const struct cf_capture *capture,
		  const struct cf_validity *validity, const struct cf_cpu *cpu)
{
	*trace = (struct cf_trace) {
		.capture = capture,
		.validity = validity,
		.cpu = cpu,
		.stream = cf_capture_stream(capture, cpu->desc.stream),
	};
	if (choose_protocol(trace))
		return -1;

	/* Somewhere in such a ring the newest bytes meet the oldest, and would decode as one. */
	if (trace->stream->desc.state != CPUFLIGHT_STREAM_STOPPED || !trace->stream->trace.count)
		return 0;
	return trace->protocol->find_syncs(trace);
}

void cf_trace_close(struct cf_trace *trace)
{
	free(trace->syncs.at);
}

size_t cf_trace_tail(const struct cf_trace *trace, u64 bytes)
{
	u64 size = trace->stream->trace.count;
	size_t rank = vec_rank(&trace->syncs, offset, size - min_u64(size, bytes));

	return rank ? rank - 1 : 0;
}

struct relay {
	cf_flow_sink *sink;
	void *context;
	u64 place;
	int open_gap;		/* the cause of a gap that nothing has followed yet, or -1 */
};

/* Gives each item its place, and makes one gap of a run of them. */
static int relay_flow(void *context, const struct cf_flow *flow)
{
	struct relay *relay = context;
	struct cf_flow placed = *flow;

	placed.place = relay->place++;
	if (flow->kind == CF_FLOW_GAP && flow->gap == relay->open_gap)
		return 0;
	if (flow->kind != CF_FLOW_SYNC)
		relay->open_gap = flow->kind == CF_FLOW_GAP ? flow->gap : -1;
	return relay->sink(relay->context, &placed);
}

int cf_trace_decode(const struct cf_trace *trace, size_t first, cf_flow_sink *sink, void *context)
{
	struct relay relay = { .sink = sink, .context = context, .open_gap = -1 };
	struct cf_flow flow = { .kind = CF_FLOW_GAP, .gap = CF_GAP_NO_SYNC };
	int result = 0;

	if (trace->stream->desc.state != CPUFLIGHT_STREAM_STOPPED)
		flow.gap = CF_GAP_NEVER_STOPPED;
	if (!trace->syncs.count && trace->stream->trace.count)
		result = sink(context, &flow);

	for (size_t sync = first; !result && sync < trace->syncs.count; sync++) {
		flow.kind = CF_FLOW_SYNC;
		flow.time = trace->syncs.at[sync].time;
		relay.place = (u64)sync << 32;
		result = relay_flow(&relay, &flow) ?:
			 trace->protocol->decode(trace, sync, relay_flow, &relay);
	}
	return result < 0 ? -1 : 0;
}
