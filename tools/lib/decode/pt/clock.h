/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The TSC as a segment's timing packets give it. Each estimate must equal libipt's. */
#ifndef CF_DECODE_PT_CLOCK_H
#define CF_DECODE_PT_CLOCK_H

#include "packet/packet.h"

struct cf_pt_clock {
	const struct cpuflight_pt_settings *settings;
	enum { CF_CLOCK_UNSET, CF_CLOCK_SET, CF_CLOCK_TICKING } state;	/* by TSC, then TMA */
	u64 tsc;

	u64 at_tick, since_tick;	/* the TSC at the last MTC, and what CYCs have added */
	u32 crystal;
	u32 known_bits;			/* of that: a TMA may state fewer than an MTC */
	u32 counted_from;		/* the crystal when the count of the next CYC began */
	bool missed_cycles;

	/* TSC ticks to 256 cycles: nominal at first, and then measured from MTC to MTC */
	u64 rate;
	bool has_rate;
	bool is_measuring, doubts_measure;
	u32 measured_from;
	u64 measured_cycles;
};

/* Takes a packet of time, cycles or ratio, or an overflow. */
void cf_pt_clock_step(struct cf_pt_clock *clock, const struct cf_packet *packet, const u8 *bytes,
		      bool in_header);

/* If so, this takes an MTC and so many @more, each of the period after the last. */
bool cf_pt_clock_is_ticking(const struct cf_pt_clock *clock);
void cf_pt_clock_ticks(struct cf_pt_clock *clock, u8 tick, u64 more);

#endif
