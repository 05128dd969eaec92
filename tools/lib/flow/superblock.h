/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A run is a few blocks in a row, all at one time. A kernel takes the same ones over and over,
 * so a decoder works each out once, and its flow only points to it.
 */
#ifndef CF_FLOW_SUPERBLOCK_H
#define CF_FLOW_SUPERBLOCK_H

#include "flow/flow.h"

struct cf_run {
	const struct cf_piece **blocks;
	u8 nr_blocks;
	u8 nr_stretches;
	struct cf_piece stretches[];
};

/* Gives the flow @run to the sink as blocks, or as stretches. Returns as that does. */
static __always_inline int cf_unfold(const struct cf_flow *run, bool skims, cf_flow_sink *sink,
				     void *context)
{
	const struct cf_run *pieces = run->run;
	size_t count = skims ? pieces->nr_stretches : pieces->nr_blocks;
	const struct cf_piece *piece = skims ? pieces->stretches : pieces->blocks[0];
	struct cf_flow flow = {
		.time = run->time,
		.place = run->place,
		.moment = run->moment,
		.target_earliest = run->moment.earliest,
		.kind = CF_FLOW_BLOCK,
		.has_target = true,
	};

	for (size_t i = 1; i < count; i++) {
		int result;

		flow.piece = *piece;
		piece = skims ? piece + 1 : pieces->blocks[i];
		flow.target = piece->address;
		result = sink(context, &flow);
		if (result)
			return result;
		flow.place += 1 + flow.lead_blocks;
	}

	flow.piece = *piece;
	flow.has_target = run->has_target;
	flow.target = run->target;
	flow.target_earliest = run->target_earliest;
	flow.cycles = run->cycles;
	flow.no_code = run->no_code;
	return sink(context, &flow);
}

#endif
