// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "capture/capture.h"

#define TRACE_ID_MASK	0x7f

int cf_stream_add_onset(struct cf_stream *stream, const struct cpuflight_onset *desc)
{
	if (stream->onset)
		return cf_fail("damaged: stream %u has two onsets", stream->desc.id);
	stream->onset = cf_alloc(1, sizeof(*stream->onset));
	if (!stream->onset)
		return -1;
	*stream->onset = (struct cf_onset) {
		*desc, { { stream->desc.id, CPUFLIGHT_STREAM_STOPPED } },
	};
	return 0;
}

void cf_stream_drop_onset(struct cf_stream *stream)
{
	if (stream->onset)
		vec_free(&stream->onset->stream.trace);
	free(stream->onset);
	stream->onset = NULL;
}

void cf_stream_free(struct cf_stream *stream)
{
	cf_stream_drop_onset(stream);
	vec_free(&stream->trace);
	free(stream->oldest.data);
	free(stream->holes.data);
	*stream = (struct cf_stream) { stream->desc };
}

void cf_cpu_free(struct cf_cpu *cpu)
{
	for_each_log_kind(kind)
		vec_free(&cpu->logs[kind].records);
	*cpu = (struct cf_cpu) { cpu->desc };
}

void cf_changes_free(struct cf_changes *changes)
{
	free(changes->list.data);
	free(changes->areas.data);
	free(changes->forgotten.data);
	*changes = (struct cf_changes) {};
}

void cf_capture_free(struct cf_capture *capture)
{
	vec_for_each(stream, &capture->streams)
		cf_stream_free(stream);
	vec_for_each(cpu, &capture->cpus)
		cf_cpu_free(cpu);
	if (capture->rest)
		fclose(capture->rest);
	free(capture->incidents.data);
	free(capture->streams.data);
	free(capture->cpus.data);
	cf_changes_free(&capture->changes);
	free(capture->log.data);
	free(capture->sleepers.data);
	free(capture->builds.data);
	cf_code_free(&capture->code);
	cf_code_free(&capture->text_store);
	cf_symbols_free(&capture->symbols);
	cf_symbols_free(&capture->variables);
	cf_spill_free(&capture->spill);
	if (capture->ram)
		capture->ram->close(capture->ram);
	*capture = (struct cf_capture) {};
}

/* A tail-only trace is small enough. */
void cf_spill_trace(struct cf_capture *capture, struct cf_stream *stream)
{
	if (!stream->is_tail_only)
		vec_spill(&capture->spill, &stream->trace);
	if (stream->onset)
		vec_spill(&capture->spill, &stream->onset->stream.trace);
}

void cf_spill_logs(struct cf_capture *capture, struct cf_cpu *cpu)
{
	if (cf_capture_stream(capture, cpu->desc.stream)->is_tail_only)
		return;
	for_each_log_kind(kind)
		cf_spill_vec(&capture->spill, &cpu->logs[kind].records,
			     cf_log_kinds[kind].record_size);
}

int cf_pass_stream(struct cf_capture *capture, struct cf_stream *stream)
{
	int err = capture->sink->take(capture->sink->context, capture, stream);

	cf_stream_free(stream);
	vec_for_each(cpu, &capture->cpus) {
		if (cpu->desc.stream == stream->desc.id)
			cf_cpu_free(cpu);
	}
	return err;
}

struct cf_stream *cf_capture_stream(const struct cf_capture *capture, u32 id)
{
	vec_for_each(stream, &capture->streams) {
		if (stream->desc.id == id)
			return stream;
	}
	return NULL;
}

struct cf_cpu *cf_capture_cpu(const struct cf_capture *capture, u32 number)
{
	vec_for_each(cpu, &capture->cpus) {
		if (cpu->desc.cpu == number)
			return cpu;
	}
	return NULL;
}

int cf_capture_add_stream(struct cf_capture *capture, const struct cpuflight_stream *desc)
{
	if (desc->id >= CF_MAX_CPUS)
		return cf_fail("stream %u is past the limit of %d", desc->id, CF_MAX_CPUS);
	if (cf_capture_stream(capture, desc->id))
		return cf_fail("damaged: stream %u appears twice", desc->id);
	return vec_append(&capture->streams, &(struct cf_stream) { .desc = *desc }, 1);
}

static bool same_trace(const struct cpuflight_cpu *a, const struct cpuflight_cpu *b)
{
	return a->stream == b->stream &&
	       (!cf_is_framed(a) || !cf_is_framed(b) ||
		!((a->settings.etm.traceidr ^ b->settings.etm.traceidr) & TRACE_ID_MASK));
}

int cf_capture_add_cpu(struct cf_capture *capture, const struct cpuflight_cpu *desc)
{
	if (desc->cpu >= CF_MAX_CPUS)
		return cf_fail("CPU %u is past the limit of %d", desc->cpu, CF_MAX_CPUS);
	if (cf_capture_cpu(capture, desc->cpu))
		return cf_fail("damaged: CPU %u appears twice", desc->cpu);
	if (!cf_capture_stream(capture, desc->stream))
		return cf_fail("damaged: CPU %u has no stream", desc->cpu);
	vec_for_each(other, &capture->cpus) {
		if (same_trace(&other->desc, desc))
			return cf_fail("damaged: CPU %u claims the trace of CPU %u", desc->cpu,
				       other->desc.cpu);
	}
	return vec_append(&capture->cpus, &(struct cf_cpu) { .desc = *desc }, 1);
}

static int compare_cpus(const void *a, const void *b)
{
	const struct cf_cpu *first = a, *second = b;

	return compare_u64(first->desc.cpu, second->desc.cpu);
}

/*
 * A CPU that never stopped has no last thread, but its last switch says which thread it was
 * running.
 */
void cf_infer_last_thread(struct cf_cpu *cpu)
{
	struct cpuflight_thread *thread = &cpu->desc.stop_thread;

	if (cpu->desc.stop_cause || !cpu->switches.count)
		return;

	*thread = (struct cpuflight_thread) { vec_last(&cpu->switches)->next_pid, .comm = "?" };
	vec_for_each(record, &cpu->switches) {
		if (record->prev.pid == thread->pid)
			*thread = record->prev;
	}
}

int cf_capture_finish(struct cf_capture *capture)
{
	if (!capture->cpus.count && !(capture->notes & CPUFLIGHT_NOTE_CODE_ONLY) &&
	    capture->purpose != CF_READ_LIST)
		return cf_fail("no recording found: %s", capture->damaged ?
			       "no CPU's record is left" : "no CPU was being traced");

	vec_sort(&capture->cpus, compare_cpus);
	vec_for_each(cpu, &capture->cpus)
		cf_infer_last_thread(cpu);
	cf_symbols_finish(&capture->symbols);
	cf_symbols_finish(&capture->variables);
	return cf_code_finish(&capture->code);
}
