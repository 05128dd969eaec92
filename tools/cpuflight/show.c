// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>

#include "cli.h"

enum { OPTION_LEVEL = OPTION_OWN, OPTION_LAST, OPTION_UNTRIMMED };

static struct cf_show_options options;

static int parse_last(const char *value)
{
	static const struct {
		const char *name;
		double ns;
	} units[] = { { "ns", 1 }, { "us", 1e3 }, { "ms", 1e6 }, { "s", 1e9 } };
	const char *unit = value;
	double number;

	options.last_ns = 0;
	if (!parse_decimal(&unit, UINT64_MAX, &options.last_lines) && !*unit && options.last_lines)
		return 0;

	options.last_lines = 0;
	number = strtod(value, (char **)&unit);
	unit += strspn(unit, " ");
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		double ns = number * units[i].ns;

		if (!strcmp(unit, units[i].name) && ns >= 1 && ns < (double)INT64_MAX) {
			options.last_ns = (u64)ns;
			return 0;
		}
	}
	return cf_fail("--last %s: give a number of lines, or a time in ns, us, ms or s", value);
}

static int parse(int option, const char *value)
{
	static const char * const levels[] = {
		[CF_LEVEL_CALLS] = "calls",
		[CF_LEVEL_BRANCHES] = "branches",
		[CF_LEVEL_INSNS] = "insns",
	};
	int level;

	switch (option) {
	case OPTION_LEVEL:
		level = parse_choice("--level", value, levels, ARRAY_SIZE(levels));
		options.level = level;
		return level < 0 ? -1 : 0;
	case OPTION_LAST:
		return parse_last(value);
	default:
		options.untrimmed = true;
		return 0;
	}
}

static int print(struct cf_view *view)
{
	return cf_show(view, &options);
}

static enum status run(const struct arguments *arguments)
{
	return view_source(arguments, print);
}

const struct command show_command = {
	.name = "show",
	.summary = "each CPU's history, as calls, branches or instructions",
	.help = "Usage: cpuflight show [OPTION]... [SOURCE]\n"
		"\n"
		"Prints each CPU's history, oldest first, up to the fault or the snapshot.\n"
		"\n"
		SOURCE_HELP
		"  --level LEVEL    calls (the default, with loops folded), branches or insns\n"
		"  --format FORMAT  text (the default), json for JSON Lines, or addresses\n"
		"  --last N|TIME    only each CPU's last N lines, or its last 20us, 1.5ms, ...\n"
		"  --untrimmed      go on through the fault handler and the recorder's own code\n"
		"\n"
		"Example: cpuflight show vmcore --cpu 3 --level insns --last 50\n",
	.options = (const struct option[]) {
		{ "cpu", required_argument, NULL, OPTION_CPU },
		{ "code", required_argument, NULL, OPTION_CODE },
		{ "incident", no_argument, NULL, OPTION_INCIDENT },
		{ "level", required_argument, NULL, OPTION_LEVEL },
		{ "format", required_argument, NULL, OPTION_FORMAT },
		{ "last", required_argument, NULL, OPTION_LAST },
		{ "untrimmed", no_argument, NULL, OPTION_UNTRIMMED },
		{ "help", no_argument, NULL, OPTION_HELP },
		{}
	},
	.takes_source = true,
	.parse = parse,
	.run = run,
};
