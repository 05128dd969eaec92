// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Links each access to the next load of the same bytes, and the last one to the dump. Each link is
 * a trial, and may bring more addresses to light. The newest come first, since an old guess that is
 * wrong would spoil what is near the crash. A later round knows where the first found its stores.
 */
#include "values/words.h"

#define ROUNDS		atoi(getenv("R") ?: "2")

/* So many accesses are linked among themselves before any of them is linked to the dump. */
#define CHUNK		atoi(getenv("CH") ?: "512")

/* A search along a word's entries passes so many, at most. */
#define MAX_SCAN	32

struct queue {
	u32 *data;
	size_t count, capacity;
};

struct solver {
	struct cf_replay *replay;
	struct cf_graph *graph;
	u64 *proven;		/* each node's known bits, before any convention */
	u32 *first_of_base;	/* for each node, the accesses whose addresses wait for it */
	u32 frontier;		/* older accesses are not linked yet */
	struct queue near, last;	/* entries to link, and those that may be for the dump */
	size_t conflicts;
};

static void enqueue(struct solver *solver, struct queue *queue, u32 entry)
{
	solver->graph->lacks_memory |= vec_append(queue, &entry, 1);
}

static struct cf_memory_access *access_of(const struct solver *solver, const struct cf_entry *entry)
{
	return cf_access_at(solver->replay, entry->access);
}

/* A store that was here in an earlier round stands in the way, even until it is found again. */
static bool counts(const struct solver *solver, const struct cf_entry *entry)
{
	return access_of(solver, entry)->is_placed || access_of(solver, entry)->code != CF_OP_LOAD;
}

/* Those before a load have a new one to be linked to. */
static void enqueue_before(struct solver *solver, const struct cf_entry *entry)
{
	u8 left = entry->bytes;

	for (int i = 0; left && entry->previous && i < MAX_SCAN; i++) {
		u32 index = entry->previous;

		entry = cf_entry_at(solver->replay, index);
		if (entry->access < solver->frontier)
			return;
		if ((entry->bytes & left) && access_of(solver, entry)->is_placed)
			enqueue(solver, &solver->near, index);
		left &= counts(solver, entry) ? ~entry->bytes : UINT8_MAX;
	}
}

static void place(struct solver *solver, u32 index)
{
	struct cf_replay *replay = solver->replay;
	struct cf_memory_access *access = cf_access_at(replay, index);
	u64 address = cf_node(solver->graph, access->base)->bits + access->offset;

	if (access->is_placed)
		return;
	access->is_placed = true;
	if (address != access->address || !access->first_entry) {
		access->address = address;
		cf_words_add(replay, index);
	}
	if (index < solver->frontier)
		return;
	for_each_entry(entry, replay, index) {
		enqueue(solver, &solver->near, entry);
		if (access->code == CF_OP_LOAD)
			enqueue_before(solver, cf_entry_at(replay, entry));
	}
}

static u32 cause_of(u32 access, u8 doubt)
{
	return access << 3 | doubt;
}

/* What is read-only has not changed, whatever else is wrong. */
static void blame(struct solver *solver, u32 cause)
{
	struct cf_memory_access *access = cf_access_at(solver->replay, cause >> 3);
	struct cf_ram *ram = solver->replay->capture->ram;

	if (!ram || !access->is_placed || !ram->is_constant(ram, access->address))
		access->doubts |= cause & 7;
}

static void settle(struct solver *solver)
{
	struct cf_graph *graph = solver->graph;

	if (!cf_graph_settle(graph)) {
		solver->conflicts++;
		blame(solver, graph->cause);
		if (!getenv("NB"))
			blame(solver, graph->rival);
		return;
	}
	vec_for_each(undo, &graph->trail) {
		if (!cf_is_known(graph, undo->node))
			continue;
		for (u32 i = solver->first_of_base[undo->node]; i;
		     i = cf_access_at(solver->replay, i)->next_of_base)
			place(solver, i);
	}
}

/* The lowest run of @bytes, which it takes from them */
static unsigned int take_run(u8 *bytes, unsigned int *size)
{
	unsigned int first = __builtin_ctz(*bytes);

	*size = __builtin_ctz(~(*bytes >> first));
	*bytes &= ~((BIT(*size) - 1) << first);
	return first;
}

static void link_entries(struct solver *solver, const struct cf_entry *source,
			 const struct cf_entry *load, u8 bytes)
{
	const struct cf_memory_access *access = access_of(solver, load);

	if ((access->doubts & CF_DOUBT_SOURCE) || access->epoch != access_of(solver, source)->epoch ||
	    (access->is_restored && access->twin == source->access))
		return;
	cf_graph_begin(solver->graph, cause_of(load->access, CF_DOUBT_SOURCE));
	while (bytes) {
		unsigned int size, first = take_run(&bytes, &size);
		struct cf_part from, to;

		if (cf_entry_part(solver->replay, source, first, &from) &&
		    cf_entry_part(solver->replay, load, first, &to))
			cf_graph_link(solver->graph, from, to, size);
	}
	settle(solver);
}

/* Returns the bytes of an entry that no later one has. Linking may move the entries. */
static u8 link_onwards(struct solver *solver, u32 index, bool links)
{
	const struct cf_entry source = *cf_entry_at(solver->replay, index);
	struct cf_entry entry = source;
	u8 left = source.bytes;

	for (int i = 0; left && entry.next; i++) {
		entry = *cf_entry_at(solver->replay, entry.next);
		if (i == MAX_SCAN)
			return 0;
		if (!(entry.bytes & left) || !counts(solver, &entry))
			continue;
		if (links && access_of(solver, &entry)->code == CF_OP_LOAD)
			link_entries(solver, &source, &entry, entry.bytes & left);
		left &= ~entry.bytes;
	}
	return left;
}

static void link_to_dump(struct solver *solver, u32 index)
{
	struct cf_replay *replay = solver->replay;
	const struct cf_entry *entry = cf_entry_at(replay, index);
	const struct cf_word *word = cf_word_of(replay, entry);
	const struct cf_memory_access *access = access_of(solver, entry);
	u8 bytes = link_onwards(solver, index, false);
	u64 bits = 0;

	if (!bytes || (access->doubts & CF_DOUBT_DUMP) || access->epoch != replay->epoch ||
	    cf_is_block_access(access) || cf_is_known(solver->graph, access->value))
		return;
	bytes &= cf_read_word(replay, word->address, word, &bits);
	cf_graph_begin(solver->graph, cause_of(entry->access, CF_DOUBT_DUMP));
	while (bytes) {
		unsigned int size, first = take_run(&bytes, &size);
		struct cf_part part;

		cf_entry_part(replay, entry, first, &part);
		cf_graph_learn(solver->graph, part.node, bits >> 8 * first << 8 * part.offset,
			       cf_size_mask(size) << 8 * part.offset);
	}
	settle(solver);
}

static void link_twin(struct solver *solver, u32 index)
{
	const struct cf_memory_access *load = cf_access_at(solver->replay, index);
	const struct cf_memory_access *twin = cf_access_at(solver->replay, load->twin);

	cf_graph_begin(solver->graph, cause_of(index, CF_DOUBT_TWIN));
	cf_graph_link(solver->graph, (struct cf_part) { twin->value, load->twin_offset },
		      (struct cf_part) { load->value }, load->size);
}

static void drain(struct solver *solver)
{
	size_t next = 0;

	while (solver->near.count || next < solver->last.count) {
		u32 entry = solver->near.count ? solver->near.data[--solver->near.count] : 0;

		if (!entry)
			link_to_dump(solver, solver->last.data[next++]);
		else if (link_onwards(solver, entry, true))
			enqueue(solver, &solver->last, entry);
	}
	solver->last.count = 0;
}

static void solve_chunk(struct solver *solver, u32 first, u32 end)
{
	struct cf_replay *replay = solver->replay;

	solver->frontier = first;
	for (u32 i = first; i < end; i++) {
		if (!cf_access_at(replay, i)->is_placed)
			continue;
		for_each_entry(entry, replay, i)
			enqueue(solver, &solver->near, entry);
	}
	drain(solver);

	/* Where no address can be had, the same pointer still leads to the same place. */
	for (u32 i = end; i-- > first;) {
		const struct cf_memory_access *load = cf_access_at(replay, i);

		if (!load->twin || load->is_placed || load->is_restored ||
		    (load->doubts & CF_DOUBT_TWIN) || getenv("NT"))
			continue;
		link_twin(solver, i);
		settle(solver);
		drain(solver);
	}
}

static void assume(struct solver *solver)
{
	struct cf_replay *replay = solver->replay;

	solver->frontier = replay->accesses.count;
	for (u32 i = 1; i < replay->accesses.count; i++) {
		struct cf_memory_access *access = cf_access_at(replay, i);

		access->is_placed = false;
		if (cf_is_known(solver->graph, access->base))
			place(solver, i);
	}
	while (solver->frontier > 1 && !solver->graph->lacks_memory)
		solve_chunk(solver, solver->frontier - min_u64(CHUNK, solver->frontier - 1),
			    solver->frontier);
}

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

static void apply_conventions(struct solver *solver)
{
	struct cf_replay *replay = solver->replay;
	struct cf_graph *graph = solver->graph;

	for (size_t i = replay->conventions.count; i--;) {
		const struct cf_pair *pair = &replay->conventions.data[i];

		cf_graph_begin(graph, 0);
		cf_graph_link(graph, (struct cf_part) { pair->a }, (struct cf_part) { pair->b },
			      WORD);
		cf_graph_settle(graph);
	}
	for (u32 i = replay->accesses.count; --i;) {
		struct cf_memory_access *load = cf_access_at(replay, i);

		if (!load->is_restored)
			continue;
		link_twin(solver, i);
		graph->cause = 0;
		load->is_restored = cf_graph_settle(graph);
	}
	save_knowledge(replay, replay->certain);
}

/* A store that has come to light between a save and its restore is what a smashed stack is. */
static bool find_broken_conventions(struct solver *solver)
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
					    access_of(solver, entry)->code == CF_OP_LOAD;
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

static void solve(struct solver *solver)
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

	for (int round = 0; round < ROUNDS; round++) {
		if (round && !find_broken_conventions(solver)) {
			restore_knowledge(replay, replay->certain, first_assumed);
		} else {
			restore_knowledge(replay, solver->proven, replay->nr_values);
			apply_conventions(solver);
			first_assumed = solver->graph->nodes.count;
		}
		assume(solver);
	}
}

int cf_solve(struct cf_replay *replay)
{
	size_t count = replay->graph.nodes.count;
	struct solver solver = {
		replay, &replay->graph, cf_alloc(count, sizeof(u64)), cf_alloc(count, sizeof(u32)),
	};
	int err = -1;

	replay->nr_values = count;
	replay->certain = cf_alloc(count, sizeof(u64));
	if (solver.proven && solver.first_of_base && replay->certain && !cf_words_init(replay) &&
	    !cf_survey_sequel(replay)) {
		solve(&solver);
		err = -replay->graph.lacks_memory;
	}
	free(solver.proven);
	free(solver.first_of_base);
	free(solver.near.data);
	free(solver.last.data);
	return err;
}
