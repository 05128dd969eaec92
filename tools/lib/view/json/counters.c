// SPDX-License-Identifier: GPL-2.0-or-later
/* The hardware's counts as JSON: an object with a member for each event, null if it is unknown. */
#include "view/json/json.h"

static bool is_whole(const struct cf_sums *sums, int event)
{
	return sums->known[event] && sums->known[event] == sums->parts;
}

static void add_whole_sums(struct cf_json *json, const struct cf_sums *sums)
{
	const struct cf_capture *capture = json->view->recording->capture;
	char name[CF_TEXT_SIZE];

	cf_json_open_object(json, "counters");
	for (int i = 0; i < cf_nr_counters(capture); i++) {
		if (is_whole(sums, i))
			cf_json_unsigned(json, cf_counter_name(name, capture, i), sums->values[i]);
		else
			cf_json_null(json, cf_counter_name(name, capture, i));
	}
	cf_json_close_object(json);
}

/* Those of which only a part is known, if there are any */
static void add_partial_sums(struct cf_json *json, const struct cf_sums *sums)
{
	const struct cf_capture *capture = json->view->recording->capture;
	char name[CF_TEXT_SIZE];
	bool is_open = false;

	for (int i = 0; i < cf_nr_counters(capture); i++) {
		if (!sums->known[i] || is_whole(sums, i))
			continue;
		if (!is_open)
			cf_json_open_object(json, "counters_at_least");
		is_open = true;
		cf_json_unsigned(json, cf_counter_name(name, capture, i), sums->values[i]);
	}
	if (is_open)
		cf_json_close_object(json);
}

void cf_json_sums(struct cf_json *json, const struct cf_sums *sums)
{
	if (!cf_nr_counters(json->view->recording->capture))
		return;
	add_whole_sums(json, sums);
	add_partial_sums(json, sums);
	cf_json_duration(json, "counted_ns", (s64)sums->ticks);
}

void cf_json_counters(struct cf_json *json, const struct cpuflight_counts *counts)
{
	struct cf_sums sums = {};

	cf_sums_add(&sums, counts);
	cf_json_sums(json, &sums);
}
