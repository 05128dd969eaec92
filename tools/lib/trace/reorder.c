// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Puts in order a ring that was never stopped. Its newest bytes meet its oldest at a wrap point,
 * and if its CPU ran on while it was dumped, there are several. Nothing marks them, and a loop's
 * trace from two passes round the ring would decode as one path. So the segments are sorted by
 * time, and any that may hold a wrap point is cut down to what is provably of one pass.
 */
#include <stdlib.h>

#include "packet/wrap-scan.h"
#include "trace/trace.h"

struct piece {
	struct cf_span bytes;
	struct cf_wrap_scan scan;
	u64 time;
	size_t number;		/* in the ring */
	size_t trusted;		/* so many of its bytes */
	bool is_cut_off;	/* the source left out what follows it */
	bool ends_in_zeros;
	bool leads_on;		/* it and the start of the next in the ring are of one pass */
};

static int compare_pieces(const void *a, const void *b)
{
	const struct piece *first = a, *second = b;

	return compare_u64(first->time, second->time) ?: compare_u64(first->number, second->number);
}

/* A source leaves out the end of a ring if that is all zeros. */
static bool is_part_of_ring(const struct cf_trace *trace)
{
	return trace->stream->trace.count < trace->stream->desc.ring_size;
}

/* Makes the ring start at a synchronisation point, so that no segment is in two parts. */
static int rotate_to_sync(struct cf_trace *trace, struct cf_bytes *rotated)
{
	u64 first = trace->syncs.data[0].offset;

	if (vec_append(rotated, trace->bytes.data + first, trace->bytes.size - first) ||
	    vec_append(rotated, trace->bytes.data, is_part_of_ring(trace) ? 0 : first))
		return -1;
	trace->bytes = (struct cf_span) { rotated->data, rotated->count };
	trace->syncs.count = 0;
	return cf_trace_find_syncs(trace);
}

static struct piece scan_piece(const struct cf_trace *trace, size_t sync)
{
	struct cf_span bytes = cf_trace_segment(trace, sync);
	size_t hole = cf_find_hole(bytes), end = hole;
	struct piece piece = {
		.bytes = bytes,
		.scan = cf_scan_for_wrap(&trace->cpu->desc, (struct cf_span) { bytes.data, hole }),
		.number = sync,
		.is_cut_off = is_part_of_ring(trace) && sync + 1 == trace->syncs.count,
	};

	while (end < bytes.size && !bytes.data[end])
		end++;
	piece.ends_in_zeros = end == bytes.size && (hole < end || piece.is_cut_off);
	if (piece.scan.first_time)
		piece.time = trace->syncs.data[sync].time;
	return piece;
}

/*
 * Zeros may be a page that the dump left out, with a wrap point before it. They are memory that
 * was never written only if they lead to where tracing began.
 */
static bool has_not_wrapped(const struct piece *pieces, size_t count)
{
	const struct piece *oldest = pieces, *before;

	for (const struct piece *piece = pieces; piece < pieces + count; piece++) {
		if (piece->scan.shows_wrap_point)
			return false;
		if (piece->time && (!oldest->time || piece->time < oldest->time))
			oldest = piece;
	}
	before = &pieces[(oldest->number + count - 1) % count];
	return oldest->scan.starts_trace && before->ends_in_zeros;
}

/* Half of what a pass round the ring would take at the highest rate that the ring shows */
static u64 half_wrap_period(const struct piece *pieces, size_t count, size_t size)
{
	double least = (double)UINT64_MAX / 2;

	for (const struct piece *piece = pieces + 1; piece + 2 < pieces + count; piece++) {
		double period = (double)(piece[1].time - piece->time) * (double)size /
				(double)piece->bytes.size;

		/* A time that a wrap point has torn is out of order with one of its neighbours. */
		if (piece[-1].time && piece[-1].time < piece->time && piece->time < piece[1].time &&
		    piece[1].time < piece[2].time && period < least)
			least = period;
	}
	return (u64)(least / 2);
}

static bool leads_on(const struct piece *piece, const struct piece *next, u64 max_step)
{
	/* Intel PT's timestamps lack the top byte. */
	u64 last = piece->time + ((s64)((piece->scan.last_time - piece->time) << 8) >> 8);

	return piece->time && !piece->scan.shows_wrap_point && !piece->is_cut_off &&
	       next->time > piece->time && next->time >= last && next->time - last <= max_step;
}

static size_t trusted_size(const struct piece *before, const struct piece *piece,
			   bool never_wrapped)
{
	const struct cf_wrap_scan *scan = &piece->scan;
	size_t proven = scan->proven > scan->first_time ? scan->proven : 0;

	/* The wrap point may lie between a new synchronisation point and an old timestamp. */
	if (!piece->time ||
	    (piece->time <= before->time && !before->scan.shows_wrap_point && !never_wrapped))
		return 0;
	if (piece->leads_on)
		return piece->bytes.size;
	if (never_wrapped)
		return cf_find_hole(piece->bytes);

	/* Its address says how far the piece before it went. */
	if (before->leads_on)
		proven = max_u64(proven, scan->first_time);
	return scan->first_address && proven >= scan->first_address ? proven : 0;
}

/*
 * A CPU that runs on after the freeze is still writing when its ring is copied. Where the copy
 * overtakes it, a page's end may be of the old pass and the next page's start of the new one
 * again, with no timestamp between to show that.
 */
static bool may_be_patchy(const struct cf_trace *trace, const struct piece *piece,
			  const struct piece *next)
{
	u64 frozen_at = trace->capture->trigger.time;

	return frozen_at && piece->time > frozen_at && !(piece->leads_on && next->leads_on);
}

static void cut_pieces(const struct cf_trace *trace, struct piece *pieces, size_t count)
{
	bool never_wrapped;
	u64 max_step;

	for (size_t i = 0; i < count; i++)
		pieces[i] = scan_piece(trace, i);

	never_wrapped = has_not_wrapped(pieces, count);
	max_step = never_wrapped ? UINT64_MAX : half_wrap_period(pieces, count, trace->bytes.size);
	for (size_t i = 0; i < count; i++)
		pieces[i].leads_on = leads_on(&pieces[i], &pieces[(i + 1) % count], max_step);
	for (size_t i = 0; i < count; i++) {
		const struct piece *before = &pieces[(i + count - 1) % count];

		if (!may_be_patchy(trace, &pieces[i], &pieces[(i + 1) % count]))
			pieces[i].trusted = trusted_size(before, &pieces[i], never_wrapped);
	}
}

static int join_pieces(struct cf_trace *trace, const struct piece *pieces, size_t count)
{
	const struct piece *last = NULL;

	trace->syncs.count = 0;
	for (const struct piece *piece = pieces; piece < pieces + count; piece++) {
		const struct cf_sync sync = { trace->reordered.count, piece->time, .torn = true };

		if (!piece->trusted)
			continue;
		if (last && last->leads_on && piece->number == (last->number + 1) % count)
			vec_last(&trace->syncs)->torn = false;
		if (vec_append(&trace->syncs, &sync, 1) ||
		    vec_append(&trace->reordered, piece->bytes.data, piece->trusted))
			return -1;
		last = piece;
	}

	/* With nothing left, the trace keeps its size, and so is a gap rather than empty. */
	if (last)
		trace->bytes = (struct cf_span) { trace->reordered.data, trace->reordered.count };
	return 0;
}

int cf_trace_reorder(struct cf_trace *trace)
{
	struct cf_span ring = trace->bytes;
	struct cf_bytes rotated = {};
	struct piece *pieces;
	int err = cf_trace_find_syncs(trace);

	if (err || !trace->syncs.count)
		return err;

	err = rotate_to_sync(trace, &rotated);
	pieces = cf_alloc(trace->syncs.count, sizeof(*pieces));
	if (!err && pieces && trace->syncs.count) {
		cut_pieces(trace, pieces, trace->syncs.count);
		qsort(pieces, trace->syncs.count, sizeof(*pieces), compare_pieces);
	}
	trace->bytes = ring;
	err = err || !pieces ? -1 : join_pieces(trace, pieces, trace->syncs.count);
	free(pieces);
	free(rotated.data);
	return err;
}
