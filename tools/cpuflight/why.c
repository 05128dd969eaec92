// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli.h"

enum { OPTION_ADDRESS = OPTION_OWN, OPTION_LAST, OPTION_CERTAIN };

#define USUAL_WRITES	5
#define MAX_WRITES	1000

static u64 address, newest;
static bool is_certain;

static int why_parse(int option, const char *value)
{
	const char *rest = value;

	is_certain |= option == OPTION_CERTAIN;
	if (option == OPTION_ADDRESS)
		return parse_address(value, &address);
	if (option == OPTION_LAST &&
	    (parse_decimal(&rest, MAX_WRITES, &newest) || *rest || !newest))
		return cf_fail("--last %s: give a number of writes, up to %d", value, MAX_WRITES);
	return 0;
}

static int why_print(struct cf_view *view)
{
	return address ? cf_last_writes(view, address, newest ?: USUAL_WRITES, is_certain) :
			 cf_why(view, is_certain);
}

static int check_options(const struct arguments *arguments)
{
	if (newest && !address)
		return cf_fail("--last: it counts writes, so give --address too");
	if (!arguments->formatter->trail)
		return cf_fail("--format addresses: the answer is text or json");
	return 0;
}

static enum status why_run(const struct arguments *arguments)
{
	return check_options(arguments) ? misused() : view_tail_of_source(arguments, why_print);
}

const struct command why_command = {
	.name = "why",
	.summary = "where a crash's bad pointer came from, or who wrote to an address",
	.help = "Usage: cpuflight why [OPTION]... [SOURCE]\n"
		"\n"
		"Follows the bad pointer or return address of a crash back through its copies, to\n"
		"the store or the call that made it, on any CPU. A step that begins with\n"
		"\"probably\" is assumed, and so is a value that ends in ?.\n"
		"\n"
		"  --address A      instead, the last writes to this kernel address, in hexadecimal\n"
		"  --last N         with --address: the newest N (the default is 5)\n"
		"  --certain        leave out what is assumed\n"
		SOURCE_HELP
		DECODER_HELP
		"  --format FORMAT  text (the default), or json for JSON Lines\n"
		DEBUGINFO_HELP
		PAGER_HELP
		"\n"
		"Examples:\n"
		"  cpuflight why vmcore\n"
		"  cpuflight why vmcore --address ffff888104786788\n",
	.options = (const struct option[]) {
		{ "address", required_argument, NULL, OPTION_ADDRESS },
		{ "last", required_argument, NULL, OPTION_LAST },
		{ "certain", no_argument, NULL, OPTION_CERTAIN },
		CPU_ROW, CODE_ROW, INCIDENT_ROW, DECODER_ROW, FORMAT_ROW,
		VMLINUX_ROW, DEBUGINFO_ROW, NO_PAGER_ROW, HELP_ROW,
		{}
	},
	.takes_source = true,
	.parse = why_parse,
	.run = why_run,
};
