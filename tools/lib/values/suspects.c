// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Looks for a store to an address, also among those whose addresses are not known. If such a one
 * went there, that tells its pointer. The other loads through that pointer then have addresses too,
 * and must have got what was there. A pointer that they got, such as a callback, is good evidence.
 */
#include "values/hops.h"

/* So many loads through one pointer are checked, at most. */
#define MAX_WITNESSES	16

struct inquiry {
	const struct cf_replay *replay;
	u32 *first;		/* for each node, the witnesses that load through it */
	u32 *next;		/* for each access */
};

static struct cf_sum sum_of(const struct cf_replay *replay, u32 index)
{
	const struct cf_memory_access *access = cf_access_at(replay, index);

	return cf_sum_of(&replay->graph, access->base, access->offset);
}

static bool is_witness(const struct cf_replay *replay, const struct cf_memory_access *load)
{
	return load->code == CF_OP_LOAD && !load->is_placed && !load->is_on_stack &&
	       (!load->twin || cf_access_at(replay, load->twin)->code == CF_OP_LOAD) &&
	       cf_is_pointer(cf_value_of(replay, (struct cf_part) { load->value }, WORD));
}

static bool is_borne_out(const struct inquiry *inquiry, u32 store, u64 address)
{
	const struct cf_replay *replay = inquiry->replay;
	struct cf_sum at = sum_of(replay, store);
	const struct cf_node *root = cf_node(&replay->graph, at.root);
	u64 pointer = address - at.offset;
	bool is_confirmed = false;

	if ((root->bits ^ pointer) & root->known)
		return false;
	for (u32 i = inquiry->first[at.root], count = 0; i && count < MAX_WITNESSES;
	     i = inquiry->next[i], count++) {
		const struct cf_memory_access *load = cf_access_at(replay, i);
		struct cf_value there = cf_replay_memory(replay, load->step,
							 pointer + sum_of(replay, i).offset, WORD);

		if (there.grade && there.bits != cf_node(&replay->graph, load->value)->bits)
			return false;
		is_confirmed |= there.grade;
	}
	return is_confirmed;
}

/* Times are coarse, so another CPU's store may have come first though its step is later. */
static bool is_in_time(const struct cf_replay *replay, u32 index,
		       const struct cf_wanted_store *what)
{
	size_t step = cf_access_at(replay, index)->step;
	u64 time = cf_flow_of(replay, step)->time;

	if (replay->lanes[replay->steps.data[step].lane].history == what->reader)
		return index < what->before;
	return time >= what->since && time <= what->until;
}

static bool has_written(const struct inquiry *inquiry, u32 index,
			const struct cf_wanted_store *what)
{
	const struct cf_replay *replay = inquiry->replay;
	const struct cf_memory_access *store = cf_access_at(replay, index);
	const struct cf_node *value = cf_node(&replay->graph, store->value);
	bool is_alike = store->code == CF_OP_STORE && store->size == what->size;

	if (store->code == CF_OP_LOAD || !is_in_time(replay, index, what) ||
	    (is_alike && what->value.grade &&
	     ((value->bits ^ what->value.bits) & value->known & cf_size_mask(what->size))))
		return false;
	if (store->is_placed)
		return store->address < what->address + what->size &&
		       what->address < store->address + cf_describe_access(replay, index).size.bits;
	return is_alike && !store->is_on_stack && is_borne_out(inquiry, index, what->address);
}

int cf_find_suspect(const struct cf_replay *replay, const struct cf_wanted_store *what, u32 *store)
{
	struct inquiry inquiry = {
		replay, cf_alloc(replay->nr_values, sizeof(u32)),
		cf_alloc(replay->accesses.count, sizeof(u32)),
	};
	int err = inquiry.first && inquiry.next ? 0 : -1;

	for (u32 i = what->after + 1; !err && i < replay->accesses.count; i++) {
		cf_node_id root = is_witness(replay, cf_access_at(replay, i)) ?
				  sum_of(replay, i).root : 0;

		inquiry.next[i] = inquiry.first[root];
		inquiry.first[root] = root ? i : 0;
	}
	*store = 0;
	for (u32 i = replay->accesses.count - 1; !err && !*store && i > what->after; i--) {
		if (has_written(&inquiry, i, what))
			*store = i;
	}
	free(inquiry.first);
	free(inquiry.next);
	return err;
}
