// SPDX-License-Identifier: GPL-2.0-or-later
/* Whatever true bits the graph of values is told, it must conclude only true ones. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include "values/graph.h"

#include <cmocka.h>

#define NR_VALUES	24
#define NR_TRIALS	20000

struct trial {
	unsigned int seed;
	struct cf_graph graph;
	cf_node_id nodes[NR_VALUES];
	u64 truths[NR_VALUES];
};

static unsigned int below(struct trial *trial, unsigned int limit)
{
	return rand_r(&trial->seed) % limit;
}

/* Mostly small numbers and those at the edges, so that comparisons come out either way */
static u64 any_number(struct trial *trial)
{
	u64 wide = (u64)rand_r(&trial->seed) << 42 ^ (u64)rand_r(&trial->seed) << 21 ^
		   rand_r(&trial->seed);
	const u64 choices[] = { wide, wide % 4, wide % 70, -(wide % 4), BIT(wide % 64) - wide % 2 };

	return choices[below(trial, ARRAY_SIZE(choices))];
}

static void add_value(struct trial *trial, size_t i)
{
	enum cf_opcode code = CF_OP_ADD + below(trial, CF_OP_SELECT - CF_OP_ADD + 1);
	size_t a = below(trial, i ?: 1), b = code >= CF_OP_ZERO_EXTEND ? a : below(trial, i ?: 1);
	struct cf_graph *graph = &trial->graph;
	u8 size = BIT(below(trial, 4));
	u64 *truths = trial->truths;

	if (i < 3 || !below(trial, 5)) {
		truths[i] = any_number(trial);
		trial->nodes[i] = i % 3 ? cf_graph_unknown(graph, 8) :
					  cf_graph_constant(graph, truths[i]);
	} else if (code == CF_OP_SELECT) {
		cf_node_id odd = cf_graph_with(graph, CF_OP_AND, 1, trial->nodes[i - 1], 1);

		b = below(trial, i);
		truths[i] = truths[truths[i - 1] & 1 ? a : b];
		trial->nodes[i] = cf_graph_select(graph, odd, trial->nodes[a], trial->nodes[b]);
	} else {
		truths[i] = cf_compute(code, size, truths[a], truths[b]);
		trial->nodes[i] = cf_graph_apply(graph, code, size, trial->nodes[a],
						 trial->nodes[b]);
	}
}

/* Returns how many bits are known. */
static size_t check_values(const struct trial *trial)
{
	size_t count = 0;

	for (size_t i = 0; i < NR_VALUES; i++) {
		const struct cf_node *node = cf_node(&trial->graph, trial->nodes[i]);

		assert_int_equal(node->bits, trial->truths[i] & node->known);
		count += __builtin_popcountll(node->known);
	}
	return count;
}

static bool tell(struct trial *trial, size_t i, u64 bits, u64 mask)
{
	cf_graph_begin(&trial->graph, 0);
	cf_graph_learn(&trial->graph, trial->nodes[i], bits, mask);
	return cf_graph_settle(&trial->graph);
}

static void only_the_truth_follows(void **state)
{
	size_t refused = 0;

	for (unsigned int seed = 0; seed < NR_TRIALS; seed++) {
		struct trial trial = { seed };

		assert_int_equal(cf_graph_init(&trial.graph), 0);
		for (size_t i = 0; i < NR_VALUES; i++)
			add_value(&trial, i);
		for (int facts = 0; facts < 8; facts++) {
			size_t i = below(&trial, NR_VALUES), known = check_values(&trial);

			/* A lie, refused or taken back, leaves nothing behind. */
			if (tell(&trial, i, any_number(&trial), CF_ALL_BITS))
				cf_graph_retract(&trial.graph);
			else
				refused++;
			assert_int_equal(check_values(&trial), known);
			assert_true(tell(&trial, i, trial.truths[i],
					 below(&trial, 2) ? CF_ALL_BITS : any_number(&trial)));
		}
		check_values(&trial);
		cf_graph_free(&trial.graph);
	}
	assert_in_range(refused, NR_TRIALS, 8 * NR_TRIALS - 1);
}

static void a_result_tells_its_operand(void **state)
{
	static const enum cf_opcode codes[] = { CF_OP_ADD, CF_OP_SUB, CF_OP_XOR, CF_OP_ROR };

	for (unsigned int seed = 0; seed < 100; seed++) {
		struct trial trial = { seed };
		u64 start = any_number(&trial), end = start;

		assert_int_equal(cf_graph_init(&trial.graph), 0);
		trial.nodes[0] = cf_graph_unknown(&trial.graph, 8);
		for (size_t i = 1; i < NR_VALUES; i++) {
			enum cf_opcode code = codes[below(&trial, ARRAY_SIZE(codes))];
			u64 constant = any_number(&trial);

			trial.nodes[i] = cf_graph_with(&trial.graph, code, 8, trial.nodes[i - 1],
						       constant);
			end = cf_compute(code, 8, end, constant);
		}
		assert_true(tell(&trial, NR_VALUES - 1, end, CF_ALL_BITS));
		assert_true(cf_is_known(&trial.graph, trial.nodes[0]));
		assert_int_equal(cf_node(&trial.graph, trial.nodes[0])->bits, start);
		cf_graph_free(&trial.graph);
	}
}

int main(void)
{
	const struct CMUnitTest graph[] = {
		cmocka_unit_test(only_the_truth_follows),
		cmocka_unit_test(a_result_tells_its_operand),
	};

	return cmocka_run_group_tests(graph, NULL, NULL);
}
