// SPDX-License-Identifier: GPL-2.0-or-later
#include "gdb/position.h"
#include "trace/cursor.h"

/* In instructions. The first replay grows to CF_MAX_REPLAY in three steps. */
#define FIRST_COUNT	(CF_MAX_REPLAY / 64)
#define MARGIN		4096
#define MAX_AHEAD	(CF_MAX_REPLAY - 2ULL * MARGIN)

/* Some instructions from a place on, and the place at which they end */
struct stretch {
	size_t count;
	u64 end;
};

/* Of @limit instructions or a few more, unless the history ends first. So does it at a gap. */
static int measure(struct cf_spot from, size_t limit, struct stretch *stretch)
{
	const struct cf_ending *ending = &from.history->ending;
	struct cf_cursor cursor;
	int result;

	*stretch = (struct stretch) { 0, ending->place };
	if (from.is_ending)
		return 0;
	result = cf_cursor_open(&cursor, &from.history->trace) ?:
		 cf_cursor_seek(&cursor, from.place);
	for (; !result && cursor.flow->place < ending->place; result = cf_cursor_next(&cursor)) {
		if (stretch->count >= limit || cursor.flow->kind == CF_FLOW_GAP) {
			stretch->end = cursor.flow->place;
			break;
		}
		if (cursor.flow->kind == CF_FLOW_BLOCK)
			stretch->count += cursor.flow->count;
	}
	cf_cursor_close(&cursor);
	return result < 0 ? -1 : 0;
}

/* A trace may not say where its last instruction went. Then that one stands for the ending. */
static size_t find_ending(const struct cf_replay *replay, const struct cf_history *history)
{
	size_t step = cf_replay_ending(replay, history);

	if (step != CF_NO_STEP && cf_replay_step(replay, step).kind == CF_STEP_END &&
	    !cf_replay_step(replay, step).address)
		return cf_replay_previous(replay, step);
	return step;
}

static size_t find_in(const struct cf_replay *replay, struct cf_spot spot)
{
	if (spot.is_ending)
		return find_ending(replay, spot.history);
	return cf_replay_find(replay, spot.history, spot.place, spot.is_insn ? spot.address : 0);
}

static bool is_own(const struct cf_position *position, size_t step)
{
	return cf_replay_step(position->replay, step).history == position->history &&
	       cf_is_in_history(position, step);
}

static void find_bounds(struct cf_position *position)
{
	const struct cf_recording *recording = position->recording;

	for (size_t i = 0; i < recording->cpus.count; i++)
		position->endings[i] = find_ending(position->replay, &recording->cpus.data[i]);

	position->first = 0;
	while (position->first < position->now && !is_own(position, position->first))
		position->first++;
	position->last = cf_replay_length(position->replay) - 1;
	while (position->last > position->now && !is_own(position, position->last))
		position->last--;
}

/*
 * Goes to a spot, in a new replay with about so many instructions on each side. One that reaches
 * the ending knows most, so that is preferred. Returns CF_DONE if there is no such other replay.
 */
static int cover(struct cf_position *position, struct cf_spot spot, size_t behind, size_t ahead)
{
	size_t count = FIRST_COUNT, step;
	struct cf_replay *replay;
	struct stretch rest;

	if (measure(spot, MAX_AHEAD, &rest) ||
	    (rest.end != spot.history->ending.place && measure(spot, ahead, &rest)))
		return -1;
	while (count < CF_MAX_REPLAY && count < rest.count + behind)
		count *= 4;
	if (position->history == spot.history && position->end == rest.end &&
	    position->count >= count)
		return CF_DONE;

	replay = cf_replay_new(position->recording, spot.history, rest.end, count);
	if (!replay)
		return -1;
	step = find_in(replay, spot);
	if (step == CF_NO_STEP) {
		cf_replay_free(replay);
		return CF_DONE;
	}

	cf_replay_free(position->replay);
	*position = (struct cf_position) {
		position->recording, replay, step, spot.history, rest.end, count,
		.endings = position->endings, .serial = position->serial + 1,
	};
	find_bounds(position);
	return 0;
}

static int extend(struct cf_position *position, bool backwards)
{
	struct cf_spot spot = cf_spot_of(position, position->now);
	bool is_same_cpu = spot.history == position->history;

	if (!backwards)
		return spot.is_ending ? CF_DONE : cover(position, spot, MARGIN, MAX_AHEAD);
	if (is_same_cpu && cf_replay_is_whole(position->replay))
		return CF_DONE;
	return cover(position, spot, is_same_cpu ? position->count : MARGIN, MARGIN);
}

int cf_position_open(struct cf_position *position, const struct cf_recording *recording,
		     const struct cf_history *history)
{
	*position = (struct cf_position) {
		recording, .endings = cf_alloc(recording->cpus.count, sizeof(size_t)),
	};
	if (!position->endings)
		return -1;
	return cover(position, (struct cf_spot) { history, .is_ending = true }, MARGIN, MARGIN);
}

void cf_position_close(struct cf_position *position)
{
	cf_replay_free(position->replay);
	free(position->endings);
	*position = (struct cf_position) {};
}

int cf_position_go_to(struct cf_position *position, struct cf_spot spot)
{
	size_t step = cf_step_at(position, spot);

	if (step == CF_NO_STEP)
		return cover(position, spot, MARGIN, MARGIN);
	position->now = step;
	return 0;
}

int cf_position_go_near(struct cf_position *position, struct cf_spot spot)
{
	int result = cover(position, spot, MARGIN, MARGIN);

	return result == CF_DONE ? cf_position_go_to(position, spot) : result;
}

int cf_position_leap(struct cf_position *position, struct cf_spot spot, bool backwards)
{
	return backwards ? cover(position, spot, CF_MAX_REPLAY, MARGIN) :
			   cover(position, spot, MARGIN, MAX_AHEAD);
}

int cf_position_move(struct cf_position *position, bool backwards)
{
	while (cf_position_is_at_edge(position, backwards)) {
		int result = extend(position, backwards);

		if (result)
			return result;
	}
	do
		position->now += backwards ? -1 : 1;
	while (!cf_is_in_history(position, position->now));
	return 0;
}

int cf_position_find_neighbour(struct cf_position *position, bool backwards, size_t *step)
{
	int result;

	do {
		*step = (backwards ? cf_replay_thread_previous :
				     cf_replay_thread_next)(position->replay, position->now);
		if (*step != CF_NO_STEP && cf_is_in_history(position, *step))
			return 0;
		*step = CF_NO_STEP;
		if (cf_is_at_switch(position, backwards))
			return cf_position_cross_sleep(position, backwards);
		result = extend(position, backwards);
	} while (!result);
	return result;
}

int cf_position_settle(struct cf_position *position)
{
	if (position->count == CF_MAX_REPLAY || position->now >= position->first + MARGIN ||
	    cf_step_now(position).history != position->history)
		return 0;
	return extend(position, true) < 0 ? -1 : 0;
}

struct cf_spot cf_spot_of(const struct cf_position *position, size_t step)
{
	struct cf_step found = cf_replay_step(position->replay, step);

	return (struct cf_spot) {
		found.history, found.place, found.address, found.kind == CF_STEP_INSN,
		step == cf_ending_of(position, found.history),
	};
}

size_t cf_step_at(const struct cf_position *position, struct cf_spot spot)
{
	size_t step = find_in(position->replay, spot);

	return step != CF_NO_STEP && cf_is_in_history(position, step) ? step : CF_NO_STEP;
}

bool cf_is_in_history(const struct cf_position *position, size_t step)
{
	struct cf_step found = cf_replay_step(position->replay, step);
	size_t ending = cf_ending_of(position, found.history);

	return step == ending || (step < ending && found.kind != CF_STEP_END);
}

int cf_find_spot(const struct cf_history *history, u64 time, struct cf_spot *spot)
{
	struct cf_cursor cursor;
	int result;

	*spot = (struct cf_spot) { history, .is_ending = true };
	if (history->trace.foreign_clock || time < history->trace.start_time)
		return CF_DONE;
	result = cf_cursor_open(&cursor, &history->trace) ?: cf_cursor_seek_time(&cursor, time);
	if (!result && cursor.flow->kind == CF_FLOW_GAP)
		result = CF_DONE;
	while (!result && cursor.flow->place < history->ending.place) {
		result = cf_cursor_next(&cursor);
		if (result || cursor.flow->place >= history->ending.place) {
			result = result < 0 ? -1 : 0;
			break;
		}
		if (cursor.flow->kind == CF_FLOW_GAP)
			result = CF_DONE;
		if (cursor.flow->kind == CF_FLOW_BLOCK) {
			*spot = (struct cf_spot) {
				history, cursor.flow->place, cursor.flow->address, .is_insn = true,
			};
			break;
		}
	}
	cf_cursor_close(&cursor);
	return result;
}
