// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "import/import.h"

enum { OPTION_PT = OPTION_OWN, OPTION_OPENCSD, OPTION_IMAGE, OPTION_KALLSYMS, OPTION_CPU_MODEL };

static struct cf_import import;

static int parse_image(const char *value)
{
	/* The file's own name may have an @ in it. */
	const char *at = strrchr(value, '@');
	struct cf_image_file image = {};
	char *end = NULL;

	errno = 0;
	if (at && at != value && isxdigit((u8)at[1]))
		image.address = strtoull(at + 1, &end, 16);
	if (!end || *end || errno)
		return cf_fail("--image %s: give FILE@ADDRESS, with the address in hex", value);

	if (vec_append(&import.images, &image, 1))
		return -1;
	vec_last(&import.images)->path = strndup(value, at - value);
	return vec_last(&import.images)->path ? 0 : cf_no_memory();
}

static int parse_cpu_model(const char *value)
{
	const char *rest = value;
	u64 family, model, stepping = 0;

	if (parse_decimal(&rest, UINT16_MAX, &family) || *rest++ != '/' ||
	    parse_decimal(&rest, UINT8_MAX, &model) ||
	    (*rest && (*rest++ != '/' || parse_decimal(&rest, UINT8_MAX, &stepping) || *rest)))
		return cf_fail("--cpu-model %s: give FAMILY/MODEL/STEPPING in decimal, such as 6/85/4",
			       value);

	import.settings.family = family;
	import.settings.model = model;
	import.settings.stepping = stepping;
	return 0;
}

static int import_parse(int option, const char *value)
{
	switch (option) {
	case OPTION_PT:
		if (import.trace)
			return cf_fail("give --pt once: an import is the trace of one CPU");
		import.trace = value;
		return 0;
	case OPTION_OPENCSD:
		if (import.directory)
			return cf_fail("give --opencsd once");
		import.directory = value;
		return 0;
	case OPTION_IMAGE:
		return parse_image(value);
	case OPTION_KALLSYMS:
		import.kallsyms = value;
		return 0;
	default:
		return parse_cpu_model(value);
	}
}

static int check_input(const void *arguments, const char *path)
{
	return check_not_output(arguments, path);
}

static int check_usage(void)
{
	if (!import.trace == !import.directory)
		return cf_fail("give --pt FILE or else --opencsd DIR");
	if (import.directory && (import.images.count || import.settings.family))
		return cf_fail("--image and --cpu-model are for --pt: a snapshot describes itself");
	return 0;
}

static int write_capture(const void *capture, FILE *file)
{
	const struct arguments *arguments = import.context;

	return cf_capture_write(capture, &arguments->cpus, file);
}

static enum status import_run(const struct arguments *arguments)
{
	struct cf_capture capture = {};
	int err;

	if (check_usage())
		return misused();

	import.check_input = check_input;
	import.context = arguments;
	err = (import.trace ? cf_import_pt : cf_import_opencsd)(&capture, &import) ?:
	      check_not_terminal(arguments) ?: write_file(arguments, write_capture, &capture);
	cf_capture_free(&capture);
	return err ? failed() : STATUS_DONE;
}

const struct command import_command = {
	.name = "import",
	.summary = "make a capture of a raw Intel PT trace, or of an OpenCSD snapshot",
	.help = "Usage: cpuflight import --pt FILE [OPTION]... -o FILE|-\n"
		"       cpuflight import --opencsd DIR [--kallsyms FILE] -o FILE|-\n"
		"\n"
		"Makes a capture of a raw Intel PT trace, which becomes CPU 0, or of the\n"
		"ETMv4 and ETE traces in a directory that has a snapshot.ini.\n"
		"\n"
		"  --image FILE@HEXADDR  raw code, and the address of its first byte; repeatable\n"
		"  --kallsyms FILE       symbols, as in /proc/kallsyms, System.map or nm's output\n"
		"  --cpu-model F/M/S     the Intel processor, for its errata\n"
		"\n"
		"Example: cpuflight import --pt trace.pt --image text.bin@401000 -o trace.cpuflight\n",
	.options = (const struct option[]) {
		{ "pt", required_argument, NULL, OPTION_PT },
		{ "opencsd", required_argument, NULL, OPTION_OPENCSD },
		{ "image", required_argument, NULL, OPTION_IMAGE },
		{ "kallsyms", required_argument, NULL, OPTION_KALLSYMS },
		{ "cpu-model", required_argument, NULL, OPTION_CPU_MODEL },
		OUTPUT_ROW, HELP_ROW,
		{}
	},
	.writes_file = true,
	.parse = import_parse,
	.run = import_run,
};
