/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The state of a replay while its conventions and its assumptions are tried. */
#ifndef CF_VALUES_SOLVER_H
#define CF_VALUES_SOLVER_H

#include "values/hazards.h"
#include "values/words.h"

struct cf_queue {
	u32 *data;
	size_t count, capacity;
};

/* How the links have fared of the accesses whose addresses one link has given */
struct cf_evidence {
	u16 good, bad;
	u8 doubts;
};

struct cf_solver {
	struct cf_replay *replay;
	struct cf_graph *graph;
	u64 *proven;		/* each node's known bits, before any convention */
	u32 *first_of_base;	/* for each node, the accesses whose addresses wait for it */
	u32 frontier;		/* older accesses are not linked yet */
	struct cf_queue near, last;	/* entries to link, and those that may be for the dump */
	struct cf_hazards hazards;	/* as the last round has left them */
	struct cf_evidence *evidence;	/* for each access */
};

/* links.c: one round, */
void cf_assume(struct cf_solver *solver);
/* and what it says of the links that gave addresses */
void cf_judge_pointers(struct cf_solver *solver);
/* Begins the trial of a load with its twin. */
void cf_link_twin(struct cf_solver *solver, u32 index);
void cf_try_pair(struct cf_graph *graph, const struct cf_pair *pair);

#endif
