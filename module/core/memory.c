// SPDX-License-Identifier: GPL-2.0-only
/*
 * What memory we may read, and how much we may ask for. An allocation that fails in the end has
 * first taken every free page, and whoever allocates in that moment calls the OOM killer.
 */
#include <linux/mm.h>
#include <linux/swap.h>
#include <linux/uaccess.h>
#include <linux/vmstat.h>

#include "core/core.h"

/**
 * cf_memory_can_hold() - check that there is memory for rings, without which we cannot record
 * @size: in bytes
 *
 * Context: Any.
 * Return: Whether so much is available, or can be made so by swapping.
 */
bool cf_memory_can_hold(u64 size)
{
	return size / PAGE_SIZE <= si_mem_available() + get_nr_swap_pages();
}

/**
 * cf_memory_to_spare() - find how much memory we may take for anything but the rings
 *
 * Context: Any.
 * Return: Half of the available bytes, less the CMA that the kernel counts among them.
 */
u64 cf_memory_to_spare(void)
{
	long pages = si_mem_available() - (long)global_zone_page_state(NR_FREE_CMA_PAGES);

	return (u64)max(pages, 0L) * PAGE_SIZE / 2;
}

/**
 * cf_memory_limit() - find the most that the rings may take
 *
 * Context: Any.
 * Return: A quarter of RAM, in bytes.
 */
u64 cf_memory_limit(void)
{
	return (u64)(totalram_pages() / 4) * PAGE_SIZE;
}

/**
 * cf_peek() - read from an address that may be anything
 * @to: the buffer
 * @from: the address
 * @size: at most a page
 *
 * Context: Any.
 * Return: Whether it is the kernel's own memory, and could be read.
 */
bool cf_peek(void *to, const void *from, size_t size)
{
	return (long)from < 0 && (long)(from + size) < 0 && cf_is_normal_memory(from) &&
	       cf_is_normal_memory(from + size - 1) && !copy_from_kernel_nofault(to, from, size);
}
