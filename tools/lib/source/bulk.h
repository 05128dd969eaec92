/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A dump that stays open, so that its bulky parts can be read and let go of one by one. */
#ifndef CF_SOURCE_BULK_H
#define CF_SOURCE_BULK_H

#include "anchor/anchor.h"

/* All zeros to begin with */
struct cf_bulk {
	const char *code_path;	/* may be set, to choose among the panics in a log */
	FILE *file;
	bool is_dump;		/* otherwise the capture is whole, and there is no more to read */
	struct cf_dump dump;
	struct cf_sets sets;
	u64 for_traces, for_logs;	/* what is left of their allowances */
};

/*
 * source.c: as cf_source_open() of @path, or without that of @memory. But a dump's capture
 * has no traces, CPUs' logs, code, symbols or log yet. The caller closes @bulk in any case.
 */
int cf_source_open_outline(struct cf_capture *capture, struct cf_bulk *bulk, const char *path,
			   const struct cf_memory *memory);
void cf_bulk_close(struct cf_bulk *bulk);

/* All of the trace goes to the @callbacks, and damage goes unmentioned. */
void cf_bulk_preview_trace(struct cf_bulk *bulk, const struct cf_stream *stream,
			   const struct cf_stream_callbacks *callbacks);

/* What a @callbacks has not taken is left in the stream. Without one, that is everything. */
int cf_bulk_read_trace(struct cf_bulk *bulk, struct cf_stream *stream,
		       const struct cf_stream_callbacks *callbacks);
void cf_bulk_read_logs(struct cf_bulk *bulk, struct cf_cpu *cpu);

/* The @callbacks gets all of the code, and the capture only a map of it. */
int cf_bulk_read_text(struct cf_bulk *bulk, struct cf_capture *capture,
		      const struct cf_stream_callbacks *callbacks);

#endif
