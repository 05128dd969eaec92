// SPDX-License-Identifier: GPL-2.0-or-later
#include "values/graph.h"

#define WORD	8

static cf_node_id add_node(struct cf_graph *graph, struct cf_node node)
{
	if (!vec_append(&graph->nodes, &node, 1))
		return graph->nodes.count - 1;
	graph->lacks_memory = true;
	return 0;
}

int cf_graph_init(struct cf_graph *graph)
{
	add_node(graph, (struct cf_node) { 0, CF_ALL_BITS, .code = CF_OP_CONSTANT, .size = WORD });
	return graph->lacks_memory || !vec_grow(&graph->uses, 1) ? -1 : 0;
}

void cf_graph_free(struct cf_graph *graph)
{
	free(graph->nodes.data);
	free(graph->uses.data);
	free(graph->trail.data);
}

cf_node_id cf_graph_unknown(struct cf_graph *graph, u8 size)
{
	return add_node(graph, (struct cf_node) { 0, ~cf_size_mask(size), .size = size });
}

cf_node_id cf_graph_constant(struct cf_graph *graph, u64 value)
{
	cf_node_id *recent = &graph->constants[cf_hash(value, CF_CONSTANT_BITS)];

	if (cf_node(graph, *recent)->bits != value)
		*recent = add_node(graph, (struct cf_node) {
			value, CF_ALL_BITS, .code = CF_OP_CONSTANT, .size = WORD,
		});
	return *recent;
}

/* Nothing more will be learnt of one that is known, for as long as its user is there. */
static void add_use(struct cf_graph *graph, cf_node_id id, cf_node_id user)
{
	const struct cf_use use = { user, cf_node(graph, id)->uses };

	if (cf_is_known(graph, id))
		return;
	if (vec_append(&graph->uses, &use, 1))
		graph->lacks_memory = true;
	else
		cf_node(graph, id)->uses = graph->uses.count - 1;
}

static cf_node_id add_operation(struct cf_graph *graph, struct cf_node node)
{
	cf_node_id id = add_node(graph, node);

	add_use(graph, node.a, id);
	if (node.b != node.a)
		add_use(graph, node.b, id);
	if (node.code == CF_OP_SELECT)
		add_use(graph, node.c, id);
	cf_graph_revise(graph, id);
	return id;
}

static bool knows_low(const struct cf_graph *graph, cf_node_id id, u8 size)
{
	return !(cf_size_mask(size) & ~cf_node(graph, id)->known);
}

/* Gives the node to which the low @size bytes of this one add a constant, and adds that. */
static cf_node_id strip_offset(const struct cf_graph *graph, cf_node_id id, u8 size, u64 *offset)
{
	const struct cf_node *node = cf_node(graph, id);

	if (knows_low(graph, id, size)) {
		*offset += node->bits;
		return 0;
	}
	if (node->code == CF_OP_ZERO_EXTEND && node->size >= size)
		return strip_offset(graph, node->a, size, offset);
	if (node->code != CF_OP_ADD || node->size < size || !cf_is_known(graph, node->b))
		return id;
	*offset += cf_node(graph, node->b)->bits;
	return node->a;
}

static cf_node_id truncated(struct cf_graph *graph, cf_node_id id, u8 size)
{
	const struct cf_node *node = cf_node(graph, id);
	u64 above = ~cf_size_mask(size);

	if ((node->known & ~node->bits & above) == above)
		return id;
	return add_operation(graph, (struct cf_node) {
		0, above, id, id, .code = CF_OP_ZERO_EXTEND, .size = size,
	});
}

static cf_node_id add_binary(struct cf_graph *graph, enum cf_opcode code, u8 size, cf_node_id a,
			     cf_node_id b)
{
	bool is_test = code >= CF_OP_EQUAL && code <= CF_OP_LESS;
	u64 zeros = is_test ? ~1ULL : code == CF_OP_SIGN_EXTEND ? 0 : ~cf_size_mask(size);

	return add_operation(graph, (struct cf_node) {
		0, zeros, a, b, .code = code, .size = size,
	});
}

/* What is left of a sum without one of its terms. Entering an exception, arm64 keeps SP so. */
static cf_node_id difference(struct cf_graph *graph, u8 size, cf_node_id a, cf_node_id b)
{
	const struct cf_node *sum = cf_node(graph, a);

	if (a == b || !b)
		return a == b ? 0 : a;
	if (sum->code == CF_OP_ADD && sum->size >= size && (sum->a == b || sum->b == b))
		return sum->a == b ? sum->b : sum->a;
	return add_binary(graph, CF_OP_SUB, size, a, b);
}

/* Constants are added last, so that a loop's counter or a stack pointer makes no long chain. */
static cf_node_id add_or_subtract(struct cf_graph *graph, enum cf_opcode code, u8 size,
				  cf_node_id a, cf_node_id b)
{
	u64 offset = 0, other = 0;

	a = strip_offset(graph, a, size, &offset);
	b = strip_offset(graph, b, size, &other);
	if (code == CF_OP_SUB)
		a = difference(graph, size, a, b);
	else
		a = a && b ? add_binary(graph, CF_OP_ADD, size, a, b) : a ?: b;

	offset = cf_compute(code, size, offset, other);
	if (!a)
		return cf_graph_constant(graph, offset);
	return offset ? add_binary(graph, CF_OP_ADD, size, a, cf_graph_constant(graph, offset)) :
			truncated(graph, a, size);
}

/* Whether the result is just @a */
static bool is_identity(const struct cf_graph *graph, enum cf_opcode code, u8 size, cf_node_id a,
			cf_node_id b)
{
	u64 constant = cf_node(graph, b)->bits & cf_size_mask(size);

	if (code == CF_OP_ZERO_EXTEND || (a == b && (code == CF_OP_AND || code == CF_OP_OR)))
		return true;
	if (!knows_low(graph, b, size))
		return false;
	if (code == CF_OP_AND)
		return constant == cf_size_mask(size);
	return !constant && ((code >= CF_OP_OR && code <= CF_OP_ROR) || code == CF_OP_SIGN_POINTER);
}

cf_node_id cf_graph_apply(struct cf_graph *graph, enum cf_opcode code, u8 size, cf_node_id a,
			  cf_node_id b)
{
	if (code != CF_OP_SIGN_POINTER && knows_low(graph, a, size) && knows_low(graph, b, size))
		return cf_graph_constant(graph, cf_compute(code, size, cf_node(graph, a)->bits,
							   cf_node(graph, b)->bits));
	if (code == CF_OP_ADD || code == CF_OP_SUB)
		return add_or_subtract(graph, code, size, a, b);
	if (code >= CF_OP_MUL && code <= CF_OP_XOR && knows_low(graph, a, size))
		return cf_graph_apply(graph, code, size, b, a);
	if (is_identity(graph, code, size, a, b))
		return truncated(graph, a, size);
	return add_binary(graph, code, size, a, b);
}

cf_node_id cf_graph_select(struct cf_graph *graph, cf_node_id condition, cf_node_id a, cf_node_id b)
{
	if (a == b || (cf_node(graph, condition)->known & 1))
		return cf_node(graph, condition)->bits & 1 ? a : b;
	return add_operation(graph, (struct cf_node) {
		0, 0, a, b, condition, .code = CF_OP_SELECT, .size = WORD,
	});
}

void cf_graph_begin(struct cf_graph *graph, u32 cause)
{
	graph->cause = cause;
	graph->trail.count = 0;
	graph->first_link = graph->nodes.count;
	graph->has_conflict = false;
}

void cf_graph_learn(struct cf_graph *graph, cf_node_id id, u64 bits, u64 mask)
{
	struct cf_node *node = cf_node(graph, id);
	const struct cf_undo undo = { id, node->cause, node->known };

	if ((node->bits ^ bits) & mask & node->known) {
		if (!graph->has_conflict)
			graph->rival = node->cause;
		graph->has_conflict = true;
	} else if (mask & ~node->known) {
		graph->lacks_memory |= vec_append(&graph->trail, &undo, 1);
		node->bits |= bits & mask;
		node->known |= mask;
		node->cause = graph->cause;
	}
}

static bool knows_part(const struct cf_graph *graph, struct cf_part part, u8 size)
{
	return !(cf_size_mask(size) << 8 * part.offset & ~cf_node(graph, part.node)->known);
}

static void learn_part(struct cf_graph *graph, struct cf_part to, struct cf_part from, u8 size)
{
	cf_graph_learn(graph, to.node, cf_node(graph, from.node)->bits >> 8 * from.offset <<
		       8 * to.offset, cf_size_mask(size) << 8 * to.offset);
}

void cf_graph_link(struct cf_graph *graph, struct cf_part a, struct cf_part b, u8 size)
{
	if (knows_part(graph, a, size))
		learn_part(graph, b, a, size);
	else if (knows_part(graph, b, size))
		learn_part(graph, a, b, size);
	else if (a.node != b.node)
		add_operation(graph, (struct cf_node) {
			0, CF_ALL_BITS, a.node, b.node, a.offset << 8 | b.offset,
			.code = CF_OP_LINK, .size = size,
		});
}

static void drop_use(struct cf_graph *graph, cf_node_id id, cf_node_id user)
{
	struct cf_node *node = cf_node(graph, id);

	if (node->uses && graph->uses.data[node->uses].user == user) {
		node->uses = graph->uses.data[node->uses].next;
		graph->uses.count--;
	}
}

void cf_graph_unlink(struct cf_graph *graph, size_t first)
{
	while (graph->nodes.count > first) {
		const struct cf_node *link = vec_last(&graph->nodes);

		drop_use(graph, link->b, --graph->nodes.count);
		drop_use(graph, link->a, graph->nodes.count);
	}
}

/* The trail is also the queue of the nodes whose neighbours have yet to be revised. */
bool cf_graph_settle(struct cf_graph *graph)
{
	for (size_t i = 0; i < graph->trail.count && !graph->has_conflict; i++) {
		cf_node_id id = graph->trail.data[i].node;

		cf_graph_revise(graph, id);
		for (u32 use = cf_node(graph, id)->uses; use; use = graph->uses.data[use].next)
			cf_graph_revise(graph, graph->uses.data[use].user);
	}
	if (graph->has_conflict)
		cf_graph_retract(graph);
	return !graph->has_conflict;
}

void cf_graph_retract(struct cf_graph *graph)
{
	for (; graph->trail.count; graph->trail.count--) {
		const struct cf_undo *undo = vec_last(&graph->trail);
		struct cf_node *node = cf_node(graph, undo->node);

		node->known = undo->known;
		node->bits &= undo->known;
		node->cause = undo->cause;
	}
	cf_graph_unlink(graph, graph->first_link);
}
