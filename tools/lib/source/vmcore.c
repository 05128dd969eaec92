// SPDX-License-Identifier: GPL-2.0-or-later
/* Makes a capture of the recording that a dump holds. */
#include <string.h>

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

/* A capture that the module made, with the dump's code */
static int read_inner(struct cf_dump *dump, const struct cpuflight_anchor *anchor, bool incident,
		      struct cf_capture *capture)
{
	struct cf_capture code_source = {};
	int err = cf_anchor_read_capture(dump, incident ? &anchor->incident : &anchor->rescued,
					 capture);

	if (err)
		return cf_fail_in(incident ? "the incident" : "the copy of reserved RAM");
	code_source.incident_time = capture->trigger.time;
	err = cf_anchor_read_context(dump, anchor, &code_source) ?:
	      cf_dump_read_text(dump, &code_source);

	/* They are of one load, though damage may have taken either's word for it. */
	memcpy(code_source.system.load_id, capture->system.load_id,
	       sizeof(code_source.system.load_id));
	err = err ?: cf_merge_code(capture, &code_source, true);
	capture->damaged |= !capture->code.ranges.count;
	cf_capture_free(&code_source);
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

int cf_read_outline(struct cf_dump *dump, struct cf_sets *sets, struct cf_capture *capture)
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
	dump->tail_limits = cf_tail_limits_for(capture->tail_budget, capture->streams.count);
	dump->spill = &capture->spill;
	cf_dump_begin_part(dump);
	vec_for_each(stream, &capture->streams) {
		if (cf_anchor_read_trace(dump, sets, stream))
			return -1;
		cf_spill_trace(capture, stream);
	}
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

int cf_read_dumped_kernel(struct cf_dump *dump, struct cf_capture *capture)
{
	struct cf_sets sets;
	int result = cf_read_outline(dump, &sets, capture);

	if (result)
		return result < 0 ? -1 : 0;
	return read_bulk(dump, &sets, capture);
}

/* It has been copied out, or else is still in the rings that it took. */
int cf_read_dumped_incident(struct cf_dump *dump, struct cf_capture *capture)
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
