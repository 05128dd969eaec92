/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads the times that the recorder spells with its own branches. */
#ifndef CF_DECODE_PT_SW_TIMESTAMP_H
#define CF_DECODE_PT_SW_TIMESTAMP_H

#include "capture/capture.h"

struct cf_spelling {
	u64 time;
	unsigned int bits_left;
};

/* Takes each instruction of the recorder's. Returns the time with its last bit, and else 0. */
static inline u64 cf_spell(struct cf_spelling *spelling, const struct cpuflight_mark *mark, u64 ip)
{
	if (ip == mark->start)
		spelling->bits_left = 64;
	if (!spelling->bits_left || (ip != mark->zero && ip != mark->one))
		return 0;

	spelling->time = spelling->time << 1 | (ip == mark->one);
	return --spelling->bits_left ? 0 : spelling->time;
}

#endif
