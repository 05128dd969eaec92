/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Adds what has run to rows of counts, and shares times and cycles out among them. Each share is
 * rounded down but the last, so the order in which the rows were added to matters.
 */
#ifndef CF_STATS_LEDGER_H
#define CF_STATS_LEDGER_H

#include "stack/effects.h"
#include "stats/counts.h"

/* The instructions since the last timestamp, or since the last count of cycles */
struct cf_backlog {
	DECLARE_VEC(rows, u32);
	u64 insns;
};

/* How often a superblock has run since the ledger was last settled */
struct cf_tally {
	u32 runs;
	u32 ran_on;			/* to the instruction after its last */
};

/* A superblock with a tally, or else so many instructions of a function */
struct cf_posting {
	const struct cf_superblock *sb;
	u32 function, insns;
};

/* A row is known by one more than its index, so that 0 is none; and a function by its index. */
struct cf_ledger {
	struct cf_counts *counts;
	const struct cf_functions *functions;
	u32 (*row_for)(void *context, const struct cf_function *function);
	void *context;

	struct cf_tally *tallies;	/* by the superblocks' indexes */
	DECLARE_VEC(postings, struct cf_posting);	/* in order, and not yet in the rows */
	u64 *subtotals;			/* their amounts by function, while they are settled */
	u32 *order;			/* of those */
	size_t unsettled;		/* blocks */
	const struct cf_superblock *last_link;	/* stands for @last_row, if not NULL */
	u32 last_row;			/* of the last instruction */
	struct cf_backlog backlogs[CF_NR_MEASURES];
};

/* Each that returns an int returns 0, or -1 for want of memory. */

/* The caller sets the first four members, and frees it after a failure too. */
int cf_ledger_init(struct cf_ledger *ledger);
void cf_ledger_free(struct cf_ledger *ledger);

/* Returns the new row, or 0 for want of memory. */
u32 cf_ledger_add_row(struct cf_ledger *ledger, const struct cf_count *count);

static inline struct cf_count *cf_ledger_row(const struct cf_ledger *ledger, u32 row)
{
	return &ledger->counts->rows.data[row - 1];
}

int cf_ledger_add_insns(struct cf_ledger *ledger, const struct cf_function *function, u32 insns);

/* In blocks. A longer chain cannot be tallied. */
#define CF_LEDGER_MAX_CHAIN	(CF_AMOUNT_BLOCKS / 2)

/* Before a chain is tallied. Adding instructions may use up the room that this makes. */
int cf_ledger_expect(struct cf_ledger *ledger, const struct cf_flow *chain);

static inline int cf_ledger_make_room(struct cf_ledger *ledger, size_t links)
{
	size_t room = min_u64(links, CF_MAX_SUPERBLOCKS) + 1;

	return ledger->postings.capacity - ledger->postings.count >= room ? 0 :
	       vec_reserve(&ledger->postings, room);
}

/* A superblock that has an effect has run, and led to @target. */
static __always_inline void cf_ledger_tally(struct cf_ledger *ledger,
					    const struct cf_superblock *sb, u64 target)
{
	struct cf_tally *tally = &ledger->tallies[sb->index];
	size_t count = ledger->postings.count;

	/* Whether it is the first run cannot be predicted. */
	ledger->postings.data[count].sb = sb;
	ledger->postings.count = count + !tally->runs++;
	tally->ran_on += target == sb->end;
	ledger->last_link = sb;
}

/* Brings the rows and @last_row up to date. It must come before a function's row changes. */
int cf_ledger_settle(struct cf_ledger *ledger);

/* By the instructions since the last of that @measure. With none, the last row has it all. */
int cf_ledger_share_out(struct cf_ledger *ledger, enum cf_measure measure, u64 amount);

#endif
