// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Puts in order a ring that was never stopped. Somewhere its newest bytes meet
 * its oldest, and if its CPU ran on while it was dumped, that is so in several
 * places. Nothing marks them, and two laps of one loop would decode as one path.
 * So the segments are sorted by time, and any that may hold a seam is a gap.
 */
#include <stdlib.h>

#include "decode/trace.h"

struct piece {
	struct cf_span bytes;
	u64 time;
	size_t number;		/* in the ring */
	bool ends_cleanly;	/* where nothing had been written yet */
	bool leaps;		/* what follows it in the ring may be from a later lap */
};

static int compare_pieces(const void *a, const void *b)
{
	const struct piece *first = a, *second = b;

	return compare_u64(first->time, second->time) ?: compare_u64(first->number, second->number);
}

/* Turns the ring so that it starts at a synchronisation point, and no segment is in two parts. */
static int turn(struct cf_trace *trace, struct cf_bytes *turned)
{
	u64 first = trace->syncs.at[0].offset;

	if (vec_append(turned, trace->bytes.at + first, trace->bytes.size - first) ||
	    vec_append(turned, trace->bytes.at, first))
		return -1;
	trace->bytes.at = turned->at;
	trace->syncs.count = 0;
	return trace->protocol->find_syncs(trace);
}

/* Half of what a lap would take at the highest rate that the ring shows */
static u64 half_a_lap(const struct cf_trace *trace)
{
	double least = (double)UINT64_MAX / 2;

	for (size_t i = 0; i + 1 < trace->syncs.count; i++) {
		const struct cf_sync *sync = &trace->syncs.at[i];
		double lap = (double)(sync[1].time - sync->time) * (double)trace->bytes.size /
			     (double)(sync[1].offset - sync->offset);

		if (sync->time && sync[1].time > sync->time && lap < least)
			least = lap;
	}
	return (u64)(least / 2);
}

static int cut(const struct cf_trace *trace, struct piece *pieces)
{
	bool is_part_of_ring = trace->stream->trace.count < trace->stream->desc.ring_size;
	size_t count = trace->syncs.count;
	u64 leap = half_a_lap(trace), last;

	for (size_t i = 0; i < count; i++) {
		struct cf_span bytes = cf_trace_segment(trace, i);
		u64 next = trace->syncs.at[(i + 1) % count].time;

		if (trace->protocol->last_time(trace, i, &last))
			return -1;
		pieces[i] = (struct piece) {
			.bytes = bytes,
			.time = trace->syncs.at[i].time,
			.number = i,
			.ends_cleanly = cf_find_hole(bytes) < bytes.size ||
					(is_part_of_ring && i + 1 == count),
			.leaps = next < last || next - last > leap,
		};
	}
	return 0;
}

static int join(struct cf_trace *trace, const struct piece *pieces, size_t count)
{
	trace->syncs.count = 0;
	for (const struct piece *piece = pieces; piece < pieces + count; piece++) {
		bool leads_on = piece + 1 < pieces + count && !piece->leaps &&
				piece[1].number == (piece->number + 1) % count;
		const struct cf_sync sync = {
			.offset = trace->reordered.count,
			.time = piece->time,
			.torn = !piece->time || !(leads_on || piece->ends_cleanly),
		};

		if (vec_append(&trace->syncs, &sync, 1) ||
		    vec_append(&trace->reordered, piece->bytes.at, piece->bytes.size))
			return -1;
	}
	trace->bytes.at = trace->reordered.at;
	return 0;
}

int cf_trace_reorder(struct cf_trace *trace)
{
	struct cf_bytes turned = {};
	struct piece *pieces;
	int err = trace->protocol->find_syncs(trace);

	if (err || !trace->syncs.count)
		return err;

	err = turn(trace, &turned);
	pieces = cf_alloc(trace->syncs.count, sizeof(*pieces));
	if (!err)
		err = pieces ? cut(trace, pieces) : -1;
	if (!err) {
		qsort(pieces, trace->syncs.count, sizeof(*pieces), compare_pieces);
		err = join(trace, pieces, trace->syncs.count);
	}
	free(pieces);
	free(turned.at);
	return err;
}
