// SPDX-License-Identifier: GPL-2.0-or-later
#include "decode/pt/clock.h"

#define RATE_BITS	8
#define TMA_CTC_BITS	16

/* SKL168: up to so many cycles go uncounted after a PSB. */
#define UNCOUNTED	0xf00

static unsigned int period_bits(const struct cf_pt_clock *clock)
{
	return CF_PT_MTC_FREQ(clock->settings->ctl);
}

static u32 crystal_mask(const struct cf_pt_clock *clock)
{
	return BIT(period_bits(clock) + 8) - 1;
}

static bool has_crystal(const struct cf_pt_clock *clock)
{
	return clock->settings->crystal_denominator && clock->settings->crystal_numerator;
}

static u64 tsc_between(const struct cf_pt_clock *clock, u32 from, u32 to)
{
	return (u64)((to - from) & crystal_mask(clock)) * clock->settings->crystal_numerator /
	       clock->settings->crystal_denominator;
}

static void on_tsc(struct cf_pt_clock *clock, u64 tsc)
{
	clock->state = CF_CLOCK_SET;
	clock->tsc = tsc;
	clock->at_tick = tsc;
	clock->since_tick = 0;
	clock->crystal = 0;
	clock->missed_cycles = false;
}

static void on_tma(struct cf_pt_clock *clock, const u8 *bytes)
{
	u32 into_tick = bytes[5] | bytes[6] << 8;

	if (clock->state != CF_CLOCK_SET)
		return;
	clock->state = CF_CLOCK_TICKING;
	clock->at_tick -= into_tick;
	clock->since_tick += into_tick;
	clock->known_bits = crystal_mask(clock) % BIT(TMA_CTC_BITS);
	clock->crystal = (bytes[2] | bytes[3] << 8) & clock->known_bits;
	clock->counted_from = clock->crystal;
}

static void on_cbr(struct cf_pt_clock *clock, u8 ratio, bool in_header)
{
	if (!in_header) {
		clock->is_measuring = false;
		clock->doubts_measure = false;
	}
	if (ratio && (!in_header || clock->settings->nominal_ratio)) {
		clock->has_rate = clock->settings->nominal_ratio;
		clock->rate = ((u64)clock->settings->nominal_ratio << RATE_BITS) / ratio;
	}
}

static bool is_short_of_cycles(const struct cf_pt_clock *clock, u32 crystal, u64 ticks)
{
	unsigned int period = period_bits(clock);

	return ((crystal - clock->measured_from) & crystal_mask(clock)) > BIT(period) ||
	       (clock->has_rate &&
		clock->rate * (clock->measured_cycles + UNCOUNTED) >> RATE_BITS < ticks);
}

static void measure_rate(struct cf_pt_clock *clock, u32 crystal)
{
	bool doubts = clock->doubts_measure;

	clock->doubts_measure = false;
	if (clock->is_measuring && !clock->measured_cycles)
		return;
	if (clock->is_measuring) {
		u64 ticks = tsc_between(clock, clock->measured_from, crystal);

		if (!doubts || !is_short_of_cycles(clock, crystal, ticks)) {
			clock->rate = (ticks << RATE_BITS) / clock->measured_cycles;
			clock->has_rate = true;
		}
	}
	clock->is_measuring = true;
	clock->measured_from = crystal;
	clock->measured_cycles = 0;
}

static void on_mtc(struct cf_pt_clock *clock, u8 tick)
{
	u32 crystal = tick << period_bits(clock);

	if (!has_crystal(clock) || clock->state == CF_CLOCK_UNSET)
		return;
	measure_rate(clock, crystal);
	if (clock->state != CF_CLOCK_TICKING)
		return;

	if (clock->since_tick || clock->missed_cycles)
		clock->counted_from = crystal;
	clock->at_tick += tsc_between(clock, 0, (crystal - clock->crystal) & clock->known_bits);
	clock->tsc = clock->at_tick;
	clock->since_tick = 0;
	clock->crystal = crystal;
	clock->known_bits = crystal_mask(clock);
	clock->missed_cycles = false;
}

bool cf_pt_clock_is_ticking(const struct cf_pt_clock *clock)
{
	return clock->state == CF_CLOCK_TICKING && has_crystal(clock);
}

/* With no cycles between them, the later ones measure nothing. */
void cf_pt_clock_ticks(struct cf_pt_clock *clock, u8 tick, u64 more)
{
	u32 period = BIT(period_bits(clock));

	on_mtc(clock, tick);
	if (!more)
		return;
	clock->at_tick += more * tsc_between(clock, 0, period);
	clock->tsc = clock->at_tick;
	clock->crystal = (clock->crystal + more * period) & crystal_mask(clock);
}

static void on_cyc(struct cf_pt_clock *clock, u64 cycles)
{
	clock->measured_cycles += cycles;
	if (!clock->rate) {
		clock->missed_cycles = true;
		return;
	}

	/* A count that began before the last MTC includes time that has passed already. */
	if (has_crystal(clock) && !clock->since_tick && clock->counted_from != clock->crystal) {
		u64 ticks = tsc_between(clock, clock->counted_from, clock->crystal);

		cycles -= min_u64(cycles, (ticks << RATE_BITS) / clock->rate);
	}
	clock->since_tick += cycles * clock->rate >> RATE_BITS;
	clock->tsc = clock->at_tick + clock->since_tick;
}

void cf_pt_clock_step(struct cf_pt_clock *clock, const struct cf_packet *packet, const u8 *bytes,
		      bool in_header)
{
	switch (packet->kind) {
	case CF_PACKET_TIME:
		on_tsc(clock, packet->value);
		break;
	case CF_PACKET_TICK:
		on_mtc(clock, packet->value);
		break;
	case CF_PACKET_CYCLES:
		on_cyc(clock, packet->value);
		break;
	case CF_PACKET_OVERFLOW:
		clock->is_measuring = false;
		break;
	default:
		if (bytes[1] == CF_PT_TMA)
			on_tma(clock, bytes);
		else
			on_cbr(clock, bytes[2], in_header);
	}
}
