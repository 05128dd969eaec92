// SPDX-License-Identifier: GPL-2.0-only
/*
 * How much memory we may ask for. An allocation that fails in the end has first taken
 * every free page, and whoever allocates in that moment calls the OOM killer.
 */
#include <linux/mm.h>
#include <linux/swap.h>
#include <linux/vmstat.h>

#include "core/core.h"

/* For the rings, without which we cannot record */
bool cf_memory_can_hold(u64 size)
{
	return size / PAGE_SIZE <= si_mem_available() + get_nr_swap_pages();
}

/* For all else: half of what is available. The kernel counts CMA in that, which is not for us. */
u64 cf_memory_to_spare(void)
{
	long pages = si_mem_available() - (long)global_zone_page_state(NR_FREE_CMA_PAGES);

	return (u64)max(pages, 0L) * PAGE_SIZE / 2;
}

/* The most that the rings may take */
u64 cf_memory_limit(void)
{
	return (u64)(totalram_pages() / 4) * PAGE_SIZE;
}
