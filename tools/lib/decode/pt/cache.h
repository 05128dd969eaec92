/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A cache of superblocks: where the graph of blocks leads from an address, given a few TNT bits.
 * Threads may share it.
 *
 * Most of the time to decode goes to fetching superblocks from memory. So the index is small, and
 * they lie in the order in which they first ran, which is how a rare path will run again.
 */
#ifndef CF_DECODE_PT_CACHE_H
#define CF_DECODE_PT_CACHE_H

#include <pthread.h>

#include "decode/pt/graph.h"

/* Those of a short TNT */
#define CF_CACHE_TNT_BITS	6

/* A key that is not within so many slots of its own is not added. */
#define CF_CACHE_PROBES	64

/* A slot has a superblock's place, in words, above so many more bits of its hash. */
#define CF_CACHE_TAG_BITS	10

/*
 * Its last block ends in a branch that consumes trace, which is left to the caller. If there is
 * no such superblock through code that has never changed, it has no blocks.
 */
struct cf_pt_superblock {
	u64 address;
	u64 end;			/* of the last block, */
	s32 distance;			/* and its branch */
	u8 branch;
	u8 bits;			/* a 1, and then those that were given */
	u8 used;			/* so many of them */
	struct cf_superblock common;
};

struct cf_pt_cache {
	u32 *slots;
	unsigned int slot_bits;
	u64 *words;			/* superblocks from the start, block lists from the end */
	struct cf_pt_graph *graph;
	pthread_mutex_t lock;
	size_t count, first_free, end_of_free;
	bool is_full;
};

struct cf_pt_cache *cf_pt_cache_new(struct cf_pt_graph *graph);
void cf_pt_cache_free(struct cf_pt_cache *cache);

/* If there is no room for more, it has no blocks. */
const struct cf_pt_superblock *cf_pt_cache_add(struct cf_pt_cache *cache, u64 address, u8 bits);

/* If it finds none, *@slot and *@tag are for a new one, unless that is NULL. */
static inline const struct cf_pt_superblock *cf_pt_cache_find(const struct cf_pt_cache *cache,
							      u64 address, u8 bits, u32 **slot,
							      u32 *tag)
{
	size_t hash = cf_hash(address << 8 | bits, cache->slot_bits + CF_CACHE_TAG_BITS);

	*slot = &cache->slots[hash >> CF_CACHE_TAG_BITS];
	*tag = hash % BIT(CF_CACHE_TAG_BITS);
	for (int i = 0; i < CF_CACHE_PROBES; i++, ++*slot) {
		u32 found = __atomic_load_n(*slot, __ATOMIC_ACQUIRE);
		const struct cf_pt_superblock *sb =
			(void *)&cache->words[found >> CF_CACHE_TAG_BITS];

		if (!found)
			return NULL;
		if (found % BIT(CF_CACHE_TAG_BITS) == *tag && sb->address == address &&
		    sb->bits == bits)
			return sb;
	}
	*slot = NULL;
	return NULL;
}

static inline const struct cf_pt_superblock *cf_pt_cache_get(struct cf_pt_cache *cache, u64 address,
							     u8 bits)
{
	u32 *slot, tag;
	const struct cf_pt_superblock *sb = cf_pt_cache_find(cache, address, bits, &slot, &tag) ?:
					    cf_pt_cache_add(cache, address, bits);

	for (int line = 1; line <= 6; line++)
		__builtin_prefetch((const u8 *)sb + 64L * line);
	return sb;
}

#endif
