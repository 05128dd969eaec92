/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What a format must be able to write of a timeline. Each CPU has a track for each thread that
 * ran on it, and a part of the file that depends on no other CPU's.
 */
#ifndef CF_EXPORT_TIMELINE_H
#define CF_EXPORT_TIMELINE_H

#include "export/export.h"

/* In place of a thread's track, for what belongs to the CPU itself */
#define CF_CPU_TRACK	0

/* Times are nanoseconds since the oldest event of any CPU. */
struct cf_timeline_writer {
	const struct cf_timeline_format *format;
	FILE *out;
	bool has_log_time;
	u64 log_ns;		/* time 0, on the kernel log's clock; or else 0 */

	/* Within a CPU's part */
	u32 cpu;
	void *state;		/* the format's own */
};

/*
 * Each operation gives 0 or -1, and the first four may be NULL. Several threads may be writing,
 * each with a writer of its own.
 */
struct cf_timeline_format {
	/*
	 * About how many bytes it writes for one of trace. If this is not 0, one writer may go on
	 * where another ends, and a track may be named again. So the format can keep no state.
	 */
	unsigned int expansion;

	int (*begin)(struct cf_timeline_writer *writer);
	int (*end)(struct cf_timeline_writer *writer);
	int (*begin_cpu)(struct cf_timeline_writer *writer);
	/* Also after a failure, even one before begin_cpu(). It then passes @err on. */
	int (*end_cpu)(struct cf_timeline_writer *writer, int err);

	/* Once for a track, before anything is on it. CF_CPU_TRACK is the first. */
	int (*name_track)(struct cf_timeline_writer *writer, u32 track, const char *name);

	/* Slices nest, and a CPU's edges come in the order of their times. */
	int (*edge)(struct cf_timeline_writer *writer, u32 track, u64 ns, const char *name,
		    bool begins);

	/* A moment that matters to all CPUs. It arose on that track. */
	int (*mark)(struct cf_timeline_writer *writer, u32 track, u64 ns, const char *name);

	/*
	 * The track's counter of this name has the value until its next sample. Samples may be
	 * earlier or later than the edges that come around them.
	 */
	int (*sample)(struct cf_timeline_writer *writer, u32 track, u64 ns, const char *name,
		      u64 value);
};

#endif
