// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Guests in ETMv4 and ETE trace. With VHE the host's kernel runs at EL2, so all
 * from a context of EL1 up to the next of EL2 is a guest's. Without VHE both
 * kernels run at EL1, and the trace does not tell them apart.
 *
 * Synchronisation points and timestamps stay, since their time is the host's.
 */
#include "guest/filter.h"
#include "packet/etm-bursts.h"

#define LEVEL(context)		((context) & 3)
#define CONTEXT_MASK		0x2f	/* less the width, and which IDs follow */
#define NOT_SECURE		0x20
#define AARCH64_AT_EL1		0x31

#define TRACE_ON		0x04

struct history {
	struct cf_etm_addresses addresses;
	bool after_exception;
	bool after_target;	/* the last packet was an address, and not an exception's */
};

struct strip {
	struct cf_bytes *host;
	struct history history;
	size_t settled;		/* a context may yet show that the rest is a guest's */
	bool has_context, in_guest;
	bool is_marked;		/* in this segment */
	bool lacks_history;	/* so a reader cannot expand addresses */
};

static void track_packet(struct history *history, const struct cf_packet *packet)
{
	if (packet->kind == CF_PACKET_TRACE_INFO)
		*history = (struct history) {};
	if (cf_etm_is_target(packet) || cf_etm_is_source(packet))
		cf_etm_expand_address(&history->addresses, packet);
	history->after_target = cf_etm_is_target(packet) && !history->after_exception;
	if (packet->kind != CF_PACKET_CONTEXT)
		history->after_exception = packet->kind == CF_PACKET_EXCEPTION;
}

/* Reading packets is slow, so we first look for bytes that might be such a context. */
static bool may_show_level(struct cf_span segment, unsigned int level)
{
	const u8 *at = segment.data;

	for (size_t i = 9; i < segment.size; i++) {
		if ((at[i] & CONTEXT_MASK) == (NOT_SECURE | level) &&
		    (at[i - 1] == 0x81 || at[i - 5] == 0x82 || at[i - 5] == 0x83 ||
		     at[i - 9] == 0x85 || at[i - 9] == 0x86))
			return true;
	}
	return false;
}

static bool segment_shows_level(const struct cpuflight_cpu *cpu, struct cf_span segment,
				unsigned int level)
{
	struct cf_packet packet;
	u64 last;

	for (size_t at = 0; at < segment.size; at += packet.size) {
		at = cf_etm_skip_burst(segment, at, &last);
		packet = cf_packet_at(cpu, segment, at);
		if (packet.context_at && LEVEL(segment.data[at + packet.context_at]) == level)
			return true;
	}
	return false;
}

bool cf_etm_shows_level(const struct cpuflight_cpu *cpu, struct cf_span bytes, unsigned int level)
{
	struct cf_span segment;

	for (size_t at = 0; at < bytes.size; at += segment.size) {
		segment = (struct cf_span) { bytes.data + at, cf_segment_end(cpu, bytes, at) - at };
		if (may_show_level(segment, level) && segment_shows_level(cpu, segment, level))
			return true;
	}
	return false;
}

/*
 * A hypervisor without VHE runs at EL2 too, but never at a kernel's addresses.
 * One such context could be damage, unless it is that in which the recorder stopped.
 */
static bool host_has_vhe(const struct cpuflight_cpu *cpu, struct cf_span bytes, bool was_stopped)
{
	size_t hosts = 0;
	struct history history = {};
	bool at_el2 = false, in_host = false;
	struct cf_packet packet;

	for (size_t at = 0; at < bytes.size && hosts < 2; at += packet.size) {
		packet = cf_packet_at(cpu, bytes, at);
		track_packet(&history, &packet);
		if (packet.context_at) {
			unsigned int level = LEVEL(bytes.data[at + packet.context_at]);

			at_el2 = level == 2;
			in_host &= level == 0;
		}
		if (at_el2 && cf_etm_is_target(&packet)) {
			in_host = cf_is_kernel_address(history.addresses.data[0]);
			hosts += in_host;
			at_el2 = false;
		}
	}
	return hosts > 1 || (was_stopped && in_host);
}

bool cf_etm_has_guests(const struct cpuflight_cpu *cpu, struct cf_span bytes, bool was_stopped)
{
	return cf_etm_shows_level(cpu, bytes, 1) && cf_etm_shows_level(cpu, bytes, 2) &&
	       host_has_vhe(cpu, bytes, was_stopped);
}

static int append_address(struct cf_bytes *host, u8 header, u64 address, const u8 *context,
			  size_t context_size)
{
	u8 start[CF_ETM_LONG_SIZE];

	cf_etm_encode_address(start, context_size ? CF_ETM_WITH_CONTEXT : header, address);
	return vec_append(host, start, sizeof(start)) ?: vec_append(host, context, context_size);
}

static int enter_guest(struct strip *strip)
{
	static const u8 context = AARCH64_AT_EL1;

	if (strip->in_guest && strip->is_marked)
		return 0;
	if (!strip->in_guest)
		strip->host->count = strip->settled;
	strip->in_guest = true;
	strip->is_marked = true;
	strip->lacks_history = true;
	return append_address(strip->host, CF_ETM_LONG_ADDRESS, CF_GUEST_ADDRESS, &context, 1);
}

static int strip_packet(void *context, const struct cf_packet *packet, struct cf_span rest)
{
	static const u8 trace_on = TRACE_ON;
	struct strip *strip = context;
	const u8 *bytes = rest.data;
	size_t context_size = packet->context_at ? packet->size - packet->context_at : 0;
	unsigned int level = context_size ? LEVEL(bytes[packet->context_at]) : 0;
	bool is_source = cf_etm_is_source(packet);
	bool states_address = (cf_etm_is_target(packet) || is_source) && strip->lacks_history;
	enum cf_packet_kind kind = packet->kind;
	int err = 0;

	/* A context may come after the address that it goes with. */
	if (strip->in_guest && level == 2) {
		states_address = cf_etm_is_target(packet) || strip->history.after_target;
		strip->in_guest = false;
		err = vec_append(strip->host, &trace_on, 1);
	}
	track_packet(&strip->history, packet);
	strip->has_context |= context_size;
	if (kind == CF_PACKET_TRACE_INFO) {
		strip->is_marked = false;
		strip->lacks_history = strip->in_guest;
	}

	if (level == 1 || (strip->in_guest && context_size))
		return enter_guest(strip);
	if (strip->in_guest && kind != CF_PACKET_SYNC && kind != CF_PACKET_TRACE_INFO &&
	    kind != CF_PACKET_TIME)
		return 0;

	if (states_address)
		err = err ?: append_address(strip->host,
					    is_source ? CF_ETM_LONG_SOURCE : CF_ETM_LONG_ADDRESS,
					    strip->history.addresses.data[0],
					    bytes + packet->context_at, context_size);
	else
		err = err ?: vec_append(strip->host, bytes, packet->size);

	if (context_size || !(cf_etm_is_target(packet) || kind == CF_PACKET_TRACE_ON ||
			      kind == CF_PACKET_EXCEPTION ||
			      ((kind == CF_PACKET_BRANCHES || is_source) && !strip->has_context)))
		strip->settled = strip->host->count;
	return err;
}

int cf_etm_strip(const struct cpuflight_cpu *cpu, struct cf_span bytes, struct cf_bytes *host)
{
	return cf_strip_packets(cpu, bytes, host, strip_packet, &(struct strip) { host });
}
