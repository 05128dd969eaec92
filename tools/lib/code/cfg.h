/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The control-flow graph: blocks, each disassembled once for all CPUs. Threads may share it. */
#ifndef CF_CODE_CFG_H
#define CF_CODE_CFG_H

#include "code/functions.h"

enum cf_node_flag {
	CF_NODE_CHANGES		= BIT(0),	/* it has no instructions: ask for a version */
	CF_NODE_PARTIAL		= BIT(1),	/* the block goes on past what is here */
	CF_NODE_RECORDER	= BIT(2),	/* it may be part of a software timestamp */
};

struct cf_cfg_node {
	struct cf_piece block;
	struct cf_cfg_node *in_bucket;
	const struct cf_cfg_node *next[2];	/* see cf_cfg_next() */
	const u8 *version;		/* the bytes, if the address has had others */
	s32 distance;			/* of a direct branch, from the block's end */
	u8 plain;			/* on x86: instructions before a branch or a CR3 write */
	bool writes_cr3;		/* on x86 */
	bool is_waypoint;		/* on arm64: its last instruction has an atom */
	u8 flags;
	u8 size;
};

/* Fills in a node that has only its address, from the @code that begins there. */
typedef void cf_cfg_disassembler(struct cf_cfg_node *node, struct cf_span code,
				 const struct cf_capture *capture);

struct cf_cfg {
	struct cf_cfg_node **buckets;
	unsigned int bits;
	bool is_large;
};

struct cf_cfg *cf_cfg_new(const struct cf_functions *functions, cf_cfg_disassembler *disassemble);
void cf_cfg_free(struct cf_cfg *graph);

/* Returns NULL if the graph is full. */
struct cf_cfg_node *cf_cfg_add(struct cf_cfg *graph, u64 address, const struct cf_window *version);

static inline struct cf_cfg_node **cf_cfg_bucket(const struct cf_cfg *graph, u64 address,
						 const u8 *version)
{
	return &graph->buckets[cf_hash(address ^ (u64)version << 8, graph->bits)];
}

static inline bool cf_node_is(const struct cf_cfg_node *node, u64 address, const u8 *version)
{
	return node->block.address == address && node->version == version;
}

/* With a @version, which holds the address, it is that code's node. */
static inline struct cf_cfg_node *cf_cfg_node(struct cf_cfg *graph, u64 address,
					      const struct cf_window *version)
{
	const u8 *bytes = version ? version->code + (address - version->start) : NULL;
	struct cf_cfg_node *node = __atomic_load_n(cf_cfg_bucket(graph, address, bytes),
						   __ATOMIC_ACQUIRE);

	while (node && !cf_node_is(node, address, bytes))
		node = node->in_bucket;
	return node ?: cf_cfg_add(graph, address, version);
}

/*
 * Of a node with no flags: that after it, or at its direct branch's target. Returns as the above.
 * Context: One thread at a time.
 */
static inline const struct cf_cfg_node *cf_cfg_next(struct cf_cfg *graph,
						    const struct cf_cfg_node *node, bool jumps)
{
	const struct cf_cfg_node **next = &((struct cf_cfg_node *)node)->next[jumps];

	if (!*next)
		*next = cf_cfg_node(graph, node->block.address + node->size +
					   (jumps ? node->distance : 0), NULL);
	return *next;
}

#endif
