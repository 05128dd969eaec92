/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where packets begin and end, and what kind they are. This reads from any byte. */
#ifndef CF_PACKET_PACKET_H
#define CF_PACKET_PACKET_H

#include "capture/capture.h"

enum cf_packet_kind {
	CF_PACKET_BAD,		/* one byte that begins no packet */
	CF_PACKET_CUT,		/* the bytes end inside it */
	CF_PACKET_OTHER,
	CF_PACKET_PAD,
	CF_PACKET_CYCLES,	/* @value of them; on Arm, above a threshold if it has @bits */
	CF_PACKET_SYNC,
	CF_PACKET_OVERFLOW,
	CF_PACKET_TIME,		/* @value has the low @bits of the time */
	CF_PACKET_ADDRESS,	/* TIP or Address: likewise */
	CF_PACKET_BRANCHES,	/* taken or not */
	CF_PACKET_TRACE_ON,	/* TIP.PGE, which has an address, or Trace On */
	CF_PACKET_CONTEXT,	/* PIP or Context */

	/* Intel PT's own */
	CF_PACKET_SYNC_END,
	CF_PACKET_TICK,		/* MTC: @value counts periods, modulo 256 */
	CF_PACKET_CLOCK_RATIO,	/* TMA and CBR */
	CF_PACKET_SOURCE,	/* FUP */
	CF_PACKET_CLAIMS_SOURCE,	/* the next FUP is part of it, and no interrupt */
	CF_PACKET_MODE,		/* MODE.Exec, in @value. It claims a FUP that follows. */
	CF_PACKET_TRANSACTION,	/* MODE.TSX: likewise, unless @value says that it aborts */
	CF_PACKET_TRACE_OFF,
	CF_PACKET_VMCS,

	/* Arm's own */
	CF_PACKET_TRACE_INFO,	/* @value is that threshold */
	CF_PACKET_SAME_ADDRESS,	/* as the one @value before the last */
	CF_PACKET_TAKEN_AT,	/* Source Address: a branch there, and none on the way to it */
	CF_PACKET_TAKEN_AT_SAME,
	CF_PACKET_EXCEPTION,
	CF_PACKET_DISCARD,
	CF_PACKET_MARKER,	/* the next timestamp was taken here */
};

/* Its second byte tells it from a CBR. */
#define CF_PT_TMA	0x73

/* An MTC comes each time that so many of the crystal's bits wrap, by IA32_RTIT_CTL. */
#define CF_PT_MTC_FREQ(ctl)	((ctl) >> 14 & 0xf)

/* MODE.TSX's bits */
#define CF_PT_IN_TRANSACTION	BIT(0)
#define CF_PT_ABORTS		BIT(1)

struct cf_packet {
	u64 value;
	u8 kind;
	u8 size;
	u8 bits;
	u8 context_at;		/* where in the packet PIP's NR bit or Arm's level is, or 0 */
};

struct cf_syntax {
	struct cf_span sync;
	size_t longest;		/* packet */
	/* @bytes is not empty. */
	struct cf_packet (*read)(const struct cpuflight_cpu *cpu, struct cf_span bytes);
};

extern const struct cf_syntax cf_pt_syntax, cf_etm_syntax;

static inline const struct cf_syntax *cf_syntax_of(const struct cpuflight_cpu *cpu)
{
	return cpu->protocol == CPUFLIGHT_PROTOCOL_INTEL_PT ? &cf_pt_syntax : &cf_etm_syntax;
}

static inline struct cf_packet cf_packet_at(const struct cpuflight_cpu *cpu, struct cf_span bytes,
					    size_t offset)
{
	return cf_syntax_of(cpu)->read(cpu, (struct cf_span) {
		bytes.data + offset, bytes.size - offset,
	});
}

/* How many of the first @limit bytes make whole packets */
static inline size_t cf_whole_packets(const struct cpuflight_cpu *cpu, struct cf_span bytes,
				      size_t limit)
{
	struct cf_packet packet;
	size_t at;

	for (at = 0; at < limit; at += packet.size) {
		packet = cf_packet_at(cpu, bytes, at);
		if (packet.kind == CF_PACKET_CUT || at + packet.size > limit)
			break;
	}
	return at;
}

/* Whether it is a PIP with NR set */
static inline bool cf_pt_is_guests(const struct cf_packet *packet, const u8 *bytes)
{
	return packet->kind == CF_PACKET_CONTEXT && (bytes[packet->context_at] & 1);
}

/* Whether it tells of a branch, of an address or of their loss */
static inline bool cf_pt_is_flow(enum cf_packet_kind kind)
{
	return kind == CF_PACKET_BRANCHES || kind == CF_PACKET_ADDRESS ||
	       kind == CF_PACKET_SOURCE || kind == CF_PACKET_TRACE_ON ||
	       kind == CF_PACKET_TRACE_OFF || kind == CF_PACKET_OVERFLOW;
}

#define CF_EACH_BYTE(byte)	((byte) * 0x0101010101010101ULL)

/* Eight bytes, the first lowest */
static inline u64 cf_eight_bytes(const u8 *bytes)
{
	u64 word;

	memcpy(&word, bytes, sizeof(word));
	return word;
}

static inline u64 cf_first_bytes(u64 word, size_t count)
{
	return word & (BIT(8 * count) - 1);
}

/* A time or an address states only its low bits; the rest are as in the last. */
static inline u64 cf_packet_value(const struct cf_packet *packet, u64 last)
{
	return packet->value | (packet->bits < 64 ? last >> packet->bits << packet->bits : 0);
}

#endif
