// SPDX-License-Identifier: GPL-2.0-or-later
#include "code/a64.h"
#include "decode/etm/bursts.h"
#include "guest/filter.h"

/* Packets of atoms in a superblock that leads to an address, and in one that does not */
#define MAX_BEFORE_ADDRESS	4
#define MAX_ALONE		2

static inline bool is_indirect(enum cf_branch branch)
{
	return branch && !cf_a64_is_direct(branch);
}

/*
 * Most superblocks lead from one address to the next. Nothing then depends on the superblock, so
 * that the processor can look the next ones up while it waits for that one.
 */
bool cf_etm_follow_burst(struct cf_superblocks *cache, struct cf_span bytes, size_t limit,
			 struct cf_etm_position *position, struct cf_links *links,
			 struct cf_flow *chain)
{
	const struct cf_superblock **link = links->next, *sb;
	struct cf_etm_addresses last = position->addresses;
	size_t at = position->offset;
	u64 next = position->next;
	u32 nr_blocks = 0;

	if (bytes.size < CF_ETM_BURST_MARGIN)
		return false;
	limit = min_u64(limit, bytes.size - CF_ETM_BURST_MARGIN);
	/* Each link takes a byte at least. */
	limit = min_u64(limit, at + (links->end - link));

	for (; at <= limit; nr_blocks += sb->nr_blocks, *link++ = sb) {
		u64 word = cf_eight_bytes(bytes.data + at);
		size_t atoms = cf_etm_count_atoms(word);
		u16 start = word >> 8 * atoms;
		size_t size = cf_etm_address_size(start);

		if (atoms - 1 < MAX_BEFORE_ADDRESS && size) {
			u64 address = cf_etm_read_address(bytes.data + at + atoms, start, &last);

			sb = cf_superblocks_get(cache, next, cf_first_bytes(word, atoms));
			if (!is_indirect(sb->branch) || at + atoms > limit ||
			    address == CF_GUEST_ADDRESS)
				break;
			cf_etm_note_address(&last, address);
			next = address;
			at += atoms + size;
		} else {
			atoms = min_u64(atoms, MAX_ALONE);
			if (!atoms || at + atoms > limit)
				break;
			sb = cf_superblocks_get(cache, next, cf_first_bytes(word, atoms));
			if (!sb->nr_blocks || is_indirect(sb->branch))
				break;
			next = sb->end + sb->distance;
			at += atoms;
		}
	}
	if (!nr_blocks)
		return false;

	*position = (struct cf_etm_position) { at, next, last };
	cf_links_take(links, link, nr_blocks, chain);
	return true;
}
