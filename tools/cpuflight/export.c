// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "cli.h"
#include "export/export.h"

enum { OPTION_KIND = OPTION_OWN, OPTION_LAST };
enum { PERF, PERFETTO, CHROME, RAW, NR_KINDS };

/* These are files, and the other kinds are directories. */
static const struct cf_timeline_format * const timelines[NR_KINDS] = {
	[PERFETTO] = &cf_timeline_perfetto,
	[CHROME] = &cf_timeline_chrome,
};

static const struct arguments *given;
static int kind = -1;
static u64 last_ns;

static int export_parse(int option, const char *value)
{
	static const char * const kinds[] = {
		[PERF] = "perf", [PERFETTO] = "perfetto", [CHROME] = "chrome", [RAW] = "raw",
	};

	if (option == OPTION_LAST)
		return parse_duration(value, &last_ns) ?
		       cf_fail("--last %s: give a time in ns, us, ms or s", value) : 0;
	kind = parse_choice("--format", value, kinds, ARRAY_SIZE(kinds));
	return kind < 0 ? -1 : 0;
}

static int export_to_file(const void *export, FILE *file)
{
	return cf_export_timeline(export, timelines[kind], file);
}

static int export_to_directory(const void *export, int directory)
{
	return (kind == PERF ? cf_export_perf : cf_export_raw)(export, directory);
}

static int write_export(struct cf_view *view)
{
	struct cf_export export = { view->recording, last_ns };

	if (cf_export_check(&export))
		return -1;
	cf_recording_expect_decoding(view->recording);
	return timelines[kind] ? write_file(given, export_to_file, &export) :
				 write_directory(given, export_to_directory, &export);
}

static enum status export_run(const struct arguments *arguments)
{
	if (kind < 0 || (!timelines[kind] && !strcmp(arguments->output, "-"))) {
		cf_error_set(kind < 0 ? "give --format perf, perfetto, chrome or raw" :
					"-o -: this format is a directory");
		return misused();
	}
	if (check_no_input_is_output(arguments) ||
	    (!timelines[kind] && check_new_directory(arguments->output)))
		return failed();
	given = arguments;
	return view_source(arguments, write_export);
}

const struct command export_command = {
	.name = "export",
	.summary = "write the history for perf, a timeline viewer, or a vendor's decoder",
	.help = "Usage: cpuflight export [OPTION]... [SOURCE] --format FORMAT -o PATH\n"
		"\n"
		"Writes the history in another tool's format.\n"
		"\n"
		SOURCE_HELP
		DECODER_HELP
		"  --format FORMAT  perf: a directory for perf script and perf report\n"
		"                   perfetto: a compact timeline for Perfetto\n"
		"                   chrome: a timeline in JSON, for speedscope and others\n"
		"                   raw: a directory for libipt's tools or OpenCSD's\n"
		"  --last TIME      only each CPU's last 20us, 1.5ms, ...\n"
		"\n"
		"Examples:\n"
		"  cpuflight export vmcore --format perf -o perf.data && perf script --call-trace\n"
		"  cpuflight export vmcore --format perfetto --last 10ms -o timeline.pftrace\n",
	.options = (const struct option[]) {
		CPU_ROW, CODE_ROW, INCIDENT_ROW, DECODER_ROW,
		{ "format", required_argument, NULL, OPTION_KIND },
		{ "last", required_argument, NULL, OPTION_LAST },
		OUTPUT_ROW, HELP_ROW,
		{}
	},
	.takes_source = true,
	.writes_file = true,
	.parse = export_parse,
	.run = export_run,
};
