// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>

#include "guest/filter.h"

static bool is_arm(const struct cpuflight_cpu *cpu)
{
	return cpu->protocol == CPUFLIGHT_PROTOCOL_ETM4 || cpu->protocol == CPUFLIGHT_PROTOCOL_ETE;
}

size_t cf_segment_end(const struct cpuflight_cpu *cpu, struct cf_span bytes, size_t start)
{
	struct cf_span sync = cf_syntax_of(cpu)->sync;
	size_t from = min_u64(start + sync.size, bytes.size);
	const u8 *next = memmem(bytes.data + from, bytes.size - from, sync.data, sync.size);

	return next ? (size_t)(next - bytes.data) : bytes.size;
}

int cf_strip_packets(const struct cpuflight_cpu *cpu, struct cf_span bytes, struct cf_bytes *host,
		     cf_packet_sink *sink, void *context)
{
	struct cf_packet packet;
	int err = 0;

	for (size_t at = 0, end; at < bytes.size && !err; at = end) {
		struct cf_span rest = { bytes.data + at };

		end = cf_segment_end(cpu, bytes, at);
		rest.size = cf_find_hole((struct cf_span) { rest.data, end - at });
		for (at += rest.size; rest.size && !err; rest.data += packet.size) {
			packet = cf_packet_at(cpu, rest, 0);
			err = sink(context, &packet, rest);
			rest.size -= packet.size;
		}
		if (!err)
			err = cf_is_zeros(bytes.data + at, end - at) ?
			      vec_append(host, bytes.data + at, end - at) : cf_add_hole(host);
	}
	return err;
}

unsigned int cf_guest_signs(const struct cpuflight_cpu *cpu, struct cf_span segments)
{
	if (cpu->protocol == CPUFLIGHT_PROTOCOL_INTEL_PT)
		return cf_pt_guest_signs(cpu, segments);
	return cf_etm_shows_level(cpu, segments, 1) | cf_etm_shows_level(cpu, segments, 2) << 1;
}

int cf_strip_guests(const struct cf_stream *stream, const struct cpuflight_cpu *cpu,
		    struct cf_span bytes, struct cf_bytes *host)
{
	bool is_pt = cpu->protocol == CPUFLIGHT_PROTOCOL_INTEL_PT;
	bool was_stopped = stream->desc.state == CPUFLIGHT_STREAM_STOPPED;
	struct cf_span sync = cf_syntax_of(cpu)->sync;
	const u8 *first = bytes.size ? memmem(bytes.data, bytes.size, sync.data, sync.size) : NULL;
	struct cf_bytes rotated = {};
	struct cf_span rest;
	int err = 0;

	if (!first || !(is_pt || is_arm(cpu)))
		return 0;
	rest = (struct cf_span) { first, bytes.size - (first - bytes.data) };

	/* What precedes the first synchronisation point may be anyone's, unless it ends a ring. */
	if (!was_stopped && stream->trace.count >= stream->desc.ring_size) {
		err = vec_append(&rotated, rest.data, rest.size) ?:
		      vec_append(&rotated, bytes.data, first - bytes.data);
		rest = (struct cf_span) { rotated.data, rotated.count };
	}

	bytes.size = first - bytes.data;
	if (!err && is_pt &&
	    (cf_pt_signs_before_sync(cpu, bytes) | cf_pt_guest_signs(cpu, rest)) ==
	    CF_ALL_GUEST_SIGNS)
		err = cf_pt_strip(cpu, rest, host) ?: 1;
	else if (!err && !is_pt && cf_etm_has_guests(cpu, rest, was_stopped))
		err = cf_etm_strip(cpu, rest, host) ?: 1;
	free(rotated.data);
	return err;
}

int cf_rewrite_guests(void *unused, const struct cf_stream *stream,
		      const struct cpuflight_cpu *cpu, struct cf_span bytes, struct cf_bytes *host)
{
	return cf_strip_guests(stream, cpu, bytes, host);
}
