/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A function's calls, grouped by where they were made or by the path that they took. */
#ifndef CF_STATS_GROUPS_H
#define CF_STATS_GROUPS_H

#include "stats/invocations.h"

enum cf_group_by {
	CF_BY_CALLER,
	CF_BY_PATH,
};

/* Where one path leaves another */
struct cf_parting {
	const struct cf_turn *turn;		/* NULL if there is no other */
	bool is_missing;			/* it is the other's turn, which this never took */
	const struct cf_function *called;	/* from there on by this alone, or NULL */
	const struct cf_function *skipped;	/* and by the other alone */
};

struct cf_group {
	struct cf_invocation last;	/* the latest of them */
	u64 key;
	u64 count;
	u64 total;			/* all calls of the function */
	struct cf_parting parting;	/* from the commonest path */

	/* Its first choice that few other calls have made, if any, and how many came to make it */
	struct cf_parting oddity;
	u64 alike, rivals;

	size_t nr_turns;
	struct cf_turn turns[];		/* those of @last */
};

struct cf_groups {
	enum cf_group_by by;
	void *index;			/* for tsearch(). It owns the groups. */
	DECLARE_VEC(rows, struct cf_group *);	/* the rarest first, once they are finished */
	u64 calls;
	u64 unfinished;			/* of those: as far as they go, they are like the others */
	u64 gaps;
};

/* Which calls are wanted */
struct cf_call_choice {
	const struct cf_scope *scope;	/* for its threads */
	const u8 *marks;		/* as from cf_mark_functions() */
	struct cf_stretch (*stretch_of)(const struct cf_scope *scope,
					const struct cf_history *history);
};

/**
 * cf_group_chosen_calls() - find and group some calls, and compare each function's groups
 * @recording: the recording
 * @choice: which calls
 * @groups: all zeros, but for how to group. The caller frees them after a failure too.
 *
 * Return: 0, or -1 if decoding fails, memory is lacking or too little trace has been read.
 */
int cf_group_chosen_calls(const struct cf_recording *recording,
			  const struct cf_call_choice *choice, struct cf_groups *groups);

/**
 * cf_group_calls() - find and group the calls of the functions that a filter picks
 * @recording: the recording
 * @scope: what is wanted
 * @groups: all zeros, but for how to group. The caller frees them after a failure too.
 *
 * Return: 0, or -1 if decoding fails or memory is lacking.
 */
int cf_group_calls(const struct cf_recording *recording, const struct cf_scope *scope,
		   struct cf_groups *groups);

void cf_groups_free(struct cf_groups *groups);

#endif
