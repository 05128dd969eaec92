// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <sys/mman.h>

#include "decode/pt/cache.h"

/* So that the instructions of coalesced blocks can be counted in a byte */
#define MAX_BLOCKS	24

/* 32 MiB at most */
#define WORDS_PER_SLOT	32

struct draft {
	const struct cf_pt_node *nodes[MAX_BLOCKS];
	struct cf_piece coalesced[MAX_BLOCKS];
	u8 nr_nodes, nr_coalesced, used;
};

static size_t memory_size(const struct cf_pt_cache *cache)
{
	return (BIT(cache->slot_bits) + CF_CACHE_PROBES) * sizeof(*cache->slots) +
	       BIT(cache->slot_bits) * WORDS_PER_SLOT * sizeof(*cache->words);
}

struct cf_pt_cache *cf_pt_cache_new(struct cf_pt_graph *graph)
{
	struct cf_pt_cache *cache = cf_alloc(1, sizeof(*cache));

	if (!cache)
		return NULL;
	*cache = (struct cf_pt_cache) {
		.slot_bits = graph->bits,
		.graph = graph,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.first_free = 1,
		.end_of_free = BIT(graph->bits) * WORDS_PER_SLOT,
	};
	cache->slots = cf_map_table(memory_size(cache));
	if (!cache->slots) {
		free(cache);
		return NULL;
	}
	cache->words = (u64 *)&cache->slots[BIT(cache->slot_bits) + CF_CACHE_PROBES];
	return cache;
}

void cf_pt_cache_free(struct cf_pt_cache *cache)
{
	if (cache)
		munmap(cache->slots, memory_size(cache));
	free(cache);
}

static void find_nodes(struct draft *draft, struct cf_pt_graph *graph, u64 address, u8 bits)
{
	unsigned int given = 31 - __builtin_clz(bits), used = 0;

	draft->nr_nodes = 0;
	for (size_t count = 0; count < MAX_BLOCKS;) {
		const struct cf_pt_node *node = cf_pt_graph_node(graph, address, NULL);
		bool jumps;

		if (!node || node->flags)
			return;
		draft->nodes[count++] = node;
		jumps = node->block.branch;

		if (cf_pt_consumes_trace(node->block.branch)) {
			draft->nr_nodes = count;
			draft->used = used;
			if (node->block.branch != CF_BRANCH_CONDITIONAL || used == given)
				return;
			jumps = bits >> (given - ++used) & 1;
		}
		address += node->size + (jumps ? node->distance : 0);
	}
}

static bool can_coalesce(const struct cf_piece *merged, const struct cf_piece *block)
{
	return merged->branch <= CF_BRANCH_JUMP && block->function &&
	       block->function == merged->function && !cf_is_thunk(block->function->role);
}

static void coalesce_blocks(struct draft *draft)
{
	struct cf_piece *merged = NULL;

	draft->nr_coalesced = 0;
	for (size_t i = 0; i < draft->nr_nodes; i++) {
		struct cf_piece piece = draft->nodes[i]->block;

		if (!merged || !can_coalesce(merged, &piece)) {
			merged = &draft->coalesced[draft->nr_coalesced++];
		} else {
			const struct cf_pt_node *before = draft->nodes[i - 1];
			bool has_jumped = merged->branch == CF_BRANCH_JUMP ||
					  piece.address != before->block.address + before->size;

			piece.address = merged->address;
			piece.lead_insns = merged->lead_insns + merged->count;
			piece.lead_jumps = merged->lead_jumps + has_jumped;
			piece.lead_blocks = merged->lead_blocks + 1;
		}
		*merged = piece;
	}
}

static void store_superblock(struct cf_pt_cache *cache, struct cf_pt_superblock *made,
			     const struct draft *draft)
{
	size_t size = draft->nr_coalesced * sizeof(*draft->coalesced);
	struct cf_superblock *sb = &made->common;

	cache->first_free += (sizeof(*made) + size) / sizeof(*cache->words);
	cache->end_of_free -= draft->nr_nodes;
	sb->nr_coalesced = draft->nr_coalesced;
	memcpy(sb->coalesced, draft->coalesced, size);
	sb->blocks = (void *)&cache->words[cache->end_of_free];
	for (; sb->nr_blocks < draft->nr_nodes; sb->nr_blocks++) {
		const struct cf_pt_node *node = draft->nodes[sb->nr_blocks];

		sb->blocks[sb->nr_blocks] = &node->block;
		made->end = node->block.address + node->size;
		made->distance = node->distance;
		made->branch = node->block.branch;
		made->used = draft->used;
	}
}

static const struct cf_pt_superblock *make_superblock(struct cf_pt_cache *cache, u64 address,
						      u8 bits)
{
	struct cf_pt_superblock *made = (struct cf_pt_superblock *)&cache->words[cache->first_free];
	struct draft draft;

	find_nodes(&draft, cache->graph, address, bits);
	coalesce_blocks(&draft);
	made->address = address;
	made->bits = bits;
	store_superblock(cache, made, &draft);

	if (++cache->count > BIT(cache->slot_bits) / 8 * 7 ||
	    (cache->end_of_free - cache->first_free) * sizeof(u64) < sizeof(*made) + sizeof(draft))
		__atomic_store_n(&cache->is_full, true, __ATOMIC_RELAXED);
	return made;
}

const struct cf_pt_superblock *cf_pt_cache_add(struct cf_pt_cache *cache, u64 address, u8 bits)
{
	static const struct cf_pt_superblock none;
	const struct cf_pt_superblock *sb;
	u32 *slot, tag;

	if (__atomic_load_n(&cache->is_full, __ATOMIC_RELAXED))
		return &none;

	pthread_mutex_lock(&cache->lock);
	sb = cf_pt_cache_find(cache, address, bits, &slot, &tag);
	if (!sb && slot && !cache->is_full) {
		u32 filled = cache->first_free << CF_CACHE_TAG_BITS | tag;

		sb = make_superblock(cache, address, bits);
		__atomic_store_n(slot, filled, __ATOMIC_RELEASE);
	}
	pthread_mutex_unlock(&cache->lock);
	return sb ?: &none;
}
