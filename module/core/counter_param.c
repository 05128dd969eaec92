// SPDX-License-Identifier: GPL-2.0-only
/* The parameter counters=, which names hardware events as perf's command line does. */
#include <linux/ctype.h>
#include <linux/kstrtox.h>
#include <linux/perf_event.h>
#include <linux/string.h>

#include "core/core.h"

static const struct {
	const char *name;
	enum perf_hw_id id;
} generic_events[] = {
	{ "cycles",			PERF_COUNT_HW_CPU_CYCLES },
	{ "cpu-cycles",			PERF_COUNT_HW_CPU_CYCLES },
	{ "instructions",		PERF_COUNT_HW_INSTRUCTIONS },
	{ "cache-references",		PERF_COUNT_HW_CACHE_REFERENCES },
	{ "cache-misses",		PERF_COUNT_HW_CACHE_MISSES },
	{ "branches",			PERF_COUNT_HW_BRANCH_INSTRUCTIONS },
	{ "branch-instructions",	PERF_COUNT_HW_BRANCH_INSTRUCTIONS },
	{ "branch-misses",		PERF_COUNT_HW_BRANCH_MISSES },
	{ "bus-cycles",			PERF_COUNT_HW_BUS_CYCLES },
	{ "stalled-cycles-frontend",	PERF_COUNT_HW_STALLED_CYCLES_FRONTEND },
	{ "idle-cycles-frontend",	PERF_COUNT_HW_STALLED_CYCLES_FRONTEND },
	{ "stalled-cycles-backend",	PERF_COUNT_HW_STALLED_CYCLES_BACKEND },
	{ "idle-cycles-backend",	PERF_COUNT_HW_STALLED_CYCLES_BACKEND },
	{ "ref-cycles",			PERF_COUNT_HW_REF_CPU_CYCLES },
};

static bool counter_parse_event(const char *name, struct cf_counter_param *event)
{
	unsigned int i;

	if (strscpy(event->name, name, sizeof(event->name)) < 0)
		return false;
	for (i = 0; event->name[i]; i++)
		event->name[i] = event->name[i] == '_' ? '-' : tolower(event->name[i]);

	for (i = 0; i < ARRAY_SIZE(generic_events); i++) {
		if (!strcmp(event->name, generic_events[i].name)) {
			event->type = PERF_TYPE_HARDWARE;
			event->config = generic_events[i].id;
			return true;
		}
	}
	event->type = PERF_TYPE_RAW;
	return event->name[0] == 'r' && isxdigit(event->name[1]) &&
	       !kstrtou64(event->name + 1, 16, &event->config);
}

static bool counter_is_listed(const struct cf_params *params, const struct cf_counter_param *event)
{
	unsigned int i;

	for (i = 0; i < params->nr_counters; i++) {
		if (params->counters[i].type == event->type &&
		    params->counters[i].config == event->config)
			return true;
	}
	return false;
}

/**
 * cf_counter_param_parse() - find the events that a list names
 * @list: with commas between the names
 * @params: gets each event once
 *
 * Context: Module loading.
 * Return: 0, or -EINVAL with a message.
 */
int cf_counter_param_parse(const char *list, struct cf_params *params)
{
	char names[192], *rest = names;

	if (strscpy(names, list, sizeof(names)) < 0) {
		pr_err("counters=%s: give at most %zu characters\n", list, sizeof(names) - 1);
		return -EINVAL;
	}
	while (rest) {
		const char *name = strim(strsep(&rest, ","));
		struct cf_counter_param event = {};

		if (!*name || !strcmp(name, "none"))
			continue;
		if (!counter_parse_event(name, &event)) {
			pr_err("counters=%s: '%s' is not a hardware event of 'perf list hw', nor a raw one such as r01c2\n",
			       list, name);
			return -EINVAL;
		}
		if (counter_is_listed(params, &event))
			continue;
		if (params->nr_counters == CPUFLIGHT_MAX_COUNTERS) {
			pr_err("counters=%s: give at most %d events\n", list,
			       CPUFLIGHT_MAX_COUNTERS);
			return -EINVAL;
		}
		params->counters[params->nr_counters++] = event;
	}
	return 0;
}
