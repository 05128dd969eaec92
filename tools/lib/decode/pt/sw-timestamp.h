/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads software timestamps. The recorder writes an exact time into the trace by running 64
 * branches, one for each bit. The recording's struct cpuflight_mark says where those are.
 */
#ifndef CF_DECODE_PT_SW_TIMESTAMP_H
#define CF_DECODE_PT_SW_TIMESTAMP_H

#include "capture/capture.h"

struct cf_sw_timestamp {
	u64 time;
	unsigned int bits_left;
};

/* Takes each instruction of the recorder's. Returns the time with its last bit, and else 0. */
static inline u64 cf_sw_timestamp_step(struct cf_sw_timestamp *sw_timestamp,
				       const struct cpuflight_mark *mark, u64 ip)
{
	if (ip == mark->start)
		sw_timestamp->bits_left = 64;
	if (!sw_timestamp->bits_left || (ip != mark->zero && ip != mark->one))
		return 0;

	sw_timestamp->time = sw_timestamp->time << 1 | (ip == mark->one);
	return --sw_timestamp->bits_left ? 0 : sw_timestamp->time;
}

#endif
