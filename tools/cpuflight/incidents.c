// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli.h"

static enum status incidents_run(const struct arguments *arguments)
{
	struct cf_view view = {
		.formatter = arguments->formatter, .has_colour = wants_colour(), .out = stdout,
	};
	struct cf_capture capture = {};
	enum status status;

	if (!arguments->formatter->incidents) {
		cf_error_set("--format addresses: the list is text or json");
		return misused();
	}

	status = check_for_source(arguments);
	if (!status && (cf_source_list_incidents(&capture, arguments->source, host.memory) ||
			cf_check_memory() || view.formatter->incidents(&view, &capture)))
		status = failed();
	cf_capture_free(&capture);
	return status;
}

const struct command incidents_command = {
	.name = "incidents",
	.summary = "list the events that the kernel survived, whose trace was kept",
	.help = "Usage: cpuflight incidents [OPTION]... [SOURCE]\n"
		"\n"
		"Lists the incidents, the oldest first. The other commands read one of them with\n"
		"--incident=N.\n"
		"\n"
		"  --format FORMAT  text (the default), or json for JSON Lines\n"
		"\n"
		"Example: cpuflight incidents /var/crash/vmcore\n",
	.options = (const struct option[]) {
		FORMAT_ROW, HELP_ROW,
		{}
	},
	.takes_source = true,
	.run = incidents_run,
};
