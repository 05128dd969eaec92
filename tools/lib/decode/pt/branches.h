/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Short TNTs and TIPs are nearly all of a trace, in an order that no processor can predict. So a
 * burst of them, with any PADs, is read a word at a time: the TNTs up to a TIP, and that TIP.
 */
#ifndef CF_DECODE_PT_BRANCHES_H
#define CF_DECODE_PT_BRANCHES_H

#include "packet/packet.h"

#define CF_PT_SHORT_TNT_BITS	6

/* So many bytes can be read from any packet of a burst. */
#define CF_PT_BURST_MARGIN	16UL

static inline bool cf_pt_is_short_tnt(u8 opcode)
{
	return !(opcode & 1) && opcode > 2;
}

/* One with the low 2, 4 or 6 bytes of an address */
static inline bool cf_pt_is_short_tip(u8 opcode)
{
	return (opcode & 0x9f) == 0x0d && opcode != 0x0d;
}

static inline size_t cf_pt_tip_size(u8 opcode)
{
	return 1 + (opcode >> 4);
}

static inline u64 cf_pt_tip_target(const u8 *tip, u64 last_ip)
{
	static const u64 stated[] = { 0, UINT16_MAX, UINT32_MAX, UINT64_MAX };

	return last_ip ^ ((last_ip ^ (s64)(cf_eight_bytes(tip) << 8) >> 16) & stated[*tip >> 5]);
}

/* Only TNTs, PADs and extended opcodes are even. */
static inline bool cf_pt_has_odd_byte(u64 word)
{
	return word & CF_EACH_BYTE(1);
}

/* The bytes before the first that is odd */
static inline u64 cf_pt_even_start(u64 word)
{
	u64 odd = word & CF_EACH_BYTE(1);

	return word & (odd - 1) & ~odd;
}

/* In bits */
static inline unsigned int cf_pt_first_odd_byte(u64 word)
{
	return __builtin_ctzll(word & CF_EACH_BYTE(1));
}

/* If that byte begins a short TIP, the bytes up to its end. The next word waits only for this. */
static inline size_t cf_pt_past_tip(u64 word, unsigned int odd)
{
	return odd / 8 + 1 + (word >> 4 >> odd & 0xf);
}

#endif
