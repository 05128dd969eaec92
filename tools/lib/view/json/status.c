// SPDX-License-Identifier: GPL-2.0-or-later
/* The findings of status as JSON. */
#include "view/json/json.h"

static void add_cpus(struct cf_json *json, const struct cf_cpu_set *cpus)
{
	struct json_object *array = json_object_new_array(), *number;

	for (int cpu = 0; array && cpu < CF_MAX_CPUS; cpu++) {
		if (!cpus->has[cpu])
			continue;
		number = json_object_new_int(cpu);
		if (!number || json_object_array_add(array, number)) {
			json_object_put(number);
			json->failed = true;
		}
	}
	cf_json_add(json, "cpus", array);
}

int cf_json_finding(const struct cf_view *view, const struct cf_finding *finding, const char *text)
{
	struct cf_json json = cf_json_begin(view, "finding");

	cf_json_add(&json, "check", json_object_new_string(finding->check));
	cf_json_add(&json, "verdict", json_object_new_string(cf_verdict_name(finding->verdict)));
	if (finding->cpus)
		add_cpus(&json, finding->cpus);
	cf_json_name(&json, "text", text, SIZE_MAX);
	if (finding->remedy)
		cf_json_name(&json, "remedy", finding->remedy, SIZE_MAX);
	return cf_json_end(&json);
}

int cf_json_history_length(const struct cf_view *view, u32 cpu, u64 ticks, u64 hz)
{
	struct cf_json json = cf_json_begin(view, "history");

	cf_json_add(&json, "cpu", json_object_new_int64(cpu));
	cf_json_ticks(&json, "history_ns", (s64)ticks, hz);
	return cf_json_end(&json);
}

int cf_json_conclusion(const struct cf_view *view, const unsigned int counts[CF_NR_VERDICTS])
{
	struct cf_json json = cf_json_begin(view, "status");

	cf_json_add(&json, "ready", json_object_new_boolean(!counts[CF_PROBLEM]));
	cf_json_add(&json, "problems", json_object_new_int64(counts[CF_PROBLEM]));
	cf_json_add(&json, "warnings", json_object_new_int64(counts[CF_WARNING]));
	cf_json_add(&json, "unknowns", json_object_new_int64(counts[CF_UNSURE]));
	return cf_json_end(&json);
}
