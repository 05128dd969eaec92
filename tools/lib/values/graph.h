/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Values as a graph: each is a node, which is an operation on earlier ones. A node has the bits
 * that are known of it, and what is learnt of one spreads both ways, to its operands and its users.
 * A trial is a set of such facts that is taken back if it leads to a contradiction.
 */
#ifndef CF_VALUES_GRAPH_H
#define CF_VALUES_GRAPH_H

#include "code/semantics.h"

#define CF_ALL_BITS	UINT64_MAX

/* An index in the graph. The first is the constant 0. */
typedef u32 cf_node_id;

/* In this code, some bytes of @a are the same as some of @b. It has no value of its own. */
#define CF_OP_LINK	CF_OP_STORE

/*
 * An unknown node has no operands, so its maker may keep other things there. A replay has in @a and
 * @b the sum that it should be, and in @c the store that took what it points to off a list.
 */
struct cf_node {
	u64 bits, known;	/* an unknown bit is 0 */
	cf_node_id a, b, c;
	u32 uses;		/* the first of a list */
	u32 cause;		/* of the trial that last added to it */
	u8 code, size;
	u8 proven;		/* a bit for each byte, as cf_graph_prove() found them */
	bool is_recorded;
};

struct cf_use {
	cf_node_id user;
	u32 next;
};

/* What was known of a node before the trial at hand added to it */
struct cf_undo {
	cf_node_id node;
	u32 cause;
	u64 known;
};

/* Bytes of a node, from its lowest */
struct cf_part {
	cf_node_id node;
	u8 offset;
};

#define CF_CONSTANT_BITS	12

struct cf_graph {
	DECLARE_VEC(nodes, struct cf_node);
	DECLARE_VEC(uses, struct cf_use);
	bool lacks_memory;	/* from then on it makes no sense, but does no harm */

	/* Of the trial at hand */
	u32 cause;		/* the caller's word for it */
	DECLARE_VEC(trail, struct cf_undo);
	size_t first_link;
	bool has_conflict;
	u32 rival;		/* the cause of the bits that it has contradicted */

	cf_node_id constants[BIT(CF_CONSTANT_BITS)];
};

static inline struct cf_node *cf_node(const struct cf_graph *graph, cf_node_id id)
{
	return &graph->nodes.data[id];
}

static inline bool cf_is_known(const struct cf_graph *graph, cf_node_id id)
{
	return cf_node(graph, id)->known == CF_ALL_BITS;
}

/* graph.c. The operations are simplified, so they may give a node that was there already. */
int cf_graph_init(struct cf_graph *graph);
void cf_graph_free(struct cf_graph *graph);
cf_node_id cf_graph_unknown(struct cf_graph *graph, u8 size);
cf_node_id cf_graph_constant(struct cf_graph *graph, u64 value);
cf_node_id cf_graph_apply(struct cf_graph *graph, enum cf_opcode code, u8 size, cf_node_id a,
			  cf_node_id b);
cf_node_id cf_graph_select(struct cf_graph *graph, cf_node_id condition, cf_node_id a,
			   cf_node_id b);

static inline cf_node_id cf_graph_with(struct cf_graph *graph, enum cf_opcode code, u8 size,
				       cf_node_id a, u64 constant)
{
	return cf_graph_apply(graph, code, size, a, cf_graph_constant(graph, constant));
}

/* A trial: cf_graph_begin(), any of the next two, and cf_graph_settle() */
void cf_graph_begin(struct cf_graph *graph, u32 cause);
void cf_graph_learn(struct cf_graph *graph, cf_node_id id, u64 bits, u64 mask);
void cf_graph_link(struct cf_graph *graph, struct cf_part a, struct cf_part b, u8 size);

/* Returns whether the trial stands. The trail then has each node that it has added to. */
bool cf_graph_settle(struct cf_graph *graph);

/* Takes back the trial that has just been settled. */
void cf_graph_retract(struct cf_graph *graph);

/* Takes away the links from that node on, but not what has been learnt from them. */
void cf_graph_unlink(struct cf_graph *graph, size_t first);

/* rules.c: learns all that a node's operation and what is known of its nodes imply */
void cf_graph_revise(struct cf_graph *graph, cf_node_id id);

#endif
