// SPDX-License-Identifier: GPL-2.0-or-later
/* Intel PT's packets, as the SDM's "Packet Definitions" have them. */
#include <string.h>

#include "packet/packet.h"
#include "packet/pt-errata.h"

#define CTL_CYC_EN	BIT(1)
#define CTL_BRANCH_EN	BIT(13)

#define LONGEST_CYC	10

/* In the first byte of a CFE's or a TRIG's payload */
#define HAS_FUP		0x80
#define TRIG_HAS_COUNT	0x40

static const u8 psb[] = { 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82 };

static struct cf_packet packet_of_size(enum cf_packet_kind kind, size_t size)
{
	return (struct cf_packet) { .kind = kind, .size = size };
}

static struct cf_packet with_value(enum cf_packet_kind kind, struct cf_span bytes, size_t size)
{
	struct cf_packet packet = { .kind = kind, .size = 1 + size, .bits = 8 * size };

	for (size_t i = min_u64(size, bytes.size - 1); i; i--)
		packet.value = packet.value << 8 | bytes.data[i];
	return packet;
}

static struct cf_packet with_ip(enum cf_packet_kind kind, struct cf_span bytes)
{
	static const u8 sizes[] = { 0, 2, 4, 6, 6, 0, 8, 0 };
	unsigned int form = bytes.data[0] >> 5;
	struct cf_packet packet = with_value(kind, bytes, sizes[form]);

	if (form && !sizes[form])
		return packet_of_size(CF_PACKET_BAD, 1);
	if (form == 3) {
		packet.value = (s64)(packet.value << 16) >> 16;
		packet.bits = 64;
	}
	return packet;
}

static struct cf_packet read_cyc(struct cf_span bytes)
{
	struct cf_packet packet = {
		.value = bytes.data[0] >> 3, .kind = CF_PACKET_CYCLES, .size = 1,
	};
	bool more = bytes.data[0] & 4;

	/* SKD007: an OVF may take the place of its second byte. */
	if (more && bytes.size > 2 && bytes.data[1] == 0x02 && bytes.data[2] == 0xf3)
		return packet_of_size(CF_PACKET_PAD, 1);

	for (; more && packet.size < LONGEST_CYC; packet.size++) {
		u8 byte = packet.size < bytes.size ? bytes.data[packet.size] : 0;

		packet.value |= (u64)(byte >> 1) << (7 * packet.size - 2);
		more = byte & 1;
	}
	return more ? packet_of_size(CF_PACKET_BAD, 1) : packet;
}

static u8 byte_at(struct cf_span bytes, size_t at)
{
	return at < bytes.size ? bytes.data[at] : 0;
}

static struct cf_packet read_mode(struct cf_span bytes)
{
	u8 payload = byte_at(bytes, 1);

	if (payload >> 5 > 1)
		return packet_of_size(CF_PACKET_BAD, 1);
	return (struct cf_packet) {
		payload & 3, payload >> 5 ? CF_PACKET_TRANSACTION : CF_PACKET_MODE, 2,
	};
}

/* CFE and TRIG */
static struct cf_packet event_with(u8 flags, size_t size)
{
	return packet_of_size(flags & HAS_FUP ? CF_PACKET_CLAIMS_SOURCE : CF_PACKET_OTHER, size);
}

static struct cf_packet read_extended(struct cf_span bytes)
{
	static const struct cf_packet packets[256] = {
		[0x03] = { .kind = CF_PACKET_CLOCK_RATIO, .size = 4 },		/* CBR */
		[0x12] = { .kind = CF_PACKET_OTHER, .size = 6 },		/* PTW */
		[0x22] = { .kind = CF_PACKET_OTHER, .size = 4 },		/* PWRE */
		[0x23] = { .kind = CF_PACKET_SYNC_END, .size = 2 },
		[0x32] = { .kind = CF_PACKET_OTHER, .size = 10 },		/* PTW */
		[0x43] = { .kind = CF_PACKET_CONTEXT, .size = 8, .context_at = 2 },
		[0x53] = { .kind = CF_PACKET_OTHER, .size = 11 },		/* EVD */
		[0x62] = { .kind = CF_PACKET_OTHER, .size = 2 },		/* EXSTOP */
		[0x73] = { .kind = CF_PACKET_CLOCK_RATIO, .size = 7 },		/* TMA */
		[0x82] = { .kind = CF_PACKET_SYNC, .size = sizeof(psb) },
		[0x83] = { .kind = CF_PACKET_OTHER, .size = 2 },		/* TraceStop */
		[0x92] = { .kind = CF_PACKET_CLAIMS_SOURCE, .size = 6 },	/* PTW */
		[0xa2] = { .kind = CF_PACKET_OTHER, .size = 7 },		/* PWRX */
		[0xa3] = { .kind = CF_PACKET_BRANCHES, .size = 8 },
		[0xb2] = { .kind = CF_PACKET_CLAIMS_SOURCE, .size = 10 },	/* PTW */
		[0xc2] = { .kind = CF_PACKET_OTHER, .size = 10 },		/* MWAIT */
		[0xc3] = { .kind = CF_PACKET_OTHER, .size = 11 },		/* MNT */
		[0xc8] = { .kind = CF_PACKET_VMCS, .size = 7 },
		[0xe2] = { .kind = CF_PACKET_CLAIMS_SOURCE, .size = 2 },	/* EXSTOP */
		[0xf3] = { .kind = CF_PACKET_OVERFLOW, .size = 2 },
	};
	struct cf_packet packet = bytes.size > 1 ? packets[bytes.data[1]] :
				  packet_of_size(CF_PACKET_OTHER, 2);

	if (byte_at(bytes, 1) == 0x13)
		return event_with(byte_at(bytes, 2), 4);
	if (bytes.size > 2 && bytes.data[1] == 0xc3 && bytes.data[2] != 0x88)
		return packet_of_size(CF_PACKET_BAD, 1);
	if (!packet.size || (packet.kind == CF_PACKET_SYNC &&
			     memcmp(bytes.data, psb, min_u64(bytes.size, sizeof(psb))) != 0))
		return packet_of_size(CF_PACKET_BAD, 1);
	return packet;
}

static struct cf_packet read_uncut(struct cf_span bytes)
{
	u8 opcode = bytes.data[0];

	if (opcode == 0x02)
		return read_extended(bytes);
	if (!(opcode & 1))
		return packet_of_size(opcode ? CF_PACKET_BRANCHES : CF_PACKET_PAD, 1);
	if (opcode & 2)
		return read_cyc(bytes);

	switch (opcode & 0x1f) {
	case 0x01:
		return with_ip(CF_PACKET_TRACE_OFF, bytes);
	case 0x0d:
		return with_ip(CF_PACKET_ADDRESS, bytes);
	case 0x11:
		return with_ip(CF_PACKET_TRACE_ON, bytes);
	case 0x1d:
		return with_ip(CF_PACKET_SOURCE, bytes);
	default:
		break;
	}

	switch (opcode) {
	case 0x19:
		return with_value(CF_PACKET_TIME, bytes, 7);
	case 0x59:
		return with_value(CF_PACKET_TICK, bytes, 1);
	case 0x99:
		return read_mode(bytes);
	case 0xd9:
		return event_with(byte_at(bytes, 1), byte_at(bytes, 1) & TRIG_HAS_COUNT ? 5 : 3);
	default:
		return packet_of_size(CF_PACKET_BAD, 1);
	}
}

static struct cf_packet read_packet(const struct cpuflight_cpu *cpu, struct cf_span bytes)
{
	struct cf_packet packet = read_uncut(bytes);

	/* Of an imported trace, the settings are not known. */
	if (packet.kind == CF_PACKET_CYCLES &&
	    (cpu->settings.pt.ctl & (CTL_BRANCH_EN | CTL_CYC_EN)) == CTL_BRANCH_EN)
		return packet_of_size(CF_PACKET_BAD, 1);

	/* A TMA with reserved bits set */
	if (packet.kind == CF_PACKET_CLOCK_RATIO && bytes.data[1] == CF_PT_TMA &&
	    (byte_at(bytes, 4) || byte_at(bytes, 6) > 1))
		packet = cf_pt_has_erratum(&cpu->settings.pt, CF_SKZ84) ?
			 packet_of_size(CF_PACKET_OTHER, packet.size + 1) :
			 packet_of_size(CF_PACKET_BAD, 1);
	return packet.size > bytes.size ? packet_of_size(CF_PACKET_CUT, bytes.size) : packet;
}

const struct cf_syntax cf_pt_syntax = { { psb, sizeof(psb) }, sizeof(psb), read_packet };
