// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads the records that the anchor leads to: the system, the trigger, the streams and the CPUs. */
#include "anchor/parts.h"

#define MAX_WARNINGS	10

struct cf_sets cf_anchor_sets(const struct cpuflight_anchor *anchor, bool taken)
{
	if (taken)
		return (struct cf_sets) {
			anchor->taken, anchor->live, CPUFLIGHT_STATE_FROZEN, anchor->onsets,
		};
	return (struct cf_sets) { anchor->live, anchor->live, anchor->state, anchor->onsets };
}

/* One that cannot be read is not blank: to pass over it would mix two recordings. */
static const struct cpuflight_set *set_with_stream(struct cf_dump *dump, const struct cf_sets *sets,
						   u32 id)
{
	struct cpuflight_stream desc;

	return cf_table_read_one(dump, &sets->first.streams, id, &desc) ||
	       desc.state != CPUFLIGHT_STREAM_UNUSED ? &sets->first : &sets->second;
}

const struct cpuflight_table *cf_anchor_rings(struct cf_dump *dump, const struct cf_sets *sets,
					      u32 stream)
{
	return &set_with_stream(dump, sets, stream)->rings;
}

static int read_stream(struct cf_dump *dump, const struct cf_sets *sets, u32 index,
		       struct cf_capture *capture)
{
	struct cpuflight_stream desc;

	if (cf_table_read_one(dump, &set_with_stream(dump, sets, index)->streams, index, &desc))
		return -1;
	if (desc.state == CPUFLIGHT_STREAM_UNUSED)
		return 0;
	if (desc.id != index)
		return cf_fail("damaged: it calls itself stream %u", desc.id);
	return cf_capture_add_stream(capture, &desc);
}

int cf_anchor_read_trace(struct cf_dump *dump, const struct cf_sets *sets,
			 struct cf_stream *stream)
{
	if (!cf_ring_read(dump, cf_anchor_rings(dump, sets, stream->desc.id), stream))
		return 0;
	if (stream->streamed + stream->trace.count > CF_HOLE_SIZE) {
		cf_warn("part of the trace of stream %u is lost: %s", stream->desc.id, cf_error());
		return 0;
	}
	cf_warn("the trace of stream %u is lost: %s", stream->desc.id, cf_error());
	return cf_mark_trace_lost(stream);
}

static int read_cpu(struct cf_dump *dump, const struct cf_sets *sets, u32 index,
		    struct cf_capture *capture)
{
	struct cpuflight_cpu desc;

	if (cf_table_read(dump, &sets->first.cpus, index, &desc, sizeof(desc), CF_MIN_CPU_SIZE) ||
	    (desc.protocol == CPUFLIGHT_PROTOCOL_NONE &&
	     cf_table_read(dump, &sets->second.cpus, index, &desc, sizeof(desc), CF_MIN_CPU_SIZE)))
		return -1;
	if (desc.protocol == CPUFLIGHT_PROTOCOL_NONE)
		return 0;
	if (desc.cpu != index || (desc.stream != index && !cf_is_framed(&desc)))
		return cf_fail("damaged: it claims to be CPU %u, with stream %u", desc.cpu,
			       desc.stream);
	return cf_capture_stream(capture, desc.stream) ? cf_capture_add_cpu(capture, &desc) : 0;
}

/* A table whose count is damaged gives the same error thousands of times. */
static void read_each(struct cf_dump *dump, const struct cf_sets *sets, u32 count,
		      const char *what, struct cf_capture *capture, typeof(read_cpu) read)
{
	u32 failures = 0;

	cf_dump_begin_part(dump);
	for (u32 i = 0; i < min_u64(count, CF_MAX_CPUS); i++) {
		if (read(dump, sets, i, capture) && ++failures <= MAX_WARNINGS)
			cf_warn("going on without %s %u: %s", what, i, cf_error());
	}
	if (failures > MAX_WARNINGS)
		cf_warn("going on without %u more %ss", failures - MAX_WARNINGS, what);
	if (count > CF_MAX_CPUS)
		cf_warn("going on without the %ss past the limit of %d", what, CF_MAX_CPUS);
	capture->damaged |= failures > 0;
}

static int read_single(struct cf_dump *dump, const struct cpuflight_table *table, void *record,
		       size_t size, size_t least)
{
	if (cf_table_read(dump, table, 0, record, size, least))
		return -1;
	return cf_is_zeros(record, size) ? cf_fail("damaged: it is blank") : 0;
}

void cf_anchor_read_outline(struct cf_dump *dump, const struct cf_sets *sets,
			    struct cf_capture *capture)
{
	cf_dump_begin_part(dump);
	if (sets->state >= CPUFLIGHT_STATE_FROZEN &&
	    read_single(dump, &sets->first.trigger, &capture->trigger, sizeof(capture->trigger),
			CF_MIN_TRIGGER_SIZE)) {
		cf_warn("going on without what stopped the recording: %s", cf_error());
		cf_mark_trigger_lost(capture);
	}
	/* A crash then may have gone unnoticed. */
	if (sets->state == CPUFLIGHT_STATE_STARTING || sets->state == CPUFLIGHT_STATE_STOPPING)
		capture->trigger = (struct cpuflight_trigger) {
			.cause = CPUFLIGHT_CAUSE_SHUTDOWN, .cpu = CF_UNKNOWN,
		};

	read_each(dump, sets, sets->first.streams.count, "stream", capture, read_stream);
	read_each(dump, sets, sets->first.cpus.count, "CPU", capture, read_cpu);
}

int cf_anchor_read_context(struct cf_dump *dump, const struct cpuflight_anchor *anchor,
			   struct cf_capture *capture)
{
	cf_dump_begin_part(dump);
	if (read_single(dump, &anchor->system, &capture->system, sizeof(capture->system),
			CF_MIN_SYSTEM_SIZE)) {
		cf_warn("going on without the description of the system: %s", cf_error());
		cf_mark_system_lost(capture);
	}
	return cf_anchor_read_changes(dump, anchor, capture);
}
