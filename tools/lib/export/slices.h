/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Nested slices on one thread's track, for a timeline's writer. Viewers rebuild the nesting
 * from times alone, so every event gets a nanosecond of its own: those that share a
 * timestamp are spread by their instructions up to the next.
 */
#ifndef CF_EXPORT_SLICES_H
#define CF_EXPORT_SLICES_H

#include "export/timeline.h"

struct cf_edge {
	u64 time;		/* the last timestamp before it */
	u64 latest;		/* 0 or UINT64_MAX if that is not known */
	u64 insns;		/* that have run by then */
	u64 label;		/* an offset in the slices' labels */
	bool begins;
};

struct cf_slices {
	struct cf_timeline_writer *writer;
	u64 clock_hz;		/* with none, an instruction is taken for a nanosecond */
	u64 origin;
	u64 last_ns;

	/* Since the last flush */
	FILE *labels;		/* strings, one after another */
	char *label_text;
	size_t label_size;
	DECLARE_VEC(edges, struct cf_edge);
	DECLARE_VEC(outer, u64);	/* labels of slices round all those, the innermost first */
};

/* The caller calls cf_slices_free() after a failure too. */
int cf_slices_init(struct cf_slices *slices);
void cf_slices_free(struct cf_slices *slices);

/* A time of the recorder's on the timeline, which has a clock */
u64 cf_slices_ns(const struct cf_slices *slices, u64 time);

/* Every slice must have ended. */
int cf_slices_flush(struct cf_slices *slices, u32 track);

#endif
