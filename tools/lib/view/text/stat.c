// SPDX-License-Identifier: GPL-2.0-or-later
/* The tables of stat as text. */
#include <stdio.h>

#include "stack/names.h"
#include "view/text/text.h"

/* These set the hardware's counts apart from the trace's, which may have the same names. */
#define TOTAL_PREFIX	"hw:"
#define MEAN_PREFIX	"mean:"

static void print_counters(const struct cf_view *view, const struct cf_sums *sums)
{
	char text[CF_TEXT_SIZE];

	fprintf(view->out, " %12s", !sums ? "" :
		cf_duration_text(text, view->recording->capture, sums->ticks));
	cf_print_counter_totals(view, TOTAL_PREFIX, sums);
}

static void print_numbers(const struct cf_view *view, const struct cf_counts *counts,
			  const struct cf_count *count)
{
	char text[CF_TEXT_SIZE];

	fprintf(view->out, "%12llu %11llu %10llu", count->of[CF_INSNS], count->of[CF_BRANCHES],
		count->of[CF_CALLS]);
	if (counts->total.of[CF_TICKS])
		fprintf(view->out, " %12s",
			cf_duration_text(text, view->recording->capture, count->of[CF_TICKS]));
	if (counts->total.of[CF_CYCLES])
		fprintf(view->out, " %13llu", count->of[CF_CYCLES]);
	if (counts->total.counters)
		print_counters(view, count->counters);
	fputs("  ", view->out);
}

void cf_print_gap_count(const struct cf_view *view, u64 gaps)
{
	if (gaps)
		fprintf(view->out, ", without what ran in %llu gap%s", gaps, gaps == 1 ? "" : "s");
	fputc('\n', view->out);
}

int cf_text_counts(const struct cf_view *view, const struct cf_counts *counts,
		   enum cf_count_by by)
{
	char text[CF_TEXT_SIZE];

	fprintf(view->out, "INSTRUCTIONS    BRANCHES      CALLS%s%s",
		counts->total.of[CF_TICKS] ? "         TIME" : "",
		counts->total.of[CF_CYCLES] ? "        CYCLES" : "");
	if (counts->total.counters) {
		fputs("      COUNTED", view->out);
		cf_print_counter_headings(view, TOTAL_PREFIX);
	}
	fputs(by == CF_BY_THREAD ? "  CONTEXT  THREAD\n" : "  FUNCTION\n", view->out);

	vec_for_each(count, &counts->rows) {
		print_numbers(view, counts, count);
		if (by == CF_BY_THREAD)
			fprintf(view->out, "%-7s  %s", cf_context_name(count->context),
				count->thread ? cf_thread_text(text, count->thread) :
					"unknown thread");
		else if (count->function)
			cf_print_location(view, count->function, count->function->address);
		else
			fputs("(code with no name)", view->out);
		fputc('\n', view->out);
	}

	print_numbers(view, counts, &counts->total);
	fputs("in all", view->out);
	cf_print_gap_count(view, counts->gaps);
	return 0;
}

static void print_entry_row(const struct cf_view *view, const struct cf_entry_row *row,
			    bool with_counters)
{
	const struct cf_capture *capture = view->recording->capture;
	char total[CF_TEXT_SIZE] = "-", worst[CF_TEXT_SIZE] = "-";

	if (row->timed) {
		cf_duration_text(total, capture, row->total);
		cf_duration_text(worst, capture, row->worst);
	}
	fprintf(view->out, "%3u %8llu", row->cpu, row->count);
	if (with_counters)
		cf_print_counter_means(view, MEAN_PREFIX, &row->counters);
	fprintf(view->out, " %12s %12s ", total, worst);
	cf_print_time(view, row->worst_at);
	fputs(row->cause, view->out);
	if (row->handler) {
		fputs(": ", view->out);
		cf_print_location(view, row->handler, row->handler->address);
	}
	if (row->timed && row->timed < row->count)
		fprintf(view->out, " (%llu not timed)", row->count - row->timed);
	fputc('\n', view->out);
}

int cf_text_entries(const struct cf_view *view, const struct cf_entries *entries, u64 count)
{
	bool with_counters = false;

	vec_for_each(row, &entries->rows)
		with_counters |= row->counters.parts > 0;
	fputs("CPU    COUNT", view->out);
	if (with_counters)
		cf_print_counter_headings(view, MEAN_PREFIX);
	fputs("        TOTAL        WORST     WORST AT  CAUSE\n", view->out);
	vec_for_each(row, &entries->rows)
		print_entry_row(view, row, with_counters);

	fprintf(view->out, "%12llu", count);
	if (with_counters)
		cf_print_counter_means(view, MEAN_PREFIX, NULL);
	fprintf(view->out, " %40sin all", "");
	cf_print_gap_count(view, entries->gaps);
	return 0;
}
