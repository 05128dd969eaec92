/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Types as a graph, in terms that BTF and DWARF share. It is untrusted, and may have cycles. */
#ifndef CF_TYPES_GRAPH_H
#define CF_TYPES_GRAPH_H

#include "types/types.h"

/* A node is known by a number of its graph's choosing. */
#define CF_VOID_NODE	0

enum cf_node_kind {
	CF_NODE_OTHER,		/* or a damaged one */
	CF_NODE_VOID,
	CF_NODE_BOOL,
	CF_NODE_INTEGER,
	CF_NODE_ENUM,
	CF_NODE_STRUCT,
	CF_NODE_UNION,
	/* The rest have a target. */
	CF_NODE_POINTER,
	CF_NODE_ARRAY,
	CF_NODE_FUNCTION,	/* its target is what it returns */
	/* And these stand for it. */
	CF_NODE_TYPEDEF,
	CF_NODE_CONST,
	CF_NODE_QUALIFIER,
};

struct cf_node {
	enum cf_node_kind kind;
	bool is_signed;
	bool is_incomplete;	/* it is only declared, and has no size */
	const char *name;	/* may be "" */
	u64 size;
	u64 target;
};

/* A member, an enumerator or a parameter. A function's "..." is a void one. */
struct cf_child {
	const char *name;	/* may be "" */
	u64 node;
	u64 value;		/* of an enumerator, or a member's offset in bytes */
	bool is_bit_field;
};

struct cf_children {
	struct cf_child *data;
	size_t count, capacity;
};

/**
 * struct cf_graph - the types of a kernel or a module
 * @node: describes a node
 * @children: appends a node's to a list. Returns 0, or -1 for damage or want of memory.
 */
struct cf_graph {
	struct cf_node (*node)(const struct cf_graph *graph, u64 node);
	int (*children)(const struct cf_graph *graph, u64 node, struct cf_children *children);
};

/* graph.c. The caller frees the prototype after a failure too. */
int cf_read_prototype(const struct cf_graph *graph, u64 function, struct cf_prototype *prototype);
void cf_prototype_free(struct cf_prototype *prototype);
bool cf_find_member(const struct cf_graph *graph, u64 aggregate, const char *name, u64 *offset);

/* convention.c: says where the parameters and the result are. */
void cf_place_parameters(struct cf_prototype *prototype, u32 arch);

/* dwarf.c: as cf_read_prototype(). It also fails if no file has one. */
int cf_read_dwarf_prototype(struct cf_debuginfo *debuginfo, const struct cf_function *function,
			    struct cf_prototype *prototype);

#endif
