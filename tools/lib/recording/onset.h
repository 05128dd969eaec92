/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The onset of a CPU's stall, as a second history that precedes the ring's. */
#ifndef CF_RECORDING_ONSET_H
#define CF_RECORDING_ONSET_H

#include "recording/recording.h"
#include "stack/loops.h"

struct cf_onset_history {
	struct cf_cpu cpu;		/* with the switches up to then, which it does not own */
	struct cf_history history;	/* it ends with its last whole segment */
	u64 stalled;			/* a time by which the stall had begun */

	/* The ring may still have the rest of it, or all. */
	struct cf_ending before_ring;
	bool leads_to_ring;
};

/**
 * cf_onset_open() - give a CPU's history the onset of its stall, if there is one
 * @history: the CPU's
 *
 * Return: 0, or -1 for want of memory.
 */
int cf_onset_open(struct cf_history *history);

/**
 * cf_onset_close() - undo cf_onset_open()
 * @history: the CPU's
 */
void cf_onset_close(struct cf_history *history);

/**
 * cf_find_way_in() - find where a CPU began what it is stuck in
 * @history: the CPU's
 * @loop: the one that it is in at the end, or zeros
 * @way_in: gets the history up to there, which is not to be closed. Its ending is not exact if
 *	that is the start of no loop, and has no place if nothing is known.
 *
 * Return: 0, or -1 if decoding fails.
 */
int cf_find_way_in(const struct cf_history *history, struct cf_loop loop,
		   struct cf_history *way_in);

#endif
