// SPDX-License-Identifier: GPL-2.0-or-later
/* A table of what each thread or function did. */
#include <stdlib.h>

#include "stack/names.h"
#include "view/json/json.h"
#include "view/text/text.h"

static struct cf_json json_of(const struct cf_view *view, const char *type,
			      const struct cf_counts *counts, const struct cf_count *count)
{
	struct cf_json json = cf_json_begin(view, type);

	cf_json_add(&json, "instructions", json_object_new_uint64(count->of[CF_INSNS]));
	cf_json_add(&json, "branches", json_object_new_uint64(count->of[CF_BRANCHES]));
	cf_json_add(&json, "calls", json_object_new_uint64(count->of[CF_CALLS]));
	if (counts->total.of[CF_TICKS])
		cf_json_duration(&json, "time_ns", (s64)count->of[CF_TICKS]);
	if (counts->total.of[CF_CYCLES])
		cf_json_add(&json, "cycles", json_object_new_uint64(count->of[CF_CYCLES]));
	return json;
}

static int print_json(const struct cf_view *view, const struct cf_counts *counts)
{
	struct cf_json json;

	vec_for_each(count, &counts->rows) {
		json = json_of(view, "count", counts, count);
		if (count->function)
			cf_json_location(&json, CF_LOCATION_KEYS(""), count->function,
					 count->function->address);
		if (count->thread)
			cf_json_thread(&json, count->thread);
		if (count->thread && !count->thread->pid)
			cf_json_add(&json, "cpu", json_object_new_int64(count->idle_on));
		if (count->context)
			cf_json_add(&json, "context",
				    json_object_new_string(cf_context_name(count->context)));
		if (cf_json_end(&json))
			return -1;
	}
	json = json_of(view, "total", counts, &counts->total);
	cf_json_add(&json, "gaps", json_object_new_uint64(counts->gaps));
	return cf_json_end(&json);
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
	fputs("  ", view->out);
}

void cf_print_gap_count(const struct cf_view *view, u64 gaps)
{
	if (gaps)
		fprintf(view->out, ", without what ran in %llu gap%s", gaps, gaps == 1 ? "" : "s");
	fputc('\n', view->out);
}

static void print_table(const struct cf_view *view, const struct cf_counts *counts,
			enum cf_count_by by)
{
	char text[CF_TEXT_SIZE];

	fprintf(view->out, "INSTRUCTIONS    BRANCHES      CALLS%s%s  %s\n",
		counts->total.of[CF_TICKS] ? "         TIME" : "",
		counts->total.of[CF_CYCLES] ? "        CYCLES" : "",
		by == CF_BY_THREAD ? "CONTEXT  THREAD" : "FUNCTION");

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
}

int cf_stat(struct cf_view *view, enum cf_count_by by, bool untrimmed)
{
	struct cf_counts counts;
	int err = cf_count(view->recording, by, untrimmed, &counts);

	if (!err && view->format == CF_FORMAT_JSON)
		err = print_json(view, &counts);
	else if (!err)
		print_table(view, &counts, by);
	free(counts.rows.at);
	fflush(view->out);
	return err ?: cf_view_check(view);
}
