// SPDX-License-Identifier: GPL-2.0-or-later
/* What the known bits of an operation's operands say of its result, and the other way round. */
#include "values/graph.h"

/* A node as it was when the revision began, cut to the operation's size */
struct term {
	cf_node_id id;
	u64 bits, known;
};

struct revision {
	struct cf_graph *graph;
	const struct cf_node *node;
	u64 mask;
	struct term result, a, b;
};

static struct term term_of(const struct cf_graph *graph, cf_node_id id, u64 mask)
{
	const struct cf_node *node = cf_node(graph, id);

	return (struct term) { id, node->bits & mask, node->known & mask };
}

static inline void learn(const struct revision *r, const struct term *term, u64 bits, u64 mask)
{
	mask &= r->mask;
	if (mask & (~term->known | (term->bits ^ bits)))
		cf_graph_learn(r->graph, term->id, bits, mask);
}

static u64 zeros_of(const struct term *term)
{
	return term->known & ~term->bits;
}

static void make_same(const struct revision *r, const struct term *a, const struct term *b)
{
	learn(r, a, b->bits, b->known);
	learn(r, b, a->bits, a->known);
}

static bool differ(const struct term *a, const struct term *b)
{
	return (a->bits ^ b->bits) & a->known & b->known;
}

/* A carry goes only upwards, so the bits below the first that either lacks can be had. */
static u64 known_from_bottom(const struct term *a, const struct term *b)
{
	u64 both = a->known & b->known;

	return both & ~(both + 1);
}

static void revise_sum(const struct revision *r, const struct term *sum, const struct term *a,
		       const struct term *b)
{
	learn(r, sum, a->bits + b->bits, known_from_bottom(a, b));
	learn(r, a, sum->bits - b->bits, known_from_bottom(sum, b));
	learn(r, b, sum->bits - a->bits, known_from_bottom(sum, a));
}

static void revise_and(const struct revision *r)
{
	const struct term *result = &r->result, *a = &r->a, *b = &r->b;

	learn(r, result, a->bits & b->bits, zeros_of(a) | zeros_of(b) | (a->bits & b->bits));
	learn(r, a, result->bits, result->bits | (result->known & b->bits));
	learn(r, b, result->bits, result->bits | (result->known & a->bits));
}

static void revise_or(const struct revision *r)
{
	const struct term *result = &r->result, *a = &r->a, *b = &r->b;

	learn(r, result, a->bits | b->bits, a->bits | b->bits | (zeros_of(a) & zeros_of(b)));
	learn(r, a, result->bits, zeros_of(result) | (result->known & zeros_of(b)));
	learn(r, b, result->bits, zeros_of(result) | (result->known & zeros_of(a)));
}

static void revise_xor(const struct revision *r)
{
	const struct term *result = &r->result, *a = &r->a, *b = &r->b;

	learn(r, result, a->bits ^ b->bits, a->known & b->known);
	learn(r, a, result->bits ^ b->bits, result->known & b->known);
	learn(r, b, result->bits ^ a->bits, result->known & a->known);
}

/* An operation that only moves bits about, and another that puts them back */
static void revise_moved(const struct revision *r, enum cf_opcode back, u64 back_count)
{
	u8 code = r->node->code, size = r->node->size;
	u64 count = r->b.bits, filled = ~cf_compute(code, size, r->mask, count);

	learn(r, &r->result, cf_compute(code, size, r->a.bits, count),
	      cf_compute(code, size, r->a.known, count) | filled);
	learn(r, &r->a, cf_compute(back, size, r->result.bits, back_count),
	      cf_compute(back, size, r->result.known, back_count));
}

static void revise_shift(const struct revision *r)
{
	u8 code = r->node->code;

	if (~r->b.known & 63)
		return;
	if (code == CF_OP_ROR)
		revise_moved(r, CF_OP_ROR, -r->b.bits);
	else
		revise_moved(r, code == CF_OP_SHL ? CF_OP_SHR : CF_OP_SHL, r->b.bits);
}

static void revise_sign_extension(const struct revision *r)
{
	const struct cf_node *result = r->node;
	u64 sign = r->mask ^ r->mask >> 1;

	if (result->known & ~r->mask)
		learn(r, &r->a, result->bits & ~r->mask ? sign : 0, sign);
	learn(r, &r->a, result->bits, result->known);
	cf_graph_learn(r->graph, r->result.id, cf_sign_extend(r->a.bits, result->size),
		       cf_sign_extend(r->a.known, result->size));
}

static void revise_equal(const struct revision *r)
{
	const struct term *a = &r->a, *b = &r->b;
	u64 open = r->mask & ~(a->known & b->known);

	if (differ(a, b) || !open) {
		learn(r, &r->result, !differ(a, b), 1);
	} else if (r->result.bits & 1) {
		make_same(r, a, b);
	} else if ((r->result.known & 1) && !(open & (open - 1))) {
		learn(r, a, ~b->bits, open & b->known);
		learn(r, b, ~a->bits, open & a->known);
	}
}

/* The bits above the highest that is set */
static u64 above(u64 value)
{
	return value ? ~(UINT64_MAX >> __builtin_clzll(value)) : UINT64_MAX;
}

/* With the sign bits inverted by @bias, a signed comparison is an unsigned one. */
static void revise_order(const struct revision *r, u64 bias)
{
	const struct term *low = &r->a, *high = &r->b;
	u64 a_least = (low->bits ^ bias) & low->known, a_most = a_least | (r->mask & ~low->known);
	u64 b_least = (high->bits ^ bias) & high->known;
	u64 b_most = b_least | (r->mask & ~high->known);
	bool is_less = r->result.bits & 1;
	u64 most = is_less ? b_most - 1 : a_most, least = is_less ? a_least + 1 : b_least;

	if (a_most < b_least || a_least >= b_most) {
		learn(r, &r->result, a_most < b_least, 1);
	} else if (r->result.known & 1) {
		low = is_less ? &r->a : &r->b;
		high = is_less ? &r->b : &r->a;
		learn(r, low, most ^ bias, above(most ^ (is_less ? a_least : b_least)));
		learn(r, high, least ^ bias, above(least ^ (is_less ? b_most : a_most)));
	}
}

static void revise_select(const struct revision *r)
{
	const struct term condition = term_of(r->graph, r->node->c, 1), *a = &r->a, *b = &r->b;

	if (condition.known)
		make_same(r, &r->result, condition.bits ? a : b);
	else if (differ(&r->result, a) || differ(&r->result, b))
		learn(r, &condition, differ(&r->result, b), 1);
	else
		learn(r, &r->result, a->bits, a->known & b->known & ~(a->bits ^ b->bits));
}

static void revise_link(struct cf_graph *graph, const struct cf_node *link)
{
	unsigned int a_shift = 8 * (link->c >> 8), b_shift = 8 * (link->c & 0xff);
	const struct cf_node *a = cf_node(graph, link->a), *b = cf_node(graph, link->b);
	u64 mask = cf_size_mask(link->size);

	cf_graph_learn(graph, link->a, b->bits >> b_shift << a_shift,
		       (b->known >> b_shift & mask) << a_shift);
	cf_graph_learn(graph, link->b, a->bits >> a_shift << b_shift,
		       (a->known >> a_shift & mask) << b_shift);
}

static void revise_operation(struct revision *r)
{
	const struct cf_node *node = r->node;

	switch (node->code) {
	case CF_OP_ADD:
		return revise_sum(r, &r->result, &r->a, &r->b);
	case CF_OP_SUB:
		return revise_sum(r, &r->a, &r->result, &r->b);
	case CF_OP_MUL:
		return learn(r, &r->result, r->a.bits * r->b.bits, known_from_bottom(&r->a, &r->b));
	case CF_OP_AND:
		return revise_and(r);
	case CF_OP_OR:
		return revise_or(r);
	case CF_OP_XOR:
		return revise_xor(r);
	case CF_OP_SHL ... CF_OP_ROR:
		return revise_shift(r);
	case CF_OP_EQUAL:
		return revise_equal(r);
	case CF_OP_BELOW:
		return revise_order(r, 0);
	case CF_OP_LESS:
		return revise_order(r, r->mask ^ r->mask >> 1);
	case CF_OP_SIGN_POINTER:
		r->mask = ~r->b.bits;
		return make_same(r, &r->result, &r->a);
	case CF_OP_ZERO_EXTEND:
		return make_same(r, &r->result, &r->a);
	case CF_OP_SIGN_EXTEND:
		return revise_sign_extension(r);
	case CF_OP_SWAP_BYTES:
	case CF_OP_REVERSE_BITS:
		return revise_moved(r, node->code, 0);
	case CF_OP_SELECT:
		return revise_select(r);
	default:
		if ((r->a.known & r->b.known) == r->mask)
			learn(r, &r->result,
			      cf_compute(node->code, node->size, r->a.bits, r->b.bits), r->mask);
	}
}

void cf_graph_revise(struct cf_graph *graph, cf_node_id id)
{
	const struct cf_node *node = cf_node(graph, id);
	u64 mask = cf_size_mask(node->size);

	if (node->code == CF_OP_LINK)
		revise_link(graph, node);
	else if (node->code >= CF_OP_ADD)
		revise_operation(&(struct revision) {
			graph, node, mask, term_of(graph, id, mask), term_of(graph, node->a, mask),
			term_of(graph, node->b, mask),
		});
}
