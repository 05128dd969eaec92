// SPDX-License-Identifier: GPL-2.0-or-later
/* Each CPU's timeslices, or those that are asked for. */
#include <stdlib.h>

#include "view/formatter.h"
#include "view/show.h"

static bool is_wanted(const struct cf_view *view, const struct cf_query *options,
		      const struct cf_timeslice *slice)
{
	const struct cf_filter *filter = &options->filter;
	u64 reach = cf_ticks_in(view->recording->capture, options->last_ns);

	return cf_wants_thread(filter, slice->thread) &&
	       (!filter->until || (slice->end >= filter->from && slice->start <= filter->until)) &&
	       (!reach || slice->end + reach >= view->recording->zero_time);
}

/* In place, and from the newest back, since --last counts each CPU's last lines */
static void choose(const struct cf_view *view, const struct cf_query *options,
		   struct cf_schedule *schedule)
{
	struct cf_timeslice *slices = schedule->timeslices.data;
	size_t kept = schedule->timeslices.count;
	const struct cf_cpu *cpu = NULL;
	u64 lines = 0;

	for (size_t i = kept; i--;) {
		lines = slices[i].cpu == cpu ? lines : 0;
		cpu = slices[i].cpu;
		if (is_wanted(view, options, &slices[i]) &&
		    (!options->last_lines || lines++ < options->last_lines))
			slices[--kept] = slices[i];
	}
	schedule->timeslices.count -= kept;
	if (kept)
		memmove(slices, slices + kept, schedule->timeslices.count * sizeof(*slices));
}

static int compare_times(const void *a, const void *b)
{
	const struct cf_timeslice *first = a, *second = b;

	return compare_u64(first->start ?: first->end, second->start ?: second->end) ?:
	       compare_u64(first->cpu->desc.cpu, second->cpu->desc.cpu) ?:
	       compare_u64(first->record, second->record);
}

static int print_timeslices(struct cf_view *view, const struct cf_schedule *schedule)
{
	const struct cf_formatter *formatter = view->formatter;

	vec_for_each(slice, &schedule->timeslices) {
		bool is_first = slice == schedule->timeslices.data;

		view->cpu = slice->cpu->desc.cpu;
		view->has_shown_code = true;
		if (!view->is_merged && formatter->begin_cpu &&
		    (is_first || slice[-1].cpu != slice->cpu) &&
		    formatter->begin_cpu(view, is_first))
			return -1;
		if (formatter->timeslice(view, slice) || cf_view_check(view))
			return -1;
	}
	return 0;
}

int cf_show_switches(struct cf_view *view, const struct cf_query *options)
{
	struct cf_schedule schedule;
	int err = cf_schedule_init(&schedule, view->recording, options->untrimmed);

	if (!err && !schedule.timeslices.count)
		err = cf_fail("--level switches: this recording has no log of context switches");
	err = err ?: cf_find_wakeups(&schedule, view->recording) ?:
	      cf_match_wakeups(&schedule, view->recording);
	if (!err) {
		choose(view, options, &schedule);
		view->is_merged = options->merge;
		if (options->merge)
			vec_sort(&schedule.timeslices, compare_times);
		err = print_timeslices(view, &schedule);
	}
	cf_schedule_free(&schedule);
	return err;
}
