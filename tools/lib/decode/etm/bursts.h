/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Follows a burst of atoms and addresses by superblocks. */
#ifndef CF_DECODE_ETM_BURSTS_H
#define CF_DECODE_ETM_BURSTS_H

#include "code/superblocks.h"
#include "packet/etm-bursts.h"

/* Between two packets, in AArch64 code */
struct cf_etm_position {
	size_t offset;
	u64 next;				/* the instruction */
	struct cf_etm_addresses addresses;
};

/**
 * cf_etm_follow_burst() - find the superblocks that the next packets stand for
 * @cache: the superblocks
 * @bytes: the packets
 * @limit: the offset after which none of them may begin
 * @position: is moved on past them
 * @links: room for the superblocks
 * @chain: gets them, if there are any
 *
 * Return: whether there are.
 */
bool cf_etm_follow_burst(struct cf_superblocks *cache, struct cf_span bytes, size_t limit,
			 struct cf_etm_position *position, struct cf_links *links,
			 struct cf_flow *chain);

#endif
