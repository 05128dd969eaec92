// SPDX-License-Identifier: GPL-2.0-or-later
/* Looks for signs of a guest in a stream that passes by in pieces. */
#include <stdlib.h>
#include <string.h>

#include "guest/filter.h"
#include "guest/watch.h"

/* Checks the segments that are whole, or with @to_end all, and lets go of them. */
static void check_source(struct cf_guest_watch *watch, size_t id, bool to_end)
{
	const struct cpuflight_cpu *cpu = watch->cpus[id];
	struct cf_bytes *source = &watch->sources[id];
	struct cf_span sync, rest;
	const u8 *first;
	size_t whole = 0;

	if (!cpu || !source->count) {
		source->count = 0;
		return;
	}

	sync = cf_syntax_of(cpu)->sync;
	first = memmem(source->data, source->count, sync.data, sync.size);
	rest.data = first ?: source->data + source->count - min_u64(source->count, sync.size);
	if (cpu->protocol == CPUFLIGHT_PROTOCOL_INTEL_PT)
		watch->signs[id] |= cf_pt_signs_before_sync(cpu, (struct cf_span) {
			source->data, first ? (size_t)(first - source->data) : source->count,
		});
	rest.size = source->data + source->count - rest.data;
	for (size_t end; first && whole < rest.size; whole = end) {
		end = cf_segment_end(cpu, rest, whole);
		if (end == rest.size && !to_end)
			break;
	}
	watch->signs[id] |= cf_guest_signs(cpu, (struct cf_span) { rest.data, whole });
	watch->suspects |= watch->signs[id] == CF_ALL_GUEST_SIGNS;
	source->count = rest.size - whole;
	memmove(source->data, rest.data + whole, source->count);
}

static void check_sources(struct cf_guest_watch *watch, const struct cf_bytes *bytes, bool to_end)
{
	/* Without memory we cannot tell. */
	if (watch->is_framed ? cf_split_frames(watch->sources, bytes, &watch->id) :
			       vec_append(&watch->sources[0], bytes->data, bytes->count))
		watch->suspects = true;
	for (size_t id = 0; id < CF_NR_TRACE_IDS; id++) {
		check_source(watch, id, to_end);
		/* A busy CPU's room must not stay with each of a hundred. */
		cf_bytes_shrink(&watch->sources[id]);
	}
}

void cf_guest_watch_begin(struct cf_guest_watch *watch, const struct cf_capture *capture,
			  const struct cf_stream *stream)
{
	*watch = (struct cf_guest_watch) {};
	vec_for_each(cpu, &capture->cpus) {
		const struct cpuflight_cpu *desc = &cpu->desc;

		if (desc->stream != stream->desc.id)
			continue;
		watch->is_framed = cf_is_framed(desc);
		watch->cpus[watch->is_framed ? desc->settings.etm.traceidr % CF_NR_TRACE_IDS : 0] =
			desc;
	}
}

void cf_guest_watch_add(void *context, const struct cf_stream *piece)
{
	struct cf_guest_watch *watch = context;
	const struct cf_bytes *bytes = &piece->trace;
	bool is_blank = cf_is_zeros(bytes->data, bytes->count);

	/* A ring that was never stopped goes on round its end. */
	if (!piece->streamed && piece->desc.state != CPUFLIGHT_STREAM_STOPPED)
		watch->suspects |= vec_append(&watch->start, bytes->data, bytes->count) != 0;
	if (!watch->suspects && !(is_blank && watch->was_blank))
		check_sources(watch, bytes, false);
	watch->was_blank = is_blank;
}

bool cf_guest_watch_end(struct cf_guest_watch *watch)
{
	if (!watch->suspects)
		check_sources(watch, &watch->start, true);
	for (size_t id = 0; id < CF_NR_TRACE_IDS; id++)
		free(watch->sources[id].data);
	free(watch->start.data);
	return watch->suspects;
}
