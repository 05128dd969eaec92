// SPDX-License-Identifier: GPL-2.0-or-later
/* Fills a segment's timeline from the timestamps of ETMv4 or ETE. */
#include "decode/etm/events.h"

static bool is_flow_packet(enum cf_packet_kind kind)
{
	return kind == CF_PACKET_BRANCHES || kind == CF_PACKET_ADDRESS ||
	       kind == CF_PACKET_SAME_ADDRESS || kind == CF_PACKET_TAKEN_AT ||
	       kind == CF_PACKET_TAKEN_AT_SAME || kind == CF_PACKET_TRACE_ON;
}

/* A timestamp may be written some packets after its cause, but not after the next timestamp. */
int cf_etm_timeline_read(struct cf_timeline *timeline, const struct cf_trace *trace, size_t sync)
{
	struct cf_packet packet = { .kind = CF_PACKET_OTHER };
	u64 time = 0, last_flow = 0, flow_before_time = 0;
	struct cf_span bytes;

	cf_timeline_init(timeline, trace, sync);
	if (trace->foreign_clock)
		return 0;

	bytes = cf_etm_segment(trace, sync);
	for (size_t at = 0; at < bytes.size && packet.kind != CF_PACKET_BAD; at += packet.size) {
		at = cf_etm_skip_burst(bytes, at, &last_flow);
		packet = cf_packet_at(&trace->cpu->desc, bytes, at);
		if (is_flow_packet(packet.kind))
			last_flow = at;
		if (packet.kind != CF_PACKET_TIME)
			continue;
		time = cf_packet_value(&packet, time);
		if (cf_milestones_add(&timeline->deadlines, flow_before_time, time))
			return -1;
		flow_before_time = last_flow;
	}
	return 0;
}
