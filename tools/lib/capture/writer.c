// SPDX-License-Identifier: GPL-2.0-or-later
/* Writes a capture file, without seeking. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "capture/chunk.h"
#include "capture/writer.h"

#define ZSTD_LEVEL	3

static void write_bytes(struct cf_writer *writer, const void *bytes, size_t size)
{
	if (!writer->error && fwrite(bytes, 1, size, writer->file) != size)
		writer->error = errno ?: EIO;
}

static void write_chunk(struct cf_writer *writer, struct cpuflight_chunk chunk, const void *payload)
{
	size_t size = (size_t)chunk.count * chunk.record_size;
	size_t packed = ZSTD_compressCCtx(writer->zstd, writer->packed, size, payload, size,
					  ZSTD_LEVEL);
	const u64 padding = 0;
	u64 length;

	if (ZSTD_getErrorCode(packed) == ZSTD_error_memory_allocation)
		writer->error = ENOMEM;

	/* It fails where it would gain nothing. Where it gains too much, no reader believes it. */
	writer->expanded += size;
	if (!ZSTD_isError(packed) && writer->expanded <= cf_allowance(writer->written)) {
		chunk.flags = CPUFLIGHT_CHUNK_ZSTD;
		payload = writer->packed;
		size = packed;
	}
	chunk.type |= writer->incident << CPUFLIGHT_CHUNK_INCIDENT_SHIFT;
	chunk.stored_size = size;
	chunk.crc = cf_chunk_crc(&chunk, payload);
	length = CPUFLIGHT_CHUNK_LENGTH(size);
	writer->written += length;

	write_bytes(writer, &chunk, sizeof(chunk));
	write_bytes(writer, payload, size);
	write_bytes(writer, &padding, -size % 8);
	write_bytes(writer, &length, sizeof(length));
}

static void write_records(struct cf_writer *writer, u16 type, u32 id, u64 first,
			  const void *records, size_t count, size_t size)
{
	struct cpuflight_chunk chunk = { .type = type, .id = id, .record_size = size };

	/* It says that all before @first are lost. */
	if (!count && first && !writer->error) {
		chunk.first = first;
		write_chunk(writer, chunk, "");
	}
	for (size_t done = 0; done < count && !writer->error; done += chunk.count) {
		chunk.first = first + done;
		chunk.count = min_u64(count - done, CPUFLIGHT_CHUNK_MAX / size);
		write_chunk(writer, chunk, (const u8 *)records + done * size);
	}
}

#define write_one(writer, type, record) \
	write_records(writer, CPUFLIGHT_CHUNK_##type, 0, 0, record, 1, sizeof(*(record)))
#define write_array(writer, type, id, first, vec) \
	write_records(writer, CPUFLIGHT_CHUNK_##type, id, first, (vec)->data, (vec)->count, \
		      sizeof(*(vec)->data))

static void write_notes(struct cf_writer *writer, const struct cf_capture *capture)
{
	const u32 notes = capture->notes |
			  (capture->changes.is_pinned ? CPUFLIGHT_NOTE_RENUMBERED : 0);

	write_one(writer, NOTES, &notes);
}

static void write_end(struct cf_writer *writer)
{
	if (!writer->error && !cf_check_memory())
		write_chunk(writer, (struct cpuflight_chunk) { .type = CPUFLIGHT_CHUNK_END }, "");
}

void cf_writer_open(struct cf_writer *writer, FILE *file, const struct cf_capture *capture)
{
	const struct cpuflight_capture_header header = {
		.magic = CPUFLIGHT_CAPTURE_MAGIC,
		.version = CPUFLIGHT_CAPTURE_VERSION,
	};

	*writer = (struct cf_writer) {
		.file = file, .zstd = ZSTD_createCCtx(), .packed = malloc(CPUFLIGHT_CHUNK_MAX),
	};
	if (!writer->zstd || !writer->packed)
		writer->error = ENOMEM;
	write_bytes(writer, &header, sizeof(header));
	write_one(writer, SYSTEM, &capture->system);
	write_one(writer, TRIGGER, &capture->trigger);
	write_notes(writer, capture);
}

void cf_write_incident_list(struct cf_writer *writer, const struct cf_capture *capture)
{
	write_array(writer, INCIDENTS, 0, 0, &capture->incidents);
}

void cf_write_stream(struct cf_writer *writer, const struct cpuflight_stream *desc)
{
	write_one(writer, STREAM, desc);
}

/* The numbers of the bytes leap over each hole. */
void cf_write_trace(struct cf_writer *writer, const struct cf_stream *stream)
{
	u64 from = 0;

	for (size_t i = 0; stream->trace.count && i <= stream->holes.count; i++) {
		u64 to = i < stream->holes.count ? stream->holes.data[i] : stream->trace.count;

		write_records(writer, CPUFLIGHT_CHUNK_TRACE, stream->desc.id,
			      stream->streamed + from, stream->trace.data + from, to - from, 1);
		from = to + CF_HOLE_SIZE;
	}
}

void cf_write_cpu(struct cf_writer *writer, const struct cf_cpu *cpu)
{
	struct cpuflight_cpu desc = cpu->desc;

	cpuflight_keep_harmless(&desc.registers);
	write_one(writer, CPU, &desc);
	for_each_log_kind(kind) {
		const struct cf_log *log = &cpu->logs[kind];

		write_records(writer, cf_log_kinds[kind].chunk_type, cpu->desc.cpu, log->lost,
			      log->records.data, log->records.count,
			      cf_log_kinds[kind].record_size);
	}
}

void cf_write_onset(struct cf_writer *writer, const struct cf_stream *stream)
{
	if (!stream->onset)
		return;
	write_one(writer, ONSET, &stream->onset->desc);
	write_array(writer, ONSET_TRACE, stream->desc.id, 0, &stream->onset->stream.trace);
}

void cf_write_changes(struct cf_writer *writer, const struct cf_changes *changes)
{
	write_array(writer, CHANGES, 0, changes->lost, &changes->list);
	write_array(writer, AREAS, 0, 0, &changes->areas);
	write_array(writer, FORGOTTEN, 0, 0, &changes->forgotten);
}

void cf_write_code(struct cf_writer *writer, const struct cf_code *code)
{
	vec_for_each(range, &code->ranges)
		write_array(writer, CODE, 0, range->address, &range->bytes);
}

void cf_write_texts(struct cf_writer *writer, const struct cf_capture *capture)
{
	vec_for_each(range, &capture->text_store.ranges)
		write_array(writer, ATTIC, 0, range->address, &range->bytes);
	write_array(writer, BUILDS, 0, 0, &capture->builds);
	write_array(writer, NAMES, 0, 0, &capture->symbols.names);
	write_array(writer, SYMBOLS, 0, 0, &capture->symbols.list);
	write_array(writer, VARIABLE_NAMES, 0, 0, &capture->variables.names);
	write_array(writer, VARIABLES, 0, 0, &capture->variables.list);
	write_array(writer, LOG, 0, 0, &capture->log);
	write_array(writer, SLEEPERS, 0, 0, &capture->sleepers);
}

void cf_write_incident_head(struct cf_writer *writer, const struct cf_capture *incident,
			    const struct cpuflight_trigger *trigger)
{
	writer->incident = incident->incident;
	write_one(writer, SYSTEM, &incident->system);
	write_one(writer, TRIGGER, trigger);
}

/* Its notes are known only once it has met the log of changes that goes with the code. */
void cf_write_incident_tail(struct cf_writer *writer, const struct cf_capture *incident)
{
	write_notes(writer, incident);
	cf_write_changes(writer, &incident->changes);
	cf_write_texts(writer, incident);
	write_end(writer);
}

int cf_writer_close(struct cf_writer *writer, int err)
{
	writer->incident = 0;
	if (!err)
		write_end(writer);
	if (!writer->error && fflush(writer->file))
		writer->error = errno;
	ZSTD_freeCCtx(writer->zstd);
	free(writer->packed);
	errno = writer->error;
	return writer->error ? cf_fail("%m") : cf_check_memory() ?: err;
}

void cf_write_recording(struct cf_writer *writer, const struct cf_capture *capture,
			const struct cf_cpu_set *cpus)
{
	bool stream_written[CF_MAX_CPUS] = {};

	vec_for_each(cpu, &capture->cpus) {
		const struct cf_stream *stream = cf_capture_stream(capture, cpu->desc.stream);

		if (!cpus->has[cpu->desc.cpu])
			continue;
		if (!stream_written[stream->desc.id]) {
			cf_write_stream(writer, &stream->desc);
			cf_write_trace(writer, stream);
		}
		cf_write_cpu(writer, cpu);
		if (!stream_written[stream->desc.id])
			cf_write_onset(writer, stream);
		stream_written[stream->desc.id] = true;
		cf_spill_drop_pages(&capture->spill);
	}
	cf_write_changes(writer, &capture->changes);
	cf_write_code(writer, &capture->code);
	cf_write_texts(writer, capture);
}

int cf_capture_write(const struct cf_capture *capture, const struct cf_cpu_set *cpus, FILE *file)
{
	struct cf_writer writer;

	cf_writer_open(&writer, file, capture);
	cf_write_recording(&writer, capture, cpus);
	return cf_writer_close(&writer, 0);
}
