/* SPDX-License-Identifier: GPL-2.0-or-later */
/* x86 code as blocks, each disassembled once for all CPUs. Threads may share it. */
#ifndef CF_DECODE_PT_GRAPH_H
#define CF_DECODE_PT_GRAPH_H

#include "code/functions.h"
#include "decode/pt/insn.h"
#include "flow/superblock.h"

enum cf_node_flag {
	CF_NODE_CHANGES	= BIT(0),	/* it has no instructions: ask for a version */
	CF_NODE_PARTIAL	= BIT(1),	/* the block goes on past what is here */
	CF_NODE_RECORDER	= BIT(2),	/* it may be part of a software timestamp */
};

struct cf_pt_node {
	struct cf_piece block;
	struct cf_pt_node *in_bucket;
	const u8 *version;		/* the bytes, if the address has had others */
	s32 distance;
	bool writes_cr3;
	u8 flags;
	u8 size;
};

struct cf_pt_graph {
	struct cf_pt_node **buckets;
	unsigned int bits;
};

struct cf_pt_graph *cf_pt_graph_new(const struct cf_functions *functions);
void cf_pt_graph_free(struct cf_pt_graph *graph);

/* Returns NULL if the graph is full. */
struct cf_pt_node *cf_pt_graph_add(struct cf_pt_graph *graph, u64 address,
				   const struct cf_window *version);

static inline struct cf_pt_node **cf_pt_graph_bucket(const struct cf_pt_graph *graph, u64 address,
						     const u8 *version)
{
	return &graph->buckets[cf_hash(address ^ (u64)version << 8, graph->bits)];
}

static inline bool cf_node_is(const struct cf_pt_node *node, u64 address, const u8 *version)
{
	return node->block.address == address && node->version == version;
}

/* With a @version, which holds the address, it is that code's node. */
static inline struct cf_pt_node *cf_pt_graph_node(struct cf_pt_graph *graph, u64 address,
						  const struct cf_window *version)
{
	const u8 *bytes = version ? version->code + (address - version->start) : NULL;
	struct cf_pt_node *node = __atomic_load_n(cf_pt_graph_bucket(graph, address, bytes),
					       __ATOMIC_ACQUIRE);

	while (node && !cf_node_is(node, address, bytes))
		node = node->in_bucket;
	return node ?: cf_pt_graph_add(graph, address, version);
}

#endif
