// SPDX-License-Identifier: GPL-2.0-or-later
/* Makes a capture of any source. */
#include <stdlib.h>

#include "source/parts.h"

static int find_anchor(struct cf_dump *dump, struct cpuflight_anchor *anchor)
{
	int found = cf_anchor_find(dump, anchor);

	if (!found)
		return cf_fail("no recording found: %s", dump->truncated ?
			       "if there was one, this truncated dump has lost it" :
			       "cpuflight.ko was not loaded when this dump was taken");
	return found < 0 ? -1 : 0;
}

/* A capture that the module made, with the dump's code */
static int read_inner(struct cf_dump *dump, const struct cpuflight_anchor *anchor, bool incident,
		      struct cf_capture *capture)
{
	struct cf_capture donor = {};
	int err = cf_anchor_read_capture(dump, incident ? &anchor->incident : &anchor->rescued,
					 capture);

	if (err)
		return cf_fail_in(incident ? "the incident" : "the copy of reserved RAM");
	donor.incident_time = capture->trigger.time;
	err = cf_anchor_read_context(dump, anchor, &donor) ?: cf_dump_read_text(dump, &donor);

	/* They are of one load, though damage may have taken either's word for it. */
	memcpy(donor.system.load_id, capture->system.load_id, sizeof(donor.system.load_id));
	err = err ?: cf_adopt_code(capture, &donor, true);
	capture->damaged |= !capture->code.ranges.count;
	cf_capture_free(&donor);
	return err;
}

/* The trigger, the streams, the CPUs, and what goes with the code */
static int read_set_outline(struct cf_dump *dump, const struct cpuflight_anchor *anchor,
			    const struct cf_sets *sets, struct cf_capture *capture)
{
	cf_anchor_read_outline(dump, sets, capture);
	capture->incident_time = capture->incident_time ?: capture->trigger.time;
	return cf_anchor_read_context(dump, anchor, capture);
}

/* An event that goes on to panic may have been kept as the incident first. */
static void warn_of_incident(const struct cpuflight_anchor *anchor, const struct cf_capture *crash)
{
	bool is_the_crash = anchor->incident_time && anchor->incident_time == crash->trigger.time;

	if (!is_the_crash &&
	    (anchor->incident.count || anchor->taken_state == CPUFLIGHT_TAKEN_INCIDENT))
		cf_warn("this dump also holds an earlier incident, which --incident reads");
}

/* Returns 1 if that has been all of it. */
static int read_outline(struct cf_dump *dump, struct cf_sets *sets, struct cf_capture *capture)
{
	struct cpuflight_anchor anchor;
	int result;

	if (find_anchor(dump, &anchor))
		return -1;
	*sets = cf_anchor_sets(&anchor, anchor.taken_state == CPUFLIGHT_TAKEN_CRASH);
	capture->damaged |= dump->truncated;
	result = anchor.rescued.count ? read_inner(dump, &anchor, false, capture) ?: 1 :
					read_set_outline(dump, &anchor, sets, capture);
	warn_of_incident(&anchor, capture);
	return result;
}

/* What an outline lacks */
static int read_bulk(struct cf_dump *dump, const struct cf_sets *sets, struct cf_capture *capture)
{
	dump->ends = cf_ends_for(capture->ends_budget, capture->streams.count);
	dump->spill = &capture->spill;
	cf_dump_begin_part(dump);
	vec_for_each(stream, &capture->streams) {
		if (cf_anchor_read_trace(dump, sets, stream))
			return -1;
		cf_stow_trace(capture, stream);
	}
	cf_dump_begin_part(dump);
	vec_for_each(cpu, &capture->cpus) {
		bool is_abridged = cf_capture_stream(capture, cpu->desc.stream)->is_abridged;

		cf_anchor_read_switches(dump, sets, cpu,
					is_abridged ? dump->ends.switches : UINT64_MAX);
		cf_stow_switches(capture, cpu);
	}
	if (cf_dump_read_text(dump, capture))
		return -1;

	/* A dump needs no other's code, and has none only by damage. */
	capture->damaged |= !capture->code.ranges.count;
	return cf_capture_finish(capture);
}

static int read_dumped_kernel(struct cf_dump *dump, struct cf_capture *capture)
{
	struct cf_sets sets;
	int result = read_outline(dump, &sets, capture);

	if (result)
		return result < 0 ? -1 : 0;
	return read_bulk(dump, &sets, capture);
}

/* It has been copied out, or else is still in the rings that it took. */
static int read_dumped_incident(struct cf_dump *dump, struct cf_capture *capture)
{
	struct cpuflight_anchor anchor;
	struct cf_sets sets;

	if (find_anchor(dump, &anchor))
		return -1;
	if (anchor.incident.count)
		return read_inner(dump, &anchor, true, capture);
	if (anchor.taken_state != CPUFLIGHT_TAKEN_INCIDENT)
		return cf_fail("no incident had been kept when this dump was taken");

	sets = cf_anchor_sets(&anchor, true);
	capture->damaged |= dump->truncated;
	return read_set_outline(dump, &anchor, &sets, capture) ?: read_bulk(dump, &sets, capture);
}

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
	return cf_read_file_with(capture, path, read_dumped_kernel, NULL);
}

/* A panic is never survived. Whether an oops was, a capture does not say. */
static bool may_be_incident(u32 cause)
{
	return cause == CF_UNKNOWN || (cf_is_crash(cause) && cause != CPUFLIGHT_CAUSE_PANIC);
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

static int complete(struct cf_capture *capture, const char *path, const char *code_path)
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

int cf_source_open(struct cf_capture *capture, const char *path, const char *code_path,
		   bool incident)
{
	cf_dump_reader *read_dump = incident ? read_dumped_incident : read_dumped_kernel;

	if (path ? cf_read_file_with(capture, path, read_dump, code_path) :
		   cf_read_debugfs(capture, incident ? "incident" : "snapshot"))
		return -1;
	if (path && incident && !may_be_incident(capture->trigger.cause))
		return cf_fail("%s: a capture holds one recording, and this is no incident", path);
	return complete(capture, path, code_path);
}

int cf_source_open_cpus(struct cf_capture *capture, const struct cf_cpu_set *cpus,
			const char *code_path)
{
	return cf_read_each_cpu(capture, cpus) ?: complete(capture, NULL, code_path);
}

int cf_source_open_memory(struct cf_capture *capture, const struct cf_memory *memory,
			  const char *code_path, bool incident)
{
	struct cf_dump dump;
	int err = cf_dump_open_memory(&dump, memory) ?:
		  (incident ? read_dumped_incident : read_dumped_kernel)(&dump, capture);

	cf_dump_close(&dump);
	return err ?: complete(capture, "the dump", code_path);
}

int cf_source_open_outline(struct cf_capture *capture, struct cf_bulk *bulk, const char *path,
			   const struct cf_memory *memory)
{
	int err;

	bulk->is_dump = !path;
	err = path ? cf_open_file(capture, path, bulk) : cf_dump_open_memory(&bulk->dump, memory);
	if (!err && !bulk->is_dump)
		return complete(capture, path, NULL);
	err = err ?: read_outline(&bulk->dump, &bulk->sets, capture);
	if (err < 0 || cf_capture_finish(capture))
		return path ? cf_fail_in("%s", path) : -1;

	bulk->is_dump = !err;
	bulk->for_traces = cf_allowance(bulk->dump.input_size);
	bulk->for_switches = bulk->for_traces;
	warn_of_lost_changes(capture);
	return 0;
}
