/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Where the graph of blocks leads from an address, given a few TNT bits. Threads may share it.
 *
 * The time to decode is mostly that to fetch runs from memory. So the index is small, and
 * they lie in the order in which they first ran, which is how a rare path will run again.
 */
#ifndef CF_DECODE_PT_CACHE_H
#define CF_DECODE_PT_CACHE_H

#include <pthread.h>

#include "decode/pt/graph.h"

/* Those of a short TNT */
#define CF_RUN_BITS	6

/* A key that is not within so many slots of its own is not added. */
#define CF_RUN_PROBES	64

/* A slot has a run's place, in words, above so many more bits of its hash. */
#define CF_RUN_TAG_BITS	10

/*
 * Its last block ends in a branch that consumes trace, which is left to the caller. If there
 * is no such run through code that has never changed, it has no blocks.
 */
struct cf_pt_run {
	u64 address;
	u64 end;			/* of the last block, */
	s32 distance;			/* and its branch */
	u8 branch;
	u8 bits;			/* a 1, and then those that were given */
	u8 used;			/* so many of them */
	struct cf_run run;
};

struct cf_pt_runs {
	u32 *slots;
	unsigned int slot_bits;
	u64 *words;			/* runs from the start, and lists of blocks from the end */
	struct cf_graph *graph;
	pthread_mutex_t lock;
	size_t count, first_free, end_of_free;
	bool is_full;
};

struct cf_pt_runs *cf_pt_runs_new(struct cf_graph *graph);
void cf_pt_runs_free(struct cf_pt_runs *runs);

/* If there is no room for more, it has no blocks. */
const struct cf_pt_run *cf_pt_runs_add(struct cf_pt_runs *runs, u64 address, u8 bits);

/* If it finds none, *@slot and *@tag are for a new one, unless that is NULL. */
static inline const struct cf_pt_run *cf_pt_runs_find(const struct cf_pt_runs *runs, u64 address,
						      u8 bits, u32 **slot, u32 *tag)
{
	size_t hash = cf_hash(address << 8 | bits, runs->slot_bits + CF_RUN_TAG_BITS);

	*slot = &runs->slots[hash >> CF_RUN_TAG_BITS];
	*tag = hash % BIT(CF_RUN_TAG_BITS);
	for (int i = 0; i < CF_RUN_PROBES; i++, ++*slot) {
		u32 found = __atomic_load_n(*slot, __ATOMIC_ACQUIRE);
		const struct cf_pt_run *run = (void *)&runs->words[found >> CF_RUN_TAG_BITS];

		if (!found)
			return NULL;
		if (found % BIT(CF_RUN_TAG_BITS) == *tag && run->address == address &&
		    run->bits == bits)
			return run;
	}
	*slot = NULL;
	return NULL;
}

static inline const struct cf_pt_run *cf_pt_run_from(struct cf_pt_runs *runs, u64 address, u8 bits)
{
	u32 *slot, tag;
	const struct cf_pt_run *run = cf_pt_runs_find(runs, address, bits, &slot, &tag) ?:
				      cf_pt_runs_add(runs, address, bits);

	for (int line = 1; line <= 6; line++)
		__builtin_prefetch((const u8 *)run + 64L * line);
	return run;
}

#endif
