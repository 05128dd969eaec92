// SPDX-License-Identifier: GPL-2.0-only
/*
 * Tables of Physical Addresses, which lead Intel PT through a ring. The last
 * table's END entry points to the first, and no entry has INT or STOP, so the
 * hardware goes round for ever without our help.
 *
 * A single output range would be simpler, but above 4 KiB it is subject to the
 * errata TGL052, ADL037 and RPL017.
 */
#include <linux/bitfield.h>
#include <linux/io.h>
#include <linux/slab.h>

#include "pt.h"

#define TOPA_END		BIT_ULL(0)
#define TOPA_SIZE		GENMASK_ULL(9, 6)	/* 4 KiB << this */

#define MASK_PTRS_ONES		GENMASK_ULL(6, 0)
#define MASK_PTRS_ENTRY		GENMASK_ULL(31, 7)
#define MASK_PTRS_OFFSET	GENMASK_ULL(63, 32)

#define OUTPUTS_PER_TABLE	(PAGE_SIZE / sizeof(u64) - 1)

static void topa_fill_table(struct topa *topa, const struct cf_ring *ring, unsigned int table)
{
	unsigned int first = table * OUTPUTS_PER_TABLE;
	unsigned int end = min_t(unsigned int, first + OUTPUTS_PER_TABLE, ring->nr_segments);
	u64 *entry = topa->tables[table];
	unsigned int i;

	for (i = first; i < end; i++)
		*entry++ = ring->segments[i].phys |
			   FIELD_PREP(TOPA_SIZE, get_order(ring->segments[i].size));
	*entry = virt_to_phys(topa->tables[(table + 1) % topa->nr_tables]) | TOPA_END;
}

/**
 * cf_topa_alloc() - make the tables that lead Intel PT round a ring
 * @ring: the ring
 * @node: the preferred NUMA node
 *
 * Context: Process context.
 * Return: The tables, or NULL for want of memory.
 */
struct topa *cf_topa_alloc(const struct cf_ring *ring, int node)
{
	unsigned int i, nr_tables = DIV_ROUND_UP(ring->nr_segments, OUTPUTS_PER_TABLE);
	struct topa *topa = kmalloc_node(struct_size(topa, tables, nr_tables), CF_GFP, node);

	if (!topa)
		return NULL;

	while (topa->nr_tables < nr_tables) {
		struct page *page = alloc_pages_node(node, CF_GFP, 0);

		if (!page) {
			cf_topa_free(topa);
			return NULL;
		}
		topa->tables[topa->nr_tables++] = page_address(page);
	}

	for (i = 0; i < nr_tables; i++)
		topa_fill_table(topa, ring, i);
	return topa;
}

/**
 * cf_topa_free() - free the tables
 * @topa: the tables, or NULL
 *
 * Context: Process context.
 */
void cf_topa_free(struct topa *topa)
{
	if (!topa)
		return;

	while (topa->nr_tables)
		free_page((unsigned long)topa->tables[--topa->nr_tables]);
	kfree(topa);
}

/**
 * cf_topa_position() - find where to start so as to write at an offset
 * @topa: the ring's tables
 * @ring: the ring
 * @offset: in the ring
 *
 * The position at which the hardware stopped will not do: that may be the very end of an entry, and
 * to start there is an error.
 *
 * Context: Any.
 * Return: The values for the output registers.
 */
struct topa_position cf_topa_position(const struct topa *topa, const struct cf_ring *ring,
				      u64 offset)
{
	unsigned int first = 0, end = ring->nr_segments;

	while (end - first > 1) {
		unsigned int middle = (first + end) / 2;

		if (ring->segments[middle].offset <= offset)
			first = middle;
		else
			end = middle;
	}
	return (struct topa_position) {
		virt_to_phys(topa->tables[first / OUTPUTS_PER_TABLE]),
		MASK_PTRS_ONES | FIELD_PREP(MASK_PTRS_ENTRY, first % OUTPUTS_PER_TABLE) |
		FIELD_PREP(MASK_PTRS_OFFSET, offset - ring->segments[first].offset),
	};
}

/**
 * cf_topa_offset() - find where in a ring the hardware stopped
 * @topa: the ring's tables
 * @ring: the ring
 * @position: from the output registers
 * @offset: gets the offset in the ring
 *
 * Context: Any.
 * Return: 0, or -ERANGE if the position is somewhere else.
 */
int cf_topa_offset(const struct topa *topa, const struct cf_ring *ring,
		   struct topa_position position, u64 *offset)
{
	u64 entry = FIELD_GET(MASK_PTRS_ENTRY, position.mask_ptrs);
	u64 within = FIELD_GET(MASK_PTRS_OFFSET, position.mask_ptrs);
	unsigned int table = 0;
	u64 segment;

	while (table < topa->nr_tables && virt_to_phys(topa->tables[table]) != position.base)
		table++;
	if (table == topa->nr_tables || entry > OUTPUTS_PER_TABLE)
		return -ERANGE;

	/* Resting on an END entry is resting at the start of what follows it. */
	segment = table * OUTPUTS_PER_TABLE + entry;
	if (segment == ring->nr_segments)
		segment = 0;
	if (segment >= ring->nr_segments || within > ring->segments[segment].size)
		return -ERANGE;

	*offset = (ring->segments[segment].offset + within) % ring->size;
	return 0;
}
