// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli.h"

enum { OPTION_ADDRESS = OPTION_OWN, OPTION_LAST };

static u64 address, newest = 20;

static int object_parse(int option, const char *value)
{
	const char *rest = value;

	if (option == OPTION_ADDRESS)
		return parse_address(value, &address);
	if (parse_decimal(&rest, UINT64_MAX, &newest) || *rest || !newest)
		return cf_fail("--last %s: give a number of events", value);
	return 0;
}

static int object_print(struct cf_view *view)
{
	return cf_object(view, address, newest);
}

static int check_options(const struct arguments *arguments)
{
	if (!address)
		return cf_fail("give --address");
	if (!arguments->formatter->object)
		return cf_fail("--format addresses: an object's history is text or json");
	return 0;
}

static enum status object_run(const struct arguments *arguments)
{
	return check_options(arguments) ? misused() : view_tail_of_source(arguments, object_print);
}

const struct command object_command = {
	.name = "object",
	.summary = "who allocated and freed the memory at an address",
	.help = "Usage: cpuflight object [OPTION]... [SOURCE] --address A\n"
		"\n"
		"Lists the allocations and frees of the slab object or the page that has an address\n"
		"in it. Each has its caller, and its whole stack if the trace goes back so far.\n"
		"\n"
		"  --address A      a kernel address, in hexadecimal\n"
		"  --last N         the newest N events (the default is 20)\n"
		CODE_HELP
		DECODER_HELP
		"  --format FORMAT  text (the default), or json for JSON Lines\n"
		DEBUGINFO_HELP
		PAGER_HELP
		"\n"
		"Example: cpuflight object vmcore --address ffff888104786788\n",
	.options = (const struct option[]) {
		{ "address", required_argument, NULL, OPTION_ADDRESS },
		{ "last", required_argument, NULL, OPTION_LAST },
		CODE_ROW, INCIDENT_ROW, DECODER_ROW, FORMAT_ROW,
		VMLINUX_ROW, DEBUGINFO_ROW, NO_PAGER_ROW, HELP_ROW,
		{}
	},
	.takes_source = true,
	.parse = object_parse,
	.run = object_run,
};
