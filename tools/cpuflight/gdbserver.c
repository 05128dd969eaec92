// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/scratch.h"
#include "cli.h"
#include "gdb/server.h"

static struct cf_link gdb;
static char directory[PATH_MAX];
static bool only_certain;

static int gdbserver_parse(int option, const char *value)
{
	only_certain = true;
	return 0;
}

static void clean_up(int number)
{
	remove_tree(AT_FDCWD, directory);
	raise(number);
}

static int serve(struct cf_view *view)
{
	const struct cf_gdb_options options = { view->debuginfo, directory, only_certain };
	char pattern[PATH_MAX];
	int err;

	snprintf(pattern, sizeof(pattern), "%s/cpuflight-XXXXXX", cf_scratch_directory());
	if (!mkdtemp(pattern) || !realpath(pattern, directory))
		return cf_fail("cannot make a directory in %s: %m", cf_scratch_directory());
	on_fatal_signals(clean_up);

	view->formatter = NULL;
	err = cf_say_filter(view) ?: cf_gdb_serve(&gdb, view->recording, &options);
	remove_tree(AT_FDCWD, directory);
	return err;
}

static int check_streams(const struct arguments *arguments)
{
	if (host.has_pager)
		return cf_fail("gdbserver talks to gdb on standard input and output, which the crash utility has; run it from gdb");
	if (arguments->source && !strcmp(arguments->source, "-"))
		return cf_fail("-: standard input is for gdb, so give the source's name");
	if (isatty(STDIN_FILENO))
		return cf_fail("gdb runs this command, by: target remote | cpuflight gdbserver SOURCE");
	return 0;
}

/* The link comes first, since a large dump takes longer to open than gdb would wait. */
static enum status gdbserver_run(const struct arguments *arguments)
{
	enum status status;

	if (check_streams(arguments))
		return misused();
	if (cf_link_open(&gdb, STDIN_FILENO, STDOUT_FILENO))
		return failed();
	status = view_source(arguments, serve);
	cf_link_close(&gdb);
	return status;
}

const struct command gdbserver_command = {
	.name = "gdbserver",
	.summary = "let gdb step through the history, backwards from the crash",
	.help = "Usage: cpuflight gdbserver [OPTION]... [SOURCE]\n"
		"\n"
		"Speaks gdb's remote protocol on standard input and output. gdb starts at the crash,\n"
		"and can step and continue in both directions, with breakpoints and watchpoints.\n"
		"\n"
		"  --certain        give gdb no value that is only assumed\n"
		SOURCE_HELP
		"  --vmlinux FILE   give gdb this kernel, and the modules of a build tree round it\n"
		"  --debuginfo DIR  or the kernel and modules in DIR; /usr/lib/debug is searched too\n"
		"\n"
		"Example, in gdb: target remote | cpuflight gdbserver vmcore\n",
	.options = (const struct option[]) {
		{ "certain", no_argument, NULL, OPTION_OWN },
		CPU_ROW, CODE_ROW, INCIDENT_ROW, VMLINUX_ROW, DEBUGINFO_ROW, HELP_ROW,
		{}
	},
	.takes_source = true,
	.parse = gdbserver_parse,
	.run = gdbserver_run,
};
