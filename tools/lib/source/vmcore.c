// SPDX-License-Identifier: GPL-2.0-or-later
/* Makes a capture of the recording that a dump holds. */
#include <string.h>

#include "capture/klog.h"
#include "kernel/kernel.h"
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

/* A capture that the module made, with the dump's log of changes and perhaps its code */
static int read_inner(struct cf_dump *dump, const struct cpuflight_anchor *anchor,
		      const struct cpuflight_table *table, bool with_code,
		      struct cf_capture *capture)
{
	const struct cpuflight_trigger listed = capture->trigger;
	struct cf_capture code_source = {};
	int err = cf_anchor_read_capture(dump, table, capture);

	if (err)
		return cf_fail_in(listed.count ? "the incident" : "the copy of reserved RAM");
	if (listed.count)
		capture->trigger = listed;
	code_source.incident_time = capture->trigger.time;
	err = cf_anchor_read_context(dump, anchor, &code_source) ?:
	      with_code ? cf_dump_read_text(dump, &code_source) : 0;

	/* They are of one load, though damage may have taken either's word for it. */
	memcpy(code_source.system.load_id, capture->system.load_id,
	       sizeof(code_source.system.load_id));
	err = err ?: cf_merge_code(capture, &code_source, true);
	capture->damaged |= with_code && !capture->code.ranges.count;
	cf_capture_free(&code_source);
	return err;
}

/* The trigger, the streams, the CPUs, and what goes with the code */
static int read_set_outline(struct cf_dump *dump, const struct cpuflight_anchor *anchor,
			    const struct cf_sets *sets, struct cf_capture *capture)
{
	const struct cpuflight_trigger listed = capture->trigger;

	cf_anchor_read_outline(dump, sets, capture);
	if (listed.count)
		capture->trigger = listed;
	capture->damaged |= dump->truncated;
	capture->incident_time = capture->incident_time ?: capture->trigger.time;
	return cf_anchor_read_context(dump, anchor, capture);
}

/* Gives the one that the capture asks for, if there is that one. */
static int list_incidents(struct cf_dump *dump, struct cpuflight_anchor *anchor,
			  struct cf_capture *capture, struct cf_anchor_incident *wanted)
{
	struct cf_anchor_incidents incidents = {};
	int err = find_anchor(dump, anchor) ?: cf_anchor_read_incidents(dump, anchor, &incidents);

	vec_for_each(incident, &incidents) {
		err = err ?: vec_append(&capture->incidents, &incident->trigger, 1);
		if (capture->incidents.count == capture->incident)
			*wanted = *incident;
	}
	free(incidents.data);
	return err;
}

int cf_read_outline(struct cf_dump *dump, struct cf_sets *sets, struct cf_capture *capture)
{
	struct cf_anchor_incident unused;
	struct cpuflight_anchor anchor;
	int result;

	if (list_incidents(dump, &anchor, capture, &unused) ||
	    cf_anchor_read_sleepers(dump, &anchor, capture))
		return -1;
	*sets = cf_anchor_sets(&anchor, anchor.taken_state == CPUFLIGHT_TAKEN_CRASH);
	if (anchor.rescued.count)
		result = read_inner(dump, &anchor, &anchor.rescued, true, capture) ?: 1;
	else
		result = read_set_outline(dump, &anchor, sets, capture);
	/* A trigger of the first version would leave it open whether the kernel survived. */
	if (cf_is_crash(capture->trigger.cause))
		capture->trigger.count = capture->trigger.count ?: 1;
	capture->damaged |= dump->truncated;
	return result;
}

static int read_stream(struct cf_dump *dump, const struct cf_sets *sets, struct cf_capture *capture,
		       struct cf_stream *stream)
{
	return cf_anchor_read_trace(dump, sets, stream) ?:
	       cf_anchor_read_onset(dump, sets, capture, stream);
}

static int pass_bulk(struct cf_dump *dump, const struct cf_sets *sets, struct cf_capture *capture)
{
	dump->spill = &capture->spill;
	cf_dump_begin_part(dump);
	vec_for_each(stream, &capture->streams) {
		if (read_stream(dump, sets, capture, stream))
			return -1;
		vec_for_each(cpu, &capture->cpus) {
			if (cpu->desc.stream == stream->desc.id)
				cf_anchor_read_logs(dump, sets, cpu, false);
		}
		if (cf_pass_stream(capture, stream))
			return -1;
	}
	return 0;
}

static int read_traces(struct cf_dump *dump, const struct cf_sets *sets,
		       struct cf_capture *capture)
{
	dump->tail_limits = cf_tail_limits_for(capture->tail_budget, capture->streams.count);
	dump->spill = &capture->spill;
	cf_dump_begin_part(dump);
	vec_for_each(stream, &capture->streams) {
		if (read_stream(dump, sets, capture, stream))
			return -1;
		cf_spill_trace(capture, stream);
	}
	return 0;
}

/* What an outline lacks */
static int read_bulk(struct cf_dump *dump, const struct cf_sets *sets, struct cf_capture *capture)
{
	if (read_traces(dump, sets, capture))
		return -1;
	cf_dump_begin_part(dump);
	vec_for_each(cpu, &capture->cpus) {
		bool is_tail_only = cf_capture_stream(capture, cpu->desc.stream)->is_tail_only;

		cf_anchor_read_logs(dump, sets, cpu, is_tail_only);
		cf_spill_logs(capture, cpu);
	}
	if (cf_dump_read_text(dump, capture))
		return -1;

	/* A dump needs no other's code, and has none only by damage. */
	capture->damaged |= !capture->code.ranges.count;
	return cf_capture_finish(capture);
}

/* It has been copied out, or else is still in the rings. */
static int read_incident(struct cf_dump *dump, struct cf_capture *capture, bool with_code)
{
	struct cf_anchor_incident incident = {};
	struct cpuflight_anchor anchor;
	struct cf_sets sets;

	if (list_incidents(dump, &anchor, capture, &incident) || cf_check_incident_number(capture))
		return -1;
	capture->purpose = CF_READ_RECORDING;
	capture->is_chosen = true;
	capture->trigger = incident.trigger;
	if (incident.capture.count)
		return read_inner(dump, &anchor, &incident.capture, with_code, capture);

	sets = cf_anchor_sets_of(dump, &anchor, &incident.trigger);
	if (read_set_outline(dump, &anchor, &sets, capture) ||
	    (with_code ? read_bulk : pass_bulk)(dump, &sets, capture))
		return -1;
	cf_klog_end_at_incident(capture);
	return 0;
}

int cf_read_dumped_incident(struct cf_dump *dump, struct cf_capture *capture)
{
	dump->callbacks = NULL;
	return read_incident(dump, capture, false);
}

int cf_read_sequel(struct cf_dump *dump, struct cf_capture *capture)
{
	struct cpuflight_anchor anchor;
	struct cf_sets sets;

	cf_dump_begin_part(dump);
	if (find_anchor(dump, &anchor) || anchor.taken_state != CPUFLIGHT_TAKEN_CRASH)
		return cf_check_memory();
	sets = cf_anchor_sets(&anchor, false);
	cf_anchor_read_outline(dump, &sets, capture);
	return read_traces(dump, &sets, capture);
}

int cf_read_dump(struct cf_dump *dump, struct cf_capture *capture)
{
	struct cf_anchor_incident unused;
	struct cpuflight_anchor anchor;
	struct cf_sets sets;
	int result;

	if (capture->purpose == CF_READ_LIST)
		return list_incidents(dump, &anchor, capture, &unused);
	if (capture->purpose == CF_READ_INCIDENT)
		return read_incident(dump, capture, true);

	result = cf_read_outline(dump, &sets, capture);
	if (result)
		return result < 0 ? -1 : 0;
	return read_bulk(dump, &sets, capture);
}
