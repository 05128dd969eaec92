// SPDX-License-Identifier: GPL-2.0-or-later
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "code/cfg.h"

/* 80 MiB at most. A busy kernel's millisecond runs some thousands of nodes. */
#define NODES_PER_BUCKET	8

/* Of trace. A table with few entries to a page costs a short decoding more than all else. */
#define BYTES_PER_BUCKET	8

#define MIN_BUCKET_BITS	10
#define MAX_BUCKET_BITS	17

/* In bytes. Its tables are worth huge pages. */
#define LARGE_TRACE	(4 * MIB)

/* A bucket that is fuller was made to be, and is not added to. */
#define MAX_IN_BUCKET	64

struct builder {
	struct cf_cfg graph;
	const struct cf_versions *versions;
	const struct cf_functions *functions;
	cf_cfg_disassembler *disassemble;
	pthread_mutex_t lock;
	struct cf_cfg_node *nodes;
	size_t count;
};

static struct builder *builder_of(struct cf_cfg *graph)
{
	return (struct builder *)graph;
}

static u64 bytes_of_trace(const struct cf_capture *capture)
{
	u64 bytes = 0;

	vec_for_each(stream, &capture->streams)
		bytes += stream->trace.count;
	return bytes;
}

static unsigned int bucket_bits(u64 bytes)
{
	unsigned int bits = MIN_BUCKET_BITS;

	while (bits < MAX_BUCKET_BITS && BIT(bits) < bytes / BYTES_PER_BUCKET)
		bits++;
	return bits;
}

static size_t memory_size(const struct cf_cfg *graph)
{
	return BIT(graph->bits) * (sizeof(void *) + NODES_PER_BUCKET * sizeof(struct cf_cfg_node));
}

struct cf_cfg *cf_cfg_new(const struct cf_functions *functions, cf_cfg_disassembler *disassemble)
{
	struct builder *builder = cf_alloc(1, sizeof(*builder));
	u64 bytes = bytes_of_trace(functions->versions->capture);
	unsigned int bits = bucket_bits(bytes);

	if (!builder)
		return NULL;
	pthread_mutex_init(&builder->lock, NULL);
	builder->versions = functions->versions;
	builder->functions = functions;
	builder->disassemble = disassemble;
	builder->graph.bits = bits;
	builder->graph.is_large = bytes >= LARGE_TRACE;
	builder->graph.buckets = cf_map_table(memory_size(&builder->graph));
	if (!builder->graph.buckets) {
		free(builder);
		return NULL;
	}
	if (builder->graph.is_large)
		cf_prefer_huge_pages(builder->graph.buckets, memory_size(&builder->graph));
	builder->nodes = (struct cf_cfg_node *)&builder->graph.buckets[BIT(bits)];
	return &builder->graph;
}

void cf_cfg_free(struct cf_cfg *graph)
{
	if (graph)
		munmap(graph->buckets, memory_size(graph));
	free(builder_of(graph));
}

static void node_disassemble(struct builder *builder, struct cf_cfg_node *node,
			     struct cf_window window)
{
	u64 address = node->block.address;

	builder->disassemble(node, (struct cf_span) {
		window.code + (address - window.start), window.end - address,
	}, builder->versions->capture);
}

static void node_fill(struct builder *builder, struct cf_cfg_node *node,
		      const struct cf_window *version)
{
	const struct cf_moment now = { UINT64_MAX - 1, UINT64_MAX };
	const struct cf_function *function;
	u64 address = node->block.address;
	struct cf_window window = {};

	if (version) {
		node_disassemble(builder, node, *version);
	} else if (!cf_has_changed(builder->versions, address) &&
		   cf_window_move(&window, builder->versions, address, now, false)) {
		node_disassemble(builder, node, window);
		function = cf_function_at(builder->functions, address, now.earliest);
		if (cf_function_contains(function, node->block.last))
			node->block.function = function;
	} else {
		node->flags = CF_NODE_CHANGES;
	}
}

struct cf_cfg_node *cf_cfg_add(struct cf_cfg *graph, u64 address, const struct cf_window *version)
{
	const u8 *bytes = version ? version->code + (address - version->start) : NULL;
	struct cf_cfg_node **bucket = cf_cfg_bucket(graph, address, bytes), *node;
	struct builder *builder = builder_of(graph);
	unsigned int others = 0;

	pthread_mutex_lock(&builder->lock);
	for (node = *bucket; node && !cf_node_is(node, address, bytes); others++)
		node = node->in_bucket;

	if (!node && others < MAX_IN_BUCKET &&
	    builder->count < NODES_PER_BUCKET * BIT(graph->bits)) {
		node = &builder->nodes[builder->count++];
		*node = (struct cf_cfg_node) { { address }, *bucket, .version = bytes };
		node_fill(builder, node, version);
		__atomic_store_n(bucket, node, __ATOMIC_RELEASE);
	}
	pthread_mutex_unlock(&builder->lock);
	return node;
}
