// SPDX-License-Identifier: GPL-2.0-or-later
/* Each CPU's history in full, one CPU after another. */
#include "analysis/tail.h"
#include "view/text.h"

static int show_last(struct cf_view *view, const struct cf_history *history,
		     const struct cf_show_options *options, struct cf_listing *listing)
{
	u64 end = options->untrimmed ? history->trace.cpu->desc.stop_time : history->ending.time;
	struct cf_tail tail = { .limit = options->last_lines ?: SIZE_MAX };
	double ticks = (double)view->recording->capture->system.clock_hz / 1e9;
	int err;

	if (options->last_ns && history->trace.foreign_clock)
		return cf_fail("CPU %u's trace has no usable times: give --last a number of lines",
			       view->cpu);

	ticks *= (double)options->last_ns;
	if (options->last_ns && ticks < (double)end)
		tail.since = end - (u64)ticks;

	listing->sink = cf_tail_add;
	listing->context = &tail;
	err = cf_list_lines(&history->trace, listing) ?: cf_tail_replay(&tail, cf_print_line, view);
	cf_tail_free(&tail);
	return err;
}

int cf_show(struct cf_view *view, const struct cf_show_options *options)
{
	if (options->last_ns && !view->recording->capture->system.clock_hz)
		return cf_fail("this trace's clock has no known rate: give --last a number of lines");

	vec_for_each(history, &view->recording->cpus) {
		struct cf_listing listing = {
			.level = options->level,
			.end = options->untrimmed ? UINT64_MAX : history->ending.place,
			.sink = cf_print_line,
			.context = view,
		};

		view->cpu = history->trace.cpu->desc.cpu;
		view->thread = NULL;
		if (view->format == CF_FORMAT_TEXT)
			fprintf(view->out, "%sCPU %u\n",
				history == view->recording->cpus.at ? "" : "\n", view->cpu);

		if (options->last_lines || options->last_ns ?
		    show_last(view, history, options, &listing) :
		    cf_list_lines(&history->trace, &listing))
			return -1;
	}
	fflush(view->out);
	return cf_view_check(view);
}
