// SPDX-License-Identifier: GPL-2.0-or-later
/* Makes a capture of any source. */
#include "capture/klog.h"
#include "source/parts.h"

int cf_read_file_with(struct cf_capture *capture, const char *path, cf_dump_reader *read_dump,
		      const char *code_path)
{
	struct cf_bulk bulk = { .code_path = code_path };
	int err = cf_open_file(capture, path, &bulk) ?:
		  bulk.is_dump ? read_dump(&bulk.dump, capture) : 0;

	cf_bulk_close(&bulk);
	return err ? cf_fail_in("%s", path) : 0;
}

int cf_read_file(struct cf_capture *capture, const char *path)
{
	return cf_read_file_with(capture, path, cf_read_dump, NULL);
}

static void warn_of_lost_changes(const struct cf_capture *capture)
{
	if (cf_changes_are_lost(&capture->changes))
		cf_warn("the log of changes to the code is lost, so no code can be trusted and the history is a gap");
	else if (capture->system.flags & CPUFLIGHT_SYSTEM_NO_FTRACE)
		cf_warn("cpuflight.ko could not see patches to the code, since ftrace was off, so no code can be trusted and the history is a gap");
	else if (cf_is_untracked(capture))
		cf_warn("it is not known how the code changed between the trace and the copy of it, so the history is a gap");
}

static int complete_capture(struct cf_capture *capture, const char *path, const char *code_path)
{
	if (capture->notes & CPUFLIGHT_NOTE_CODE_ONLY)
		return cf_fail("%s: it holds only code: give it as --code for a recording of its boot",
			       path ?: CF_DEBUGFS);
	if (cf_find_code(capture, path, code_path))
		return -1;
	if (capture->code.ranges.count)
		warn_of_lost_changes(capture);
	return 0;
}

static void ask_for(struct cf_capture *capture, u32 incident)
{
	capture->incident = incident;
	if (incident)
		capture->purpose = CF_READ_INCIDENT;
}

static int read_running(struct cf_capture *capture)
{
	if (!capture->incident)
		return cf_read_debugfs(capture, "snapshot") ?: cf_read_running_list(capture);

	capture->purpose = CF_READ_RECORDING;
	if (cf_check_loaded() || cf_read_running_list(capture))
		return -1;
	if (!capture->incidents.count && capture->incident == 1)
		return cf_read_debugfs(capture, "incident");
	return cf_check_incident_number(capture) ?:
	       cf_read_running_incident(capture, &capture->incidents.data[capture->incident - 1]);
}

int cf_source_open(struct cf_capture *capture, const char *path, const char *code_path,
		   u32 incident)
{
	ask_for(capture, incident);
	if (path ? cf_read_with_ram(capture, path, NULL, code_path) : read_running(capture))
		return -1;
	if (path && incident && !capture->is_chosen && cf_choose_incident(capture))
		return cf_fail_in("%s", path);
	return complete_capture(capture, path, code_path);
}

int cf_source_list_incidents(struct cf_capture *capture, const char *path,
			     const struct cf_memory *memory)
{
	struct cpuflight_trigger *own = &capture->trigger;

	capture->purpose = CF_READ_LIST;
	if (path || memory ? cf_read_with_ram(capture, path, memory, NULL) :
			     cf_read_debugfs(capture, "incidents/list"))
		return -1;
	if (capture->incidents.count || !cf_is_incident(own))
		return 0;
	own->log_ns = cf_klog_time_of(capture, own);
	return vec_append(&capture->incidents, own, 1);
}

int cf_source_open_cpus(struct cf_capture *capture, const struct cf_cpu_set *cpus,
			const char *code_path)
{
	return cf_read_each_cpu(capture, cpus) ?: cf_read_running_list(capture) ?:
	       complete_capture(capture, NULL, code_path);
}

int cf_source_open_memory(struct cf_capture *capture, const struct cf_memory *memory,
			  const char *code_path, u32 incident)
{
	ask_for(capture, incident);
	return cf_read_with_ram(capture, NULL, memory, code_path) ?:
	       complete_capture(capture, "the dump", code_path);
}

int cf_source_open_outline(struct cf_capture *capture, struct cf_bulk *bulk, const char *path,
			   const struct cf_memory *memory)
{
	int err;

	bulk->is_dump = !path;
	err = path ? cf_open_file(capture, path, bulk) : cf_dump_open_memory(&bulk->dump, memory);
	if (!err && !bulk->is_dump)
		return complete_capture(capture, path, NULL);
	bulk->has_dump = !err;
	err = err ?: cf_read_outline(&bulk->dump, &bulk->sets, capture);
	if (err < 0 || cf_capture_finish(capture))
		return path ? cf_fail_in("%s", path) : -1;

	bulk->is_dump = !err;
	bulk->for_traces = cf_allowance(bulk->dump.input_size);
	bulk->for_logs = bulk->for_traces;
	warn_of_lost_changes(capture);
	return 0;
}
