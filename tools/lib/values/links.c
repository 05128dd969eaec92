// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Links each access to the next load of the same bytes, and the last one to the dump. Each link is
 * a trial, and may bring more addresses to light. The newest come first, since an old guess that is
 * wrong would spoil what is near the crash.
 */
#include <limits.h>

#include "values/solver.h"

/* So many accesses are linked among themselves before any of them is linked to the dump. */
#define CHUNK		512

/* A pointer is doubted unless so many of the links that it leads to hold for each that fails. */
#define GOOD_FOR_BAD	8

#define NULL_PAGE	(4 * KIB)

/* A search along a word's entries passes so many, at most. */
#define MAX_SCAN	512

static void enqueue(struct cf_solver *solver, struct cf_queue *queue, u32 entry)
{
	solver->graph->lacks_memory |= vec_append(queue, &entry, 1);
}

static struct cf_memory_access *access_of(const struct cf_solver *solver,
					  const struct cf_entry *entry)
{
	return cf_access_at(solver->replay, entry->access);
}

/* A store that was here in an earlier round stands in the way, even until it is found again. */
static bool counts(const struct cf_solver *solver, const struct cf_entry *entry)
{
	return access_of(solver, entry)->is_placed || access_of(solver, entry)->code != CF_OP_LOAD;
}

/* Those before a load have a new one to be linked to. */
static void enqueue_before(struct cf_solver *solver, const struct cf_entry *entry)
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

static void place(struct cf_solver *solver, u32 index)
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

static bool is_constant(const struct cf_solver *solver, const struct cf_memory_access *access)
{
	struct cf_ram *ram = solver->replay->capture->ram;

	return ram && access->is_placed && ram->is_constant(ram, access->address);
}

/* What is read-only has not changed, whatever else is wrong. */
static void blame(struct cf_solver *solver, u32 cause)
{
	struct cf_memory_access *access = cf_access_at(solver->replay, cause >> 3);

	if (!is_constant(solver, access))
		access->doubts |= cause & 7;
}

/* Of two links that contradict each other, the weaker is blamed. What is certain has no cause. */
static int strength_of(const struct cf_solver *solver, u32 cause)
{
	if (!cause)
		return INT_MAX;
	return !(cause & CF_DOUBT_DUMP) + cf_access_at(solver->replay, cause >> 3)->is_static;
}

static void weigh(struct cf_solver *solver, u32 cause, bool agrees)
{
	const struct cf_memory_access *access = cf_access_at(solver->replay, cause >> 3);
	u32 parent = cf_node(solver->graph, access->base)->cause;
	struct cf_evidence *evidence = &solver->evidence[parent >> 3];

	if (!cause || !parent || (cause & CF_DOUBT_TWIN))
		return;
	evidence->doubts |= parent & 7;
	if (agrees)
		evidence->good += evidence->good < UINT16_MAX;
	else
		evidence->bad += evidence->bad < UINT16_MAX;
}

void cf_judge_pointers(struct cf_solver *solver)
{
	for (u32 i = 1; i < solver->replay->accesses.count; i++) {
		struct cf_evidence *evidence = &solver->evidence[i];

		if (evidence->bad * GOOD_FOR_BAD > evidence->good &&
		    !cf_access_at(solver->replay, i)->is_static)
			blame(solver, cause_of(i, evidence->doubts));
	*evidence = (struct cf_evidence) {};
	}
}

/* An access that has completed was not through a null pointer. */
static bool retract_if_null(struct cf_solver *solver)
{
	struct cf_graph *graph = solver->graph;

	vec_for_each(undo, &graph->trail) {
		const struct cf_node *base = cf_node(graph, undo->node);
		u32 index = solver->first_of_base[undo->node];
		const struct cf_memory_access *access = cf_access_at(solver->replay, index);

		if (index && base->known == CF_ALL_BITS && !cf_is_block_access(access) &&
		    base->bits + access->offset < NULL_PAGE) {
			graph->rival = 0;
			cf_graph_retract(graph);
			return true;
		}
	}
	return false;
}

static void settle(struct cf_solver *solver)
{
	struct cf_graph *graph = solver->graph;

	if (!cf_graph_settle(graph) || retract_if_null(solver)) {
		if (graph->cause & CF_DOUBT_DUMP)
			cf_note_changed(solver->replay,
					cf_access_at(solver->replay, graph->cause >> 3)->address);
		weigh(solver, graph->cause, false);
		weigh(solver, graph->rival, false);
		if (strength_of(solver, graph->cause) <= strength_of(solver, graph->rival))
			blame(solver, graph->cause);
		if (strength_of(solver, graph->rival) <= strength_of(solver, graph->cause))
			blame(solver, graph->rival);
		return;
	}
	weigh(solver, graph->cause, true);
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

static void link_entries(struct cf_solver *solver, const struct cf_entry *source,
			 const struct cf_entry *load, u8 bytes)
{
	const struct cf_memory_access *access = access_of(solver, load);

	if ((access->doubts & CF_DOUBT_SOURCE) ||
	    access->epoch != access_of(solver, source)->epoch ||
	    (access->is_restored && access->twin == source->access) ||
	    cf_has_hazard(solver->replay, &solver->hazards, source->access, load->access))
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
static u8 link_onwards(struct cf_solver *solver, u32 index, bool links)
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

static void link_to_dump(struct cf_solver *solver, u32 index)
{
	struct cf_replay *replay = solver->replay;
	const struct cf_entry *entry = cf_entry_at(replay, index);
	const struct cf_word *word = cf_word_of(replay, entry);
	const struct cf_memory_access *access = access_of(solver, entry);
	u8 bytes = link_onwards(solver, index, false);
	u64 bits = 0;

	if (!bytes || (access->doubts & CF_DOUBT_DUMP) || access->epoch != replay->epoch ||
	    cf_is_block_access(access))
		return;
	bytes &= cf_read_word(replay, access->step, word->address, word, &bits);
	if (!bytes ||
	    (!is_constant(solver, access) &&
	     cf_has_hazard(replay, &solver->hazards, entry->access, CF_NONE)))
		return;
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

void cf_link_twin(struct cf_solver *solver, u32 index)
{
	const struct cf_memory_access *load = cf_access_at(solver->replay, index);
	const struct cf_memory_access *twin = cf_access_at(solver->replay, load->twin);

	cf_graph_begin(solver->graph, cause_of(index, CF_DOUBT_TWIN));
	cf_graph_link(solver->graph, (struct cf_part) { twin->value, load->twin_offset },
		      (struct cf_part) { load->value }, load->size);
}

static void drain(struct cf_solver *solver)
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

static void solve_chunk(struct cf_solver *solver, u32 first, u32 end)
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

		if (!load->twin || load->is_partial || load->is_placed || load->is_restored ||
		    (load->doubts & CF_DOUBT_TWIN))
			continue;
		cf_link_twin(solver, i);
		settle(solver);
		drain(solver);
	}
}

void cf_try_pair(struct cf_graph *graph, const struct cf_pair *pair)
{
	cf_graph_begin(graph, 0);
	cf_graph_link(graph, (struct cf_part) { pair->a }, (struct cf_part) { pair->b }, WORD);
	cf_graph_settle(graph);
}

void cf_assume(struct cf_solver *solver)
{
	struct cf_replay *replay = solver->replay;

	vec_for_each(pair, &replay->guesses)
		cf_try_pair(solver->graph, pair);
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
