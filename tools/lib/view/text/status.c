// SPDX-License-Identifier: GPL-2.0-or-later
/* The findings of status as text. */
#include <stdio.h>

#include "view/text/text.h"

#define VERDICT_WIDTH	9
#define CHECK_WIDTH	15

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

int cf_text_finding(const struct cf_view *view, const struct cf_finding *finding, const char *text)
{
	static const enum cf_style styles[] = {
		[CF_OK] = CF_GOOD, [CF_WARNING] = CF_DOUBTFUL, [CF_PROBLEM] = CF_BAD,
	};
	char escaped[CF_TEXT_SIZE];
	FILE *out = view->out;

	fprintf(out, "%s%-*s%s%-*s", cf_paint(view, styles[finding->verdict]), VERDICT_WIDTH,
		cf_verdict_name(finding->verdict), cf_paint(view, CF_PLAIN), CHECK_WIDTH,
		finding->check);
	if (finding->cpus)
		print_cpus(out, finding->cpus);
	fprintf(out, "%s\n", cf_escape(escaped, text, SIZE_MAX));
	if (finding->remedy)
		fprintf(out, "%*s-> %s\n", VERDICT_WIDTH + CHECK_WIDTH, "",
			cf_escape(escaped, finding->remedy, SIZE_MAX));
	return 0;
}

static const char *plural_suffix(unsigned int count)
{
	return count == 1 ? "" : "s";
}

int cf_text_conclusion(const struct cf_view *view, const unsigned int counts[CF_NR_VERDICTS])
{
	unsigned int problems = counts[CF_PROBLEM], warnings = counts[CF_WARNING];

	fprintf(view->out, "\n%s: %u problem%s, %u warning%s, %u unknown\n",
		problems ? "Not ready" : "Ready", problems, plural_suffix(problems), warnings,
		plural_suffix(warnings), counts[CF_UNSURE]);
	return 0;
}
