// SPDX-License-Identifier: GPL-2.0-or-later
/* Prints the findings, and what they come to. */
#include <stdarg.h>

#include "preflight/preflight.h"
#include "view/json/json.h"
#include "view/text/text.h"

#define VERDICT_WIDTH	9
#define CHECK_WIDTH	15

static const char * const verdicts[] = {
	[CF_OK]		= "ok",
	[CF_UNSURE]	= "unknown",
	[CF_WARNING]	= "warning",
	[CF_PROBLEM]	= "problem",
};

/* "CPUs 0,4-7: " */
static void print_cpus(FILE *out, const struct cf_cpu_set *cpus)
{
	unsigned int count = 0, last;
	const char *separator = " ";

	for (unsigned int cpu = 0; cpu < CF_MAX_CPUS; cpu++)
		count += cpus->has[cpu];
	fputs(count == 1 ? "CPU" : "CPUs", out);

	for (unsigned int cpu = 0; cpu < CF_MAX_CPUS; cpu = last + 1) {
		last = cpu;
		if (!cpus->has[cpu])
			continue;
		while (last + 1 < CF_MAX_CPUS && cpus->has[last + 1])
			last++;
		fprintf(out, last > cpu ? "%s%u-%u" : "%s%u", separator, cpu, last);
		separator = ",";
	}
	fputs(": ", out);
}

static void print_text(const struct cf_view *view, const struct cf_finding *finding,
		       const char *text)
{
	static const enum cf_style styles[] = {
		[CF_OK] = CF_GOOD, [CF_WARNING] = CF_DOUBTFUL, [CF_PROBLEM] = CF_BAD,
	};
	char escaped[CF_TEXT_SIZE];
	FILE *out = view->out;

	fprintf(out, "%s%-*s%s%-*s", cf_paint(view, styles[finding->verdict]), VERDICT_WIDTH,
		verdicts[finding->verdict], cf_paint(view, CF_PLAIN), CHECK_WIDTH, finding->check);
	if (finding->cpus)
		print_cpus(out, finding->cpus);
	fprintf(out, "%s\n", cf_escape(escaped, text, SIZE_MAX));
	if (finding->remedy)
		fprintf(out, "%*s-> %s\n", VERDICT_WIDTH + CHECK_WIDTH, "",
			cf_escape(escaped, finding->remedy, SIZE_MAX));
}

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

static int print_json(const struct cf_view *view, const struct cf_finding *finding,
		      const char *text)
{
	struct cf_json json = cf_json_begin(view, "finding");

	cf_json_add(&json, "check", json_object_new_string(finding->check));
	cf_json_add(&json, "verdict", json_object_new_string(verdicts[finding->verdict]));
	if (finding->cpus)
		add_cpus(&json, finding->cpus);
	cf_json_name(&json, "text", text, SIZE_MAX);
	if (finding->remedy)
		cf_json_name(&json, "remedy", finding->remedy, SIZE_MAX);
	return cf_json_end(&json);
}

void cf_found(struct cf_preflight *preflight, struct cf_finding finding, const char *format, ...)
{
	char text[CF_MAX_NAME];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);

	preflight->counts[finding.verdict]++;
	if (preflight->view.format == CF_FORMAT_TEXT)
		print_text(&preflight->view, &finding, text);
	else if (print_json(&preflight->view, &finding, text))
		preflight->failed = true;
}

static const char *plural(unsigned int count)
{
	return count == 1 ? "" : "s";
}

void cf_conclude(struct cf_preflight *preflight)
{
	unsigned int problems = preflight->counts[CF_PROBLEM];
	unsigned int warnings = preflight->counts[CF_WARNING];
	unsigned int unknowns = preflight->counts[CF_UNSURE];
	struct cf_json json;

	if (preflight->view.format == CF_FORMAT_TEXT) {
		fprintf(preflight->view.out, "\n%s: %u problem%s, %u warning%s, %u unknown\n",
			problems ? "Not ready" : "Ready", problems, plural(problems), warnings,
			plural(warnings), unknowns);
		return;
	}

	json = cf_json_begin(&preflight->view, "status");
	cf_json_add(&json, "ready", json_object_new_boolean(!problems));
	cf_json_add(&json, "problems", json_object_new_int64(problems));
	cf_json_add(&json, "warnings", json_object_new_int64(warnings));
	cf_json_add(&json, "unknowns", json_object_new_int64(unknowns));
	if (cf_json_end(&json))
		preflight->failed = true;
}
