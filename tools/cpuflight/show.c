// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "cli.h"

enum {
	OPTION_LEVEL = OPTION_OWN,
	OPTION_LAST,
	OPTION_AROUND,
	OPTION_PID,
	OPTION_FUNCTION,
	OPTION_HIDE,
	OPTION_DEPTH,
	OPTION_MERGE,
	OPTION_UNTRIMMED,
};

#define DEFAULT_WINDOW_NS	100000
#define MAX_VALUE_SIZE		128

static struct cf_show_options options;
static bool follows_task;

static int parse_last(const char *value)
{
	const char *rest = value;

	options.last_ns = 0;
	if (!parse_decimal(&rest, UINT64_MAX, &options.last_lines) && !*rest && options.last_lines)
		return 0;

	options.last_lines = 0;
	if (parse_duration(value, &options.last_ns))
		return cf_fail("--last %s: give a number of lines, or a time in ns, us, ms or s",
			       value);
	return 0;
}

static int parse_around(const char *value)
{
	const char *comma = strchrnul(value, ',');
	char instant[MAX_VALUE_SIZE];

	options.around_ns = DEFAULT_WINDOW_NS;
	snprintf(instant, sizeof(instant), "%.*s", (int)min_u64(comma - value, INT32_MAX), value);
	if (comma - value >= MAX_VALUE_SIZE || parse_instant(instant, &options.around))
		return cf_fail("--around %s: give a log time such as 12.345678, a time such as -20us, or a counter value",
			       value);
	if (*comma && parse_duration(comma + 1, &options.around_ns))
		return cf_fail("--around %s: after the comma, give a time in ns, us, ms or s",
			       value);
	return 0;
}

static int parse_number(const char *option, const char *value, u64 least, u32 *number)
{
	const char *rest = value;
	u64 parsed;

	if (parse_decimal(&rest, INT32_MAX, &parsed) || *rest || parsed < least)
		return cf_fail("%s %s: give a number from %llu to %d", option, value, least,
			       INT32_MAX);
	*number = parsed;
	return 0;
}

/* The kernel's names have none of these, so such a pattern would quietly match nothing. */
static int add_glob(const char *option, const char *value, struct cf_globs *globs)
{
	if (!*value || strpbrk(value, ", +("))
		return cf_fail("%s %s: give one function's name or a glob, and repeat the option for more",
			       option, value);
	if (globs->count == CF_MAX_GLOBS)
		return cf_fail("%s: give it at most %d times", option, CF_MAX_GLOBS);
	globs->data[globs->count++] = value;
	return 0;
}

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
		options.level = level;
		return level < 0 ? -1 : 0;
	case OPTION_LAST:
		return parse_last(value);
	case OPTION_AROUND:
		return parse_around(value);
	case OPTION_PID:
		if (options.filter.has_pid)
			return cf_fail("--pid: give it once");
		options.filter.has_pid = true;
		follows_task = !strcmp(value, "current");
		options.filter.pid = host.pid;
		return follows_task ? check_current_task("--pid") :
				      parse_number("--pid", value, 0, &options.filter.pid);
	case OPTION_FUNCTION:
		return add_glob("--function", value, &options.filter.functions);
	case OPTION_HIDE:
		return add_glob("--hide", value, &options.filter.hidden);
	case OPTION_DEPTH:
		return parse_number("--depth", value, 1, &options.filter.depth);
	case OPTION_MERGE:
		options.merge = true;
		return 0;
	default:
		options.untrimmed = true;
		return 0;
	}
}

static void check_known(const struct cf_functions *functions, const char *glob)
{
	struct suggestion suggestion = suggest_for(glob, strlen(glob));
	const struct cf_globs one = { { glob }, 1 };

	vec_for_each(function, &functions->list) {
		if (cf_globs_match(&one, function))
			return;
	}
	vec_for_each(function, &functions->list)
		suggest_consider(&suggestion, function->name);

	cf_error_set("the recording has no such function, so it may have been inlined");
	fail_suggesting(&suggestion, "");
	cf_warn("--function %s: %s", glob, cf_error());
}

static int show_print(struct cf_view *view)
{
	for (size_t i = 0; i < options.filter.functions.count; i++)
		check_known(&view->recording->decoding.functions, options.filter.functions.data[i]);
	return cf_show(view, &options);
}

static int check_options(const struct arguments *arguments)
{
	if (options.filter.depth && options.level != CF_LEVEL_CALLS)
		return cf_fail("--depth: only the level of calls has one");
	if (options.level == CF_LEVEL_SWITCHES &&
	    (options.filter.functions.count || options.filter.hidden.count))
		return cf_fail("--function and --hide: the level of switches has no functions");
	if (options.level == CF_LEVEL_SWITCHES && !arguments->formatter->timeslice)
		return cf_fail("--format addresses: the level of switches is text or json");
	if (options.around.kind && options.last_ns)
		return cf_fail("--around and --last with a time each choose a window: give one");
	if (options.merge && !arguments->formatter->coverage)
		return cf_fail("--merge: the format of addresses cannot say whose each one is");
	return 0;
}

static enum status show_run(const struct arguments *given)
{
	struct arguments arguments = *given;

	if (check_options(given))
		return misused();

	/* Every CPU has an idle thread of its own, with the same number. */
	if (follows_task && !host.pid && !given->cpu_list) {
		arguments.cpu_list = "current";
		if (parse_cpu_list(arguments.cpu_list, &arguments.cpus))
			return failed();
	}
	if ((options.last_lines || options.last_ns) && !options.around.kind &&
	    options.level != CF_LEVEL_SWITCHES)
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
		"  --around TIME[,WINDOW]\n"
		"                   only WINDOW (100us) either side of TIME: 12.345678 as in the kernel\n"
		"                   log, -20us as in our own lines, or a value of the counter\n"
		"  --pid N          only this thread\n"
		"  --function GLOB  only calls of these functions, and their callers\n"
		"  --hide GLOB      leave out these functions, and all that they call\n"
		"  --depth N        only N levels of calls, counted from any --function\n"
		"  --merge          all CPUs in one list, on the kernel log's clock\n"
		"  --untrimmed      go on through the fault handler and the recorder's own code\n"
		DEBUGINFO_HELP
		PAGER_HELP
		"\n"
		"Examples:\n"
		"  cpuflight show vmcore --cpu 3 --level insns --last 50\n"
		"  cpuflight show vmcore --merge --function 'kfree*'\n"
		"  cpuflight show vmcore --pid 412 --around 12.345678,20us\n",
	.options = (const struct option[]) {
		CPU_ROW, CODE_ROW, INCIDENT_ROW, DECODER_ROW,
		{ "level", required_argument, NULL, OPTION_LEVEL },
		FORMAT_ROW,
		{ "last", required_argument, NULL, OPTION_LAST },
		{ "around", required_argument, NULL, OPTION_AROUND },
		{ "pid", required_argument, NULL, OPTION_PID },
		{ "function", required_argument, NULL, OPTION_FUNCTION },
		{ "hide", required_argument, NULL, OPTION_HIDE },
		{ "depth", required_argument, NULL, OPTION_DEPTH },
		{ "merge", no_argument, NULL, OPTION_MERGE },
		{ "untrimmed", no_argument, NULL, OPTION_UNTRIMMED },
		VMLINUX_ROW, DEBUGINFO_ROW, NO_PAGER_ROW, HELP_ROW,
		{}
	},
	.takes_source = true,
	.parse = show_parse,
	.run = show_run,
};
