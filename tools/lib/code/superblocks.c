// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <sys/mman.h>

#include "code/superblocks.h"

/* 32 MiB at most */
#define WORDS_PER_SLOT	32

#define MAX_SIZE	(sizeof(struct cf_superblock) + \
			 CF_SUPERBLOCK_MAX * (sizeof(struct cf_piece) + sizeof(void *)))

static size_t memory_size(const struct cf_superblocks *cache)
{
	return (BIT(cache->slot_bits) + CF_CACHE_PROBES) * sizeof(*cache->slots) +
	       BIT(cache->slot_bits) * WORDS_PER_SLOT * sizeof(*cache->words);
}

struct cf_superblocks *cf_superblocks_new(const struct cf_functions *functions,
					  const struct cf_superblock_ops *ops)
{
	struct cf_cfg *graph = cf_cfg_new(functions, ops->disassemble);
	struct cf_superblocks *cache = graph ? cf_alloc(1, sizeof(*cache)) : NULL;

	if (cache) {
		*cache = (struct cf_superblocks) {
			.slot_bits = graph->bits,
			.graph = graph,
			.ops = ops,
			.lock = PTHREAD_MUTEX_INITIALIZER,
			.first_free = sizeof(struct cf_superblock) / sizeof(*cache->words),
			.end_of_free = BIT(graph->bits) * WORDS_PER_SLOT,
		};
		cache->slots = cf_map_table(memory_size(cache));
	}
	if (!cache || !cache->slots) {
		cf_cfg_free(graph);
		free(cache);
		return NULL;
	}
	if (graph->is_large)
		cf_prefer_huge_pages(cache->slots, memory_size(cache));
	cache->words = (u64 *)&cache->slots[BIT(cache->slot_bits) + CF_CACHE_PROBES];
	return cache;
}

void cf_superblocks_free(void *state)
{
	struct cf_superblocks *cache = state;

	if (!cache)
		return;
	for (size_t i = 1; i <= cache->count; i++)
		free(((struct cf_superblock *)cache->words)[i].effect);
	munmap(cache->slots, memory_size(cache));
	cf_cfg_free(cache->graph);
	free(cache);
}

static bool can_coalesce(const struct cf_piece *merged, const struct cf_piece *block)
{
	return merged->branch <= CF_BRANCH_JUMP && block->function &&
	       block->function == merged->function && !cf_is_thunk(block->function->role) &&
	       merged->lead_insns + merged->count <= UINT8_MAX;
}

static void coalesce_blocks(struct cf_superblock *sb, const struct cf_route *route)
{
	struct cf_piece *merged = NULL;

	for (size_t i = 0; i < route->count; i++) {
		struct cf_piece piece = route->nodes[i]->block;

		if (!merged || !can_coalesce(merged, &piece)) {
			merged = &sb->coalesced[sb->nr_coalesced++];
		} else {
			bool has_jumped = cf_piece_jumps(merged, piece.address);

			piece.address = merged->address;
			piece.lead_insns = merged->lead_insns + merged->count;
			piece.lead_jumps = merged->lead_jumps + has_jumped;
			piece.lead_blocks = merged->lead_blocks + 1;
		}
		*merged = piece;
	}
}

static const struct cf_superblock *make_superblock(struct cf_superblocks *cache, u64 address,
						   u32 outcomes)
{
	struct cf_superblock *sb = (struct cf_superblock *)&cache->words[cache->first_free];
	struct cf_piece pieces[CF_SUPERBLOCK_MAX];
	struct cf_route route;

	route.count = 0;
	route.used = 0;
	cache->ops->find_route(&route, cache->graph, address, outcomes);
	cache->end_of_free -= route.count;
	*sb = (struct cf_superblock) {
		.address = address,
		.outcomes = outcomes,
		.index = cache->count,
		.blocks = (void *)&cache->words[cache->end_of_free],
	};
	for (; sb->nr_blocks < route.count; sb->nr_blocks++) {
		const struct cf_cfg_node *node = route.nodes[sb->nr_blocks];

		sb->blocks[sb->nr_blocks] = &node->block;
		sb->end = node->block.address + node->size;
		sb->distance = route.distance;
		sb->branch = node->block.branch;
		sb->used = route.used;
	}
	sb->coalesced = pieces;
	coalesce_blocks(sb, &route);
	cache->end_of_free -= sb->nr_coalesced * sizeof(*pieces) / sizeof(*cache->words);
	sb->coalesced = memcpy(&cache->words[cache->end_of_free], pieces,
			       sb->nr_coalesced * sizeof(*pieces));
	cache->first_free += sizeof(*sb) / sizeof(*cache->words);

	if (++cache->count >= min_u64(BIT(cache->slot_bits) / 8 * 7, CF_MAX_SUPERBLOCKS) ||
	    (cache->end_of_free - cache->first_free) * sizeof(*cache->words) < MAX_SIZE)
		__atomic_store_n(&cache->is_full, true, __ATOMIC_RELAXED);
	return sb;
}

/* If it finds none, *@slot is for a new one, unless that is NULL. */
static const struct cf_superblock *find_superblock(const struct cf_superblocks *cache, u64 address,
						   u32 outcomes, u32 **slot)
{
	size_t hash = cf_superblock_hash(cache, address, outcomes);

	*slot = &cache->slots[hash >> CF_CACHE_TAG_BITS];
	for (int i = 0; i < CF_CACHE_PROBES; i++, ++*slot) {
		u32 found = __atomic_load_n(*slot, __ATOMIC_ACQUIRE);
		const struct cf_superblock *sb = (void *)&cache->words[found >> CF_CACHE_TAG_BITS];

		if (!found)
			return NULL;
		if (!((found ^ hash) % BIT(CF_CACHE_TAG_BITS)) && sb->address == address &&
		    sb->outcomes == outcomes)
			return sb;
	}
	*slot = NULL;
	return NULL;
}

const struct cf_superblock *cf_superblocks_add(struct cf_superblocks *cache, u64 address,
					       u32 outcomes)
{
	static const struct cf_superblock none;
	u32 *slot;
	const struct cf_superblock *sb = find_superblock(cache, address, outcomes, &slot);

	if (sb || __atomic_load_n(&cache->is_full, __ATOMIC_RELAXED))
		return sb ?: &none;

	pthread_mutex_lock(&cache->lock);
	sb = find_superblock(cache, address, outcomes, &slot);
	if (!sb && slot && !cache->is_full) {
		u32 filled = cache->first_free << CF_CACHE_TAG_BITS |
			     cf_superblock_hash(cache, address, outcomes) % BIT(CF_CACHE_TAG_BITS);

		sb = make_superblock(cache, address, outcomes);
		__atomic_store_n(slot, filled, __ATOMIC_RELEASE);
	}
	pthread_mutex_unlock(&cache->lock);
	return sb ?: &none;
}
