// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <sys/mman.h>

#include "decode/pt/cache.h"

/* So that the instructions of a lead can be counted in a byte */
#define MAX_BLOCKS	24

/* 32 MiB at most */
#define WORDS_PER_SLOT	32

struct draft {
	const struct cf_node *nodes[MAX_BLOCKS];
	struct cf_piece stretches[MAX_BLOCKS];
	u8 nr_nodes, nr_stretches, used;
};

static size_t memory_size(const struct cf_pt_runs *runs)
{
	return (BIT(runs->slot_bits) + CF_RUN_PROBES) * sizeof(*runs->slots) +
	       BIT(runs->slot_bits) * WORDS_PER_SLOT * sizeof(*runs->words);
}

struct cf_pt_runs *cf_pt_runs_new(struct cf_graph *graph)
{
	struct cf_pt_runs *runs = cf_alloc(1, sizeof(*runs));

	if (!runs)
		return NULL;
	*runs = (struct cf_pt_runs) {
		.slot_bits = graph->bits,
		.graph = graph,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.first_free = 1,
		.end_of_free = BIT(graph->bits) * WORDS_PER_SLOT,
	};
	runs->slots = cf_map_table(memory_size(runs));
	if (!runs->slots) {
		free(runs);
		return NULL;
	}
	runs->words = (u64 *)&runs->slots[BIT(runs->slot_bits) + CF_RUN_PROBES];
	return runs;
}

void cf_pt_runs_free(struct cf_pt_runs *runs)
{
	if (runs)
		munmap(runs->slots, memory_size(runs));
	free(runs);
}

static void find_nodes(struct draft *draft, struct cf_graph *graph, u64 address, u8 bits)
{
	unsigned int given = 31 - __builtin_clz(bits), used = 0;

	draft->nr_nodes = 0;
	for (size_t count = 0; count < MAX_BLOCKS;) {
		const struct cf_node *node = cf_graph_node(graph, address, NULL);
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

static bool goes_on_in(const struct cf_piece *stretch, const struct cf_piece *block)
{
	return stretch->branch <= CF_BRANCH_JUMP && block->function &&
	       block->function == stretch->function && !cf_is_thunk(block->function->role);
}

static void find_stretches(struct draft *draft)
{
	struct cf_piece *stretch = NULL;

	draft->nr_stretches = 0;
	for (size_t i = 0; i < draft->nr_nodes; i++) {
		struct cf_piece piece = draft->nodes[i]->block;

		if (!stretch || !goes_on_in(stretch, &piece)) {
			stretch = &draft->stretches[draft->nr_stretches++];
		} else {
			const struct cf_node *before = draft->nodes[i - 1];
			bool has_jumped = stretch->branch == CF_BRANCH_JUMP ||
					  piece.address != before->block.address + before->size;

			piece.address = stretch->address;
			piece.lead_insns = stretch->lead_insns + stretch->count;
			piece.lead_jumps = stretch->lead_jumps + has_jumped;
			piece.lead_blocks = stretch->lead_blocks + 1;
		}
		*stretch = piece;
	}
}

static void keep(struct cf_pt_runs *runs, struct cf_pt_run *made, const struct draft *draft)
{
	size_t size = draft->nr_stretches * sizeof(*draft->stretches);
	struct cf_run *run = &made->run;

	runs->first_free += (sizeof(*made) + size) / sizeof(*runs->words);
	runs->end_of_free -= draft->nr_nodes;
	run->nr_stretches = draft->nr_stretches;
	memcpy(run->stretches, draft->stretches, size);
	run->blocks = (void *)&runs->words[runs->end_of_free];
	for (; run->nr_blocks < draft->nr_nodes; run->nr_blocks++) {
		const struct cf_node *node = draft->nodes[run->nr_blocks];

		run->blocks[run->nr_blocks] = &node->block;
		made->end = node->block.address + node->size;
		made->distance = node->distance;
		made->branch = node->block.branch;
		made->used = draft->used;
	}
}

static const struct cf_pt_run *make_run(struct cf_pt_runs *runs, u64 address, u8 bits)
{
	struct cf_pt_run *made = (struct cf_pt_run *)&runs->words[runs->first_free];
	struct draft draft;

	find_nodes(&draft, runs->graph, address, bits);
	find_stretches(&draft);
	made->address = address;
	made->bits = bits;
	keep(runs, made, &draft);

	if (++runs->count > BIT(runs->slot_bits) / 8 * 7 ||
	    (runs->end_of_free - runs->first_free) * sizeof(u64) < sizeof(*made) + sizeof(draft))
		__atomic_store_n(&runs->is_full, true, __ATOMIC_RELAXED);
	return made;
}

const struct cf_pt_run *cf_pt_runs_add(struct cf_pt_runs *runs, u64 address, u8 bits)
{
	static const struct cf_pt_run none;
	const struct cf_pt_run *run;
	u32 *slot, tag;

	if (__atomic_load_n(&runs->is_full, __ATOMIC_RELAXED))
		return &none;

	pthread_mutex_lock(&runs->lock);
	run = cf_pt_runs_find(runs, address, bits, &slot, &tag);
	if (!run && slot && !runs->is_full) {
		u32 filled = runs->first_free << CF_RUN_TAG_BITS | tag;

		run = make_run(runs, address, bits);
		__atomic_store_n(slot, filled, __ATOMIC_RELEASE);
	}
	pthread_mutex_unlock(&runs->lock);
	return run ?: &none;
}
