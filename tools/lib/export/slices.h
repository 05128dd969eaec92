/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Nested slices on one thread's track, written as trace events. Viewers rebuild the nesting
 * from times alone, so every event gets a nanosecond of its own: those that share a
 * timestamp are spread by their instructions up to the next.
 */
#ifndef CF_EXPORT_SLICES_H
#define CF_EXPORT_SLICES_H

#include "capture/capture.h"

struct cf_edge {
	u64 time;		/* the last timestamp before it */
	u64 latest;		/* 0 or UINT64_MAX if that is not known */
	u64 insns;		/* that have run by then */
	u64 label;		/* an offset in the slices' labels */
	bool begins;
};

struct cf_slices {
	FILE *out;
	u64 clock_hz;		/* with none, an instruction is taken for a nanosecond */
	u64 origin;
	u32 cpu;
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

/* Every slice must have ended. */
int cf_slices_flush(struct cf_slices *slices, u64 track);

/* An event with no duration. @rest is its other members, in JSON. */
int cf_slices_write_event(const struct cf_slices *slices, const char *name, u64 track, u64 ns,
			  const char *rest);

/* @kind is "process" for the CPU, or "thread" for the track. */
int cf_slices_write_name(const struct cf_slices *slices, const char *kind, u64 track,
			 const char *name);

#endif
