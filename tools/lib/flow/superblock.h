/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A superblock is a few blocks in a row. A kernel takes the same ones over and over, so a decoder
 * works each out once. A chain is one item of flow that points to any number of superblocks in a
 * row, all with the same times. It holds neither the recorder's code nor any that has changed.
 */
#ifndef CF_FLOW_SUPERBLOCK_H
#define CF_FLOW_SUPERBLOCK_H

#include "flow/flow.h"

/* In blocks. Only straight code makes one so long. */
#define CF_SUPERBLOCK_MAX	255

/* In a cache */
#define CF_MAX_SUPERBLOCKS	(128 * KIB)

struct cf_effect;

struct cf_superblock {
	u64 address;
	u32 outcomes;			/* the rest of its key, in its protocol's form */
	s32 distance;			/* of the last block's branch */
	u64 end;			/* of that block */
	u8 branch;
	u8 used;			/* so many of the outcomes */
	u8 nr_blocks;			/* 0 if the decoder must go block by block */
	u8 nr_coalesced;
	bool has_no_effect;
	u32 index;			/* in its cache */
	struct cf_effect *effect;	/* from malloc(), by the first stack to need it */
	const struct cf_piece **blocks;
	struct cf_piece *coalesced;
};

/* Room for the superblocks of one segment's chains, which never move */
struct cf_links {
	const struct cf_superblock **data, **next, **end;
};

/**
 * cf_links_init() - make room for a segment's chains
 * @links: the caller frees its data
 * @bytes: the size of the segment
 *
 * A segment that needs more is decoded block by block from there on.
 *
 * Return: 0, or -1 for want of memory.
 */
int cf_links_init(struct cf_links *links, size_t bytes);

/* Takes the links up to @next, which are @nr_blocks long. The caller adds times and a target. */
static inline void cf_links_take(struct cf_links *links, const struct cf_superblock **next,
				 u32 nr_blocks, struct cf_flow *chain)
{
	const struct cf_superblock **first = links->next;

	links->next = next;
	*chain = (struct cf_flow) {
		.kind = CF_FLOW_CHAIN,
		.address = (*first)->address,
		.nr_links = next - first,
		.nr_blocks = nr_blocks,
		.links = first,
		.branch = next[-1]->branch,
	};
}

/* Adds the @next chain to the flow just before it, if that loses nothing. */
static inline bool cf_chain_join(struct cf_flow *chain, const struct cf_flow *next)
{
	if (chain->kind != CF_FLOW_CHAIN || chain->cycles || chain->time != next->time ||
	    chain->moment.earliest != next->moment.earliest ||
	    chain->moment.latest != next->moment.latest ||
	    chain->links + chain->nr_links != next->links || chain->target != next->address)
		return false;

	chain->nr_links += next->nr_links;
	chain->nr_blocks += next->nr_blocks;
	chain->branch = next->branch;
	chain->has_target = next->has_target;
	chain->target = next->target;
	chain->target_earliest = next->target_earliest;
	chain->cycles = next->cycles;
	return true;
}

/*
 * Gives the sink the links of a @chain from @first up to @end, block by block or coalesced. The
 * first of them is at @place. Returns as the sink does.
 */
static __always_inline int cf_links_expand(const struct cf_flow *chain, size_t first, size_t end,
					   u64 place, bool coalesce, cf_flow_sink *sink,
					   void *context)
{
	struct cf_flow flow = {
		.time = chain->time,
		.place = place,
		.moment = chain->moment,
		.target_earliest = chain->moment.earliest,
		.context = chain->context,
		.kind = CF_FLOW_BLOCK,
		.has_target = true,
	};

	for (size_t link = first; link < end; link++) {
		const struct cf_superblock *sb = chain->links[link];
		size_t count = coalesce ? sb->nr_coalesced : sb->nr_blocks;

		for (size_t i = 0; i < count; i++) {
			int result;

			flow.piece = coalesce ? sb->coalesced[i] : *sb->blocks[i];
			if (i + 1 < count) {
				flow.target = coalesce ? sb->coalesced[i + 1].address :
							 sb->blocks[i + 1]->address;
			} else if (link + 1 < chain->nr_links) {
				flow.target = chain->links[link + 1]->address;
			} else {
				flow.has_target = chain->has_target;
				flow.target = chain->target;
				flow.target_earliest = chain->target_earliest;
				flow.cycles = chain->cycles;
				flow.no_code = chain->no_code;
			}
			result = sink(context, &flow);
			if (result)
				return result;
			flow.place += 1 + flow.lead_blocks;
		}
	}
	return 0;
}

/* The same for all of them */
static __always_inline int cf_chain_expand(const struct cf_flow *chain, bool coalesce,
					   cf_flow_sink *sink, void *context)
{
	return cf_links_expand(chain, 0, chain->nr_links, chain->place, coalesce, sink, context);
}

#endif
