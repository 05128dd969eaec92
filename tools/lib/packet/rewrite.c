// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "packet/frames.h"
#include "packet/rewrite.h"

/* Each CPU's bytes keep their order, which is all that a reader takes from frames. */
static int rewrite_framed(const struct cf_capture *capture, const struct cf_stream *stream,
			  cf_rewriter *rewriter, void *context, struct cf_bytes *framed)
{
	bool done[CF_NR_TRACE_IDS] = {};
	struct cf_frames frames = {};
	struct cf_bytes fresh = {};
	int result = 0;

	vec_for_each(cpu, &capture->cpus) {
		u8 id = cpu->desc.settings.etm.traceidr % CF_NR_TRACE_IDS;
		const struct cf_bytes *source;
		int changed = -1;

		if (result < 0 || cpu->desc.stream != stream->desc.id || done[id])
			continue;
		done[id] = true;
		fresh.count = 0;
		source = cf_frames_source(&frames, stream, id);
		if (source)
			changed = rewriter(context, stream, &cpu->desc,
					   (struct cf_span) { source->data, source->count },
					   &fresh);
		if (changed < 0 || cf_append_frames(framed, id, changed ? &fresh : source))
			changed = -1;
		result = changed ?: result;
	}
	free(fresh.data);
	cf_frames_free(&frames);
	return result;
}

int cf_stream_rewrite(const struct cf_capture *capture, struct cf_stream *stream,
		      const struct cpuflight_cpu *cpu, cf_rewriter *rewriter, void *context)
{
	struct cf_span bytes = { stream->trace.data, stream->trace.count };
	bool keeps_hole = stream->holes.count && stream->desc.state == CPUFLIGHT_STREAM_STOPPED;
	struct cf_bytes fresh = {};
	int result;

	/* The holes move, and become mere zeros. One at the start still tells of the loss. */
	if (keeps_hole && cf_add_hole(&fresh))
		return -1;
	result = cf_is_framed(cpu) ? rewrite_framed(capture, stream, rewriter, context, &fresh) :
				     rewriter(context, stream, cpu, bytes, &fresh);
	if (result <= 0) {
		free(fresh.data);
		return result;
	}

	/* Of a ring that was never stopped, it matters whether all of it is here. */
	stream->desc.ring_size = fresh.count + stream->desc.ring_size -
				 min_u64(stream->desc.ring_size, bytes.size);
	vec_free(&stream->trace);
	stream->trace = fresh;
	stream->holes.count = keeps_hole;
	if (keeps_hole)
		stream->holes.data[0] = 0;
	return 0;
}

int cf_capture_rewrite(struct cf_capture *capture, cf_rewriter *rewriter, void *context)
{
	struct cf_cpu_set done = {};	/* of streams, whose numbers have the same limit */

	vec_for_each(cpu, &capture->cpus) {
		struct cf_stream *stream = cf_capture_stream(capture, cpu->desc.stream);

		if (!done.has[stream->desc.id] &&
		    cf_stream_rewrite(capture, stream, &cpu->desc, rewriter, context))
			return -1;
		done.has[stream->desc.id] = true;
		cf_spill_trace(capture, stream);
		cf_spill_drop_pages(&capture->spill);
	}
	return 0;
}
