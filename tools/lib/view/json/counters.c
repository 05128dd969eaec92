// SPDX-License-Identifier: GPL-2.0-or-later
/* The hardware's counts as JSON: an object with a member for each event, null if it is unknown. */
#include "view/json/json.h"

/* Those events whose sums are whole, or else those of which only a part is known */
static void add_events(struct cf_json *json, const char *key, const struct cf_sums *sums,
		       bool are_whole)
{
	const struct cf_capture *capture = json->view->recording->capture;
	struct json_object *events = json_object_new_object();
	char name[CF_TEXT_SIZE];

	for (int i = 0; events && i < cf_nr_counters(capture); i++) {
		bool is_given = sums->known[i] && (sums->known[i] == sums->parts) == are_whole;
		struct json_object *value = is_given ? json_object_new_uint64(sums->values[i]) : NULL;

		if (!is_given && !are_whole)
			continue;
		if ((is_given && !value) ||
		    json_object_object_add(events, cf_counter_name(name, capture, i), value)) {
			json_object_put(value);
			json->failed = true;
		}
	}
	if (events && !json_object_object_length(events))
		json_object_put(events);
	else
		cf_json_add(json, key, events);
}

void cf_json_sums(struct cf_json *json, const struct cf_sums *sums)
{
	if (!cf_nr_counters(json->view->recording->capture))
		return;
	add_events(json, "counters", sums, true);
	add_events(json, "counters_at_least", sums, false);
	cf_json_duration(json, "counted_ns", (s64)sums->ticks);
}

void cf_json_counters(struct cf_json *json, const struct cpuflight_counts *counts)
{
	struct cf_sums sums = {};

	cf_sums_add(&sums, counts);
	cf_json_sums(json, &sums);
}
