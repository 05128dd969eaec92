/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Fills a segment's timeline from Intel PT's timing packets. */
#ifndef CF_DECODE_PT_TIMELINE_H
#define CF_DECODE_PT_TIMELINE_H

#include "trace/timeline.h"

/* The caller calls cf_timeline_free() after a failure too. */
int cf_timeline_read(struct cf_timeline *timeline, const struct cf_trace *trace, size_t sync);

/* For a caller that reads the packets anyway */
struct cf_timeline_reader {
	const struct cf_trace *trace;
	struct cf_timeline *timeline;
	u64 time;			/* the last whole one */
	u64 last_flow;			/* where the last packet of flow starts */

	/* The crystal clock, as of that time and of the last MTC */
	bool has_crystal, has_ticked;
	u64 crystal_time, crystal_start, crystal;

	bool is_off;
	u64 cycles;
};

struct cf_timeline_reader cf_timeline_begin(struct cf_timeline *timeline,
					    const struct cf_trace *trace, size_t sync);
int cf_timeline_add(struct cf_timeline_reader *reader, const struct cf_packet *packet,
		    const u8 *bytes, u64 offset);

/* Packets of nothing but branches start at these offsets, and between them. */
int cf_timeline_add_branches(struct cf_timeline_reader *reader, u64 first, u64 last);

/* An MTC, and so many more that come straight after it, a period apart */
int cf_timeline_add_tick(struct cf_timeline_reader *reader, u8 tick);
void cf_timeline_skip_ticks(struct cf_timeline_reader *reader, u64 count);

#endif
