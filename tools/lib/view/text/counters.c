// SPDX-License-Identifier: GPL-2.0-or-later
/* The hardware's counts as text: in a line, and as the columns of a table. */
#include <stdio.h>

#include "view/text/text.h"

#define MIN_WIDTH	13

void cf_print_counts(const struct cf_view *view, const struct cpuflight_counts *counts)
{
	const struct cf_capture *capture = view->recording->capture;
	char name[CF_TEXT_SIZE];

	for (int i = 0; i < cf_nr_counters(capture); i++) {
		fputs(i ? ", " : "", view->out);
		if (counts && (counts->known & BIT(i)))
			fprintf(view->out, "%llu ", counts->values[i]);
		else
			fputs("unknown ", view->out);
		fputs(cf_counter_name(name, capture, i), view->out);
	}
}

static void print_cell(const struct cf_view *view, const char *prefix, int index, const char *text)
{
	char name[CF_TEXT_SIZE];
	size_t width = strlen(prefix) +
		       strlen(cf_counter_name(name, view->recording->capture, index));

	fprintf(view->out, "  %*s", (int)max_u64(width, MIN_WIDTH), text);
}

void cf_print_counter_headings(const struct cf_view *view, const char *prefix)
{
	const struct cf_capture *capture = view->recording->capture;
	char name[CF_TEXT_SIZE], heading[2 * CF_TEXT_SIZE];

	for (int i = 0; i < cf_nr_counters(capture); i++) {
		snprintf(heading, sizeof(heading), "%s%s", prefix,
			 cf_counter_name(name, capture, i));
		print_cell(view, prefix, i, heading);
	}
}

void cf_print_counter_totals(const struct cf_view *view, const char *prefix,
			     const struct cf_sums *sums)
{
	for (int i = 0; i < cf_nr_counters(view->recording->capture); i++) {
		char text[32] = "unknown";

		if (sums && sums->known[i])
			snprintf(text, sizeof(text), "%s%llu",
				 sums->known[i] < sums->parts ? ">=" : "", sums->values[i]);
		print_cell(view, prefix, i, sums ? text : "");
	}
}

void cf_print_counter_means(const struct cf_view *view, const char *prefix,
			    const struct cf_sums *sums)
{
	for (int i = 0; i < cf_nr_counters(view->recording->capture); i++) {
		char text[32] = "-";

		if (sums && sums->known[i])
			snprintf(text, sizeof(text), "%llu", sums->values[i] / sums->known[i]);
		print_cell(view, prefix, i, sums ? text : "");
	}
}
