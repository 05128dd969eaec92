// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli.h"

enum { OPTION_BY = OPTION_OWN, OPTION_UNTRIMMED };

/* After those of enum cf_count_by */
#define BY_ENTRY	(CF_BY_FUNCTION + 1)

static int by = -1;
static bool untrimmed;

static int stat_parse(int option, const char *value)
{
	static const char * const subjects[] = {
		[CF_BY_THREAD] = "thread",
		[CF_BY_FUNCTION] = "function",
		[BY_ENTRY] = "entry",
	};

	if (option == OPTION_UNTRIMMED) {
		untrimmed = true;
		return 0;
	}
	by = parse_choice("--by", value, subjects, ARRAY_SIZE(subjects));
	return by < 0 ? -1 : 0;
}

static int stat_print(struct cf_view *view)
{
	cf_recording_expect_decoding(view->recording);
	return by == BY_ENTRY ? cf_stat_entries(view, untrimmed) : cf_stat(view, by, untrimmed);
}

static enum status stat_run(const struct arguments *arguments)
{
	if (by >= 0 && arguments->formatter->counts)
		return view_source(arguments, stat_print);

	cf_error_set(by < 0 ? "give --by thread, --by function or --by entry" :
			      "--format addresses: a table is text or json");
	return misused();
}

const struct command stat_command = {
	.name = "stat",
	.summary = "instructions, branches, calls and time, by thread, function or entry",
	.help = "Usage: cpuflight stat [OPTION]... [SOURCE] --by thread|function|entry\n"
		"\n"
		"Counts what each thread or function did in the history, the busiest first.\n"
		"\n"
		SOURCE_HELP
		DECODER_HELP
		"  --by WHAT        thread (and its contexts), function, or entry: each interrupt,\n"
		"                   fault and system call by its cause, with how long it took\n"
		"  --format FORMAT  text (the default), or json for JSON Lines\n"
		"  --untrimmed      count the fault handler and the recorder's own code too\n"
		PAGER_HELP
		"\n"
		"Example: cpuflight stat vmcore --cpu 3 --by function\n",
	.options = (const struct option[]) {
		CPU_ROW, CODE_ROW, INCIDENT_ROW, DECODER_ROW,
		{ "by", required_argument, NULL, OPTION_BY },
		FORMAT_ROW,
		{ "untrimmed", no_argument, NULL, OPTION_UNTRIMMED },
		NO_PAGER_ROW, HELP_ROW,
		{}
	},
	.takes_source = true,
	.parse = stat_parse,
	.run = stat_run,
};
