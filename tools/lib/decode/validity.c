// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "decode/validity.h"

static u64 change_end(const struct cpuflight_change *change)
{
	return change->address + min_u64(change->size, UINT64_MAX - change->address);
}

static int compare_ranges(const void *a, const void *b)
{
	const struct cf_valid_range *first = a, *second = b;

	return compare_u64(first->address, second->address);
}

static int compare_newest_first(const void *a, const void *b)
{
	const struct cpuflight_change *first = a, *second = b;

	return compare_u64(second->time, first->time);
}

/* Cuts the address space wherever a change starts or ends. */
static int cut_ranges(struct cf_validity *validity, const struct cf_changes *changes)
{
	struct cf_valid_range *range = vec_grow(&validity->ranges, 1 + 2 * changes->list.count);
	struct cf_valid_range *last = range;

	if (!range)
		return -1;
	vec_for_each(change, &changes->list) {
		(++range)->address = change->address;
		(++range)->address = change_end(change);
	}

	vec_sort(&validity->ranges, compare_ranges);
	vec_for_each(cut, &validity->ranges) {
		if (cut->address != last->address)
			*++last = *cut;
	}
	validity->ranges.count = last - validity->ranges.at + 1;
	return 0;
}

/* The first range from @index on that has no date; @skip[i] ranges from i on have one. */
static size_t next_undated(size_t *skip, size_t index)
{
	while (skip[index]) {
		skip[index] += skip[index + skip[index]];
		index += skip[index];
	}
	return index;
}

/* The newest change to cover a range dates it, so no range is visited twice. */
static void date_ranges(struct cf_validity *validity, struct cf_changes *sorted, size_t *skip)
{
	vec_sort(&sorted->list, compare_newest_first);
	vec_for_each(change, &sorted->list) {
		size_t i = vec_rank(&validity->ranges, address, change->address) - 1;
		size_t end = vec_rank(&validity->ranges, address, change_end(change)) - 1;

		for (i = next_undated(skip, i); i < end; i = next_undated(skip, i)) {
			validity->ranges.at[i].since = change->time;
			skip[i] = 1;
		}
	}
}

int cf_validity_init(struct cf_validity *validity, const struct cf_changes *changes)
{
	struct cf_changes sorted = {};
	size_t *skip;
	int err;

	*validity = (struct cf_validity) {};
	if (changes->lost && changes->list.count)
		validity->floor = changes->list.at[0].time;
	if (cut_ranges(validity, changes))
		return -1;

	skip = cf_alloc(validity->ranges.count, sizeof(*skip));
	err = skip ? vec_append(&sorted.list, changes->list.at, changes->list.count) : -1;
	if (!err)
		date_ranges(validity, &sorted, skip);
	free(sorted.list.at);
	free(skip);
	return err;
}

void cf_validity_free(struct cf_validity *validity)
{
	free(validity->ranges.at);
}

u64 cf_valid_since(const struct cf_validity *validity, u64 address, u64 *start, u64 *end)
{
	size_t rank = vec_rank(&validity->ranges, address, address);
	const struct cf_valid_range *range = &validity->ranges.at[rank - 1];

	*start = range->address;
	*end = rank < validity->ranges.count ? range[1].address : UINT64_MAX;
	return max_u64(range->since, validity->floor);
}
