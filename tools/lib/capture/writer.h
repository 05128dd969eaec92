/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The steps of cf_capture_write(), for a caller that never has the whole capture at once.
 * They must come in this order, by which a reader tells what damage has cost.
 */
#ifndef CF_CAPTURE_WRITER_H
#define CF_CAPTURE_WRITER_H

#include "capture/capture.h"

struct cf_writer {
	FILE *file;
	int error;		/* the first errno; nothing is written after it */
	u64 written, expanded;
	struct ZSTD_CCtx_s *zstd;
	u8 *packed;
};

/**
 * cf_writer_open() - write a capture's header, system and trigger
 * @writer: the caller closes it in any case
 * @file: an open file
 * @capture: the capture
 */
void cf_writer_open(struct cf_writer *writer, FILE *file, const struct cf_capture *capture);

/**
 * cf_write_stream() - begin a stream, which must precede its CPUs
 * @writer: the writer
 * @desc: its record
 */
void cf_write_stream(struct cf_writer *writer, const struct cpuflight_stream *desc);

/**
 * cf_write_trace() - write that stream's trace, or its next piece
 * @writer: the writer
 * @stream: the stream
 */
void cf_write_trace(struct cf_writer *writer, const struct cf_stream *stream);

/**
 * cf_write_cpu() - write a CPU and its logs
 * @writer: the writer
 * @cpu: the CPU
 */
void cf_write_cpu(struct cf_writer *writer, const struct cf_cpu *cpu);

/**
 * cf_write_changes() - write the log of changes, after all CPUs
 * @writer: the writer
 * @changes: a log of changes to the code
 */
void cf_write_changes(struct cf_writer *writer, const struct cf_changes *changes);

/**
 * cf_write_code() - write the code, or its next piece
 * @writer: the writer
 * @code: the code
 */
void cf_write_code(struct cf_writer *writer, const struct cf_code *code);

/**
 * cf_write_end() - write the text store, the symbols, the kernel log and the last chunk
 * @writer: the writer
 * @capture: the capture
 */
void cf_write_end(struct cf_writer *writer, const struct cf_capture *capture);

/**
 * cf_writer_close() - flush the file, and free the writer
 * @writer: the writer
 *
 * Return: 0, or -1 if any step has failed.
 */
int cf_writer_close(struct cf_writer *writer);

#endif
