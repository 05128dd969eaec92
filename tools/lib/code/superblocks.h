/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A cache of superblocks: where the graph of blocks leads from an address, given the outcomes of
 * a few branches. Threads may share it.
 *
 * Most of the time to decode goes to fetching superblocks from memory. So the index is small, and
 * they lie in the order in which they first ran, which is how a rare path will run again.
 */
#ifndef CF_CODE_SUPERBLOCKS_H
#define CF_CODE_SUPERBLOCKS_H

#include <pthread.h>

#include "code/cfg.h"
#include "flow/superblock.h"

/* A key that is not within so many slots of its own is not added. */
#define CF_CACHE_PROBES		64

/* A slot has a superblock's place, in words, above so many more bits of its hash. */
#define CF_CACHE_TAG_BITS	10

/* The blocks of a superblock that is being made */
struct cf_route {
	const struct cf_cfg_node *nodes[CF_SUPERBLOCK_MAX];
	u8 count;
	u8 used;		/* of the outcomes */
	s32 distance;		/* as the superblock's */
};

/* What a protocol knows. Only a node with no flags may be in a route, which may be empty. */
struct cf_superblock_ops {
	cf_cfg_disassembler *disassemble;
	void (*find_route)(struct cf_route *route, struct cf_cfg *graph, u64 address, u32 outcomes);
};

struct cf_superblocks {
	u32 *slots;
	unsigned int slot_bits;
	u64 *words;			/* superblocks from the start, their blocks from the end */
	struct cf_cfg *graph;
	const struct cf_superblock_ops *ops;
	pthread_mutex_t lock;
	size_t count, first_free, end_of_free;
	bool is_full;
};

struct cf_superblocks *cf_superblocks_new(const struct cf_functions *functions,
					  const struct cf_superblock_ops *ops);

/* Takes NULL, and is a protocol's close(). */
void cf_superblocks_free(void *cache);

/* If there is no room for more, it has no blocks. */
const struct cf_superblock *cf_superblocks_add(struct cf_superblocks *cache, u64 address,
					       u32 outcomes);

/* Its top bits choose the slot, and the next are the tag. */
static inline size_t cf_superblock_hash(const struct cf_superblocks *cache, u64 address,
					u32 outcomes)
{
	return cf_hash(address << 24 ^ outcomes, cache->slot_bits + CF_CACHE_TAG_BITS);
}

static inline const struct cf_superblock *cf_superblocks_get(struct cf_superblocks *cache,
							     u64 address, u32 outcomes)
{
	size_t hash = cf_superblock_hash(cache, address, outcomes);
	u32 found = __atomic_load_n(&cache->slots[hash >> CF_CACHE_TAG_BITS], __ATOMIC_ACQUIRE);
	const struct cf_superblock *sb = (void *)&cache->words[found >> CF_CACHE_TAG_BITS];

	/* An empty slot leads to zeros, and no key has outcomes of 0. */
	if (__builtin_expect(sb->address == address && sb->outcomes == outcomes, true))
		return sb;
	return cf_superblocks_add(cache, address, outcomes);
}

#endif
