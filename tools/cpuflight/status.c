// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli.h"
#include "preflight/preflight.h"

static enum status status_run(const struct arguments *arguments)
{
	struct cf_preflight preflight = {
		.view.formatter = arguments->formatter,
		.view.has_colour = wants_colour(),
		.view.out = stdout,
	};

	if (!arguments->formatter->finding) {
		cf_error_set("--format addresses: the status is text or json");
		return misused();
	}

	if (cf_preflight(&preflight))
		return failed();
	if (preflight.no_hardware)
		return STATUS_NO_HARDWARE;
	return preflight.counts[CF_PROBLEM] ? STATUS_FAILED : STATUS_DONE;
}

const struct command status_command = {
	.name = "status",
	.summary = "is it recording, and would a crash now leave a usable trace?",
	.help = "Usage: cpuflight status [OPTION]...\n"
		"\n"
		"Checks the hardware, the module, each CPU, kdump and its programs, and gives\n"
		"a remedy for whatever is amiss. Exits with 0 if the machine is ready, 1 if\n"
		"it is not, and 3 if it has no trace hardware.\n"
		"\n"
		"  --format FORMAT  text (the default), or json for JSON Lines\n"
		"\n"
		"Example: cpuflight status --format json\n",
	.options = (const struct option[]) {
		FORMAT_ROW, HELP_ROW,
		{}
	},
	.run = status_run,
};
