// SPDX-License-Identifier: GPL-2.0-or-later
/* Turns a test of the flags into a comparison of the values that set them. */
#include "values/runner.h"

struct test {
	struct cf_graph *graph;
	const struct cf_lazy_flags *flags;
	bool is_arm64;
};

void cf_set_flags(struct cf_lazy_flags *flags, enum cf_flags kind, u8 size, cf_node_id a,
		  cf_node_id b, cf_node_id result)
{
	*flags = (struct cf_lazy_flags) { kind, size, a, b, result };
	memset(flags->conditions, 0xff, sizeof(flags->conditions));
}

static cf_node_id apply(const struct test *test, enum cf_opcode code, cf_node_id a, cf_node_id b)
{
	return cf_graph_apply(test->graph, code, test->flags->size, a, b);
}

static cf_node_id negate(const struct test *test, cf_node_id truth, bool does)
{
	return does ? cf_graph_with(test->graph, CF_OP_XOR, 1, truth, 1) : truth;
}

static cf_node_id unknown_truth(const struct test *test)
{
	return cf_graph_with(test->graph, CF_OP_AND, 1, cf_graph_unknown(test->graph, 1), 1);
}

static cf_node_id overflows(const struct test *test)
{
	const struct cf_lazy_flags *flags = test->flags;
	cf_node_id other = flags->kind == CF_FLAGS_SUB ? flags->a : flags->result;

	if (flags->kind == CF_FLAGS_LOGIC)
		return 0;
	if (flags->kind != CF_FLAGS_SUB && flags->kind != CF_FLAGS_ADD)
		return unknown_truth(test);
	return apply(test, CF_OP_LESS,
		     apply(test, CF_OP_AND, apply(test, CF_OP_XOR, flags->a, flags->result),
			   apply(test, CF_OP_XOR, flags->b, other)), 0);
}

static cf_node_id is_below(const struct test *test)
{
	const struct cf_lazy_flags *flags = test->flags;

	switch (flags->kind) {
	case CF_FLAGS_SUB:
		return apply(test, CF_OP_BELOW, flags->a, flags->b);
	case CF_FLAGS_ADD:
		return negate(test, apply(test, CF_OP_BELOW, flags->result, flags->a),
			      test->is_arm64);
	case CF_FLAGS_LOGIC:
		return cf_graph_constant(test->graph, test->is_arm64);
	case CF_FLAGS_CARRY:
		return flags->result;
	default:
		return unknown_truth(test);
	}
}

static cf_node_id meets(const struct test *test, enum cf_condition condition);

static cf_node_id either(const struct test *test, enum cf_opcode code, enum cf_condition a,
			 enum cf_condition b)
{
	cf_node_id first = meets(test, a);

	return cf_graph_apply(test->graph, code, 1, first, meets(test, b));
}

static cf_node_id meets(const struct test *test, enum cf_condition condition)
{
	const struct cf_lazy_flags *flags = test->flags;
	bool compares = flags->kind == CF_FLAGS_SUB;

	switch (flags->kind ? condition : CF_IF_PARITY) {
	case CF_IF_OVERFLOW:
		return overflows(test);
	case CF_IF_BELOW:
		return is_below(test);
	case CF_IF_EQUAL:
		return compares ? apply(test, CF_OP_EQUAL, flags->a, flags->b) :
		       flags->kind == CF_FLAGS_CARRY ? unknown_truth(test) :
		       apply(test, CF_OP_EQUAL, flags->result, 0);
	case CF_IF_NOT_ABOVE:
		return compares ? negate(test, apply(test, CF_OP_BELOW, flags->b, flags->a), true) :
				  either(test, CF_OP_OR, CF_IF_BELOW, CF_IF_EQUAL);
	case CF_IF_NEGATIVE:
		return flags->kind > CF_FLAGS_RESULT ? unknown_truth(test) :
						       apply(test, CF_OP_LESS, flags->result, 0);
	case CF_IF_LESS:
		return compares ? apply(test, CF_OP_LESS, flags->a, flags->b) :
				  either(test, CF_OP_XOR, CF_IF_NEGATIVE, CF_IF_OVERFLOW);
	case CF_IF_NOT_GREATER:
		return compares ? negate(test, apply(test, CF_OP_LESS, flags->b, flags->a), true) :
				  either(test, CF_OP_OR, CF_IF_LESS, CF_IF_EQUAL);
	default:
		return unknown_truth(test);
	}
}

static bool nzcv_meets(unsigned int nzcv, enum cf_condition condition)
{
	bool negative = nzcv & 8, zero = nzcv & 4, below = !(nzcv & 2), overflow = nzcv & 1;
	const bool truths[] = {
		overflow, below, zero, below || zero, negative, false, negative != overflow,
		zero || negative != overflow,
	};

	return truths[condition / 2];
}

cf_node_id cf_test_flags(struct cf_graph *graph, struct cf_lazy_flags *flags,
			 enum cf_condition condition, bool is_arm64)
{
	const struct test test = { graph, flags, is_arm64 };
	cf_node_id *truth = &flags->conditions[condition / 2];

	if (*truth == CF_NONE) {
		*truth = meets(&test, condition & ~1);
		if (flags->has_fallback)
			*truth = cf_graph_select(graph, flags->holds, *truth,
						 cf_graph_constant(graph, nzcv_meets(flags->nzcv,
										     condition)));
	}
	return negate(&test, *truth, condition & 1);
}
