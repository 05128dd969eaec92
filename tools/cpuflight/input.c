// SPDX-License-Identifier: GPL-2.0-or-later
/* Opens the SOURCE of a command. */
#include "base/progress.h"
#include "cli.h"

struct host host;

int check_current_task(const char *option)
{
	return host.has_task ? 0 :
	       cf_fail("%s current: there is such a task only in the crash utility, in its full mode",
		       option);
}

static int check_cpus(const struct arguments *arguments, const struct cf_capture *capture)
{
	vec_for_each(cpu, &capture->cpus) {
		if (arguments->cpus.has[cpu->desc.cpu])
			return 0;
	}
	return cf_fail("--cpu %s: the recording has no such CPU", arguments->cpu_list);
}

/*
 * With a @bulk, a dump's capture may be only an outline. The caller frees both,
 * after a failure too.
 */
int read_source(const struct arguments *arguments, struct cf_capture *capture,
		struct cf_bulk *bulk)
{
	bool from_host = !arguments->source && host.memory;
	bool is_live = !arguments->source && !from_host;
	int err;

	if (bulk)
		bulk->is_running = is_live;
	if (bulk && !is_live && !arguments->code && !arguments->incident)
		err = cf_source_open_outline(capture, bulk, arguments->source, host.memory);
	else if (from_host)
		err = cf_source_open_memory(capture, host.memory, arguments->code,
					    arguments->incident);
	else if (is_live && arguments->cpu_list && !arguments->incident &&
		 cf_machine_has_isolated_cpus())
		err = cf_source_open_cpus(capture, &arguments->cpus, arguments->code);
	else
		err = cf_source_open(capture, arguments->source, arguments->code,
				     arguments->incident);
	return err ?: cf_check_memory() ?: check_cpus(arguments, capture);
}

enum status check_for_source(const struct arguments *arguments)
{
	if (arguments->source || host.memory || cf_machine_has_trace_hardware())
		return STATUS_DONE;
	cf_warn("this machine has no trace hardware that cpuflight can use; give a vmcore or a capture to read");
	return STATUS_NO_HARDWARE;
}

enum status open_source(const struct arguments *arguments, struct cf_capture *capture,
			struct cf_bulk *bulk)
{
	return check_for_source(arguments) ?:
	       read_source(arguments, capture, bulk) ? failed() : STATUS_DONE;
}

/* With *@needs_more, nothing has been printed: the capture has too little of its source. */
static enum status view_capture(const struct arguments *arguments, const struct cf_capture *capture,
				view_printer *print, bool *needs_more)
{
	struct cf_recording recording = {};
	struct cf_view view = {
		.recording = &recording,
		.formatter = arguments->formatter,
		.has_colour = wants_colour(),
		.width = screen_width(),
		.out = open_screen(!arguments->no_pager && !host.has_pager),
		.gaps = stderr,
	};
	int err;

	if (!cf_recording_open(&recording, capture, &arguments->cpus, arguments->decoder))
		view.debuginfo = cf_debuginfo_open(&recording.decoding.functions,
						   arguments->vmlinux, arguments->debuginfo);
	if (view.debuginfo)
		view.types = cf_types_new(&recording.decoding.functions, view.debuginfo);
	err = view.types ? print(&view) : -1;
	*needs_more = err && capture->tail_budget && recording.decoding.needs_more;

	cf_progress_end();
	if (view.out != stdout)
		fclose(view.out);
	cf_types_free(view.types);
	cf_debuginfo_close(view.debuginfo);
	cf_recording_close(&recording);
	return !err || *needs_more ? STATUS_DONE : failed();
}

enum status view_whole(const struct arguments *arguments, const struct cf_capture *capture,
		       view_printer *print)
{
	bool needs_more;

	return view_capture(arguments, capture, print, &needs_more);
}

static enum status view_with_budget(const struct arguments *arguments, view_printer *print,
				    u64 budget)
{
	struct cf_capture capture = { .tail_budget = budget };
	bool needs_more = false;
	enum status status = open_source(arguments, &capture, NULL) ?:
			     view_capture(arguments, &capture, print, &needs_more);

	cf_capture_free(&capture);
	return needs_more ? view_source(arguments, print) : status;
}

enum status view_source(const struct arguments *arguments, view_printer *print)
{
	return view_with_budget(arguments, print, 0);
}

enum status view_tail_of_source(const struct arguments *arguments, view_printer *print)
{
	/* The running kernel would give another snapshot the second time. */
	if (!arguments->source && !host.memory)
		return view_source(arguments, print);

	cf_warn_only_once();
	return view_with_budget(arguments, print, CF_TAIL_BUDGET);
}
