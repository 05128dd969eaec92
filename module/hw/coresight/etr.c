// SPDX-License-Identifier: GPL-2.0-only
/*
 * The back end for trace units whose trace goes through CoreSight's funnels to
 * a TMC-ETR. It writes one ring for all of its CPUs, in frames that tell them
 * apart by ID, so a busy CPU pushes out a quiet one's history.
 */
#include <linux/dma-mapping.h>
#include <linux/pm_runtime.h>
#include <linux/property.h>
#include <linux/scatterlist.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "topology.h"

/* We count down, since the framework counts up for any source that a replicator brings in. */
#define HIGHEST_TRACE_ID	0x6f

/* A ring as the ETR sees it */
struct mapping {
	dma_addr_t address;
	struct sg_table *memory;	/* NULL if it is in reserved RAM */
};

static DEFINE_PER_CPU(struct cf_path, paths);
static unsigned int nr_sinks;

static struct cf_path *etr_path_of(const struct cf_cpu *c)
{
	return per_cpu_ptr(&paths, c->cpu);
}

static int etr_init(void)
{
	int err = cf_topology_init();

	if (err)
		return err;
	err = cf_idle_init();
	if (err)
		goto err_topology;
	err = cf_etr_power_init();
	if (err)
		goto err_idle;
	return 0;

err_idle:
	cf_idle_exit();
err_topology:
	cf_topology_exit();
	return err;
}

static void etr_exit(void)
{
	cf_etr_power_exit();
	cf_idle_exit();
	cf_topology_exit();
}

/* Firmware says where a unit must not, or cannot, keep its power domain up. */
static bool etr_can_ask_for_power(const struct cf_part *unit)
{
	return unit->base && !device_property_present(unit->dev, "qcom,skip-power-up") &&
	       !device_property_present(unit->dev, "arm,coresight-loses-context-with-cpu");
}

static int etr_attach(struct cf_cpu *c)
{
	struct cf_path *path = etr_path_of(c);
	unsigned int sharing;
	struct cf_part *etr;
	int err;

	path->length = 0;
	err = cf_path_find(c, path);
	if (err)
		return err;
	c->last_error[0] = '\0';

	etr = path->parts[path->length - 1];
	if (!etr->stream) {
		etr->stream = cf_stream(nr_sinks++);
		etr->stream->sink = etr;
		etr->stream->sink_name = cf_part_name(etr);
	}

	sharing = cpumask_weight(&etr->stream->cpus);
	if (sharing == HIGHEST_TRACE_ID)
		return cf_cpu_set_error(c, -EOPNOTSUPP,
					"%s cannot tell more than %u CPUs apart (choose some with cpus=)",
					cf_part_name(etr), HIGHEST_TRACE_ID);
	cf_etm_attach(c, path->parts[0]->base, HIGHEST_TRACE_ID - sharing,
		      etr_can_ask_for_power(path->parts[0]));
	c->stream = etr->stream;
	return 0;
}

static int etr_describe(struct cf_cpu *c)
{
	struct device *unit = etr_path_of(c)->parts[0]->dev;
	int err;

	pm_runtime_get_sync(unit);
	err = cf_cpu_call(c, cf_etm_describe);
	pm_runtime_put(unit);
	return err;
}

static int etr_list_segments(struct cf_ring *ring, struct sg_table *memory)
{
	struct scatterlist *block;
	u64 offset = 0;
	unsigned int i;

	ring->segments = __vmalloc(memory->orig_nents * sizeof(*ring->segments), CF_GFP);
	if (!ring->segments)
		return -ENOMEM;

	for_each_sgtable_sg(memory, block, i) {
		ring->segments[ring->nr_segments++] = (struct cpuflight_segment) {
			.phys	= sg_phys(block),
			.offset	= offset,
			.size	= block->length,
		};
		offset += block->length;
	}
	return 0;
}

static int etr_allocate_reserved(struct cf_cpu *c, struct cf_ring *ring, struct mapping *mapping)
{
	struct cf_part *etr = c->stream->sink;
	dma_addr_t address;

	if (cf_reserved_mem_alloc_ring(ring, PAGE_SIZE))
		return cf_cpu_no_memory(c);
	address = dma_map_resource(etr->dev, ring->segments->phys, ring->size,
				   DMA_BIDIRECTIONAL, 0);
	if (dma_mapping_error(etr->dev, address))
		return cf_cpu_set_error(c, -EINVAL, "%s cannot reach the reserved RAM",
					cf_part_name(etr));
	mapping->address = address;
	return 0;
}

/* The ETR needs one range of addresses: by an SMMU, or else from one block of memory. */
static int etr_allocate(struct cf_cpu *c, struct cf_buffer *buffer)
{
	struct cf_part *etr = c->stream->sink;
	struct cf_ring *ring = &buffer->ring;
	struct mapping *mapping;

	if (ring->size > SZ_2G)
		return cf_cpu_set_error(c, -EINVAL,
					"a ring of %zuK for %s is more than 2G (try a smaller buffer_size)",
					ring->size / SZ_1K, cf_part_name(etr));

	mapping = kzalloc(sizeof(*mapping), CF_GFP);
	if (!mapping)
		return cf_cpu_no_memory(c);
	buffer->hw = mapping;
	if (ring->is_reserved)
		return etr_allocate_reserved(c, ring, mapping);

	mapping->memory = dma_alloc_noncontiguous(etr->dev, ring->size, DMA_BIDIRECTIONAL,
						  CF_GFP, 0);
	if (mapping->memory)
		ring->data = dma_vmap_noncontiguous(etr->dev, ring->size, mapping->memory);
	if (!ring->data || etr_list_segments(ring, mapping->memory))
		return cf_cpu_set_error(c, -ENOMEM,
					"out of memory: %s needs %zuK in one piece (try a smaller buffer_size, or boot with a larger cma=)",
					cf_part_name(etr), ring->size / SZ_1K);
	mapping->address = sg_dma_address(mapping->memory->sgl);
	dma_sync_sgtable_for_device(etr->dev, mapping->memory, DMA_BIDIRECTIONAL);
	return 0;
}

static void etr_free(struct cf_stream *stream, struct cf_buffer *buffer)
{
	struct mapping *mapping = buffer->hw;
	struct cf_ring *ring = &buffer->ring;
	struct cf_part *etr = stream->sink;

	if (mapping && mapping->memory) {
		vfree(ring->segments);
		if (ring->data)
			dma_vunmap_noncontiguous(etr->dev, ring->data);
		dma_free_noncontiguous(etr->dev, ring->size, mapping->memory, DMA_BIDIRECTIONAL);
	} else if (mapping && mapping->address) {
		dma_unmap_resource(etr->dev, mapping->address, ring->size, DMA_BIDIRECTIONAL, 0);
	}
	kfree(mapping);
	buffer->hw = NULL;
	*ring = (struct cf_ring) {};
}

static int etr_claim(struct cf_cpu *c)
{
	cf_etm_check_stock_driver(c);
	return cf_path_enable(c, etr_path_of(c));
}

static void etr_release(struct cf_cpu *c)
{
	cf_path_disable(etr_path_of(c));
}

static int etr_stop_source(struct cf_cpu *c, u64 *head)
{
	cf_etm_stop(c);
	return 0;
}

static dma_addr_t etr_live_address(const struct cf_stream *stream)
{
	const struct mapping *mapping = stream->live->hw;

	return mapping->address;
}

static int etr_start_sink(struct cf_stream *stream)
{
	return cf_etr_start(stream->sink, etr_live_address(stream), &stream->live->ring);
}

static int etr_stop_sink(struct cf_stream *stream, u64 *head)
{
	dma_addr_t end;

	if (cf_etr_stop(stream->sink, &end) ||
	    end - etr_live_address(stream) >= stream->live->ring.size)
		return -EIO;
	*head = end - etr_live_address(stream);
	return 0;
}

/* The low half is enough, and is read in one go. */
static u64 etr_position(const struct cf_stream *stream)
{
	return lower_32_bits(cf_etr_position(stream->sink) - etr_live_address(stream));
}

static void etr_sync_for_cpu(const struct cf_stream *stream, const struct cf_buffer *buffer)
{
	const struct mapping *mapping = buffer->hw;
	const struct cf_part *etr = stream->sink;

	if (mapping && mapping->memory)
		dma_sync_sgtable_for_cpu(etr->dev, mapping->memory, DMA_BIDIRECTIONAL);
}

/* Behind an SMMU, no more than a page is sure to be in one piece. */
static void etr_sync_part_for_cpu(const struct cf_stream *stream, const struct cf_buffer *buffer,
				  size_t offset, size_t size)
{
	const struct mapping *mapping = buffer->hw;
	const struct cf_part *etr = stream->sink;
	size_t at;

	for (at = PAGE_ALIGN_DOWN(offset); mapping->memory && at < offset + size; at += PAGE_SIZE)
		dma_sync_single_for_cpu(etr->dev, mapping->address + at, PAGE_SIZE,
					DMA_BIDIRECTIONAL);
}

static void etr_sync_for_sink(const struct cf_stream *stream, const struct cf_buffer *buffer)
{
	const struct mapping *mapping = buffer->hw;
	const struct cf_part *etr = stream->sink;

	if (mapping && mapping->memory)
		dma_sync_sgtable_for_device(etr->dev, mapping->memory, DMA_BIDIRECTIONAL);
}

static const struct cf_sink_ops etr_sinks = {
	.attach		= etr_attach,
	.start		= etr_start_sink,
	.stop		= etr_stop_sink,
	.position	= etr_position,
	.sync_for_cpu	= etr_sync_for_cpu,
	.sync_part_for_cpu = etr_sync_part_for_cpu,
	.sync_for_sink	= etr_sync_for_sink,
};

const struct cf_backend cf_etr_backend = {
	.name		= "Arm ETM and TMC-ETR",
	.pmu		= "cs_etm",
	.sinks		= &etr_sinks,
	.init		= etr_init,
	.exit		= etr_exit,
	.describe	= etr_describe,
	.allocate	= etr_allocate,
	.free		= etr_free,
	.claim		= etr_claim,
	.release	= etr_release,
	.claim_local	= cf_etm_claim,
	.release_local	= cf_etm_release,
	.prepare	= cf_etm_prepare,
	.start		= cf_etm_start,
	.stop		= etr_stop_source,
	.timestamp	= cf_etm_timestamp,
};
