/* SPDX-License-Identifier: GPL-2.0-only */
/* Memory that a device reaches page by page. */
#ifndef CPUFLIGHT_HW_CORESIGHT_DMA_PAGES_H
#define CPUFLIGHT_HW_CORESIGHT_DMA_PAGES_H

#include <linux/mm.h>

#include "coresight.h"

struct cf_dma_pages {
	struct device *dev;
	size_t count;
	struct page **pages;
	dma_addr_t *addresses;
	bool needs_sync;
};

int cf_dma_pages_alloc(struct cf_dma_pages *memory, struct device *dev, size_t size);
void cf_dma_pages_free(struct cf_dma_pages *memory);
void cf_dma_pages_sync_for_cpu(const struct cf_dma_pages *memory, size_t offset, size_t size);
void cf_dma_pages_sync_for_device(const struct cf_dma_pages *memory);

/* The size of the lists of the pages */
static inline size_t cf_dma_pages_overhead(const struct cf_dma_pages *memory)
{
	return memory->count * (sizeof(void *) + sizeof(dma_addr_t));
}

/* Where the device finds the byte at an offset */
static inline dma_addr_t cf_dma_pages_address(const struct cf_dma_pages *memory, size_t offset)
{
	return memory->addresses[offset / PAGE_SIZE] + offset_in_page(offset);
}

/* And where a CPU does */
static inline void *cf_dma_pages_at(const struct cf_dma_pages *memory, size_t offset)
{
	return page_address(memory->pages[offset / PAGE_SIZE]) + offset_in_page(offset);
}

#endif
