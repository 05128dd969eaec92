// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "decode/pt/packets.h"

#define TSC_BITS	56

/* In segments. A mode is stated in each PSB+ of traced code. */
#define MODE_SEARCH	16

#define for_each_packet(packet, at, trace, bytes) \
	for (size_t at = 0; at < (bytes).size && \
	     ((packet) = cf_packet_at(&(trace)->cpu->desc, bytes, at)).kind > CF_PACKET_CUT; \
	     at += (packet).size)

struct cf_pt_header cf_pt_read_header(const struct cf_trace *trace, size_t sync)
{
	struct cf_pt_header header = { .why_no_ip = CF_GAP_MISSING_TRACE };
	struct cf_span bytes = cf_trace_segment(trace, sync);
	struct cf_packet packet;

	for_each_packet(packet, at, trace, bytes) {
		if (packet.kind == CF_PACKET_OVERFLOW)
			header.why_no_ip = CF_GAP_OVERFLOW;
		if (packet.kind == CF_PACKET_OVERFLOW || packet.kind == CF_PACKET_SYNC_END)
			break;

		if (cf_pt_is_guests(&packet, bytes.data + at))
			header.why_no_ip = CF_GAP_GUEST;
		if (packet.kind == CF_PACKET_TIME)
			header.time = cf_pt_time(trace, packet.value);
		if (packet.kind == CF_PACKET_SOURCE) {
			header.ip = packet.value;
			header.has_ip = true;
		}
	}
	return header;
}

int cf_pt_read_time(const struct cf_trace *trace, size_t sync, u64 *time)
{
	*time = cf_pt_read_header(trace, sync).time;
	return 0;
}

int cf_pt_find_syncs(struct cf_trace *trace)
{
	const u8 *at = trace->bytes.data, *end = at + trace->bytes.size;
	struct cf_span psb = cf_pt_syntax.sync;

	for (; (at = memmem(at, end - at, psb.data, psb.size)); at += psb.size) {
		/* The packet before it may end in the same two bytes that it repeats. */
		while ((size_t)(end - at) >= psb.size + 2 && !memcmp(at + psb.size, psb.data, 2))
			at += 2;
		if (cf_trace_add_sync(trace, at - trace->bytes.data))
			return -1;
	}
	return 0;
}

u64 cf_pt_first_entry(const struct cf_trace *trace, size_t sync)
{
	struct cf_span bytes = cf_trace_segment(trace, sync);
	struct cf_packet packet;
	u64 ip = 0;

	for_each_packet(packet, at, trace, bytes) {
		if (packet.kind == CF_PACKET_TRACE_ON)
			return cf_packet_value(&packet, ip);
		if (packet.kind == CF_PACKET_SOURCE)
			ip = cf_packet_value(&packet, ip);
		else if (cf_pt_is_flow(packet.kind))
			break;
	}
	return 0;
}

enum cf_x86_mode cf_pt_mode_before(const struct cf_trace *trace, size_t sync)
{
	enum cf_x86_mode mode = CF_X86_NO_MODE;
	bool is_settled = false;

	for (int age = 0; age < MODE_SEARCH && !is_settled && sync; age++) {
		struct cf_span bytes = cf_trace_segment(trace, --sync);
		struct cf_packet packet = {};

		if (!cf_trace_leads_on(trace, sync) || cf_find_hole(bytes) < bytes.size)
			break;
		for_each_packet(packet, at, trace, bytes) {
			if (packet.kind != CF_PACKET_MODE && packet.kind != CF_PACKET_OVERFLOW)
				continue;
			mode = packet.kind == CF_PACKET_MODE ? packet.value : CF_X86_NO_MODE;
			is_settled = true;
		}
		if (packet.kind <= CF_PACKET_CUT)
			return CF_X86_NO_MODE;
	}
	return mode;
}

/* A TSC packet has 56 bits, which run out after months. The sideband has all 64. */
u64 cf_pt_time(const struct cf_trace *trace, u64 tsc)
{
	const struct cf_cpu *cpu = trace->cpu;
	u64 near = cpu->desc.stop_time;

	if (cpu->switches.count)
		near = max_u64(near, vec_last(&cpu->switches)->time);
	if (!near)
		return tsc;
	return near + ((s64)((tsc - near) << (64 - TSC_BITS)) >> (64 - TSC_BITS));
}
