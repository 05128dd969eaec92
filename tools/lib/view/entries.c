// SPDX-License-Identifier: GPL-2.0-or-later
/* A table of each CPU's entries to the kernel. */
#include <stdlib.h>

#include "stats/entries.h"
#include "view/json/json.h"
#include "view/text/text.h"

static int print_json(const struct cf_view *view, const struct cf_entries *entries, u64 count)
{
	struct cf_json json;

	vec_for_each(row, &entries->rows) {
		json = cf_json_begin(view, "entries");
		cf_json_add(&json, "cpu", json_object_new_int64(row->cpu));
		cf_json_add(&json, "cause", json_object_new_string(row->cause));
		if (row->handler)
			cf_json_location(&json, CF_LOCATION_KEYS(""), row->handler,
					 row->handler->address);
		cf_json_add(&json, "count", json_object_new_uint64(row->count));
		cf_json_add(&json, "timed", json_object_new_uint64(row->timed));
		if (row->timed) {
			cf_json_duration(&json, "total_ns", (s64)row->total);
			cf_json_duration(&json, "worst_ns", (s64)row->worst);
			cf_json_time(&json, row->worst_at);
		}
		if (cf_json_end(&json))
			return -1;
	}
	json = cf_json_begin(view, "total");
	cf_json_add(&json, "count", json_object_new_uint64(count));
	cf_json_add(&json, "gaps", json_object_new_uint64(entries->gaps));
	return cf_json_end(&json);
}

static void print_row(const struct cf_view *view, const struct cf_entry_row *row)
{
	const struct cf_capture *capture = view->recording->capture;
	char total[CF_TEXT_SIZE] = "-", worst[CF_TEXT_SIZE] = "-";

	if (row->timed) {
		cf_duration_text(total, capture, row->total);
		cf_duration_text(worst, capture, row->worst);
	}
	fprintf(view->out, "%3u %8llu %12s %12s ", row->cpu, row->count, total, worst);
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

static void print_table(const struct cf_view *view, const struct cf_entries *entries, u64 count)
{
	fputs("CPU    COUNT        TOTAL        WORST     WORST AT  CAUSE\n", view->out);
	vec_for_each(row, &entries->rows)
		print_row(view, row);
	fprintf(view->out, "%12llu %40sin all", count, "");
	cf_print_gap_count(view, entries->gaps);
}

int cf_stat_entries(struct cf_view *view, bool untrimmed)
{
	struct cf_entries entries;
	int err = cf_count_entries(view->recording, untrimmed, &entries);
	u64 count = 0;

	vec_for_each(row, &entries.rows)
		count += row->count;
	if (!err && view->format == CF_FORMAT_JSON)
		err = print_json(view, &entries, count);
	else if (!err)
		print_table(view, &entries, count);
	free(entries.rows.at);
	fflush(view->out);
	return err ?: cf_view_check(view);
}
