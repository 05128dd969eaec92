/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Looks in a segment's own packets for a wrap point: a place where the bytes of one pass round
 * the ring meet those of an older pass.
 */
#ifndef CF_PACKET_WRAP_SCAN_H
#define CF_PACKET_WRAP_SCAN_H

#include "packet/packet.h"

/* All offsets are between packets. Nothing is read beyond a wrap point that shows. */
struct cf_wrap_scan {
	u64 last_time;		/* its low 56 bits, at least, and no later than the truth */
	size_t first_time;	/* where the first timestamp begins */
	size_t first_address;	/* where the first address ends, or 0 */
	size_t proven;		/* if the first timestamp is true, all up to here is of its pass */
	bool shows_wrap_point;	/* one pass could not have written all of this */
	bool starts_trace;	/* nothing ran between the synchronisation point and an entry */
};

/**
 * cf_scan_for_wrap() - read a segment's packets up to any wrap point
 * @cpu: the CPU
 * @segment: from a synchronisation point on, with no hole
 *
 * Return: what they show.
 */
struct cf_wrap_scan cf_scan_for_wrap(const struct cpuflight_cpu *cpu, struct cf_span segment);

#endif
