// SPDX-License-Identifier: GPL-2.0-only
/*
 * An ETR's rings. The ETR needs one range of addresses. An SMMU or a CATU makes that out of
 * scattered pages. With neither, the ring is one block of memory, as it is in reserved RAM.
 */
#include <linux/dma-mapping.h>
#include <linux/scatterlist.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "topology.h"

static int etr_ring_alloc_segments(struct cf_ring *ring, size_t count)
{
	ring->segments = __vmalloc(count * sizeof(*ring->segments), CF_GFP);
	return ring->segments ? 0 : -ENOMEM;
}

static void etr_ring_add_segment(struct cf_ring *ring, u64 phys, u64 size)
{
	struct cpuflight_segment *next = &ring->segments[ring->nr_segments];
	u64 offset = ring->nr_segments++ ? next[-1].offset + next[-1].size : 0;

	*next = (struct cpuflight_segment) { .phys = phys, .offset = offset, .size = size };
}

static int etr_ring_alloc_reserved(struct cf_cpu *c, struct cf_ring *ring,
				   struct cf_etr_mapping *mapping)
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

static int etr_ring_alloc_flat(struct cf_cpu *c, struct cf_ring *ring,
			       struct cf_etr_mapping *mapping)
{
	struct cf_part *etr = c->stream->sink;
	struct scatterlist *block;
	unsigned int i;

	mapping->flat = dma_alloc_noncontiguous(etr->dev, ring->size, DMA_BIDIRECTIONAL, CF_GFP, 0);
	if (mapping->flat)
		ring->data = dma_vmap_noncontiguous(etr->dev, ring->size, mapping->flat);
	if (!ring->data || etr_ring_alloc_segments(ring, mapping->flat->orig_nents))
		return cf_cpu_set_error(c, -ENOMEM,
					"out of memory: %s needs %zuK in one piece (try a smaller buffer_size, or boot with a larger cma=)",
					cf_part_name(etr), ring->size / SZ_1K);

	for_each_sgtable_sg(mapping->flat, block, i)
		etr_ring_add_segment(ring, sg_phys(block), block->length);
	mapping->address = sg_dma_address(mapping->flat->sgl);
	return 0;
}

static int etr_ring_alloc_translated(struct cf_cpu *c, struct cf_ring *ring,
				     struct cf_etr_mapping *mapping)
{
	struct cf_dma_pages *memory = &mapping->scattered;
	struct cf_part *etr = c->stream->sink;
	size_t i;

	if (!cf_dma_pages_alloc(memory, etr->catu->dev, ring->size))
		ring->data = vmap(memory->pages, memory->count, VM_MAP, PAGE_KERNEL);
	if (!ring->data || etr_ring_alloc_segments(ring, memory->count) ||
	    cf_catu_map(&mapping->tables, memory))
		return cf_cpu_no_memory(c);

	for (i = 0; i < memory->count; i++)
		etr_ring_add_segment(ring, page_to_phys(memory->pages[i]), PAGE_SIZE);
	mapping->address = CF_CATU_INPUT;
	return 0;
}

/**
 * cf_etr_ring_alloc() - allocate a ring, and map it for an ETR
 * @c: one of the ETR's CPUs
 * @buffer: has the ring's size and is_reserved set, and gets a struct cf_etr_mapping
 *
 * Context: Process context.
 * Return: 0 or a negative errno, with the CPU's error set. Call cf_etr_ring_free() even then.
 */
int cf_etr_ring_alloc(struct cf_cpu *c, struct cf_buffer *buffer)
{
	struct cf_part *etr = c->stream->sink;
	struct cf_ring *ring = &buffer->ring;
	struct cf_etr_mapping *mapping;
	int err;

	if (ring->size > SZ_2G)
		return cf_cpu_set_error(c, -EINVAL,
					"a ring of %zuK for %s is more than 2G (try a smaller buffer_size)",
					ring->size / SZ_1K, cf_part_name(etr));

	mapping = kzalloc(sizeof(*mapping), CF_GFP);
	if (!mapping)
		return cf_cpu_no_memory(c);
	buffer->hw = mapping;

	if (ring->is_reserved)
		err = etr_ring_alloc_reserved(c, ring, mapping);
	else if (etr->catu && !device_iommu_mapped(etr->dev))
		err = etr_ring_alloc_translated(c, ring, mapping);
	else
		err = etr_ring_alloc_flat(c, ring, mapping);
	if (err)
		return err;

	buffer->tables_size = mapping->tables.count * PAGE_SIZE +
			      cf_dma_pages_overhead(&mapping->tables) +
			      cf_dma_pages_overhead(&mapping->scattered);
	cf_etr_ring_sync_for_sink(c->stream, buffer);
	return 0;
}

static void etr_ring_unmap(struct device *dev, struct cf_ring *ring, struct cf_etr_mapping *mapping)
{
	if (ring->is_reserved) {
		if (mapping->address)
			dma_unmap_resource(dev, mapping->address, ring->size, DMA_BIDIRECTIONAL, 0);
		return;
	}

	vfree(ring->segments);
	if (mapping->flat) {
		if (ring->data)
			dma_vunmap_noncontiguous(dev, ring->data);
		dma_free_noncontiguous(dev, ring->size, mapping->flat, DMA_BIDIRECTIONAL);
	} else {
		vunmap(ring->data);
		cf_dma_pages_free(&mapping->tables);
		cf_dma_pages_free(&mapping->scattered);
	}
}

/**
 * cf_etr_ring_free() - undo cf_etr_ring_alloc()
 * @stream: the ETR's
 * @buffer: one of the stream's two
 *
 * Context: Process context.
 */
void cf_etr_ring_free(struct cf_stream *stream, struct cf_buffer *buffer)
{
	struct cf_part *etr = stream->sink;

	if (buffer->hw)
		etr_ring_unmap(etr->dev, &buffer->ring, buffer->hw);
	kfree(buffer->hw);
	buffer->hw = NULL;
	buffer->tables_size = 0;
	buffer->ring = (struct cf_ring) {};
}

/**
 * cf_etr_ring_sync_for_cpu() - let CPUs see what an ETR has written
 * @stream: the ETR's
 * @buffer: one of the stream's two
 *
 * Context: Any.
 */
void cf_etr_ring_sync_for_cpu(const struct cf_stream *stream, const struct cf_buffer *buffer)
{
	const struct cf_etr_mapping *mapping = buffer->hw;
	const struct cf_part *etr = stream->sink;

	if (mapping && mapping->flat)
		dma_sync_sgtable_for_cpu(etr->dev, mapping->flat, DMA_BIDIRECTIONAL);
	else if (mapping)
		cf_dma_pages_sync_for_cpu(&mapping->scattered, 0, buffer->ring.size);
}

/**
 * cf_etr_ring_sync_part_for_cpu() - let CPUs see a part of a ring that an ETR is writing
 * @stream: the ETR's
 * @buffer: one of the stream's two
 * @offset: of the part
 * @size: in bytes
 *
 * Context: Any.
 */
void cf_etr_ring_sync_part_for_cpu(const struct cf_stream *stream, const struct cf_buffer *buffer,
				   size_t offset, size_t size)
{
	const struct cf_etr_mapping *mapping = buffer->hw;
	const struct cf_part *etr = stream->sink;
	size_t at;

	if (!mapping->flat) {
		cf_dma_pages_sync_for_cpu(&mapping->scattered, offset, size);
		return;
	}
	/* Behind an SMMU, no more than a page is sure to be in one piece. */
	for (at = PAGE_ALIGN_DOWN(offset); at < offset + size; at += PAGE_SIZE)
		dma_sync_single_for_cpu(etr->dev, mapping->address + at, PAGE_SIZE,
					DMA_BIDIRECTIONAL);
}

/**
 * cf_etr_ring_sync_for_sink() - let an ETR have a ring that a CPU has written
 * @stream: the ETR's
 * @buffer: one of the stream's two
 *
 * Context: Any.
 */
void cf_etr_ring_sync_for_sink(const struct cf_stream *stream, const struct cf_buffer *buffer)
{
	const struct cf_etr_mapping *mapping = buffer->hw;
	const struct cf_part *etr = stream->sink;

	if (mapping && mapping->flat)
		dma_sync_sgtable_for_device(etr->dev, mapping->flat, DMA_BIDIRECTIONAL);
	else if (mapping)
		cf_dma_pages_sync_for_device(&mapping->scattered);
}
