// SPDX-License-Identifier: GPL-2.0-only
/*
 * Roughly where the code has changed since we were loaded. The log forgets, but a
 * reader whose copy of the code is old must know which of it not to trust.
 */
#include <linux/string.h>

#include "cpuflight.h"

/* Under cf_changes_lock. They are in order, and apart. */
struct cf_areas cf_areas;

static void join_next(struct cpuflight_area *area)
{
	area->end = max(area->end, area[1].end);
	area->changes = max(area->changes, area[1].changes);
	cf_areas.count--;
	memmove(area + 1, area + 2, (cf_areas.at + cf_areas.count - area - 1) * sizeof(*area));
}

static void join_nearest(void)
{
	struct cpuflight_area *area, *best = cf_areas.at;

	for (area = best; area + 1 < cf_areas.at + cf_areas.count; area++) {
		if (area[1].address - area->end < best[1].address - best->end)
			best = area;
	}
	join_next(best);
}

void cf_areas_add(const struct cpuflight_change *change, u64 number)
{
	struct cpuflight_area *area = cf_areas.at;

	if (!change->size)
		return;

	while (area < cf_areas.at + cf_areas.count && area->address < change->address)
		area++;
	memmove(area + 1, area, (cf_areas.at + cf_areas.count++ - area) * sizeof(*area));
	*area = (struct cpuflight_area) {
		change->address, change->address + change->size, number + 1,
	};

	if (area > cf_areas.at && area[-1].end >= area->address)
		area--;
	while (area + 1 < cf_areas.at + cf_areas.count && area->end >= area[1].address)
		join_next(area);
	if (cf_areas.count == ARRAY_SIZE(cf_areas.at))
		join_nearest();
}
