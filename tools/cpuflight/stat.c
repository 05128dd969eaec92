// SPDX-License-Identifier: GPL-2.0-or-later
#include "query.h"

enum { OPTION_BY = OPTION_BEYOND_QUERY };

static int table = -1;

static int stat_parse(int option, const char *value)
{
	static const char * const subjects[] = {
		[CF_TABLE_THREADS] = "thread",
		[CF_TABLE_FUNCTIONS] = "function",
		[CF_TABLE_ENTRIES] = "entry",
		[CF_TABLE_CALLERS] = "caller",
		[CF_TABLE_PATHS] = "path",
	};

	if (option != OPTION_BY)
		return query_parse(option, value);
	table = parse_choice("--by", value, subjects, ARRAY_SIZE(subjects));
	return table < 0 ? -1 : 0;
}

static int stat_print(struct cf_view *view)
{
	query_check_names(view);
	return cf_stat(view, table, &query);
}

static int check_options(const struct arguments *arguments)
{
	const struct cf_filter *filter = &query.filter;
	bool is_of_calls = table == CF_TABLE_CALLERS || table == CF_TABLE_PATHS;

	if (table < 0)
		return cf_fail("give --by thread, function, entry, caller or path");
	if (!arguments->formatter->counts)
		return cf_fail("--format addresses: a table is text or json");
	if (query.last_lines)
		return cf_fail("--last %llu: give a time in ns, us, ms or s", query.last_lines);
	if (is_of_calls && !cf_picks_functions(filter))
		return cf_fail("--by caller and --by path compare calls: give --function or --module");
	if (table == CF_TABLE_ENTRIES && (cf_picks_functions(filter) || filter->hidden.count))
		return cf_fail("--function, --module and --hide: an entry is counted whole");
	if (filter->depth && (is_of_calls || !cf_picks_functions(filter)))
		return cf_fail("--depth: give it with --by thread or function, and --function or --module");
	return 0;
}

static enum status stat_run(const struct arguments *given)
{
	struct arguments arguments = *given;

	if (check_options(given) || query_check(&arguments))
		return misused();
	return view_source(&arguments, stat_print);
}

const struct command stat_command = {
	.name = "stat",
	.summary = "counts by thread, function or entry, and which call was different",
	.help = "Usage: cpuflight stat [OPTION]... [SOURCE] --by WHAT\n"
		"\n"
		"Counts what each thread or function did in the history, the busiest first.\n"
		"Or groups some functions' calls, the rarest first.\n"
		"\n"
		SOURCE_HELP
		DECODER_HELP
		"  --by WHAT        thread (and its contexts), or function;\n"
		"                   entry: each interrupt, fault and system call, and how long it took;\n"
		"                   caller or path: calls, by where they were made or which way they went\n"
		"  --format FORMAT  text (the default), or json for JSON Lines\n"
		"  --last TIME      only each CPU's last 20us, 1.5ms, ...\n"
		WINDOW_HELP
		THREAD_HELP
		"  --function GLOB  only these functions\n"
		"  --module GLOB    only these modules' functions\n"
		"  --hide GLOB      leave out these functions, and all that they call\n"
		"  --depth N        count N - 1 levels of what the chosen functions call, too\n"
		"  --untrimmed      count the fault handler and the recorder's own code too\n"
		DEBUGINFO_HELP
		PAGER_HELP
		"\n"
		"Examples:\n"
		"  cpuflight stat vmcore --cpu 3 --by function\n"
		"  cpuflight stat vmcore --by caller --function kfree\n"
		"  cpuflight stat vmcore --by path --module nvme\n",
	.options = (const struct option[]) {
		CPU_ROW, CODE_ROW, INCIDENT_ROW, DECODER_ROW,
		{ "by", required_argument, NULL, OPTION_BY },
		FORMAT_ROW,
		QUERY_ROWS,
		VMLINUX_ROW, DEBUGINFO_ROW, NO_PAGER_ROW, HELP_ROW,
		{}
	},
	.takes_source = true,
	.parse = stat_parse,
	.run = stat_run,
};
