/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A moment in a recording, which moves either way. It keeps one replay, which it exchanges for a
 * larger one, or for the next, when it comes to an end of that. A step's number is therefore good
 * only until the position moves.
 */
#ifndef CF_GDB_POSITION_H
#define CF_GDB_POSITION_H

#include "values/replay.h"

/* A step, in terms that are the same in every replay */
struct cf_spot {
	const struct cf_history *history;
	u64 place, address;
	bool is_insn;
	bool is_ending;
};

struct cf_position {
	const struct cf_recording *recording;
	struct cf_replay *replay;
	size_t now;			/* all steps before this one have run */

	const struct cf_history *history;	/* these three have made the replay */
	u64 end;
	size_t count;
	size_t first, last;		/* that CPU's steps */
	size_t *endings;		/* of each CPU of the recording */
	u64 serial;			/* of the replay */
};

/**
 * cf_position_open() - go to where a CPU's history ends
 * @position: the caller closes it after a failure too
 * @recording: the recording
 * @history: the CPU's
 *
 * Return: 0; CF_DONE if the CPU has no history; or -1 if decoding fails or memory is lacking.
 */
int cf_position_open(struct cf_position *position, const struct cf_recording *recording,
		     const struct cf_history *history);

void cf_position_close(struct cf_position *position);

/* The others that move return the same. With CF_DONE or -1 they stay where they were. */
int cf_position_go_to(struct cf_position *position, struct cf_spot spot);

/* The same, in a replay of the spot's own CPU */
int cf_position_go_near(struct cf_position *position, struct cf_spot spot);

/* The same, in a replay of the full size that reaches on in that direction */
int cf_position_leap(struct cf_position *position, struct cf_spot spot, bool backwards);

/* To the step before or after, of any CPU */
int cf_position_move(struct cf_position *position, bool backwards);

/* Whether that would take another replay, or be impossible */
static inline bool cf_position_is_at_edge(const struct cf_position *position, bool backwards)
{
	return backwards ? position->now <= position->first : position->now >= position->last;
}

/*
 * It stays, and finds the step before or after of the same thread. Where no one replay has both,
 * it goes to that step, and gives CF_NO_STEP.
 */
int cf_position_find_neighbour(struct cf_position *position, bool backwards, size_t *step);

/* sleep.c, for that: whether the CPU's step before or after is another thread's, and the way on */
bool cf_is_at_switch(const struct cf_position *position, bool backwards);
int cf_position_cross_sleep(struct cf_position *position, bool backwards);

/* It stays, and makes sure that the replay has some steps before, since values come from those. */
int cf_position_settle(struct cf_position *position);

struct cf_spot cf_spot_of(const struct cf_position *position, size_t step);

/* Or CF_NO_STEP */
size_t cf_step_at(const struct cf_position *position, struct cf_spot spot);

/* Whether it is in its CPU's history. A replay goes on into the fault handler and the recorder. */
bool cf_is_in_history(const struct cf_position *position, size_t step);

static inline size_t cf_ending_of(const struct cf_position *position,
				  const struct cf_history *history)
{
	return position->endings[history - position->recording->cpus.data];
}

static inline struct cf_step cf_step_now(const struct cf_position *position)
{
	return cf_replay_step(position->replay, position->now);
}

/* Where a CPU was at a time, as nearly as its timestamps tell. Returns as those that move do. */
int cf_find_spot(const struct cf_history *history, u64 time, struct cf_spot *spot);

#endif
