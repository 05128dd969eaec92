// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli.h"

enum { OPTION_LOG = OPTION_OWN, OPTION_REGISTERS };

static bool with_log, with_registers;

static int report_parse(int option, const char *value)
{
	with_log |= option == OPTION_LOG;
	with_registers |= option == OPTION_REGISTERS;
	return 0;
}

static int report_print(struct cf_view *view)
{
	view->with_registers = with_registers;
	return cf_report(view, with_log);
}

static enum status report_run(const struct arguments *arguments)
{
	if (!arguments->formatter->report_cpu) {
		cf_error_set("--format addresses: a report is text or json");
		return misused();
	}
	return view_tail_of_source(arguments, report_print);
}

const struct command report_command = {
	.name = "report",
	.summary = "one page: what stopped the trace, and each CPU's last steps",
	.help = "Usage: cpuflight report [OPTION]... [SOURCE]\n"
		"\n"
		"Prints what stopped the trace, and each CPU's last steps.\n"
		"\n"
		SOURCE_HELP
		DECODER_HELP
		"  --format FORMAT  text (the default), or json for JSON Lines\n"
		"  --log            add the end of the kernel log\n"
		"  --registers      add each CPU's registers\n"
		DEBUGINFO_HELP
		PAGER_HELP
		"\n"
		"Examples:\n"
		"  cpuflight report /var/crash/vmcore\n"
		"  cpuflight report --incident --log\n",
	.options = (const struct option[]) {
		CPU_ROW, CODE_ROW, INCIDENT_ROW, DECODER_ROW, FORMAT_ROW,
		{ "log", no_argument, NULL, OPTION_LOG },
		{ "registers", no_argument, NULL, OPTION_REGISTERS },
		VMLINUX_ROW, DEBUGINFO_ROW, NO_PAGER_ROW, HELP_ROW,
		{}
	},
	.takes_source = true,
	.parse = report_parse,
	.run = report_run,
};
