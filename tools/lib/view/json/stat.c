// SPDX-License-Identifier: GPL-2.0-or-later
/* The tables of stat as JSON. */
#include "stack/names.h"
#include "view/json/json.h"

static struct cf_json json_of(const struct cf_view *view, const char *type,
			      const struct cf_counts *counts, const struct cf_count *count)
{
	struct cf_json json = cf_json_begin(view, type);

	cf_json_unsigned(&json, "instructions", count->of[CF_INSNS]);
	cf_json_unsigned(&json, "branches", count->of[CF_BRANCHES]);
	cf_json_unsigned(&json, "calls", count->of[CF_CALLS]);
	if (counts->total.of[CF_TICKS])
		cf_json_duration(&json, "time_ns", (s64)count->of[CF_TICKS]);
	if (counts->total.of[CF_CYCLES])
		cf_json_unsigned(&json, "cycles", count->of[CF_CYCLES]);
	if (count->counters)
		cf_json_sums(&json, count->counters);
	return json;
}

int cf_json_counts(const struct cf_view *view, const struct cf_counts *counts, enum cf_count_by by)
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
			cf_json_signed(&json, "cpu", count->idle_on);
		if (count->context)
			cf_json_string(&json, "context", cf_context_name(count->context));
		if (cf_json_end(&json))
			return -1;
	}
	json = json_of(view, "total", counts, &counts->total);
	cf_json_unsigned(&json, "gaps", counts->gaps);
	return cf_json_end(&json);
}

int cf_json_entries(const struct cf_view *view, const struct cf_entries *entries, u64 count)
{
	struct cf_json json;

	vec_for_each(row, &entries->rows) {
		json = cf_json_begin(view, "entries");
		cf_json_signed(&json, "cpu", row->cpu);
		cf_json_string(&json, "cause", row->cause);
		if (row->handler)
			cf_json_location(&json, CF_LOCATION_KEYS(""), row->handler,
					 row->handler->address);
		cf_json_unsigned(&json, "count", row->count);
		cf_json_unsigned(&json, "timed", row->timed);
		if (row->timed) {
			cf_json_duration(&json, "total_ns", (s64)row->total);
			cf_json_duration(&json, "worst_ns", (s64)row->worst);
			cf_json_time(&json, row->worst_at);
		}
		if (row->counters.parts) {
			cf_json_unsigned(&json, "counted", row->counters.parts);
			cf_json_sums(&json, &row->counters);
		}
		if (cf_json_end(&json))
			return -1;
	}
	json = cf_json_begin(view, "total");
	cf_json_unsigned(&json, "count", count);
	cf_json_unsigned(&json, "gaps", entries->gaps);
	return cf_json_end(&json);
}
