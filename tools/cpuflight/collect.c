// SPDX-License-Identifier: GPL-2.0-or-later
/* Sleeps until an incident or the next interval, and saves a capture. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "collect.h"

enum {
	OPTION_INTERVAL = OPTION_OWN, OPTION_EXEC, OPTION_MAX_SIZE, OPTION_TIMEOUT, OPTION_KEEP,
	OPTION_ONCE, OPTION_NO_LOG,
};

static struct destination to = { .max_size = GIB, .timeout_ns = 600 * NS_PER_SECOND };
static u64 interval_ns;
static bool keeps, once;

static int collect_parse(int option, const char *value)
{
	switch (option) {
	case OPTION_INTERVAL:
		return parse_duration(value, &interval_ns) || interval_ns < NS_PER_SECOND ?
		       cf_fail("--interval %s: give a second or more, in s, min or h", value) : 0;
	case OPTION_TIMEOUT:
		return parse_duration(value, &to.timeout_ns) ?
		       cf_fail("--timeout %s: give a time in s, min or h", value) : 0;
	case OPTION_MAX_SIZE:
		return parse_size(value, &to.max_size) ?
		       cf_fail("--max-size %s: give a size in K, M, G or T", value) : 0;
	case OPTION_EXEC:
		to.command = value;
		return *value ? 0 : cf_fail("--exec: give a command");
	case OPTION_KEEP:
		keeps = true;
		return 0;
	case OPTION_ONCE:
		once = true;
		return 0;
	default:
		to.without_log = true;
		return 0;
	}
}

static int collect_one(const struct arguments *arguments, bool is_incident)
{
	struct arguments wanted = *arguments;
	struct saved_capture saved = {};

	wanted.incident = is_incident;
	if (make_capture(&saved, wanted, &to, "", 0) || outbox_add(&saved, is_incident))
		return cf_end_job(-1);
	return 0;
}

/* Until the @deadline, if there is one, or the command's end. Returns 1 for an incident. */
static int wait_for_event(bool wants_incident, u64 deadline)
{
	struct pollfd files[] = {
		{ open(CF_DEBUGFS "/incident", O_RDONLY | O_CLOEXEC), wants_incident ? POLLIN : 0 },
		{ outbox_fd(), POLLIN },
	};
	const struct timespec left = timespec_of(deadline - min_u64(deadline, cf_now_ns()));
	int result = files[0].fd < 0 ? -1 :
		     ppoll(files, ARRAY_SIZE(files), deadline == UINT64_MAX ? NULL : &left, NULL);

	if (result < 0)
		cf_error_set(CF_DEBUGFS "/incident: %m");
	if (files[0].fd >= 0)
		close(files[0].fd);
	return result < 0 ? -1 : !!(files[0].revents & POLLIN);
}

/* It returns only for a failure. */
static void collect_for_ever(const struct arguments *arguments)
{
	u64 snapshot_at = interval_ns ? cf_now_ns() + interval_ns : UINT64_MAX, retry_at = 0;
	unsigned int pause = 0;

	for (int result = 0; result >= 0;) {
		u64 deadline = min_u64(outbox_work(cf_now_ns()), snapshot_at);
		bool is_pausing = cf_now_ns() < retry_at;

		result = wait_for_event(!is_pausing && !outbox_holds_incident(),
					is_pausing ? min_u64(deadline, retry_at) : deadline);
		if (result > 0 && collect_one(arguments, true)) {
			pause = longer_pause(pause);
			retry_at = cf_now_ns() + pause * NS_PER_SECOND;
			cf_warn("%s; trying the incident again in %u s", cf_error(), pause);
		} else if (result > 0) {
			pause = 0;
		} else if (!result && cf_now_ns() >= snapshot_at) {
			if (collect_one(arguments, false))
				cf_warn("going on without this snapshot: %s", cf_error());
			snapshot_at += ((cf_now_ns() - snapshot_at) / (interval_ns ?: 1) + 1) *
				       interval_ns;
		}
	}
}

static int check_directory(const char *path)
{
	struct stat status;

	if (stat(path, &status) ? mkdir(path, 0700) : 0)
		return cf_fail("%s: %m", path);
	if (!stat(path, &status) && !S_ISDIR(status.st_mode))
		return cf_fail("%s: it is not a directory", path);
	return access(path, W_OK) ? cf_fail("%s: %m", path) : 0;
}

static enum status collect_run(const struct arguments *arguments)
{
	if (!arguments->output && !to.command) {
		cf_error_set("give -o DIR, --exec COMMAND, or both");
		return misused();
	}
	if (keeps && (to.command || interval_ns || arguments->cpu_list)) {
		cf_error_set("--keep only saves incidents to a directory, so leave out --exec, --interval and --cpu");
		return misused();
	}
	if (once && !keeps) {
		cf_error_set("--once goes only with --keep");
		return misused();
	}
	if (host.has_pager) {
		cf_error_set("this runs for ever, so not inside the crash utility");
		return misused();
	}
	if (!cf_machine_has_trace_hardware()) {
		cf_warn("this machine has no trace hardware that cpuflight can use");
		return STATUS_NO_HARDWARE;
	}
	if (cf_check_loaded() || (arguments->output && check_directory(arguments->output)))
		return failed();

	/* Our parent may have left it ignored, and then no command would have a status. */
	signal(SIGCHLD, SIG_DFL);
	to.directory = arguments->output;
	if (keeps)
		return keep_incidents(arguments, &to, once) ? failed() : STATUS_DONE;
	outbox_init(&to);
	collect_for_ever(arguments);
	return failed();
}

const struct command collect_command = {
	.name = "collect",
	.summary = "save each incident, and a snapshot now and then, for as long as it runs",
	.help = "Usage: cpuflight collect [OPTION]... [-o DIR] [--exec COMMAND]\n"
		"\n"
		"Sleeps until an incident, saves it as a capture, and rearms. One that cannot be\n"
		"saved stays in the kernel, and is tried again. Prints each capture's name.\n"
		"\n"
		"  -o DIR           keep the captures here\n"
		"  --max-size SIZE  in at most so much room (1G); only old snapshots make way\n"
		"  --exec COMMAND   give each to this shell command, as its standard input,\n"
		"                   with its name in $CPUFLIGHT_NAME\n"
		"  --timeout TIME   after which the command has failed (10min)\n"
		"  --interval TIME  also take a snapshot every 30s, 5min, 1h, ...\n"
		"  --cpu LIST       of only these CPUs, such as 0,4-7\n"
		"  --keep           do not rearm: leave the incidents in the kernel, and save each\n"
		"                   once a boot. Those of earlier boots make way.\n"
		"  --once           with --keep: save what is there now, and exit\n"
		"  --no-log         leave out the kernel log\n"
		"\n"
		"Examples:\n"
		"  cpuflight collect -o /var/log/cpuflight --interval 1h\n"
		"  cpuflight collect --exec 'ssh vault \"cat >$CPUFLIGHT_NAME\"'\n",
	.options = (const struct option[]) {
		OUTPUT_ROW,
		{ "max-size", required_argument, NULL, OPTION_MAX_SIZE },
		{ "exec", required_argument, NULL, OPTION_EXEC },
		{ "timeout", required_argument, NULL, OPTION_TIMEOUT },
		{ "interval", required_argument, NULL, OPTION_INTERVAL },
		CPU_ROW,
		{ "keep", no_argument, NULL, OPTION_KEEP },
		{ "once", no_argument, NULL, OPTION_ONCE },
		{ "no-log", no_argument, NULL, OPTION_NO_LOG },
		HELP_ROW,
		{}
	},
	.may_write = true,
	.parse = collect_parse,
	.run = collect_run,
};
