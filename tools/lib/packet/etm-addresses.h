/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The last addresses in ETMv4 or ETE trace, against which the next is compressed. */
#ifndef CF_PACKET_ETM_ADDRESSES_H
#define CF_PACKET_ETM_ADDRESSES_H

#include "packet/packet.h"

#define CF_ETM_CONTEXT_AARCH64	BIT(4)

/* The headers of the packets that state all of an address */
#define CF_ETM_WITH_CONTEXT	0x85
#define CF_ETM_LONG_ADDRESS	0x9d
#define CF_ETM_LONG_SOURCE	0xb8
#define CF_ETM_LONG_SIZE	9

/* All zeros after a Trace Info */
struct cf_etm_addresses {
	u64 data[3];		/* newest first */
};

static inline bool cf_etm_is_target(const struct cf_packet *packet)
{
	return packet->kind == CF_PACKET_ADDRESS || packet->kind == CF_PACKET_SAME_ADDRESS;
}

static inline bool cf_etm_is_source(const struct cf_packet *packet)
{
	return packet->kind == CF_PACKET_TAKEN_AT || packet->kind == CF_PACKET_TAKEN_AT_SAME;
}

static inline void cf_etm_note_address(struct cf_etm_addresses *last, u64 address)
{
	*last = (struct cf_etm_addresses) { { address, last->data[0], last->data[1] } };
}

/* For either kind. Returns the address. */
static inline u64 cf_etm_expand_address(struct cf_etm_addresses *last,
					const struct cf_packet *packet)
{
	u64 address = packet->bits ? cf_packet_value(packet, last->data[0]) :
		      last->data[packet->value];

	cf_etm_note_address(last, address);
	return address;
}

static inline void cf_etm_encode_address(u8 to[CF_ETM_LONG_SIZE], u8 header, u64 address)
{
	to[0] = header;
	to[1] = address >> 2 & 0x7f;
	to[2] = address >> 9 & 0x7f;
	for (int i = 2; i < 8; i++)
		to[i + 1] = address >> 8 * i;
}

#endif
