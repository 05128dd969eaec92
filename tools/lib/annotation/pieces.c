// SPDX-License-Identifier: GPL-2.0-or-later
#include "annotation/pieces.h"

/* All in instructions */
#define MARGIN		2048	/* on either side of what a piece serves */
#define SMALLEST	1024
#define LARGEST		65536	/* of those that do not reach the ending */
#define NEAR		32768	/* the last piece reaches so far for any line */

static bool serves(const struct cf_piece_of_history *piece, u64 place)
{
	return piece->replay && place >= piece->from && place < piece->until;
}

static void drop(struct cf_piece_of_history *piece)
{
	cf_replay_free(piece->replay);
	piece->replay = NULL;
}

static size_t insns_in(const struct cf_flow *flow)
{
	return flow->kind == CF_FLOW_BLOCK ? flow->count : 0;
}

/* Goes on back from the ending, until it comes to @place or has gone as far as the @limit. */
static int reach_back(struct cf_pieces *pieces, u64 place, size_t limit)
{
	struct cf_cursor *cursor = &pieces->cursor;
	int result;

	if (pieces->is_at_start || pieces->reached <= place || pieces->distance >= limit)
		return 0;
	result = cf_cursor_seek(cursor, pieces->reached - 1);
	while (!result && cursor->flow->kind != CF_FLOW_GAP) {
		pieces->reached = cursor->flow->place;
		pieces->distance += insns_in(cursor->flow);
		if (pieces->reached <= place || pieces->distance >= limit)
			return 0;
		result = cf_cursor_previous(cursor);
	}
	pieces->is_at_start = result >= 0;
	return result < 0 ? -1 : 0;
}

/* Where calls return is asked for from the outermost inwards, and so ever further back. */
static int replay_last(struct cf_pieces *pieces, size_t limit)
{
	struct cf_piece_of_history *piece = &pieces->last;

	if (piece->replay && reach_back(pieces, 0, min_u64(4 * piece->size, limit)))
		return -1;
	drop(piece);
	drop(&pieces->current);
	*piece = (struct cf_piece_of_history) {
		cf_replay_new(pieces->recording, pieces->history, pieces->history->ending.place,
			      min_u64(pieces->distance + MARGIN, CF_MAX_REPLAY)),
		pieces->reached, UINT64_MAX, .size = pieces->distance,
	};
	return piece->replay ? 0 : -1;
}

/* Moves the cursor so many instructions back, or to just after a gap. */
static int step_back(struct cf_cursor *cursor, size_t size)
{
	int result = 0;

	for (size_t count = 0; count < size && !result; count += insns_in(cursor->flow)) {
		result = cf_cursor_previous(cursor);
		if (result < 0)
			return -1;
		if (cursor->flow->kind == CF_FLOW_GAP)
			return cf_cursor_next(cursor);
	}
	return 0;
}

/* The piece serves @size instructions, of which @before precede the @place. */
static int replay_from(struct cf_pieces *pieces, struct cf_piece_of_history *piece, u64 place,
		       size_t before, size_t size)
{
	struct cf_cursor *cursor = &pieces->cursor;
	u64 ending = pieces->history->ending.place, end = place;
	int result = cf_cursor_seek(cursor, place) ?: step_back(cursor, before);
	size_t count = 0;

	drop(piece);
	*piece = (struct cf_piece_of_history) {
		NULL, result ? place : cursor->flow->place, place + 1, place, size,
	};
	for (; !result; result = cf_cursor_next(cursor)) {
		const struct cf_flow *flow = cursor->flow;

		end = flow->place;
		if (flow->kind == CF_FLOW_GAP || end >= ending || count >= size + MARGIN)
			break;
		if (count < size / 2)
			piece->middle = end;
		if (count < size)
			piece->until = max_u64(piece->until, end + 1);
		count += insns_in(flow);
	}
	if (result >= 0)
		piece->replay = cf_replay_new(pieces->recording, pieces->history,
					      result ? ending : end, count + MARGIN);
	return piece->replay ? 0 : -1;
}

/* Pieces grow while the lines lie close together, and are small where a filter leaves few. */
static size_t next_size(const struct cf_pieces *pieces)
{
	const struct cf_piece_of_history *piece = &pieces->current;

	if (!piece->replay || pieces->latest <= piece->middle)
		return SMALLEST;
	return min_u64(4 * piece->size, min_u64(LARGEST, pieces->most));
}

static int open_cursor(struct cf_pieces *pieces)
{
	if (pieces->is_open)
		return 0;
	pieces->is_open = true;
	pieces->reached = pieces->history->ending.place;
	return cf_cursor_open(&pieces->cursor, &pieces->history->trace);
}

const struct cf_replay *cf_piece_at(struct cf_pieces *pieces, u64 place, bool is_aside)
{
	struct cf_piece_of_history *piece = is_aside ? &pieces->aside : &pieces->current;
	size_t limit = min_u64(pieces->most, CF_MAX_REPLAY - MARGIN);

	if (serves(&pieces->last, place))
		return pieces->last.replay;
	if (open_cursor(pieces) ||
	    reach_back(pieces, place, place < pieces->focus ? min_u64(limit, NEAR) : limit))
		return NULL;
	if (place >= pieces->reached)
		return replay_last(pieces, limit) ? NULL : pieces->last.replay;

	if (serves(&pieces->current, place))
		piece = &pieces->current;
	else if (!serves(piece, place) &&
		 (is_aside ? replay_from(pieces, piece, place, SMALLEST, SMALLEST + 1) :
			     replay_from(pieces, piece, place, 0, next_size(pieces))))
		return NULL;
	if (!is_aside)
		pieces->latest = place;
	return piece->replay;
}

void cf_pieces_release(struct cf_pieces *pieces)
{
	drop(&pieces->last);
	drop(&pieces->current);
	drop(&pieces->aside);
	if (pieces->is_open)
		cf_cursor_close(&pieces->cursor);
	*pieces = (struct cf_pieces) { pieces->recording, pieces->history, pieces->most };
}
