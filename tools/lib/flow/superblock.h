/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A superblock is a few blocks in a row, with no timestamp between them. A kernel takes the same
 * ones over and over, so a decoder works each out once, and its flow only points to it.
 */
#ifndef CF_FLOW_SUPERBLOCK_H
#define CF_FLOW_SUPERBLOCK_H

#include "flow/flow.h"

struct cf_superblock {
	const struct cf_piece **blocks;
	u8 nr_blocks;
	u8 nr_coalesced;
	struct cf_piece coalesced[];
};

/* Gives the flow @whole to the sink block by block, or coalesced. Returns as the sink does. */
static __always_inline int cf_superblock_expand(const struct cf_flow *whole, bool coalesce,
						cf_flow_sink *sink, void *context)
{
	const struct cf_superblock *sb = whole->superblock;
	size_t count = coalesce ? sb->nr_coalesced : sb->nr_blocks;
	const struct cf_piece *piece = coalesce ? sb->coalesced : sb->blocks[0];
	struct cf_flow flow = {
		.time = whole->time,
		.place = whole->place,
		.moment = whole->moment,
		.target_earliest = whole->moment.earliest,
		.kind = CF_FLOW_BLOCK,
		.has_target = true,
	};

	for (size_t i = 1; i < count; i++) {
		int result;

		flow.piece = *piece;
		piece = coalesce ? piece + 1 : sb->blocks[i];
		flow.target = piece->address;
		result = sink(context, &flow);
		if (result)
			return result;
		flow.place += 1 + flow.lead_blocks;
	}

	flow.piece = *piece;
	flow.has_target = whole->has_target;
	flow.target = whole->target;
	flow.target_earliest = whole->target_earliest;
	flow.cycles = whole->cycles;
	flow.no_code = whole->no_code;
	return sink(context, &flow);
}

#endif
