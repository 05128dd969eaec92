// SPDX-License-Identifier: GPL-2.0-or-later
/* The findings of status as JSON. */
#include "view/json/json.h"

static void add_cpus(struct cf_json *json, const struct cf_cpu_set *cpus)
{
	cf_json_open_list(json, "cpus");
	for (int cpu = 0; cpu < CF_MAX_CPUS; cpu++) {
		if (cpus->has[cpu])
			cf_json_signed(json, NULL, cpu);
	}
	cf_json_close_list(json);
}

int cf_json_finding(const struct cf_view *view, const struct cf_finding *finding, const char *text)
{
	struct cf_json json = cf_json_begin(view, "finding");

	cf_json_string(&json, "check", finding->check);
	cf_json_string(&json, "verdict", cf_verdict_name(finding->verdict));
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

	cf_json_signed(&json, "cpu", cpu);
	cf_json_ticks(&json, "history_ns", (s64)ticks, hz);
	return cf_json_end(&json);
}

int cf_json_conclusion(const struct cf_view *view, const unsigned int counts[CF_NR_VERDICTS])
{
	struct cf_json json = cf_json_begin(view, "status");

	cf_json_bool(&json, "ready", !counts[CF_PROBLEM]);
	cf_json_signed(&json, "problems", counts[CF_PROBLEM]);
	cf_json_signed(&json, "warnings", counts[CF_WARNING]);
	cf_json_signed(&json, "unknowns", counts[CF_UNSURE]);
	return cf_json_end(&json);
}
