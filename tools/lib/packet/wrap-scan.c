// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The bytes after the wrap point are from an older pass round the ring, and read as packets just
 * as well. Most timestamps state only their low bits, so an old one often fits, and then so do
 * all that follow it. That a timestamp fits therefore proves nothing.
 *
 * What does is that it cannot be old: it states the whole time, which is new, or something later
 * in the segment, which would be old too, contradicts it. Such a timestamp is a witness.
 */
#include "packet/wrap-scan.h"

/* Skylake drops an MTC now and then, though never two in a row in the traces that we have. */
#define MAX_TICK_STEP		8

/* A timestamp has 1 to 9 bytes. */
#define LENGTH(bits)		((bits) / 7)

/* Stray bytes do not form a timestamp of 7 bytes that is so soon after the last. */
#define BEYOND_CHANCE		BIT(30)

/* How far before a witness we look for a place from which every reading leads to it */
#define MAX_DOUBT		256

struct walk {
	struct cf_wrap_scan scan;
	size_t witness;
	size_t last_stamp;
	size_t stated[LENGTH(64) + 1];	/* the last timestamp of at least each length */

	u64 ticks;			/* since the last whole time */
	u8 tick;
	size_t tick_at;			/* 0 if the next may be any */
	size_t before_jump;		/* the last tick did not follow from this one */

	bool in_guest;			/* where the TSCs that explain a jump are gone */
	bool has_flow;
};

static void found_wrap_point(struct walk *walk, size_t witness)
{
	walk->scan.shows_wrap_point = true;
	walk->witness = max_u64(walk->witness, witness);
}

static void on_time(struct walk *walk, const struct cf_packet *packet, size_t at)
{
	u64 time = cf_packet_value(packet, walk->scan.last_time);

	/* The bits that went back were last stated by a timestamp at least as long. */
	if (time < walk->scan.last_time) {
		found_wrap_point(walk, walk->stated[LENGTH(packet->bits)]);
		return;
	}

	if (!walk->scan.first_time)
		walk->scan.first_time = at;
	else if (packet->bits >= 56 && time - walk->scan.last_time < BEYOND_CHANCE)
		walk->scan.proven = at;
	else if (time == packet->value)
		walk->witness = at;
	for (int length = 0; length <= LENGTH(packet->bits); length++)
		walk->stated[length] = at;
	walk->scan.last_time = time;
	walk->last_stamp = at;
	walk->ticks = 0;
	walk->tick_at = 0;
	walk->before_jump = 0;
}

static void on_tick(struct walk *walk, u8 tick, size_t at)
{
	if (walk->in_guest)
		return;
	if (walk->tick_at && (u8)(tick - walk->tick) > MAX_TICK_STEP) {
		walk->before_jump = walk->tick_at;
		return;
	}
	walk->tick = tick;
	walk->tick_at = at;
	walk->last_stamp = at;
	walk->ticks++;
}

static void on_flow(struct walk *walk, const struct cf_packet *packet, size_t at)
{
	if (packet->bits && packet->kind != CF_PACKET_TAKEN_AT && !walk->scan.first_address)
		walk->scan.first_address = at + packet->size;
	if (packet->kind == CF_PACKET_TRACE_ON && !walk->has_flow)
		walk->scan.starts_trace = true;
	if (packet->kind == CF_PACKET_BRANCHES || packet->kind == CF_PACKET_EXCEPTION ||
	    packet->kind == CF_PACKET_TRACE_OFF || packet->kind == CF_PACKET_TAKEN_AT ||
	    packet->kind == CF_PACKET_TAKEN_AT_SAME)
		walk->has_flow = true;
}

static void scan_packet(struct walk *walk, const struct cf_packet *packet, size_t at)
{
	if (packet->kind == CF_PACKET_PAD || packet->kind == CF_PACKET_CYCLES ||
	    packet->kind == CF_PACKET_CUT)
		return;

	/* When the clock starts again, Skylake may send an MTC just before the TSC. */
	if (packet->kind == CF_PACKET_TIME)
		on_time(walk, packet, at);
	else if (walk->before_jump)
		found_wrap_point(walk, walk->before_jump);
	else if (packet->kind == CF_PACKET_BAD)
		found_wrap_point(walk, walk->last_stamp);
	else if (packet->kind == CF_PACKET_TICK)
		on_tick(walk, packet->value, at);
	else if (packet->kind == CF_PACKET_OVERFLOW)
		walk->tick_at = 0;
	else
		on_flow(walk, packet, at);
}

/*
 * Old bytes are read out of step at first, so a witness may be the inside of
 * another packet. But a true packet begins among any syntax->longest bytes. If
 * reading from each of those leads to the witness or to nonsense, and they are
 * old, then it is a true old packet, which it cannot be. So they are not all old.
 */
static size_t last_proven(const struct cpuflight_cpu *cpu, struct cf_span segment, size_t witness)
{
	bool misses[MAX_DOUBT] = {};
	size_t run = 0;

	for (size_t back = 1; back < min_u64(witness, MAX_DOUBT); back++) {
		struct cf_packet packet = cf_packet_at(cpu, segment, witness - back);

		misses[back] = packet.kind != CF_PACKET_BAD &&
			       (packet.size > back || misses[back - packet.size]);
		run = misses[back] ? 0 : run + 1;
		if (run == cf_syntax_of(cpu)->longest)
			return witness - back;
	}
	return 0;
}

/* An MTC may have been dropped, and the first may follow a TSC at once. */
static u64 time_in_ticks(const struct cpuflight_pt_settings *settings, u64 ticks)
{
	if (!ticks || !settings->crystal_denominator)
		return 0;
	return ((ticks - 1) << CF_PT_MTC_FREQ(settings->ctl)) * settings->crystal_numerator /
	       settings->crystal_denominator;
}

struct cf_wrap_scan cf_scan_for_wrap(const struct cpuflight_cpu *cpu, struct cf_span segment)
{
	struct walk walk = {};
	struct cf_packet packet;
	size_t witnessed;

	for (size_t at = 0; at < segment.size && !walk.scan.shows_wrap_point; at += packet.size) {
		packet = cf_packet_at(cpu, segment, at);
		scan_packet(&walk, &packet, at);
		if (packet.kind == CF_PACKET_CONTEXT) {
			walk.in_guest = segment.data[at + packet.context_at] & 1;
			if (walk.in_guest)
				walk.tick_at = 0;
		}
	}

	walk.scan.last_time += time_in_ticks(&cpu->settings.pt, walk.ticks);
	witnessed = cf_whole_packets(cpu, segment, last_proven(cpu, segment, walk.witness));
	walk.scan.proven = max_u64(walk.scan.proven, witnessed);
	return walk.scan;
}
