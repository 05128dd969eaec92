// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A store whose address is unknown could have gone anywhere, but few places are likely. The code
 * that writes a field is mostly near the code that reads it, and has the same size and offset.
 */
#include "values/hazards.h"

/* Code is near if it is in the same region, or in the next one on the nearer side. */
#define REGION_SIZE	(16 * KIB)

/* The access's index goes into the lower half. */
static u64 key_of(u64 address, const struct cf_memory_access *access)
{
	return (u64)cf_hash((address / REGION_SIZE << 24 ^ access->offset) << 4 | access->size, 32)
	       << 32;
}

static int compare_hazards(const void *a, const void *b)
{
	const struct cf_hazard *first = a, *second = b;

	return compare_u64(first->key, second->key);
}

int cf_list_hazards(const struct cf_replay *replay, struct cf_hazards *hazards)
{
	hazards->count = 0;
	for (u32 i = 1; i < replay->accesses.count; i++) {
		const struct cf_memory_access *store = cf_access_at(replay, i);
		struct cf_hazard hazard;

		if (store->code != CF_OP_STORE || store->is_placed || store->is_on_stack)
			continue;
		hazard.key = key_of(cf_code_of(replay, store->step)->address, store) | i;
		if (vec_append(hazards, &hazard, 1))
			return -1;
	}
	vec_sort(hazards, compare_hazards);
	return 0;
}

static bool has_between(const struct cf_hazards *hazards, u64 key, u32 after, u32 before)
{
	size_t next = vec_rank(hazards, key, key | after);

	return next < hazards->count && hazards->data[next].key < (key | before);
}

/* What pointed to an entry of a list no longer does, once that has been taken off. */
static bool is_unlinked(const struct cf_replay *replay, const struct cf_memory_access *access,
			u32 after, u32 before)
{
	const struct cf_node *value = cf_node(&replay->graph, access->value);

	return value->code == CF_OP_UNKNOWN && value->c > after && value->c < before &&
	       !access->is_on_stack;
}

/* Whoever writes a variable or its own stack knows the address, and so do we. */
static bool is_in_plain_sight(const struct cf_replay *replay, const struct cf_memory_access *access)
{
	return access->is_on_stack || access->is_static ||
	       cf_node(&replay->graph, access->base)->proven == UINT8_MAX;
}

static bool has_like(const struct cf_replay *replay, const struct cf_hazards *hazards,
		     const struct cf_memory_access *access, u32 after, u32 before)
{
	u64 address = cf_code_of(replay, access->step)->address;

	return has_between(hazards, key_of(address - REGION_SIZE / 2, access), after, before) ||
	       has_between(hazards, key_of(address + REGION_SIZE / 2, access), after, before);
}

/* Either end may be in a helper that knows nothing of the field, such as one for lists. */
bool cf_has_hazard(const struct cf_replay *replay, const struct cf_hazards *hazards, u32 source,
		   u32 load)
{
	const struct cf_memory_access *first = cf_access_at(replay, source);
	const struct cf_memory_access *second = cf_access_at(replay, load == CF_NONE ? source :
										     load);

	if (is_unlinked(replay, first, source, load))
		return true;
	return hazards->count && !is_in_plain_sight(replay, first) &&
	       !is_in_plain_sight(replay, second) &&
	       (has_like(replay, hazards, first, source, load) ||
		has_like(replay, hazards, second, source, load));
}
