// SPDX-License-Identifier: GPL-2.0-only
/* A ring's memory: naturally aligned blocks of pages, mapped end to end. */
#include <linux/io.h>
#include <linux/log2.h>
#include <linux/mm.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "mem/mem.h"

/* Large blocks spare the hardware table walks, but we take only those lying free. */
#define MAX_BLOCK_ORDER	get_order(SZ_2M)

static struct page *ring_alloc_split(int node, gfp_t gfp, unsigned int order)
{
	struct page *page = alloc_pages_node(node, gfp, order);

	/* So that each page is, to a dump filter, plainly in use. */
	if (page)
		split_page(page, order);
	return page;
}

static struct page *ring_alloc_block(int node, unsigned int *order)
{
	struct page *page;

	for (; *order; (*order)--) {
		page = ring_alloc_split(node, (CF_GFP & ~__GFP_RECLAIM) | __GFP_THISNODE, *order);
		if (page)
			return page;
	}
	return alloc_pages_node(node, CF_GFP, 0);
}

static int ring_alloc_segments(struct cf_ring *ring, int node, bool contiguous, struct page **pages)
{
	unsigned int order = contiguous ? get_order(ring->size) : MAX_BLOCK_ORDER;
	size_t offset, i;

	for (offset = 0; offset < ring->size; offset += PAGE_SIZE << order) {
		struct page *page;

		order = min_t(unsigned int, order, ilog2(ring->size - offset) - PAGE_SHIFT);
		page = contiguous ? ring_alloc_split(node, CF_GFP, order) :
				    ring_alloc_block(node, &order);
		if (!page)
			return -ENOMEM;

		ring->segments[ring->nr_segments++] = (struct cpuflight_segment) {
			.phys	= page_to_phys(page),
			.offset	= offset,
			.size	= PAGE_SIZE << order,
		};
		for (i = 0; i < BIT(order); i++)
			*pages++ = page + i;
		cond_resched();
	}
	return 0;
}

static int ring_alloc(struct cf_ring *ring, int node, bool contiguous)
{
	size_t nr_pages = ring->size / PAGE_SIZE;
	struct page **pages;

	if (ring->is_reserved)
		return cf_reserved_mem_alloc_ring(ring, contiguous ? ring->size : PAGE_SIZE);

	ring->segments = __vmalloc(nr_pages * sizeof(*ring->segments), CF_GFP);
	pages = kvmalloc_array(nr_pages, sizeof(*pages), CF_GFP);
	if (ring->segments && pages && !ring_alloc_segments(ring, node, contiguous, pages))
		ring->data = vmap(pages, nr_pages, VM_MAP, PAGE_KERNEL);
	kvfree(pages);
	return ring->data ? 0 : -ENOMEM;
}

/**
 * cf_ring_alloc() - allocate a ring's pages, and map them end to end
 * @ring: has its size and is_reserved set
 * @node: the preferred NUMA node
 *
 * Context: Process context.
 * Return: 0 or -ENOMEM. The caller calls cf_ring_free() after a failure too.
 */
int cf_ring_alloc(struct cf_ring *ring, int node)
{
	return ring_alloc(ring, node, false);
}

/**
 * cf_ring_alloc_contiguous() - allocate a ring in one block
 * @ring: has is_reserved set, and a size that is a power of two
 * @node: the preferred NUMA node
 *
 * Context: Process context.
 * Return: As cf_ring_alloc() does.
 */
int cf_ring_alloc_contiguous(struct cf_ring *ring, int node)
{
	return ring_alloc(ring, node, true);
}

static void ring_free_pages(const struct cf_ring *ring)
{
	const struct cpuflight_segment *segment;
	unsigned int i;
	u64 offset;

	vunmap(ring->data);
	for (i = 0; i < ring->nr_segments; i++) {
		segment = &ring->segments[i];
		for (offset = 0; offset < segment->size; offset += PAGE_SIZE)
			__free_page(pfn_to_page(PHYS_PFN(segment->phys + offset)));
		cond_resched();
	}
	vfree(ring->segments);
}

/**
 * cf_ring_free() - free whatever a ring has
 * @ring: the ring
 *
 * Context: Process context.
 */
void cf_ring_free(struct cf_ring *ring)
{
	if (!ring->is_reserved)
		ring_free_pages(ring);
	*ring = (struct cf_ring) {};
}
