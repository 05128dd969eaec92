// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A FUP means what the packets round it say, and errata add some that mean nothing.
 * That is all settled here. Whether the steps fit the code is for the walk to find.
 */
#include <string.h>

#include "decode/pt/branches.h"
#include "decode/pt/clock.h"
#include "decode/pt/steps.h"
#include "packet/pt-errata.h"

#define OPCODE_MTC	0x59

#define OPCODE_EXTENDED	0x02

/* In bytes. Less is quicker as steps. */
#define MIN_BURST	16

/* After an extended opcode, with or without its size and FUP bits */
#define IS_PTW(byte)	(((byte) & 0x1f) == 0x12)

#define LONG_TNT_BITS	47

struct scan {
	const struct cf_trace *trace;
	struct cf_steps *steps;
	struct cf_step *next;
	struct cf_timeline_reader timeline;
	struct cf_pt_clock clock;
	u64 time;
	u64 last_ip;

	bool in_header;
	bool is_on;
	bool after_overflow;
	enum cf_step_kind fup_kind;	/* what the next FUP is */
	bool after_fup;			/* its TIP has yet to come */
	bool mode_is_pending;		/* a MODE.Exec awaits its address */
	enum cf_x86_mode mode;
};

static bool add_step(struct scan *scan, enum cf_step_kind kind, u64 value, size_t offset)
{
	*scan->next++ = (struct cf_step) { value, scan->time, offset, .kind = kind };
	return true;
}

/* In a PSB+, and between a FUP and its TIP, it is only a part of that. */
static bool add_aside(struct scan *scan, enum cf_step_kind kind, u64 value, size_t offset)
{
	return scan->in_header || scan->after_fup || add_step(scan, kind, value, offset);
}

/* For the packet that ends an event */
static bool add_last(struct scan *scan, enum cf_step_kind kind, u64 value, size_t offset)
{
	add_step(scan, kind, value, offset);
	if (scan->mode_is_pending)
		add_step(scan, CF_STEP_MODE, scan->mode, offset);
	scan->mode_is_pending = false;
	scan->after_fup = false;
	scan->after_overflow = false;
	scan->fup_kind = CF_STEP_INTERRUPT;
	return true;
}

/* The first 1 in a TNT only shows where its bits begin. */
static u64 bits_of(u64 payload)
{
	return (payload << 1 | 1) << __builtin_clzll(payload);
}

static bool on_branches(struct scan *scan, const u8 *bytes, size_t size, size_t offset)
{
	u64 payload = bytes[0] >> 1;

	if (size > 1) {
		memcpy(&payload, bytes, sizeof(payload));
		payload >>= 16;
	}
	return !scan->after_fup && payload &&
	       (payload == 1 || add_step(scan, CF_STEP_BITS, bits_of(payload), offset));
}

static bool on_source(struct scan *scan, size_t offset)
{
	enum cf_step_kind kind = scan->fup_kind;

	if (scan->in_header) {
		scan->steps->ip = scan->last_ip;
		scan->steps->is_on = true;
		scan->is_on = true;
		return true;
	}
	if (scan->after_fup)
		return false;

	/* Tracing goes on here, unless it is off and this belongs to a power event or the like. */
	if (scan->after_overflow && kind != CF_STEP_STATUS) {
		scan->is_on = true;
		kind = kind == CF_STEP_INTERRUPT ? CF_STEP_PLACE : kind;
	}
	if (kind > CF_STEP_END) {
		scan->after_fup = true;
		return add_step(scan, kind, scan->last_ip, offset);
	}
	if (!scan->is_on)
		return add_last(scan, CF_STEP_STATUS, false, offset);
	return add_last(scan, kind == CF_STEP_STATUS ? CF_STEP_PLACE : kind, scan->last_ip, offset);
}

static bool on_target(struct scan *scan, size_t offset)
{
	if (scan->after_fup)
		scan->next[-1].offset = offset;
	scan->is_on = true;
	return add_last(scan, CF_STEP_TARGET, scan->last_ip, offset);
}

/* BDM70 and APL12: a PSB+ or an overflow may have a FUP although tracing is still off. */
static void drop_needless_fup(struct scan *scan)
{
	struct cf_step *step = scan->next, *first = scan->steps->scanned.data;

	while (step > first && (step[-1].kind == CF_STEP_STATUS || step[-1].kind == CF_STEP_MODE ||
				step[-1].kind == CF_STEP_PAGING))
		step--;
	if (step == first)
		scan->steps->is_on = false;
	else if (step[-1].kind == CF_STEP_PLACE)
		step[-1].kind = CF_STEP_STATUS;
}

static bool on_trace_on(struct scan *scan, size_t offset)
{
	if (scan->is_on)
		drop_needless_fup(scan);
	scan->is_on = true;
	return !scan->after_fup && add_last(scan, CF_STEP_ENTER, scan->last_ip, offset);
}

static bool on_trace_off(struct scan *scan, u64 target, size_t offset)
{
	scan->is_on = false;
	if (!scan->after_fup)
		return add_last(scan, CF_STEP_LEAVE, target, offset);
	scan->next[-1].kind = CF_STEP_STOP;
	scan->next[-1].offset = offset;
	return add_last(scan, CF_STEP_TARGET, target, offset);
}

static bool on_flow(struct scan *scan, const struct cf_packet *packet, const u8 *bytes,
		    size_t offset)
{
	if (scan->in_header && packet->kind != CF_PACKET_SOURCE)
		return false;
	if (packet->kind == CF_PACKET_BRANCHES)
		return on_branches(scan, bytes, packet->size, offset);

	scan->last_ip = cf_packet_value(packet, scan->last_ip);
	switch (packet->kind) {
	case CF_PACKET_SOURCE:
		return packet->bits && on_source(scan, offset);
	case CF_PACKET_ADDRESS:
		return packet->bits && on_target(scan, offset);
	case CF_PACKET_TRACE_ON:
		return packet->bits && on_trace_on(scan, offset);
	default:
		return on_trace_off(scan, packet->bits ? scan->last_ip : 0, offset);
	}
}

static void drop_half_event(struct scan *scan)
{
	scan->next -= scan->after_fup;
	scan->after_fup = false;
}

static bool on_overflow(struct scan *scan, size_t offset)
{
	drop_half_event(scan);
	scan->in_header = false;
	scan->is_on = false;
	scan->last_ip = 0;
	add_last(scan, CF_STEP_OVERFLOW, 0, offset);
	scan->after_overflow = true;
	return true;
}

static bool on_mode(struct scan *scan, enum cf_x86_mode mode)
{
	if (scan->in_header) {
		scan->steps->mode = mode;
		return true;
	}
	scan->mode = mode;
	scan->mode_is_pending = true;
	scan->fup_kind = CF_STEP_PLACE;
	return true;
}

static bool on_transaction(struct scan *scan, u8 bits, size_t offset)
{
	if (!scan->in_header)
		scan->fup_kind = bits & CF_PT_ABORTS ? CF_STEP_ABORT :
				 bits & CF_PT_IN_TRANSACTION ? CF_STEP_TRANSACTION : CF_STEP_PLACE;
	return scan->is_on || add_aside(scan, CF_STEP_STATUS, false, offset);
}

static bool end_header(struct scan *scan, size_t offset)
{
	bool was_in_header = scan->in_header;

	scan->in_header = false;
	return was_in_header && add_step(scan, CF_STEP_STATUS, false, offset);
}

static bool on_guest(struct scan *scan, size_t offset)
{
	drop_half_event(scan);
	scan->is_on = false;
	return add_last(scan, CF_STEP_GUEST, 0, offset);
}

static bool on_timing(struct scan *scan, const struct cf_packet *packet, const u8 *bytes,
		      size_t offset)
{
	cf_pt_clock_step(&scan->clock, packet, bytes, scan->in_header);
	if (scan->clock.state != CF_CLOCK_UNSET)
		scan->time = cf_pt_time(scan->trace, scan->clock.tsc);
	return packet->kind != CF_PACKET_CLOCK_RATIO || bytes[1] == CF_PT_TMA ||
	       add_aside(scan, CF_STEP_STATUS, false, offset);
}

/* Returns false if the packet cannot be where it is. */
static bool on_packet(struct scan *scan, const struct cf_packet *packet, const u8 *bytes,
		      size_t offset)
{
	switch (packet->kind) {
	case CF_PACKET_PAD:
	case CF_PACKET_VMCS:
	case CF_PACKET_SYNC:
		return true;
	case CF_PACKET_SYNC_END:
		return end_header(scan, offset);
	case CF_PACKET_TIME:
	case CF_PACKET_TICK:
	case CF_PACKET_CYCLES:
	case CF_PACKET_CLOCK_RATIO:
		return on_timing(scan, packet, bytes, offset);
	case CF_PACKET_OVERFLOW:
		return on_timing(scan, packet, bytes, offset) && on_overflow(scan, offset);
	case CF_PACKET_CONTEXT:
		return cf_pt_is_guests(packet, bytes) ? on_guest(scan, offset) :
							add_aside(scan, CF_STEP_PAGING, 0, offset);
	case CF_PACKET_MODE:
		return on_mode(scan, packet->value);
	case CF_PACKET_TRANSACTION:
		return on_transaction(scan, packet->value, offset);
	case CF_PACKET_CLAIMS_SOURCE:
		if (!scan->in_header)
			scan->fup_kind = CF_STEP_STATUS;
		return true;
	case CF_PACKET_OTHER:
		return bytes[0] != OPCODE_EXTENDED || !IS_PTW(bytes[1]) ||
		       add_aside(scan, CF_STEP_STATUS, true, offset);
	default:
		return cf_pt_is_flow(packet->kind) && on_flow(scan, packet, bytes, offset);
	}
}

static bool is_branch(u8 opcode)
{
	return cf_pt_is_short_tnt(opcode) || cf_pt_is_short_tip(opcode);
}

/* Makes a step of a short TNT or TIP, and moves the @cursor past it. */
static inline void read_branch(struct cf_step *step, struct cf_step *cursor, const u8 *bytes)
{
	const u8 *packet = bytes + cursor->offset;

	*step = *cursor;
	if (*packet & 1) {
		cursor->last_ip = cf_pt_tip_target(packet, cursor->last_ip);
		cursor->offset += cf_pt_tip_size(*packet);
		step->value = cursor->last_ip;
		step->kind = CF_STEP_TARGET;
	} else {
		cursor->offset++;
		step->value = bits_of(*packet >> 1);
		step->kind = CF_STEP_BITS;
	}
}

static bool has_byte(u64 word, u8 byte)
{
	word ^= CF_EACH_BYTE(byte);
	return (word - CF_EACH_BYTE(1)) & ~word & CF_EACH_BYTE(0x80);
}

/* Adds the burst at the @cursor if there is one, and moves past it. Returns its last packet. */
static size_t scan_burst(struct scan *scan, struct cf_span bytes, struct cf_step *cursor)
{
	size_t at = cursor->offset, last = 0;
	u64 last_ip = cursor->last_ip;

	while (at + 2 * CF_PT_BURST_MARGIN <= bytes.size) {
		u64 word = cf_eight_bytes(bytes.data + at);
		unsigned int odd;

		if (__builtin_expect(!cf_pt_has_odd_byte(word), false)) {
			if (has_byte(word, OPCODE_EXTENDED) || !(word >> 56))
				break;
			last = at + sizeof(word) - 1;
			at += sizeof(word);
			continue;
		}

		odd = cf_pt_first_odd_byte(word);
		if (has_byte(cf_pt_even_start(word), OPCODE_EXTENDED) ||
		    !cf_pt_is_short_tip(word >> odd))
			break;
		last = at + odd / 8;
		last_ip = cf_pt_tip_target(bytes.data + last, last_ip);
		at += cf_pt_past_tip(word, odd);
	}
	if (at - cursor->offset < MIN_BURST)
		return 0;

	*scan->next = *cursor;
	scan->next->burst_end = at;
	scan->next++->kind = CF_STEP_BURST;
	cursor->offset = at;
	cursor->last_ip = last_ip;
	return last;
}

/* Returns the offset after a run of short TNTs and TIPs, or 0 for an error. */
static size_t scan_branches(struct scan *scan, struct cf_span bytes, size_t at)
{
	struct cf_step cursor = { .time = scan->time, .offset = at, .last_ip = scan->last_ip };
	size_t last;

	if (at + sizeof(u64) > bytes.size || !is_branch(bytes.data[at]))
		return at;

	last = scan_burst(scan, bytes, &cursor);
	while (cursor.offset + sizeof(u64) <= bytes.size && is_branch(bytes.data[cursor.offset])) {
		last = cursor.offset;
		read_branch(scan->next++, &cursor, bytes.data);
	}
	scan->last_ip = cursor.last_ip;
	return cf_timeline_add_branches(&scan->timeline, at, last) ? 0 : cursor.offset;
}

/* MTCs are most of the rest, and many only follow another. Returns as the above. */
static size_t scan_ticks(struct scan *scan, struct cf_span bytes, size_t at)
{
	u8 tick = bytes.data[at + 1];
	size_t more = 0;

	if (cf_timeline_add_tick(&scan->timeline, tick))
		return 0;
	for (at += 2; at + 2 <= bytes.size && bytes.data[at] == OPCODE_MTC &&
	     bytes.data[at + 1] == (u8)(tick + more + 1); at += 2)
		more++;

	cf_timeline_skip_ticks(&scan->timeline, more);
	cf_pt_clock_ticks(&scan->clock, tick, more);
	scan->time = cf_pt_time(scan->trace, scan->clock.tsc);
	return at;
}

/* With no event half read, each branch's packet stands for itself. */
static bool is_between_events(const struct scan *scan)
{
	return scan->is_on && !scan->in_header && !scan->after_fup &&
	       scan->fup_kind == CF_STEP_INTERRUPT;
}

/* Returns 1 at a bad packet. */
static int read_packets(struct scan *scan, struct cf_span bytes)
{
	for (size_t at = 0; at < bytes.size;) {
		struct cf_span rest = { bytes.data + at, bytes.size - at };
		struct cf_packet packet;

		if (rest.size >= 2 && rest.data[0] == OPCODE_MTC &&
		    cf_pt_clock_is_ticking(&scan->clock)) {
			at = scan_ticks(scan, bytes, at);
		} else {
			packet = cf_packet_at(&scan->trace->cpu->desc, bytes, at);
			if (!on_packet(scan, &packet, rest.data, at))
				return 1;
			if (cf_timeline_add(&scan->timeline, &packet, rest.data, at))
				return -1;
			at += packet.size;
		}
		if (at && is_between_events(scan))
			at = scan_branches(scan, bytes, at);
		if (!at)
			return -1;
	}
	return 0;
}

int cf_pt_read_steps(struct cf_steps *steps, struct cf_timeline *timeline,
		     const struct cf_pt_segment *segment)
{
	const struct cpuflight_pt_settings *settings = &segment->trace->cpu->desc.settings.pt;
	struct cf_span bytes = segment->bytes;
	struct scan scan = {
		.trace = segment->trace,
		.steps = steps,
		.timeline = cf_timeline_begin(timeline, segment->trace, segment->sync),
		.clock = { settings, .doubts_measure = cf_pt_has_erratum(settings, CF_SKL168) },
		.in_header = true,
		.fup_kind = CF_STEP_INTERRUPT,
	};
	int result;

	/* No packet makes more steps than it has bytes. */
	*steps = (struct cf_steps) { bytes, .mode = CF_X86_NO_MODE };
	if (vec_reserve(&steps->scanned, 2 * (bytes.size + 2)))
		return -1;
	scan.next = steps->scanned.data;

	result = read_packets(&scan, bytes);
	if (segment->next.has_ip && (scan.in_header || scan.after_fup))
		result = result ?: 1;
	drop_half_event(&scan);
	if (result)
		add_step(&scan, CF_STEP_BAD, 0, bytes.size);
	add_step(&scan, CF_STEP_END, segment->next.ip, bytes.size);
	steps->scanned.count = scan.next - steps->scanned.data;
	steps->source = steps->scanned.data;
	steps->list = scan.next;
	steps->end = steps->list;
	cf_pt_list_steps(steps);
	return result < 0 ? -1 : 0;
}

void cf_pt_free_steps(struct cf_steps *steps)
{
	free(steps->scanned.data);
}

/* A burst's step is its own cursor. */
void cf_pt_list_steps(struct cf_steps *steps)
{
	const struct cf_step *last = vec_last(&steps->scanned);
	struct cf_step *source = steps->source, *step = steps->end;

	for (size_t branches = 0; branches < CF_STEPS_AHEAD && source <= last;) {
		if (source->kind != CF_STEP_BURST) {
			*step++ = *source++;
		} else if (source->offset == source->burst_end) {
			source++;
		} else if (!steps->bytes.data[source->offset]) {
			source->offset++;
		} else {
			read_branch(step++, source, steps->bytes.data);
			branches++;
		}
	}
	steps->source = source;
	steps->end = step;
}

void cf_pt_skip_steps(struct cf_steps *steps, const struct cf_step *next, size_t offset,
		      u64 last_ip)
{
	struct cf_step *source = steps->source;

	source->offset = offset;
	source->last_ip = last_ip;
	steps->end = steps->list + (next - steps->list);
	cf_pt_list_steps(steps);
}

/*
 * A processor may hold TIPs back until the TNT that it is filling is full, or until some other
 * packet has to go out. If it is neither, then it was a TIP that sent the TNT on its way.
 */
bool cf_pt_is_in_order(const struct cf_pt_segment *segment, const struct cf_step *bits,
		       const struct cf_step *target)
{
	const struct cpuflight_cpu *cpu = &segment->trace->cpu->desc;
	struct cf_packet packet = cf_packet_at(cpu, segment->bytes, bits->offset);

	if (63 - __builtin_ctzll(bits->value) ==
	    (packet.size > 1 ? LONG_TNT_BITS : CF_PT_SHORT_TNT_BITS))
		return false;

	packet = cf_packet_at(cpu, segment->bytes, target->offset);
	for (size_t at = target->offset; (at += packet.size) < segment->bytes.size;) {
		packet = cf_packet_at(cpu, segment->bytes, at);
		if (packet.kind != CF_PACKET_PAD && packet.kind != CF_PACKET_CYCLES)
			return packet.kind == CF_PACKET_BRANCHES;
	}
	return false;
}
