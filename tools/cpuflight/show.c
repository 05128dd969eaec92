// SPDX-License-Identifier: GPL-2.0-or-later
#include "query.h"

enum { OPTION_LEVEL = OPTION_BEYOND_QUERY, OPTION_MERGE, OPTION_VALUES, OPTION_CERTAIN };

static int show_parse(int option, const char *value)
{
	static const char * const levels[] = {
		[CF_LEVEL_CALLS] = "calls",
		[CF_LEVEL_BRANCHES] = "branches",
		[CF_LEVEL_INSNS] = "insns",
		[CF_LEVEL_SWITCHES] = "switches",
	};
	int level;

	switch (option) {
	case OPTION_LEVEL:
		level = parse_choice("--level", value, levels, ARRAY_SIZE(levels));
		query.level = level;
		return level < 0 ? -1 : 0;
	case OPTION_MERGE:
		query.merge = true;
		return 0;
	case OPTION_VALUES:
		query.values = true;
		return 0;
	case OPTION_CERTAIN:
		query.certain = true;
		return 0;
	default:
		return query_parse(option, value);
	}
}

static int show_print(struct cf_view *view)
{
	query_check_names(view);
	return cf_show(view, &query);
}

static int check_options(const struct arguments *arguments)
{
	if (query.filter.depth && query.level != CF_LEVEL_CALLS)
		return cf_fail("--depth: only the level of calls has one");
	if (query.level == CF_LEVEL_SWITCHES &&
	    (cf_picks_functions(&query.filter) || query.filter.hidden.count))
		return cf_fail("--function, --module and --hide: the level of switches has no functions");
	if (query.level == CF_LEVEL_SWITCHES && !arguments->formatter->timeslice)
		return cf_fail("--format addresses: the level of switches is text or json");
	if (query.merge && !arguments->formatter->coverage)
		return cf_fail("--merge: the format of addresses cannot say whose each one is");
	if (query.certain && !query.values)
		return cf_fail("--certain: it chooses among values, so give --values too");
	if (query.values && query.level == CF_LEVEL_SWITCHES)
		return cf_fail("--values: the level of switches has none");
	if (query.values && !arguments->formatter->shows_values)
		return cf_fail("--values: the format of addresses has none; use text or json");
	return 0;
}

static enum status show_run(const struct arguments *given)
{
	struct arguments arguments = *given;

	if (check_options(given) || query_check(&arguments))
		return misused();
	if ((query.last_lines || query.last_ns) && !cf_has_window(&query) &&
	    query.level != CF_LEVEL_SWITCHES)
		return view_tail_of_source(&arguments, show_print);
	return view_source(&arguments, show_print);
}

const struct command show_command = {
	.name = "show",
	.summary = "each CPU's history, as calls, branches or instructions",
	.help = "Usage: cpuflight show [OPTION]... [SOURCE]\n"
		"\n"
		"Prints each CPU's history, oldest first, up to the fault or the snapshot.\n"
		"\n"
		SOURCE_HELP
		DECODER_HELP
		"  --level LEVEL    calls (the default, with loops folded), branches, insns, or\n"
		"                   switches for who ran when, further back than the trace\n"
		"  --format FORMAT  text (the default), json for JSON Lines, or addresses\n"
		"  --last N|TIME    only each CPU's last N lines, or its last 20us, 1.5ms, ...\n"
		WINDOW_HELP
		THREAD_HELP
		"  --function GLOB  only calls of these functions, and their callers\n"
		"  --module GLOB    only these modules' functions and what they call, with no callers\n"
		"  --hide GLOB      leave out these functions, and all that they call\n"
		"  --depth N        only N levels of calls, counted from any --function\n"
		"  --merge          all CPUs in one list, on the kernel log's clock\n"
		"  --values         add arguments and results, or each instruction's operands;\n"
		"                   one that ends in ? is assumed, and loops are not folded\n"
		"  --certain        with --values: leave out those that are assumed\n"
		"  --untrimmed      go on through the fault handler and the recorder's own code\n"
		DEBUGINFO_HELP
		PAGER_HELP
		"\n"
		"Examples:\n"
		"  cpuflight show vmcore --cpu 3 --level insns --last 50\n"
		"  cpuflight show vmcore --cpu 3 --values --last 50\n"
		"  cpuflight show vmcore --merge --function 'kfree*'\n"
		"  cpuflight show vmcore --pid 412 --around 12.345678,20us\n",
	.options = (const struct option[]) {
		CPU_ROW, CODE_ROW, INCIDENT_ROW, DECODER_ROW,
		{ "level", required_argument, NULL, OPTION_LEVEL },
		FORMAT_ROW,
		QUERY_ROWS,
		{ "merge", no_argument, NULL, OPTION_MERGE },
		{ "values", no_argument, NULL, OPTION_VALUES },
		{ "certain", no_argument, NULL, OPTION_CERTAIN },
		VMLINUX_ROW, DEBUGINFO_ROW, NO_PAGER_ROW, HELP_ROW,
		{}
	},
	.takes_source = true,
	.parse = show_parse,
	.run = show_run,
};
