// SPDX-License-Identifier: GPL-2.0-or-later
#include "code/changes.h"

#define LONG_AGO	1
#define MUCH_LATER	(CPUFLIGHT_CHANGE_UNDATED - 1)

/* A CPU that has never started has none of its own. */
static u64 epoch_of_trace(const struct cf_capture *capture)
{
	u64 epoch = 0;

	vec_for_each(cpu, &capture->cpus)
		epoch = max_u64(epoch, cpu->desc.flags >> CPUFLIGHT_EPOCH_SHIFT);
	return epoch;
}

/* A time of another epoch is before all of the trace, or after it. */
static u64 on_clock(u64 time, u64 its_epoch, u64 epoch)
{
	if (its_epoch == epoch || !time || time == CPUFLIGHT_CHANGE_UNDATED)
		return time;
	return its_epoch < epoch ? LONG_AGO : MUCH_LATER;
}

/* The code there was different until that @time, and is not kept. */
static int add_forgotten_range(struct cf_text_changes *history, u64 address, u64 end, u64 time)
{
	const struct cpuflight_change change = {
		time, address, end - address, CPUFLIGHT_CHANGE_PATCHED, .since = LONG_AGO,
	};

	if (end - address <= UINT32_MAX)
		return vec_append(&history->list, &change, 1);
	history->floor = max_u64(history->floor, time);
	return 0;
}

/* As narrowly as the capture tells where its lost changes were, and when */
static int add_forgotten(struct cf_text_changes *history, const struct cf_changes *changes,
			 u64 epoch)
{
	const struct cpuflight_change *first = changes->list.data, *last = vec_last(&changes->list);
	u64 time = max_u64(on_clock(first->time, first->flags >> CPUFLIGHT_EPOCH_SHIFT, epoch),
			   on_clock(last->forgotten, last->flags >> CPUFLIGHT_EPOCH_SHIFT, epoch));
	int err = 0;

	if (cf_knows_forgotten(changes)) {
		vec_for_each(range, &changes->forgotten)
			err = err ?: add_forgotten_range(history, range->address, range->end,
							 on_clock(range->time, range->epoch,
								  epoch));
	} else if (changes->areas.count && !cf_changes_are_lost(changes)) {
		vec_for_each(area, &changes->areas)
			err = err ?: add_forgotten_range(history, area->address, area->end, time);
	} else {
		history->floor = time;
	}
	return err;
}

int cf_text_changes_init(struct cf_text_changes *history, const struct cf_capture *capture)
{
	const struct cf_changes *changes = &capture->changes;
	u64 epoch = epoch_of_trace(capture);

	*history = (struct cf_text_changes) {};
	if (changes->lost && changes->list.count && add_forgotten(history, changes, epoch))
		return -1;
	history->nr_forgotten = history->list.count;
	if (cf_is_untracked(capture))
		history->floor = CPUFLIGHT_CHANGE_UNDATED;

	vec_for_each(original, &changes->list) {
		struct cpuflight_change change = *original;

		change.time = on_clock(change.time, change.flags >> CPUFLIGHT_EPOCH_SHIFT, epoch);
		change.since = on_clock(change.since, change.flags >> CPUFLIGHT_EPOCH_SHIFT, epoch);
		if (vec_append(&history->list, &change, 1))
			return -1;
	}
	return 0;
}
