// SPDX-License-Identifier: GPL-2.0-or-later
#include "decode/pt/packets.h"
#include "decode/pt/timeline.h"

#define TMA_CTC_BITS		16

static int on_time(struct cf_timeline_reader *reader, const struct cf_packet *packet)
{
	reader->time = cf_pt_time(reader->trace, packet->value);
	reader->has_crystal = false;
	return cf_milestones_add(&reader->timeline->deadlines, reader->last_flow, reader->time);
}

/* A TMA has the crystal's low bits at the TSC before it, and how far into that tick the TSC is. */
static void on_tma(struct cf_timeline_reader *reader, const u8 *bytes)
{
	reader->has_crystal = reader->time &&
		reader->trace->cpu->desc.settings.pt.crystal_denominator;
	reader->crystal_start = bytes[2] | bytes[3] << 8;
	reader->crystal = reader->crystal_start;
	reader->has_ticked = false;
	reader->crystal_time = reader->time - (bytes[5] | (bytes[6] & 1) << 8);
}

int cf_timeline_add_tick(struct cf_timeline_reader *reader, u8 tick)
{
	const struct cpuflight_pt_settings *settings = &reader->trace->cpu->desc.settings.pt;
	unsigned int shift = CF_PT_MTC_FREQ(settings->ctl);
	u64 step = (((u64)tick << shift) - reader->crystal) % BIT(shift + 8);

	if (!reader->has_crystal)
		return 0;
	/* The first MTC of a long period tells the bits above those that the TMA has. */
	if (!reader->has_ticked)
		reader->crystal_start += step - step % BIT(TMA_CTC_BITS);
	reader->has_ticked = true;
	reader->crystal += step;
	return cf_milestones_add(&reader->timeline->deadlines, reader->last_flow,
				 reader->crystal_time + 1 +
				 (reader->crystal - reader->crystal_start) *
				 settings->crystal_numerator / settings->crystal_denominator);
}

void cf_timeline_skip_ticks(struct cf_timeline_reader *reader, u64 count)
{
	reader->crystal += count << CF_PT_MTC_FREQ(reader->trace->cpu->desc.settings.pt.ctl);
}

static int on_flow(struct cf_timeline_reader *reader, bool turns_off, u64 offset)
{
	reader->last_flow = offset;
	reader->is_off = turns_off;
	if (!reader->cycles)
		return 0;
	return cf_milestones_add(&reader->timeline->cycles, offset, reader->cycles);
}

int cf_timeline_add_branches(struct cf_timeline_reader *reader, u64 first, u64 last)
{
	int err = on_flow(reader, false, first);

	reader->last_flow = last;
	return err;
}

int cf_timeline_add(struct cf_timeline_reader *reader, const struct cf_packet *packet,
		    const u8 *bytes, u64 offset)
{
	switch (packet->kind) {
	case CF_PACKET_TIME:
		return on_time(reader, packet);
	case CF_PACKET_CLOCK_RATIO:
		if (bytes[1] == CF_PT_TMA)
			on_tma(reader, bytes);
		return 0;
	case CF_PACKET_TICK:
		return cf_timeline_add_tick(reader, packet->value);
	case CF_PACKET_CYCLES:
		if (!reader->is_off)
			reader->cycles += packet->value;
		return 0;
	case CF_PACKET_OVERFLOW:
		reader->has_crystal = false;
		return 0;
	case CF_PACKET_ADDRESS:
	case CF_PACKET_BRANCHES:
	case CF_PACKET_SOURCE:
	case CF_PACKET_TRACE_ON:
	case CF_PACKET_TRACE_OFF:
		return on_flow(reader, packet->kind == CF_PACKET_TRACE_OFF, offset);
	default:
		return 0;
	}
}

struct cf_timeline_reader cf_timeline_begin(struct cf_timeline *timeline,
					    const struct cf_trace *trace, size_t sync)
{
	cf_timeline_init(timeline, trace, sync);
	return (struct cf_timeline_reader) { trace, timeline, .is_off = true };
}

int cf_timeline_read(struct cf_timeline *timeline, const struct cf_trace *trace, size_t sync)
{
	struct cf_timeline_reader reader = cf_timeline_begin(timeline, trace, sync);
	struct cf_span bytes = cf_trace_segment(trace, sync);
	struct cf_packet packet = { .kind = CF_PACKET_OTHER };
	int err = 0;

	bytes.size = cf_find_hole(bytes);
	for (size_t at = 0; !err && at < bytes.size && packet.kind != CF_PACKET_BAD;
	     at += packet.size) {
		packet = cf_packet_at(&trace->cpu->desc, bytes, at);
		err = cf_timeline_add(&reader, &packet, bytes.data + at, at);
	}
	return err;
}
