// SPDX-License-Identifier: GPL-2.0-or-later
/* The options by which show and stat choose a part of the history. */
#include <string.h>

#include "query.h"

#define DEFAULT_WINDOW_NS	100000
#define MAX_VALUE_SIZE		128

/* The kernel keeps so much of a thread's name. */
#define MAX_COMM		15

struct cf_query query;
static bool follows_task;

static int parse_last(const char *value)
{
	const char *rest = value;

	query.last_ns = 0;
	if (!parse_decimal(&rest, UINT64_MAX, &query.last_lines) && !*rest && query.last_lines)
		return 0;

	query.last_lines = 0;
	if (parse_duration(value, &query.last_ns))
		return cf_fail("--last %s: give a number of lines, or a time in ns, us, ms or s",
			       value);
	return 0;
}

static int refuse_instant(const char *option, const char *value)
{
	return cf_fail("%s %s: give a log time such as 12.345678, a time such as -20us, or a counter value",
		       option, value);
}

static int parse_around(const char *value)
{
	const char *comma = strchrnul(value, ',');
	char instant[MAX_VALUE_SIZE];

	query.around_ns = DEFAULT_WINDOW_NS;
	snprintf(instant, sizeof(instant), "%.*s", (int)min_u64(comma - value, INT32_MAX), value);
	if (comma - value >= MAX_VALUE_SIZE || parse_instant(instant, &query.around))
		return refuse_instant("--around", value);
	if (*comma && parse_duration(comma + 1, &query.around_ns))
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

static int parse_pid(const char *value)
{
	if (query.filter.has_pid)
		return cf_fail("--pid: give it once");
	query.filter.has_pid = true;
	follows_task = !strcmp(value, "current");
	query.filter.pid = host.pid;
	return follows_task ? check_current_task("--pid") :
			      parse_number("--pid", value, 0, &query.filter.pid);
}

static int add_glob(const char *option, const char *glob, struct cf_globs *globs)
{
	if (globs->count == CF_MAX_GLOBS)
		return cf_fail("%s: give it at most %d times", option, CF_MAX_GLOBS);
	globs->data[globs->count++] = glob;
	return 0;
}

/* The kernel's names have none of these, so such a pattern would quietly match nothing. */
static int add_function(const char *option, const char *value, struct cf_globs *globs)
{
	if (!*value || strpbrk(value, ", +("))
		return cf_fail("%s %s: give one function's name or a glob, and repeat the option for more",
			       option, value);
	return add_glob(option, value, globs);
}

/* As modprobe takes a name, or as a backtrace has it */
static int add_module(const char *value)
{
	static char names[CF_MAX_GLOBS + 1][MAX_VALUE_SIZE];
	char *name = names[query.filter.modules.count];
	size_t size = strlen(value);
	bool in_class = false;

	if (!size || size >= MAX_VALUE_SIZE || strpbrk(value, ", /"))
		return cf_fail("--module %s: give one module's name or a glob, and repeat the option for more",
			       value);
	memcpy(name, value, size + 1);
	if (size > strlen(".ko") && !strcmp(name + size - strlen(".ko"), ".ko"))
		name[size - strlen(".ko")] = '\0';
	if (*name == '[' && strchr(name, ']') == name + size - 1) {
		name[size - 1] = '\0';
		name++;
	}
	for (char *at = name; *at; at++) {
		in_class = *at == '[' || (in_class && *at != ']');
		if (*at == '-' && !in_class)
			*at = '_';
	}
	return add_glob("--module", name, &query.filter.modules);
}

static int add_comm(const char *value)
{
	static char names[CF_MAX_GLOBS + 1][MAX_COMM + 1];
	char *name = names[query.filter.comms.count];

	if (!*value)
		return cf_fail("--comm: give a thread's name or a glob");
	if (strpbrk(value, "*?[\\"))
		return add_glob("--comm", value, &query.filter.comms);
	snprintf(name, sizeof(*names), "%.*s", MAX_COMM, value);
	return add_glob("--comm", name, &query.filter.comms);
}

int query_parse(int option, const char *value)
{
	switch (option) {
	case OPTION_LAST:
		return parse_last(value);
	case OPTION_AROUND:
		return parse_around(value);
	case OPTION_SINCE:
		return parse_instant(value, &query.since) ? refuse_instant("--since", value) : 0;
	case OPTION_UNTIL:
		return parse_instant(value, &query.until) ? refuse_instant("--until", value) : 0;
	case OPTION_PID:
		return parse_pid(value);
	case OPTION_COMM:
		return add_comm(value);
	case OPTION_FUNCTION:
		return add_function("--function", value, &query.filter.functions);
	case OPTION_MODULE:
		return add_module(value);
	case OPTION_HIDE:
		return add_function("--hide", value, &query.filter.hidden);
	case OPTION_DEPTH:
		return parse_number("--depth", value, 1, &query.filter.depth);
	default:
		query.untrimmed = true;
		return 0;
	}
}

int query_check(struct arguments *arguments)
{
	if (query.around.kind && (query.since.kind || query.until.kind))
		return cf_fail("--around, and --since or --until, each choose a window: give one");
	if (cf_has_window(&query) && query.last_ns)
		return cf_fail("%s and --last with a time each choose a window: give one",
			       query.around.kind ? "--around" :
			       query.since.kind ? "--since" : "--until");

	/* Every CPU has an idle thread of its own, with the same number. */
	if (!follows_task || host.pid || arguments->cpu_list)
		return 0;
	arguments->cpu_list = "current";
	return parse_cpu_list(arguments->cpu_list, &arguments->cpus);
}

static void check_known(const struct cf_functions *functions, const char *glob, bool is_module)
{
	struct suggestion suggestion = suggest_for(glob, strlen(glob));
	const struct cf_globs one = { { glob }, 1 };

	vec_for_each(function, &functions->list) {
		if ((is_module ? cf_globs_match_module : cf_globs_match_name)(&one, function))
			return;
	}
	vec_for_each(function, &functions->list) {
		if (!is_module || *function->module)
			suggest_consider(&suggestion,
					 is_module ? function->module : function->name);
	}

	cf_error_set(is_module ? "the recording has no such module, so it may be built in" :
				 "the recording has no such function, so it may have been inlined");
	fail_suggesting(&suggestion, "");
	cf_warn("%s %s: %s", is_module ? "--module" : "--function", glob, cf_error());
}

void query_check_names(const struct cf_view *view)
{
	const struct cf_functions *functions = &view->recording->decoding.functions;

	for (size_t i = 0; i < query.filter.functions.count; i++)
		check_known(functions, query.filter.functions.data[i], false);
	for (size_t i = 0; i < query.filter.modules.count; i++)
		check_known(functions, query.filter.modules.data[i], true);
}
