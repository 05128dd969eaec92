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
	bool has_dump;		/* even so, the incidents are in it */
	bool is_running;	/* they are in the running kernel */
	struct cf_dump dump;
	struct cf_sets sets;
	u64 for_traces, for_logs;	/* what is left of their allowances */
};

/**
 * cf_source_open_outline() - open a source, but read none of a dump's bulky parts yet
 * @capture: for a dump, it gets no traces, logs, code or symbols
 * @bulk: the caller closes it in any case
 * @path: as for cf_source_open(), or NULL for @memory
 * @memory: as for cf_source_open_memory()
 *
 * Return: as cf_source_open().
 */
int cf_source_open_outline(struct cf_capture *capture, struct cf_bulk *bulk, const char *path,
			   const struct cf_memory *memory);

/**
 * cf_bulk_close() - close the dump
 * @bulk: the open dump
 */
void cf_bulk_close(struct cf_bulk *bulk);

/**
 * cf_bulk_preview_trace() - pass a stream's trace by, with no word of damage, and keep none
 * @bulk: the open dump
 * @stream: the stream
 * @callbacks: they are given the pieces
 */
void cf_bulk_preview_trace(struct cf_bulk *bulk, const struct cf_stream *stream,
			   const struct cf_stream_callbacks *callbacks);

/**
 * cf_bulk_read_trace() - read a stream's trace
 * @bulk: the open dump
 * @stream: keeps what @callbacks have not been given
 * @callbacks: they are given the pieces. May be NULL.
 *
 * Return: 0, or -1 for want of memory.
 */
int cf_bulk_read_trace(struct cf_bulk *bulk, struct cf_stream *stream,
		       const struct cf_stream_callbacks *callbacks);

/**
 * cf_bulk_read_onset() - read a stream's onset, if it has one
 * @bulk: the open dump
 * @capture: the capture
 * @stream: one of its streams
 *
 * Return: 0, or -1 for want of memory.
 */
int cf_bulk_read_onset(struct cf_bulk *bulk, struct cf_capture *capture, struct cf_stream *stream);

/**
 * cf_bulk_read_logs() - read a CPU's logs
 * @bulk: the open dump
 * @cpu: the CPU
 */
void cf_bulk_read_logs(struct cf_bulk *bulk, struct cf_cpu *cpu);

/**
 * cf_bulk_read_text() - read the code, the symbols and the kernel log
 * @bulk: the open dump
 * @capture: gets them, but of the code only where it is
 * @callbacks: they are given the code
 *
 * Return: as cf_dump_read_text().
 */
int cf_bulk_read_text(struct cf_bulk *bulk, struct cf_capture *capture,
		      const struct cf_stream_callbacks *callbacks);

/**
 * cf_bulk_read_incident() - read one of a source's incidents, without code or symbols
 * @bulk: the open source
 * @capture: its last moments, which were read for CF_READ_ALL and have their log by now
 * @incident: gets it. Its number and its sink are set.
 *
 * Return: 0, or -1 if it cannot be read or the sink fails.
 */
int cf_bulk_read_incident(struct cf_bulk *bulk, const struct cf_capture *capture,
			  struct cf_capture *incident);

#endif
