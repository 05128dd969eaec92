/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Replays of a CPU's history, made as they are needed. One that reaches the ending has the
 * registers there and the dump's data, so it serves for all that it can reach. Any other knows only
 * what its own instructions imply, and gains little by being long.
 */
#ifndef CF_ANNOTATION_PIECES_H
#define CF_ANNOTATION_PIECES_H

#include "trace/cursor.h"
#include "values/replay.h"

struct cf_piece_of_history {
	struct cf_replay *replay;	/* or NULL */
	u64 from, until;		/* the places that it serves, within its margins */
	u64 middle;
	size_t size;			/* in instructions */
};

/* The caller fills in the first three, and the rest is zeros. */
struct cf_pieces {
	const struct cf_recording *recording;
	const struct cf_history *history;
	size_t most;		/* instructions in one */
	u64 focus;		/* as for cf_annotator_focus(), or 0 */

	struct cf_cursor cursor;
	bool is_open;
	u64 reached;		/* the earliest place whose distance from the ending is known */
	size_t distance;
	bool is_at_start;	/* a gap comes before that place, or nothing does */
	u64 latest;		/* the place that @current last served */
	struct cf_piece_of_history last, current, aside;
};

/**
 * cf_piece_at() - find a replay that has a place
 * @pieces: the CPU's
 * @place: of a flow
 * @is_aside: it is out of the order of the lines, as where a call returns may be
 *
 * Return: the replay, which lasts until the next call; or NULL as cf_replay_new() does.
 */
const struct cf_replay *cf_piece_at(struct cf_pieces *pieces, u64 place, bool is_aside);

/* They can be used again afterwards. */
void cf_pieces_release(struct cf_pieces *pieces);

#endif
