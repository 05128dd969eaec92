// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/progress.h"
#include "capture/clock.h"
#include "flow/superblock.h"
#include "trace/reading.h"

/* A sink may look into other parts of the recording, which is no progress. */
static _Thread_local unsigned int nesting;

/*
 * In a filtered trace, a timestamp follows each record of a switch. The first entry after it is
 * at least this far from the next record, and its clock may be a little behind the CPU's.
 */
#define STAMP_SLACK_NS	100

/* How many records of switches came before a timestamp */
static size_t records_before(const struct cf_trace *trace, u64 time)
{
	u64 slack = cf_ticks_in(trace->capture, STAMP_SLACK_NS);

	return vec_rank(&trace->cpu->switches, time, time + min_u64(slack, UINT64_MAX - time));
}

static u64 timeslice_at(const struct cf_reading *reading, u64 time)
{
	const struct cf_trace *trace = reading->trace;
	size_t before = records_before(trace, time);

	if (time <= reading->doubted)
		return 0;
	return before || !trace->cpu->switches.lost ? before + 1 : CF_TIMESLICE_UNLOGGED | time;
}

/* The recorder stops outside the filter, which leaves no packet. Each start begins a segment. */
static bool ends_in_pause(const struct cf_trace *trace, size_t sync)
{
	const struct cf_sync *at = &trace->syncs.data[sync];

	if (!cf_is_filtered(trace->capture) || !cf_trace_leads_on(trace, sync) ||
	    !trace->start_time)
		return false;
	for (size_t i = records_before(trace, max_u64(at->moment.earliest, trace->start_time)),
	     end = records_before(trace, at[1].moment.latest); i < end; i++) {
		if (trace->cpu->switches.data[i].flags & CPUFLIGHT_SWITCH_PAUSE)
			return true;
	}
	return false;
}

/* Gives the flow its place. Consecutive gaps with one cause become one gap. */
static inline int relay_flow(struct cf_reading *reading, struct cf_flow *flow)
{
	flow->place = reading->place++;
	reading->time = flow->time;
	if (flow->kind == CF_FLOW_ENTER && cf_is_filtered(reading->trace->capture))
		flow->timeslice = timeslice_at(reading, flow->time);
	if (flow->kind == CF_FLOW_GAP) {
		if (flow->gap == CF_GAP_OVERFLOW || flow->gap == CF_GAP_GUEST)
			reading->doubted = flow->time;
		if (flow->gap == CF_GAP_MISSING_TRACE && reading->near_wrap_point)
			flow->gap = CF_GAP_NEVER_STOPPED;
		if (reading->in_gap && flow->gap == reading->gap)
			return 0;
		reading->gap = flow->gap;
	}
	if (flow->kind != CF_FLOW_SYNC)
		reading->in_gap = flow->kind == CF_FLOW_GAP;
	return reading->sink(reading->context, flow);
}

static int relay_gap(struct cf_reading *reading, enum cf_gap gap)
{
	return relay_flow(reading, &(struct cf_flow) {
		.kind = CF_FLOW_GAP, .gap = gap, .time = reading->time,
	});
}

static int begin_segment(struct cf_reading *reading, size_t sync)
{
	const struct cf_trace *trace = reading->trace;
	const struct cf_sync *at = &trace->syncs.data[sync];
	struct cf_span bytes = cf_trace_segment(trace, sync);

	reading->doubted = 0;
	reading->place = (u64)sync << CF_PLACE_SHIFT;
	reading->near_wrap_point = at->torn || (cf_trace_leads_on(trace, sync) && at[1].torn);
	if (nesting == 1)
		cf_progress_add(bytes.size);
	cf_decoding_touch(trace->decoding, bytes.data, bytes.size);
	return relay_flow(reading, &(struct cf_flow) { .kind = CF_FLOW_SYNC, .time = at->time });
}

static inline int relay_chain(struct cf_reading *reading, struct cf_flow *flow)
{
	flow->place = reading->place;
	reading->place += flow->nr_blocks;
	reading->time = flow->time;
	reading->in_gap = false;
	if (reading->keeps_chains)
		return reading->sink(reading->context, flow);
	return reading->coalesce ? cf_chain_expand(flow, true, reading->sink, reading->context) :
				   cf_chain_expand(flow, false, reading->sink, reading->context);
}

static int relay_flows(void *context, struct cf_flow *flows, size_t count)
{
	struct cf_reading *reading = context;
	int result = 0;

	for (size_t i = 0; i < count && !result; i++)
		result = flows[i].kind == CF_FLOW_CHAIN ?
			 relay_chain(reading, &flows[i]) :
			 relay_flow(reading, &flows[i]);
	return result;
}

int cf_read_segment(struct cf_reading *reading)
{
	const struct cf_trace *trace = reading->trace;
	size_t sync = reading->sync++;
	int result;

	if (trace->bytes.size && !trace->syncs.count)
		return relay_gap(reading, cf_was_stopped(trace) ? CF_GAP_NO_SYNC :
								  CF_GAP_NEVER_STOPPED) ?: CF_DONE;
	if (sync >= trace->syncs.count)
		return CF_DONE;

	nesting++;
	result = begin_segment(reading, sync) ?:
		 trace->protocol->decode(trace, sync, relay_flows, reading);
	nesting--;
	if (!result && trace->syncs.data[sync].torn)
		return relay_gap(reading, CF_GAP_NEVER_STOPPED);
	if (!result && ends_in_pause(trace, sync))
		return relay_gap(reading, CF_GAP_PAUSED);
	return result;
}

int cf_read_rest(struct cf_reading *reading)
{
	int result;

	do
		result = cf_read_segment(reading);
	while (!result);
	return result;
}

int cf_trace_decode(const struct cf_trace *trace, size_t first, cf_flow_sink *sink, void *context)
{
	return cf_read_rest(&(struct cf_reading) { trace, first, sink, context }) < 0 ? -1 : 0;
}

int cf_trace_decode_coalesced(const struct cf_trace *trace, size_t first, cf_flow_sink *sink,
			      void *context)
{
	struct cf_reading reading = { trace, first, sink, context, .coalesce = true };

	return cf_read_rest(&reading) < 0 ? -1 : 0;
}

int cf_trace_decode_chained(const struct cf_trace *trace, size_t first, cf_flow_sink *sink,
			    void *context)
{
	struct cf_reading reading = { trace, first, sink, context, .keeps_chains = true };

	return cf_read_rest(&reading) < 0 ? -1 : 0;
}
