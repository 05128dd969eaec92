/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The module's recording in a dump, which its anchor leads to. */
#ifndef CF_ANCHOR_ANCHOR_H
#define CF_ANCHOR_ANCHOR_H

#include <cpuflight/anchor.h>

#include "dump/dump.h"

/* The set of a recording, and the one that stands in for any of its records that is blank */
struct cf_sets {
	struct cpuflight_set first, second;
	u32 state;			/* of the anchor, or FROZEN if @first is the taken set */
	struct cpuflight_table onsets;	/* which all sets share */
};

/* An incident that the anchor leads to */
struct cf_anchor_incident {
	struct cpuflight_trigger trigger;
	struct cpuflight_table capture;	/* empty if its trace is still in a set */
	struct cpuflight_pinned pinned;
};

struct cf_anchor_incidents {
	struct cf_anchor_incident *data;
	size_t count, capacity;
};

/**
 * cf_anchor_find() - find the module's anchor
 * @dump: the dump
 * @anchor: gets a copy of it
 *
 * Return: 1; 0 if cpuflight.ko was not loaded; or -1 if the page tables are damaged or the anchor
 * is too new.
 */
int cf_anchor_find(struct cf_dump *dump, struct cpuflight_anchor *anchor);

/**
 * cf_anchor_sets() - choose between the live recording and that which an event has taken
 * @anchor: the anchor, as cf_anchor_find() gave it
 * @taken: choose the event's
 *
 * Return: the sets to read it from.
 */
struct cf_sets cf_anchor_sets(const struct cpuflight_anchor *anchor, bool taken);

/**
 * cf_anchor_rings() - find the table that has a stream's ring
 * @dump: the dump
 * @sets: from cf_anchor_sets()
 * @stream: the stream's ID
 *
 * Return: a table in @sets.
 */
const struct cpuflight_table *cf_anchor_rings(struct cf_dump *dump, const struct cf_sets *sets,
					      u32 stream);

/**
 * cf_anchor_read_context() - read which kernel it is, and how its code has changed
 * @dump: the dump
 * @anchor: the anchor, as cf_anchor_find() gave it
 * @capture: the capture
 *
 * Return: 0, after a warning of any damage; or -1 for want of memory.
 */
int cf_anchor_read_context(struct cf_dump *dump, const struct cpuflight_anchor *anchor,
			   struct cf_capture *capture);

/**
 * cf_anchor_read_outline() - read the trigger, and which streams and CPUs there are
 * @dump: the dump
 * @sets: from cf_anchor_sets()
 * @capture: gets them. What is damaged is left out, with a warning.
 */
void cf_anchor_read_outline(struct cf_dump *dump, const struct cf_sets *sets,
			    struct cf_capture *capture);

/**
 * cf_anchor_read_trace() - read a stream's trace, with holes and a warning where it is damaged
 * @dump: the dump
 * @sets: from cf_anchor_sets()
 * @stream: the stream
 *
 * Return: 0, or -1 for want of memory.
 */
int cf_anchor_read_trace(struct cf_dump *dump, const struct cf_sets *sets,
			 struct cf_stream *stream);

/**
 * cf_anchor_read_logs() - read a CPU's logs, with a warning where they are damaged
 * @dump: the dump
 * @sets: from cf_anchor_sets()
 * @cpu: the CPU
 * @is_tail_only: read no more than dump->tail_limits allows
 */
void cf_anchor_read_logs(struct cf_dump *dump, const struct cf_sets *sets, struct cf_cpu *cpu,
			 bool is_tail_only);

/**
 * cf_anchor_read_onset() - read a stream's onset, if its stall lasts, with a warning of any damage
 * @dump: the dump
 * @sets: from cf_anchor_sets()
 * @capture: with its trigger
 * @stream: one of the capture's
 *
 * Return: 0, or -1 for want of memory.
 */
int cf_anchor_read_onset(struct cf_dump *dump, const struct cf_sets *sets,
			 struct cf_capture *capture, struct cf_stream *stream);

/**
 * cf_anchor_read_sleepers() - read the tasks that were blocked at a panic, with a warning of damage
 * @dump: the dump
 * @anchor: the anchor, as cf_anchor_find() gave it
 * @capture: gets them
 *
 * Return: 0, or -1 for want of memory.
 */
int cf_anchor_read_sleepers(struct cf_dump *dump, const struct cpuflight_anchor *anchor,
			    struct cf_capture *capture);

/**
 * cf_anchor_read_incidents() - list the incidents, the oldest first
 * @dump: the dump
 * @anchor: the anchor, as cf_anchor_find() gave it
 * @incidents: gets them, but not an event that has gone on to be the crash. The caller frees it.
 *
 * Return: 0, after a warning of any damage; or -1 for want of memory.
 */
int cf_anchor_read_incidents(struct cf_dump *dump, const struct cpuflight_anchor *anchor,
			     struct cf_anchor_incidents *incidents);

/**
 * cf_anchor_sets_of() - find the trace of an incident that has no capture yet
 * @dump: the dump
 * @anchor: the anchor, as cf_anchor_find() gave it
 * @trigger: the incident's
 *
 * Return: the sets to read it from.
 */
struct cf_sets cf_anchor_sets_of(struct cf_dump *dump, const struct cpuflight_anchor *anchor,
				 const struct cpuflight_trigger *trigger);

/**
 * cf_anchor_read_capture() - read a capture that the module made
 * @dump: the dump
 * @table: an incident's, or that of the copy of reserved RAM
 * @capture: the capture
 *
 * Return: 0, or -1 if it has no header or cf_capture_read() fails.
 */
int cf_anchor_read_capture(struct cf_dump *dump, const struct cpuflight_table *table,
			   struct cf_capture *capture);

/**
 * cf_ring_read() - read a ring, oldest byte first
 * @dump: the dump
 * @rings: from cf_anchor_rings()
 * @stream: gets what can be read
 *
 * Return: 0, or -1 if that was not everything.
 */
int cf_ring_read(struct cf_dump *dump, const struct cpuflight_table *rings,
		 struct cf_stream *stream);

#endif
