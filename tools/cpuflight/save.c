// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli.h"
#include "export/save.h"

enum { OPTION_NO_LOG = OPTION_OWN, OPTION_CODE_ONLY, OPTION_LAST };

static bool without_log, code_only;
static u64 last_ns;

static int save_parse(int option, const char *value)
{
	if (option == OPTION_LAST)
		return parse_duration(value, &last_ns) ?
		       cf_fail("--last %s: give a time in ns, us, ms or s", value) : 0;
	*(option == OPTION_NO_LOG ? &without_log : &code_only) = true;
	return 0;
}

static int write_code(const void *context, FILE *file)
{
	const struct cf_saving *saving = context;

	return cf_save_code(saving->capture, file);
}

static enum status open_code(const struct arguments *arguments, struct cf_capture *capture)
{
	if (arguments->source || host.memory)
		return open_source(arguments, capture, NULL);
	return check_for_source(arguments) ?: cf_source_copy_code(capture) ? failed() : STATUS_DONE;
}

static int write_capture(const void *saving, FILE *file)
{
	return cf_save(saving, file);
}

int save_capture(const struct arguments *arguments, const struct cf_saving *saving)
{
	return write_file(arguments, write_capture, saving);
}

static enum status save_run(const struct arguments *arguments)
{
	/* Each ring of a file is looked at only once, so it gains little by the heap. */
	struct cf_capture capture = { .spill.on_heap = arguments->source ? CF_HEAP_SHARE / 2 : 0 };
	struct cf_bulk bulk = {};
	const struct cf_saving saving = { &capture, &bulk, &arguments->cpus, without_log, last_ns };
	enum status status;

	if (code_only &&
	    (arguments->cpu_list || arguments->incident || arguments->code || last_ns)) {
		cf_error_set("--code-only saves no trace, so leave out --cpu, --incident, --code and --last");
		return misused();
	}
	if (check_no_input_is_output(arguments) || check_not_terminal(arguments))
		return failed();

	if (!code_only && !arguments->cpu_list && !arguments->code && !last_ns)
		capture.purpose = CF_READ_ALL;
	status = code_only ? open_code(arguments, &capture) :
			     open_source(arguments, &capture, &bulk);
	if (!status && !code_only && !arguments->incident && capture.purpose != CF_READ_ALL &&
	    capture.incidents.count)
		cf_warn("with --cpu, --code or --last the incidents are left out: save each with --incident=N");
	if (!status && write_file(arguments, code_only ? write_code : write_capture, &saving))
		status = failed();
	cf_bulk_close(&bulk);
	cf_capture_free(&capture);
	return status;
}

const struct command save_command = {
	.name = "save",
	.summary = "write a small capture that decodes on any machine",
	.help = "Usage: cpuflight save [OPTION]... [SOURCE] -o FILE|-\n"
		"\n"
		"Writes the trace, every incident, the kernel's code and symbols, and the end of\n"
		"the kernel log to a capture. No other memory goes into it, nor any trace of a\n"
		"KVM guest.\n"
		"\n"
		SOURCE_HELP
		"  --last TIME      only each CPU's last 20us, 1.5ms, ..., and a little more\n"
		"  --no-log         leave out the kernel log\n"
		"  --code-only      only the code and symbols, for this boot's snapshots and logs\n"
		"\n"
		"Example: cpuflight save /var/crash/vmcore -o crash.cpuflight\n",
	.options = (const struct option[]) {
		CPU_ROW, CODE_ROW, INCIDENT_ROW, OUTPUT_ROW,
		{ "last", required_argument, NULL, OPTION_LAST },
		{ "no-log", no_argument, NULL, OPTION_NO_LOG },
		{ "code-only", no_argument, NULL, OPTION_CODE_ONLY },
		HELP_ROW,
		{}
	},
	.takes_source = true,
	.writes_file = true,
	.parse = save_parse,
	.run = save_run,
};
