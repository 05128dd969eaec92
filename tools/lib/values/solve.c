// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Adds to what is proven: first by convention, and then by assumption. That is done twice. The
 * second round starts anew, but knows where the first found stores, and which links it regrets.
 */
#include "values/solver.h"

#define ROUNDS	2

static void save_knowledge(const struct cf_replay *replay, u64 *known)
{
	for (size_t i = 0; i < replay->nr_values; i++)
		known[i] = cf_node(&replay->graph, i)->known;
}

static void restore_knowledge(struct cf_replay *replay, const u64 *known, size_t first_link)
{
	cf_graph_unlink(&replay->graph, first_link);
	for (size_t i = 0; i < replay->nr_values; i++) {
		struct cf_node *node = cf_node(&replay->graph, i);

		node->known = known[i];
		node->bits &= known[i];
		node->cause = 0;
	}
}

static void apply_conventions(struct cf_solver *solver)
{
	struct cf_replay *replay = solver->replay;
	struct cf_graph *graph = solver->graph;

	for (size_t i = replay->conventions.count; i--;)
		cf_try_pair(graph, &replay->conventions.data[i]);
	for (u32 i = replay->accesses.count; --i;) {
		struct cf_memory_access *load = cf_access_at(replay, i);

		if (!load->is_restored)
			continue;
		cf_link_twin(solver, i);
		graph->cause = 0;
		load->is_restored = cf_graph_settle(graph);
	}
	save_knowledge(replay, replay->certain);
}

/* A store that has come to light between a save and its restore is what a smashed stack is. */
static bool find_broken_conventions(struct cf_solver *solver)
{
	struct cf_replay *replay = solver->replay;
	bool is_found = false;

	for (u32 i = 1; i < replay->accesses.count; i++) {
		struct cf_memory_access *load = cf_access_at(replay, i);
		const struct cf_entry *entry = cf_entry_at(replay, load->first_entry);
		u8 bytes;

		if (!load->is_restored || !load->is_placed || entry->access != i)
			continue;
		for (bytes = entry->bytes; entry->previous && load->is_restored;) {
			entry = cf_entry_at(replay, entry->previous);
			if (entry->access <= load->twin)
				break;
			load->is_restored = !(entry->bytes & bytes) ||
					    cf_access_at(replay, entry->access)->code == CF_OP_LOAD;
		}
		is_found |= !load->is_restored;
	}
	return is_found;
}

static u8 whole_bytes(u64 known)
{
	u8 bytes = 0;

	for (int i = 0; i < WORD; i++)
		bytes |= ((u8)(known >> 8 * i) == UINT8_MAX) << i;
	return bytes;
}

static void solve(struct cf_solver *solver)
{
	struct cf_replay *replay = solver->replay;
	size_t first_assumed = 0;

	save_knowledge(replay, solver->proven);
	for (size_t i = 0; i < replay->nr_values; i++)
		cf_node(solver->graph, i)->proven = whole_bytes(solver->proven[i]);
	for (u32 i = 1; i < replay->accesses.count; i++) {
		struct cf_memory_access *access = cf_access_at(replay, i);

		access->next_of_base = solver->first_of_base[access->base];
		solver->first_of_base[access->base] = i;
	}

	for (int round = 0; round < (replay->how & CF_REPLAY_BOLD ? 1 : ROUNDS); round++) {
		if (round) {
			cf_judge_pointers(solver);
			solver->graph->lacks_memory |= cf_list_hazards(replay, &solver->hazards);
		}
		if (round && !find_broken_conventions(solver)) {
			restore_knowledge(replay, replay->certain, first_assumed);
		} else {
			restore_knowledge(replay, solver->proven, replay->nr_values);
			apply_conventions(solver);
			first_assumed = solver->graph->nodes.count;
		}
		cf_assume(solver);
	}
}

int cf_solve(struct cf_replay *replay)
{
	size_t count = replay->graph.nodes.count;
	struct cf_solver solver = {
		replay, &replay->graph, cf_alloc(count, sizeof(u64)), cf_alloc(count, sizeof(u32)),
	};
	int err = -1;

	replay->nr_values = count;
	solver.evidence = cf_alloc(replay->accesses.count, sizeof(*solver.evidence));
	replay->certain = cf_alloc(count, sizeof(u64));
	if (solver.proven && solver.evidence && solver.first_of_base && replay->certain &&
	    !cf_words_init(replay) && !cf_survey_sequel(replay)) {
		solve(&solver);
		err = -replay->graph.lacks_memory;
	}
	free(solver.proven);
	free(solver.hazards.data);
	free(solver.evidence);
	free(solver.first_of_base);
	free(solver.near.data);
	free(solver.last.data);
	return err;
}
