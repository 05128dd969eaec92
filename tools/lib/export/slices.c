// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio_ext.h>
#include <stdlib.h>

#include "export/slices.h"

int cf_slices_init(struct cf_slices *slices)
{
	slices->labels = open_memstream(&slices->label_text, &slices->label_size);
	if (!slices->labels)
		return cf_no_memory();
	__fsetlocking(slices->labels, FSETLOCKING_BYCALLER);
	return 0;
}

void cf_slices_free(struct cf_slices *slices)
{
	if (slices->labels)
		fclose(slices->labels);
	free(slices->label_text);
	free(slices->edges.data);
	free(slices->outer.data);
}

static int write_edge(struct cf_slices *slices, u64 label, bool begins, u32 track, u64 ns)
{
	slices->last_ns = max_u64(ns, slices->last_ns + 1);
	return slices->writer->format->edge(slices->writer, track, slices->last_ns,
					    slices->label_text + label, begins);
}

u64 cf_slices_ns(const struct cf_slices *slices, u64 time)
{
	u64 ticks = time - min_u64(time, slices->origin);

	return min_u64(cf_scale(ticks, NS_PER_SECOND, slices->clock_hz), INT64_MAX);
}

/* Those from @first to before @end share a timestamp. */
static int write_edges(struct cf_slices *slices, const struct cf_edge *first,
		       const struct cf_edge *end, u32 track)
{
	u64 until = end[-1].latest ?: UINT64_MAX, from_ns = first->insns;
	u64 insns = end[-1].insns - first->insns + 1, span = insns;
	int err = 0;

	if (end != vec_end(&slices->edges))
		until = min_u64(until, end->time);
	if (slices->clock_hz) {
		from_ns = cf_slices_ns(slices, first->time);
		span = until > first->time && until != UINT64_MAX ?
		       cf_slices_ns(slices, until) - from_ns : 0;
	}

	for (size_t i = slices->outer.count; first == slices->edges.data && i-- && !err;)
		err = write_edge(slices, slices->outer.data[i], true, track, from_ns);
	for (const struct cf_edge *edge = first; edge != end && !err; edge++)
		err = write_edge(slices, edge->label, edge->begins, track,
				 from_ns + cf_scale(span, edge->insns - first->insns, insns));
	return err;
}

int cf_slices_flush(struct cf_slices *slices, u32 track)
{
	const struct cf_edge *first = slices->edges.data;
	int err = fflush(slices->labels) || ferror(slices->labels) ? cf_no_memory() : 0;

	vec_for_each(edge, &slices->edges) {
		if (err || (edge != vec_last(&slices->edges) && edge[1].time == first->time))
			continue;
		err = write_edges(slices, first, edge + 1, track);
		first = edge + 1;
	}
	slices->edges.count = 0;
	slices->outer.count = 0;
	return err ?: fseek(slices->labels, 0, SEEK_SET) ? cf_no_memory() : 0;
}
