/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Atoms and the addresses of indirect branches are nearly all of Arm's trace, in an order that no
 * processor can predict. So a burst of them is read a word at a time, with few branches: the atoms
 * up to an address, and that address.
 */
#ifndef CF_PACKET_ETM_BURSTS_H
#define CF_PACKET_ETM_BURSTS_H

#include "packet/etm-addresses.h"

#define CF_ETM_FIRST_ATOMS	0xc0

/* More than is read at a time: a word of atoms, and an address */
#define CF_ETM_BURST_MARGIN	(sizeof(u64) + CF_ETM_LONG_SIZE)

#define CF_ETM_SHORT_ADDRESS	0x95

/* How many of a word's first six bytes in a row are atoms: they have their top two bits set. */
static inline size_t cf_etm_count_atoms(u64 word)
{
	return __builtin_ctzll((~(word & word << 1) & CF_EACH_BYTE(0x80)) | BIT(55)) / 8;
}

/* A short address has a second byte if its first says so. */
static inline bool cf_etm_is_continued(u16 start)
{
	return (start & 0x80ff) == (0x8000 | CF_ETM_SHORT_ADDRESS);
}

/* Of the packet that has this @start, if it is an A64 address and no more; else 0 */
static inline size_t cf_etm_address_size(u16 start)
{
	const u64 by_header = 0x0090050000200111;

	return ((by_header >> 4 * (start & 0xf) & 0xf) + cf_etm_is_continued(start)) &
	       -(u64)((start & 0xf0) == 0x90);
}

/* Of such a packet */
static __always_inline u64 cf_etm_read_address(const u8 *packet, u16 start,
					       const struct cf_etm_addresses *last)
{
	static const struct {
		u64 stated;		/* the bits of the address that it has, or that are 0 */
		u8 age;			/* of the address that has the others */
		u8 second_bits;		/* those that count, of its second byte after the header */
	} forms[16] = {
		[0x1] = { 0, 1 },
		[0x2] = { 0, 2 },
		[0x5] = { BIT(9) - 1 },
		[0x6] = { BIT(17) - 1, 0, 0xff },	/* the same, continued */
		[0xa] = { UINT32_MAX, 0, 0x7f },
		[0xd] = { UINT64_MAX, 0, 0x7f },
	};
	typeof(forms + 0) form = &forms[(start & 0xf) + cf_etm_is_continued(start)];
	u64 payload = cf_eight_bytes(packet + 1);
	u64 value = (payload & 0x7f) << 2 | (payload >> 8 & form->second_bits) << 9 |
		    (payload & -(u64)(form->second_bits == 0x7f)) >> 16 << 16;

	return (last->data[form->age] & ~form->stated) | (value & form->stated);
}

/*
 * Returns the offset after as much of a burst as is not near the end of the @bytes. If that is
 * further on, *@last is the offset of the last packet.
 */
static inline size_t cf_etm_skip_burst(struct cf_span bytes, size_t offset, u64 *last)
{
	while (offset + CF_ETM_BURST_MARGIN <= bytes.size) {
		u64 word = cf_eight_bytes(bytes.data + offset);
		size_t atoms = cf_etm_count_atoms(word);
		size_t size = cf_etm_address_size(word >> 8 * atoms);

		if (!(atoms + size))
			break;
		*last = offset + atoms - !size;
		offset += atoms + size;
	}
	return offset;
}

#endif
