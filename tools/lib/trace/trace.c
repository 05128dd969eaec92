// SPDX-License-Identifier: GPL-2.0-or-later

#include <stdlib.h>

#include "guest/filter.h"
#include "trace/trace.h"

/* A synchronisation point is looked for among so many of a trace's oldest bytes. */
#define OLDEST_SIZE	(32 * KIB)

/* So much of a trace is searched at a time. */
#define PIECE_SIZE	MIB

static int choose_protocol(struct cf_trace *trace)
{
	const struct cpuflight_cpu *desc = &trace->cpu->desc;

	vec_for_each(instance, &trace->decoding->protocols) {
		const struct cf_protocol *ops = instance->ops;

		if (ops->id != desc->protocol)
			continue;
		trace->protocol = ops;
		trace->state = instance->state;
		return ops->check_cpu ? ops->check_cpu(trace->capture, desc) : 0;
	}
	return cf_fail("CPU %u's kind of trace needs a newer cpuflight", desc->cpu);
}

/* Saves going through a whole ring at once, as stripping does. */
static bool is_free_of_guests(const struct cf_trace *trace)
{
	const struct cpuflight_cpu *desc = &trace->cpu->desc;
	struct cf_span bytes = trace->bytes;
	unsigned int signs = 0;

	if (!cf_was_stopped(trace))
		return false;
	for (size_t at = 0, end; at < bytes.size && signs != CF_ALL_GUEST_SIGNS; at = end) {
		end = cf_segment_end(desc, bytes, at + PIECE_SIZE);
		signs |= cf_guest_signs(desc, (struct cf_span) { bytes.data + at, end - at });
		cf_decoding_touch(trace->decoding, bytes.data + at, end - at);
	}
	return signs != CF_ALL_GUEST_SIGNS;
}

static int find_bytes(struct cf_trace *trace)
{
	const struct cpuflight_cpu *desc = &trace->cpu->desc;
	const struct cf_bytes *bytes = &trace->stream->trace;
	int stripped;

	if (cf_is_framed(desc)) {
		pthread_mutex_lock(&trace->decoding->lock);
		bytes = cf_frames_source(&trace->decoding->frames, trace->stream,
					 desc->settings.etm.traceidr);
		pthread_mutex_unlock(&trace->decoding->lock);
	}
	if (!bytes)
		return -1;
	trace->bytes = (struct cf_span) { bytes->data, bytes->count };
	if (is_free_of_guests(trace))
		return 0;

	stripped = cf_strip_guests(trace->stream, desc, trace->bytes, &trace->without_guests);
	if (stripped > 0)
		trace->bytes = (struct cf_span) {
			trace->without_guests.data, trace->without_guests.count,
		};
	return stripped < 0 ? -1 : 0;
}

static int begin_trace(struct cf_trace *trace, struct cf_decoding *decoding,
		       const struct cf_cpu *cpu)
{
	*trace = (struct cf_trace) {
		.decoding = decoding,
		.capture = decoding->capture,
		.versions = &decoding->versions,
		.functions = &decoding->functions,
		.is_fast = decoding->is_fast,
		.pool = &decoding->pool,
		.cpu = cpu,
		.stream = cf_capture_stream(decoding->capture, cpu->desc.stream),
	};
	return choose_protocol(trace);
}

static int read_time(struct cf_trace *trace, size_t sync)
{
	struct cf_span bytes = cf_trace_segment(trace, sync);

	cf_decoding_touch(trace->decoding, bytes.data, bytes.size);
	return trace->protocol->read_time(trace, sync, &trace->syncs.data[sync].time);
}

/* The segment before it is whole now, and still in memory. */
int cf_trace_add_sync(struct cf_trace *trace, u64 offset)
{
	if (vec_append(&trace->syncs, &(struct cf_sync) { offset }, 1))
		return -1;
	return trace->syncs.count > 1 ? read_time(trace, trace->syncs.count - 2) : 0;
}

int cf_trace_find_syncs(struct cf_trace *trace)
{
	if (trace->protocol->find_syncs(trace))
		return -1;
	return trace->syncs.count ? read_time(trace, trace->syncs.count - 1) : 0;
}

static u64 first_time(const struct cf_trace *trace, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (trace->syncs.data[i].time)
			return trace->syncs.data[i].time;
	}
	return 0;
}

u64 cf_guess_start_time(struct cf_decoding *decoding, const struct cf_cpu *cpu)
{
	struct cf_stream oldest;
	struct cf_trace trace;
	u64 time = 0;

	if (begin_trace(&trace, decoding, cpu) || !cf_was_stopped(&trace) ||
	    cf_is_framed(&cpu->desc))
		return 0;

	oldest = (struct cf_stream) { trace.stream->desc, trace.stream->oldest };
	if (!trace.stream->is_tail_only) {
		oldest.trace = trace.stream->trace;
		oldest.trace.count = min_u64(oldest.trace.count, OLDEST_SIZE);
	}
	trace.stream = &oldest;

	/* The last segment is cut short, maybe before its time. */
	if (oldest.trace.count && !find_bytes(&trace) && trace.bytes.size &&
	    !cf_trace_find_syncs(&trace) && trace.syncs.count)
		time = first_time(&trace, trace.syncs.count - 1);
	cf_trace_close(&trace);
	return time;
}

static int fail_tail_only(const struct cf_trace *trace)
{
	return cf_fail("too little of CPU %u's trace has been read", trace->cpu->desc.cpu);
}

int cf_trace_check_start(const struct cf_trace *trace, size_t sync)
{
	if (sync || !trace->stream->is_tail_only)
		return 0;
	trace->decoding->needs_more = true;
	return fail_tail_only(trace);
}

static void spill_own_bytes(struct cf_trace *trace, struct cf_bytes *bytes)
{
	bool is_in_use = bytes->count && trace->bytes.data == bytes->data;

	vec_spill(&trace->decoding->spill, bytes);
	if (is_in_use)
		trace->bytes.data = bytes->data;
}

static void spill_arrays(struct cf_trace *trace)
{
	pthread_mutex_lock(&trace->decoding->lock);
	spill_own_bytes(trace, &trace->without_guests);
	spill_own_bytes(trace, &trace->reordered);
	vec_spill(&trace->decoding->spill, &trace->syncs);
	pthread_mutex_unlock(&trace->decoding->lock);
}

static void find_moments(struct cf_trace *trace)
{
	u64 earliest = 0, latest = UINT64_MAX;

	vec_for_each(sync, &trace->syncs) {
		earliest = sync->time ?: earliest;
		sync->moment.earliest = earliest;
	}
	for (size_t i = trace->syncs.count; i--;) {
		latest = trace->syncs.data[i].time ?: latest;
		trace->syncs.data[i].moment.latest = latest;
	}
}

static int make_index(struct cf_trace *trace)
{
	if (cf_was_stopped(trace) ? cf_trace_find_syncs(trace) : cf_trace_reorder(trace))
		return -1;
	if (trace->protocol->check_clock && trace->protocol->check_clock(trace))
		return -1;
	for (size_t i = 0; trace->foreign_clock && i < trace->syncs.count; i++)
		trace->syncs.data[i].time = 0;
	find_moments(trace);
	trace->start_time = first_time(trace, trace->syncs.count);
	return 0;
}

int cf_trace_open(struct cf_trace *trace, struct cf_decoding *decoding, const struct cf_cpu *cpu)
{
	if (begin_trace(trace, decoding, cpu))
		return -1;
	if (trace->stream->is_tail_only && (trace->capture->damaged || cf_is_framed(&cpu->desc)))
		return fail_tail_only(trace);
	if (find_bytes(trace) || (trace->bytes.size && make_index(trace)))
		return -1;

	spill_arrays(trace);
	if (!trace->stream->is_tail_only || trace->foreign_clock)
		return 0;
	trace->start_time = cf_guess_start_time(decoding, cpu);
	return trace->start_time ? 0 : fail_tail_only(trace);
}

int cf_trace_open_sequel(struct cf_trace *trace, struct cf_decoding *decoding,
			 const struct cf_capture *sequel, const struct cf_cpu *cpu)
{
	if (begin_trace(trace, decoding, cpu))
		return -1;
	trace->stream = cf_capture_stream(sequel, cpu->desc.stream);
	return find_bytes(trace) || (trace->bytes.size && make_index(trace)) ? -1 : 0;
}

int cf_trace_open_onset(struct cf_trace *trace, const struct cf_trace *ring,
			const struct cf_cpu *cpu)
{
	if (begin_trace(trace, ring->decoding, cpu))
		return -1;
	trace->stream = &ring->stream->onset->stream;
	if (find_bytes(trace) || (trace->bytes.size && cf_trace_find_syncs(trace)))
		return -1;
	find_moments(trace);
	trace->start_time = first_time(trace, trace->syncs.count);
	spill_arrays(trace);
	return 0;
}

void cf_trace_close(struct cf_trace *trace)
{
	vec_free(&trace->without_guests);
	vec_free(&trace->reordered);
	vec_free(&trace->syncs);
}

struct cf_span cf_trace_segment(const struct cf_trace *trace, size_t sync)
{
	const struct cf_sync *at = &trace->syncs.data[sync];
	u64 end = sync + 1 < trace->syncs.count ? at[1].offset : trace->bytes.size;

	return (struct cf_span) { trace->bytes.data + at->offset, end - at->offset };
}

size_t cf_trace_tail(const struct cf_trace *trace, u64 end, u64 bytes)
{
	size_t rank = vec_rank(&trace->syncs, offset, end - min_u64(end, bytes));

	return rank ? rank - 1 : 0;
}
