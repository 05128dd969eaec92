// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Runs a command, and takes a snapshot at its failing system call or at its end. A snapshot
 * changes no setting and takes no incident's room, so there is nothing to undo.
 */
#include <sched.h>
#include <sys/stat.h>

#include "base/errnos.h"
#include "export/save.h"
#include "preflight/preflight.h"
#include "query.h"
#include "tracee.h"

/* The kernel gives the first PID namespace this inode. */
#define FIRST_PID_NAMESPACE	0xeffffffc

enum { OPTION_ERRNO = OPTION_BEYOND_QUERY, OPTION_SKIP, OPTION_FULL };

static struct tracee tracee;
static bool is_full, has_query;

static int parse_errno(const char *value)
{
	const char *name = value + (*value == '-'), *rest = name;
	struct suggestion suggestion = suggest_for(name, strlen(name));
	u64 number;

	if (parse_decimal(&rest, CF_MAX_ERRNO, &number) || *rest)
		number = cf_errno_named(name);
	tracee.error = (int)number;
	if (number)
		return 0;

	for (int known = 1; known <= CF_MAX_ERRNO; known++) {
		if (cf_errno_name(known))
			suggest_consider(&suggestion, cf_errno_name(known));
	}
	cf_error_set("--errno %s: give a name such as EINVAL, or a number from 1 to %d", value,
		     CF_MAX_ERRNO);
	return fail_suggesting(&suggestion, "");
}

static int run_parse(int option, const char *value)
{
	const char *rest = value;

	switch (option) {
	case OPTION_ERRNO:
		return parse_errno(value);
	case OPTION_SKIP:
		return parse_decimal(&rest, INT64_MAX, &tracee.skip) || *rest ?
		       cf_fail("--skip %s: give a number of failures", value) : 0;
	case OPTION_FULL:
		is_full = true;
		return 0;
	default:
		has_query = true;
		return query_parse(option, value);
	}
}

static int check_options(const struct arguments *arguments)
{
	if (!arguments->formatter->failure)
		return cf_fail("--format addresses: give text or json");
	if (arguments->output && !strcmp(arguments->output, "-"))
		return cf_fail("-o -: the standard output is the command's, so give a file");
	if (!tracee.error && (tracee.skip || is_full))
		return cf_fail("--skip and --full: they need --errno");
	if (tracee.error && has_query)
		return cf_fail("--function, --module, --hide, --depth and --last: with --errno, save a capture with -o and give them to cpuflight show");
	return host.memory ? cf_fail("a command cannot run in a dump") : 0;
}

/* The command may not be one to run twice, so what would spoil the result is refused first. */
static int check_recorder(void)
{
	char line[CF_LINE_SIZE];
	struct stat status;

	if (cf_check_loaded())
		return -1;
	if (!cf_read_line(CF_PARAMETERS "/enable", line) && strpbrk(line, "N0"))
		return cf_fail("not recording: it is disabled (echo 1 >" CF_PARAMETERS "/enable)");
	if (tracee.error && cf_recorder_is_filtered())
		return cf_fail("--errno: system calls are not traced, since cpuflight.ko was loaded with only=");
	if (!stat("/proc/self/ns/pid", &status) && status.st_ino != FIRST_PID_NAMESPACE)
		return cf_fail("the recording has the host's PIDs: run cpuflight outside this PID namespace");
	return 0;
}

/* A snapshot first allocates its memory, which must not push the call out of that CPU's ring. */
static int read_away_from(u32 cpu, const struct arguments *arguments, struct cf_capture *capture)
{
	cpu_set_t own, others;
	bool has_moved = !sched_getaffinity(0, sizeof(own), &own);
	int err;

	others = own;
	CPU_CLR(cpu, &others);
	has_moved = has_moved && !sched_setaffinity(0, sizeof(others), &others);
	err = read_source(arguments, capture, NULL);
	if (has_moved)
		sched_setaffinity(0, sizeof(own), &own);
	return err;
}

static int print_failure(struct cf_view *view)
{
	return cf_show_failure(view, is_full);
}

/* The command is held meanwhile, so that its output is not mixed with ours. */
static enum status show_failure(const struct arguments *given, struct cf_capture *capture)
{
	struct arguments arguments = *given;
	struct held_thread held;

	if (tracee_describe_held(&tracee, &held) || read_away_from(held.cpu, given, capture) ||
	    cf_note_failed_system_call(capture, &held.thread, held.turns, tracee.call,
				       tracee.error))
		return failed();
	arguments.no_pager = true;
	return view_whole(&arguments, capture, print_failure);
}

static int compare_pids(const void *a, const void *b)
{
	return compare_u64(*(const u64 *)a, *(const u64 *)b);
}

/* When the command first came on to a CPU, if that is on record */
static struct cf_instant find_start(const struct cf_capture *capture)
{
	u64 start = 0;

	vec_for_each(cpu, &capture->cpus) {
		vec_for_each(record, &cpu->switches) {
			if (record->next_pid == (u32)tracee.pid && !record->next_turns &&
			    !(record->flags & CPUFLIGHT_SWITCH_PAUSE))
				start = max_u64(start, record->time);
		}
	}
	return (struct cf_instant) { start ? CF_COUNTER : CF_NO_INSTANT, start };
}

static int print_threads(struct cf_view *view)
{
	vec_sort(&tracee.threads, compare_pids);
	query.filter.pids = tracee.threads.data;
	query.filter.nr_pids = tracee.threads.count;
	query.merge = true;
	if (!query.last_ns)
		query.since = find_start(view->recording->capture);
	query_check_names(view);
	return cf_show(view, &query);
}

static enum status show_threads(const struct arguments *arguments, struct cf_capture *capture)
{
	return open_source(arguments, capture, NULL) ?:
	       view_whole(arguments, capture, print_threads);
}

static void warn_of_no_failure(const struct arguments *arguments)
{
	const char *name = cf_errno_name(tracee.error) ?: "that error";
	const char *unwritten = arguments->output ? ", so no capture was saved" : "";

	if (tracee.failures)
		cf_warn("--skip %llu: only %llu system call%s failed with %s%s", tracee.skip,
			tracee.failures, tracee.failures == 1 ? "" : "s", name, unwritten);
	else
		cf_warn("no system call of %s failed with %s%s", *arguments->words, name,
			unwritten);
}

static enum status run_run(const struct arguments *arguments)
{
	struct cf_capture capture = {};
	struct cf_bulk bulk = {};
	const struct cf_saving saving = { &capture, &bulk, &arguments->cpus };
	enum status status = STATUS_DONE;

	if (check_options(arguments))
		return misused();
	if (!cf_machine_has_trace_hardware()) {
		cf_warn("this machine has no trace hardware that cpuflight can use");
		return STATUS_NO_HARDWARE;
	}
	if (check_recorder())
		return failed();
	if (tracee_start(&tracee, arguments->words) || tracee_watch(&tracee)) {
		cf_error_prefix("cannot run %s", *arguments->words);
		status = failed();
		return tracee.status ? (enum status)tracee.status : status;
	}

	if (tracee.held)
		status = show_failure(arguments, &capture);
	else if (tracee.error)
		warn_of_no_failure(arguments);
	else
		status = show_threads(arguments, &capture);
	if (arguments->output && capture.cpus.count && save_capture(arguments, &saving))
		status = failed();
	cf_capture_free(&capture);

	tracee_finish(&tracee);
	return status ?: (enum status)tracee.status;
}

const struct command run_command = {
	.name = "run",
	.summary = "run a command, and show its kernel paths or why a system call fails",
	.help = "Usage: cpuflight run [OPTION]... [--] COMMAND [ARGUMENT]...\n"
		"\n"
		"Runs COMMAND, and when it ends prints the last kernel paths of its threads and\n"
		"children. The exit status is that of COMMAND.\n"
		"\n"
		"  --errno NAME     instead, print the first system call that fails so, with the way\n"
		"                   back from where the error arose: EINVAL, einval, 22, ...\n"
		"  --skip N         with that, pass over the first N such calls\n"
		"  --full           and print all of the call's path\n"
		"  -o FILE          save a capture too, for report and show\n"
		"  --cpu LIST       only these CPUs, such as 0,4-7\n"
		"  --format FORMAT  text (the default), or json for JSON Lines\n"
		"  --function GLOB, --module GLOB, --hide GLOB, --depth N, --last N|TIME\n"
		"                   as for show, when no error is asked for\n"
		DEBUGINFO_HELP
		PAGER_HELP
		"\n"
		"Examples:\n"
		"  cpuflight run --errno EINVAL -- mount -t tmpfs -o huge=bogus x /mnt\n"
		"  cpuflight run --function 'ext4_*' -- touch /srv/file\n",
	.options = (const struct option[]) {
		{ "errno", required_argument, NULL, OPTION_ERRNO },
		{ "skip", required_argument, NULL, OPTION_SKIP },
		{ "full", no_argument, NULL, OPTION_FULL },
		OUTPUT_ROW, CPU_ROW, FORMAT_ROW,
		{ "function", required_argument, NULL, OPTION_FUNCTION },
		{ "module", required_argument, NULL, OPTION_MODULE },
		{ "hide", required_argument, NULL, OPTION_HIDE },
		{ "depth", required_argument, NULL, OPTION_DEPTH },
		{ "last", required_argument, NULL, OPTION_LAST },
		VMLINUX_ROW, DEBUGINFO_ROW, NO_PAGER_ROW, HELP_ROW,
		{}
	},
	.takes_words = true,
	.parse = run_parse,
	.run = run_run,
};
