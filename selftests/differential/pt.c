// SPDX-License-Identifier: GPL-2.0-or-later
#include <intel-pt.h>

#include "decode/pt/path.h"
#include "differential.h"

#define CTL_CYC_EN	BIT(1)

typeof(cf_pt_follow_graph) real_follow_graph __asm__("__real_cf_pt_follow_graph");
typeof(cf_pt_follow_graph) checked_follow_graph __asm__("__wrap_cf_pt_follow_graph");

/*
 * Branches, interrupts, entries and exits of 64-bit code, CR3 writes and timing. Round anything
 * else the two may time the flow differently, and tests spell out what each must show.
 */
static bool is_usual(const struct cf_pt_segment *segment)
{
	bool in_header = true, has_mode = false, owes_mode = false, is_off = false;
	struct cf_packet packet;

	for (size_t at = 0; at < segment->bytes.size; at += packet.size) {
		packet = cf_packet_at(&segment->trace->cpu->desc, segment->bytes, at);
		if (cf_pt_is_flow(packet.kind) && !in_header &&
		    (!has_mode || (owes_mode && packet.kind != CF_PACKET_TRACE_ON)))
			return false;
		/* libipt may take a TNT from behind a TIP.PGD, where no processor writes one. */
		if (is_off && packet.kind == CF_PACKET_BRANCHES)
			return false;
		if (cf_pt_is_guests(&packet, segment->bytes.data + at))
			return false;

		switch (packet.kind) {
		case CF_PACKET_SYNC_END:
			in_header = false;
			break;
		case CF_PACKET_MODE:
			has_mode = packet.value == CF_X86_64_BIT;
			owes_mode = !in_header;
			break;
		case CF_PACKET_TRACE_ON:
			owes_mode = false;
			is_off = false;
			break;
		case CF_PACKET_TRACE_OFF:
			is_off = true;
			break;
		case CF_PACKET_TRANSACTION:
			if (packet.value)
				return false;
			break;
		case CF_PACKET_VMCS:
			if (!in_header)
				return false;
			break;
		case CF_PACKET_BAD:
		case CF_PACKET_CUT:
		case CF_PACKET_OTHER:
		case CF_PACKET_CLAIMS_SOURCE:
		case CF_PACKET_OVERFLOW:
			return false;
		default:
			break;
		}
	}
	return !in_header && !segment->breaks_off;
}

int checked_follow_graph(const struct cf_pt_segment *segment, cf_flows_sink *sink, void *context)
{
	struct pt_version libipt = pt_library_version();
	struct match match = {
		segment->trace, segment->sync, is_usual(segment), libipt.major > 2 || libipt.minor,
	};
	int result = real_follow_graph(segment, keep_flows, &match.fast);

	match.counts_further = match.reads_further &&
			       (segment->trace->cpu->desc.settings.pt.ctl & CTL_CYC_EN);
	if (!result && match.is_usual)
		result = cf_pt_follow_libipt(segment, keep_flows, &match.reference);
	return judge(&match, result) ?: real_follow_graph(segment, sink, context);
}
