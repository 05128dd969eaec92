// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "trace/timeline.h"

/* A time after the whole segment. An Arm synchronisation point's may be a little early. */
static u64 end_of(const struct cf_trace *trace, size_t sync)
{
	const struct cpuflight_cpu *desc = &trace->cpu->desc;
	u64 time = cf_segment_deadline(trace, sync);

	if (time != UINT64_MAX)
		return time + cf_trace_slack(trace);
	if (desc->stop_cause && desc->stop_cause != CPUFLIGHT_CAUSE_UNANSWERED &&
	    desc->stop_time >= trace->syncs.data[sync].moment.earliest)
		return desc->stop_time;
	return UINT64_MAX;
}

void cf_timeline_init(struct cf_timeline *timeline, const struct cf_trace *trace, size_t sync)
{
	*timeline = (struct cf_timeline) { .end = end_of(trace, sync) };
}

void cf_timeline_free(struct cf_timeline *timeline)
{
	free(timeline->deadlines.data);
	free(timeline->cycles.data);
}
