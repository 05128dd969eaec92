/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A segment's timing packets, read ahead of its decoder, which knows only those behind it. */
#ifndef CF_TRACE_TIMELINE_H
#define CF_TRACE_TIMELINE_H

#include "trace/trace.h"

/* For a decoder whose next packet starts at @offset or before */
struct cf_milestone {
	u64 offset;
	u64 value;
};

struct cf_milestones {
	struct cf_milestone *data;
	size_t count, capacity;
	size_t passed;			/* by the last to be asked about, which the next is near */
};

struct cf_timeline {
	struct cf_milestones deadlines;	/* what it has come to ran no later */
	struct cf_milestones cycles;	/* Intel PT's in traced code, summed up to that packet */
	u64 end;			/* the deadline for the rest */
};

/**
 * cf_timeline_init() - make a segment's timeline, with only its end known
 * @timeline: the timeline
 * @trace: the CPU's trace
 * @sync: the segment's number
 */
void cf_timeline_init(struct cf_timeline *timeline, const struct cf_trace *trace, size_t sync);

/**
 * cf_timeline_free() - free a timeline
 * @timeline: the timeline
 */
void cf_timeline_free(struct cf_timeline *timeline);

/* One that is no further on than the last is ignored. */
static inline int cf_milestones_add(struct cf_milestones *list, u64 offset, u64 value)
{
	const struct cf_milestone milestone = { offset, value };

	if (list->count && vec_last(list)->offset >= offset)
		return 0;
	return vec_append(list, &milestone, 1);
}

/* How many are before @offset */
static inline size_t cf_milestones_before(struct cf_milestones *list, u64 offset)
{
	size_t passed = list->passed;

	while (passed < list->count && list->data[passed].offset < offset)
		passed++;
	while (passed && list->data[passed - 1].offset >= offset)
		passed--;
	list->passed = passed;
	return passed;
}

static inline u64 cf_timeline_deadline(struct cf_timeline *timeline, u64 offset)
{
	struct cf_milestones *deadlines = &timeline->deadlines;
	size_t next = cf_milestones_before(deadlines, offset);

	return next < deadlines->count ? deadlines->data[next].value : timeline->end;
}

static inline u64 cf_timeline_cycles(struct cf_timeline *timeline, u64 offset)
{
	size_t rank;

	if (!timeline->cycles.count)
		return 0;
	rank = cf_milestones_before(&timeline->cycles, offset + 1);
	return rank ? timeline->cycles.data[rank - 1].value : 0;
}

/* The last offset for which both would give what they have just given */
static inline u64 cf_timeline_holds_until(const struct cf_timeline *timeline)
{
	const struct cf_milestones *deadlines = &timeline->deadlines, *cycles = &timeline->cycles;
	u64 until = INT64_MAX;

	if (deadlines->passed < deadlines->count)
		until = deadlines->data[deadlines->passed].offset;
	if (cycles->passed < cycles->count)
		until = min_u64(until, cycles->data[cycles->passed].offset - 1);
	return until;
}

#endif
