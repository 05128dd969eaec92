// SPDX-License-Identifier: GPL-2.0-only
/*
 * Roughly where the code has changed since we were loaded. The log forgets, but a
 * reader whose copy of the code is old must know which of it not to trust.
 */
#include <linux/string.h>

#include "text/text.h"

static void ranges_merge_next(struct cf_dirty_ranges *areas, struct cpuflight_area *area)
{
	area->end = max(area->end, area[1].end);
	area->changes = max(area->changes, area[1].changes);
	areas->count--;
	memmove(area + 1, area + 2, (areas->at + areas->count - area - 1) * sizeof(*area));
}

static void ranges_merge_nearest(struct cf_dirty_ranges *areas)
{
	struct cpuflight_area *area, *best = areas->at;

	for (area = best; area + 1 < areas->at + areas->count; area++) {
		if (area[1].address - area->end < best[1].address - best->end)
			best = area;
	}
	ranges_merge_next(areas, best);
}

/**
 * cf_dirty_ranges_add() - cover a change, merging the nearest ranges if there are too many
 * @areas: the dirty ranges
 * @change: the change
 * @number: the change's number in the log
 *
 * Context: Under cf_text_lock.
 */
void cf_dirty_ranges_add(struct cf_dirty_ranges *areas, const struct cpuflight_change *change,
			 u64 number)
{
	struct cpuflight_area *area = areas->at;

	if (!change->size)
		return;

	while (area < areas->at + areas->count && area->address < change->address)
		area++;
	memmove(area + 1, area, (areas->at + areas->count++ - area) * sizeof(*area));
	*area = (struct cpuflight_area) {
		change->address, change->address + change->size, number + 1,
	};

	if (area > areas->at && area[-1].end >= area->address)
		area--;
	while (area + 1 < areas->at + areas->count && area->end >= area[1].address)
		ranges_merge_next(areas, area);
	if (areas->count == ARRAY_SIZE(areas->at))
		ranges_merge_nearest(areas);
}
