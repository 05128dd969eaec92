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
	u32 incident;		/* the chunks are this one's, or with 0 the file's own */
	u64 written, expanded;
	struct ZSTD_CCtx_s *zstd;
	u8 *packed;
};

/**
 * cf_writer_open() - write a capture's header, system, trigger and notes
 * @writer: the caller closes it in any case
 * @file: an open file
 * @capture: the capture
 */
void cf_writer_open(struct cf_writer *writer, FILE *file, const struct cf_capture *capture);

/**
 * cf_write_incident_list() - announce the incidents that will follow the recording
 * @writer: the writer
 * @capture: which lists them
 */
void cf_write_incident_list(struct cf_writer *writer, const struct cf_capture *capture);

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
 * cf_write_onset() - write a stream's onset if it has one, after any of its CPUs
 * @writer: the writer
 * @stream: the stream
 */
void cf_write_onset(struct cf_writer *writer, const struct cf_stream *stream);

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
 * cf_write_texts() - write the text store, the symbols, the kernel log and the sleepers
 * @writer: the writer
 * @capture: the capture
 */
void cf_write_texts(struct cf_writer *writer, const struct cf_capture *capture);

/**
 * cf_write_recording() - write all from the streams to the sleepers
 * @writer: the writer
 * @capture: one that has been read whole
 * @cpus: those to include
 */
void cf_write_recording(struct cf_writer *writer, const struct cf_capture *capture,
			const struct cf_cpu_set *cpus);

/**
 * cf_write_incident_head() - begin an incident, whose streams and CPUs follow
 * @writer: the writer
 * @incident: the incident, whose number is set
 * @trigger: as the list has it
 */
void cf_write_incident_head(struct cf_writer *writer, const struct cf_capture *incident,
			    const struct cpuflight_trigger *trigger);

/**
 * cf_write_incident_tail() - end that incident
 * @writer: the writer
 * @incident: the incident, which has no code or symbols
 */
void cf_write_incident_tail(struct cf_writer *writer, const struct cf_capture *incident);

/**
 * cf_writer_close() - write the last chunk, flush the file, and free the writer
 * @writer: the writer
 * @err: not 0 if the caller has failed, and the file must not seem complete
 *
 * Return: 0, or -1 if any step has failed.
 */
int cf_writer_close(struct cf_writer *writer, int err);

#endif
