// SPDX-License-Identifier: GPL-2.0-or-later
/* The packets of ETMv4 and ETE instruction trace, but for speculation, transactions and Q. */
#include <string.h>

#include "packet/packet.h"

#define IDR0_NO_COMMITS		BIT(29)		/* in cycle counts */
#define IDR2_CID_SIZE(idr2)	min_u64((idr2) >> 5 & 0x1f, 4)
#define IDR2_VMID_SIZE(idr2)	min_u64((idr2) >> 10 & 0x1f, 4)

#define CONTEXT_HAS_VMID	BIT(6)
#define CONTEXT_HAS_CID		BIT(7)

#define INFO_SECTIONS		4
#define INFO_SPECULATION	2
#define INFO_THRESHOLD		3

#define ITE_SIZE		10

/* Trace Info, with every section */
#define LONGEST			(2 + INFO_SECTIONS * 5)

static const u8 a_sync[12] = { [11] = 0x80 };

struct cursor {
	struct cf_span bytes;
	struct cf_packet packet;
};

/* Beyond the end there are zeros, and the size says so. */
static u8 next_byte(struct cursor *cursor)
{
	size_t at = cursor->packet.size++;

	return at < cursor->bytes.size ? cursor->bytes.data[at] : 0;
}

static u64 read_field(struct cursor *cursor, int longest)
{
	u64 value = 0, byte = 0x80;

	for (int i = 0; i < longest && (byte & 0x80); i++) {
		byte = next_byte(cursor);
		value |= (byte & 0x7f) << 7 * i;
	}
	return value;
}

/* Returns the byte's top bit, if it is not among the @bits. */
static bool add_bits(struct cursor *cursor, unsigned int bits)
{
	u64 byte = next_byte(cursor);

	cursor->packet.value |= (byte & (BIT(bits) - 1)) << cursor->packet.bits;
	cursor->packet.bits += bits;
	return byte >> bits;
}

static enum cf_packet_kind read_extension(struct cursor *cursor)
{
	struct cf_span bytes = cursor->bytes;
	u8 second = next_byte(cursor);

	if (second == 0x03)
		return CF_PACKET_DISCARD;
	if (second == 0x05)
		return CF_PACKET_OVERFLOW;

	cursor->packet.size = sizeof(a_sync);
	return memcmp(bytes.data, a_sync, min_u64(bytes.size, sizeof(a_sync))) ? CF_PACKET_BAD :
										 CF_PACKET_SYNC;
}

static enum cf_packet_kind read_info(struct cursor *cursor)
{
	u8 sections = next_byte(cursor);

	if (sections >> INFO_SECTIONS)
		return CF_PACKET_BAD;
	for (int i = 0; i < INFO_SECTIONS; i++) {
		u64 value = sections & BIT(i) ? read_field(cursor, 5) : 0;

		if (i == INFO_SPECULATION && value)
			return CF_PACKET_BAD;
		if (i == INFO_THRESHOLD)
			cursor->packet.value = value;
	}
	return CF_PACKET_TRACE_INFO;
}

static enum cf_packet_kind read_time(struct cursor *cursor, bool has_cycles)
{
	while (add_bits(cursor, cursor->packet.bits < 56 ? 7 : 8))
		;
	if (has_cycles)
		read_field(cursor, 3);
	return CF_PACKET_TIME;
}

/* A short address has a @size of 2 at most. Only Thumb's instructions are of 2 bytes. */
static enum cf_packet_kind read_address(struct cursor *cursor, int size, bool is_thumb)
{
	bool more;

	cursor->packet.bits = is_thumb ? 1 : 2;
	more = add_bits(cursor, 7);
	if (size > 2 || more)
		add_bits(cursor, size > 2 && !is_thumb ? 7 : 8);
	for (int i = 2; i < size; i++)
		add_bits(cursor, 8);
	return CF_PACKET_ADDRESS;
}

static void read_context(struct cursor *cursor, const struct cpuflight_etm_settings *settings)
{
	u8 context;

	cursor->packet.context_at = cursor->packet.size;
	context = next_byte(cursor);
	if (context & CONTEXT_HAS_VMID)
		cursor->packet.size += IDR2_VMID_SIZE(settings->idr[2]);
	if (context & CONTEXT_HAS_CID)
		cursor->packet.size += IDR2_CID_SIZE(settings->idr[2]);
}

static enum cf_packet_kind read_cycles(struct cursor *cursor, u8 header,
				       const struct cpuflight_etm_settings *settings)
{
	struct cf_packet *packet = &cursor->packet;

	if (header >= 0x10) {
		packet->value = header & 3;
	} else if (header < 0x0e) {
		packet->value = next_byte(cursor) & 0xf;
	} else {
		if (!(settings->idr[0] & IDR0_NO_COMMITS))
			read_field(cursor, 5);
		/* The count is not known. */
		if (header & 1)
			return CF_PACKET_CYCLES;
		packet->value = read_field(cursor, 3);
	}
	packet->bits = 64;
	return CF_PACKET_CYCLES;
}

/* Those that ETE has, and ETMv4 has not */
static enum cf_packet_kind read_ete_kind(struct cursor *cursor, u8 header)
{
	switch (header) {
	case 0x09:		/* Instrumentation */
		cursor->packet.size = ITE_SIZE;
		return CF_PACKET_OTHER;
	case 0xb0 ... 0xb2:
		cursor->packet.value = header & 3;
		return CF_PACKET_TAKEN_AT_SAME;
	case 0xb4 ... 0xb9:
		read_address(cursor, 2 << (header - 0xb4) / 2, header & 1);
		return CF_PACKET_TAKEN_AT;
	default:
		return CF_PACKET_BAD;
	}
}

static enum cf_packet_kind read_kind(struct cursor *cursor, const struct cpuflight_cpu *cpu)
{
	const struct cpuflight_etm_settings *settings = &cpu->settings.etm;
	bool is_ete = cpu->protocol == CPUFLIGHT_PROTOCOL_ETE;
	u8 header = next_byte(cursor);

	switch (header) {
	case 0x00:
		return read_extension(cursor);
	case 0x01:
		return read_info(cursor);
	case 0x02 ... 0x03:
		return read_time(cursor, header & 1);
	case 0x04:
		return CF_PACKET_TRACE_ON;
	case 0x06:
		read_field(cursor, 2);
		return CF_PACKET_EXCEPTION;
	case 0x07:		/* Exception Return */
		return is_ete ? CF_PACKET_BAD : CF_PACKET_OTHER;
	case 0x0c ... 0x1f:
		return read_cycles(cursor, header, settings);
	case 0x70:
		return CF_PACKET_PAD;
	case 0x71 ... 0x7f:	/* Event */
	case 0x80:		/* the same context as before */
		return CF_PACKET_OTHER;
	case 0x88:
		return CF_PACKET_MARKER;
	case 0x81:
		read_context(cursor, settings);
		return CF_PACKET_CONTEXT;
	case 0x82 ... 0x83:
	case 0x85 ... 0x86:
		read_address(cursor, header < 0x85 ? 4 : 8, header == 0x83 || header == 0x86);
		read_context(cursor, settings);
		return CF_PACKET_ADDRESS;
	case 0x90 ... 0x92:
		cursor->packet.value = header & 3;
		return CF_PACKET_SAME_ADDRESS;
	case 0x95 ... 0x96:
		return read_address(cursor, 2, header == 0x96);
	case 0x9a ... 0x9b:
		return read_address(cursor, 4, header == 0x9b);
	case 0x9d ... 0x9e:
		return read_address(cursor, 8, header == 0x9e);
	case 0xc0 ... 0xff:
		return CF_PACKET_BRANCHES;
	default:
		return is_ete ? read_ete_kind(cursor, header) : CF_PACKET_BAD;
	}
}

static struct cf_packet read_packet(const struct cpuflight_cpu *cpu, struct cf_span bytes)
{
	struct cursor cursor = { bytes };

	cursor.packet.kind = read_kind(&cursor, cpu);
	if (cursor.packet.kind == CF_PACKET_BAD)
		return (struct cf_packet) { .kind = CF_PACKET_BAD, .size = 1 };
	if (cursor.packet.size > bytes.size)
		return (struct cf_packet) { .kind = CF_PACKET_CUT, .size = bytes.size };
	return cursor.packet;
}

const struct cf_syntax cf_etm_syntax = { { a_sync, sizeof(a_sync) }, LONGEST, read_packet };
