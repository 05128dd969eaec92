// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "stats/ledger.h"

/* So that the postings take little memory, and no tally overflows */
#define MAX_UNSETTLED	(256 * KIB)

/* Each list of rows has room for all of them, for a new one, and to write one past its end. */
static int reserve_row(struct cf_ledger *ledger)
{
	size_t room = ledger->counts->rows.count + 2;

	return vec_reserve(&ledger->fresh, room) ?:
	       vec_reserve(&ledger->backlogs[CF_TICKS].rows, room) ?:
	       vec_reserve(&ledger->backlogs[CF_CYCLES].rows, room);
}

int cf_ledger_init(struct cf_ledger *ledger)
{
	ledger->tallies = cf_alloc(CF_MAX_SUPERBLOCKS, sizeof(*ledger->tallies));
	return ledger->tallies ? reserve_row(ledger) : -1;
}

void cf_ledger_free(struct cf_ledger *ledger)
{
	for (int measure = 0; measure < CF_NR_MEASURES; measure++)
		free(ledger->backlogs[measure].rows.data);
	free(ledger->fresh.data);
	free(ledger->postings.data);
	free(ledger->tallies);
}

u32 cf_ledger_add_row(struct cf_ledger *ledger, const struct cf_count *count)
{
	if (reserve_row(ledger) || vec_append(&ledger->counts->rows, count, 1))
		return 0;
	return ledger->counts->rows.count;
}

/* Rows come in no order that a processor could predict, so this does not branch. */
static inline struct cf_count *post_insns(struct cf_ledger *ledger, u32 row, u64 insns)
{
	struct cf_count *count = cf_ledger_row(ledger, row);
	size_t fresh = ledger->fresh.count;
	u64 pending = count->pending[CF_INSNS];

	ledger->fresh.data[fresh] = row;
	ledger->fresh.count = fresh + !pending;
	count->pending[CF_INSNS] = pending + insns;
	return count;
}

int cf_ledger_add_insns(struct cf_ledger *ledger, u32 row, u32 insns)
{
	const struct cf_posting posting = { NULL, row, insns };

	ledger->last_link = NULL;
	ledger->last_row = row;
	if (!ledger->postings.count) {
		post_insns(ledger, row, insns);
		return 0;
	}
	if (vec_append(&ledger->postings, &posting, 1))
		return -1;
	return ++ledger->unsettled > MAX_UNSETTLED ? cf_ledger_settle(ledger) : 0;
}

int cf_ledger_expect(struct cf_ledger *ledger, size_t links)
{
	if (ledger->unsettled > MAX_UNSETTLED && cf_ledger_settle(ledger))
		return -1;
	ledger->unsettled += links;
	return cf_ledger_make_room(ledger, links);
}

static inline u32 row_of(const struct cf_ledger *ledger, const struct cf_share *share)
{
	return ledger->function_rows[share->function] ?:
	       ledger->find_row(ledger->context, share->function);
}

static int post_tally(struct cf_ledger *ledger, const struct cf_superblock *sb)
{
	const struct cf_effect *effect = sb->effect;
	const struct cf_share *shares = cf_shares_of(effect);
	struct cf_tally *tally = &ledger->tallies[sb->index];
	u64 runs = tally->runs, ran_on = sb->branch == CF_BRANCH_CONDITIONAL ? tally->ran_on : 0;

	*tally = (struct cf_tally) {};
	for (size_t group = 0; group < effect->nr_shares; group += CF_SHARE_GROUP) {
#pragma GCC unroll 4
		for (size_t i = 0; i < CF_SHARE_GROUP; i++) {
			const struct cf_share *share = &shares[group + i];
			u32 row = row_of(ledger, share);
			struct cf_count *count;

			if (!row)
				return -1;
			count = post_insns(ledger, row, runs * share->insns);
			count->of[CF_BRANCHES] += runs * share->jumps;
			count->of[CF_CALLS] += runs * share->calls;
		}
	}
	cf_ledger_row(ledger, row_of(ledger, &shares[effect->last_share]))->of[CF_BRANCHES] +=
		sb->branch ? runs - ran_on : 0;
	return 0;
}

int cf_ledger_settle(struct cf_ledger *ledger)
{
	const struct cf_effect *last = ledger->last_link ? ledger->last_link->effect : NULL;

	vec_for_each(posting, &ledger->postings) {
		if (!posting->sb)
			post_insns(ledger, posting->row, posting->insns);
		else if (post_tally(ledger, posting->sb))
			return -1;
	}
	if (last)
		ledger->last_row = row_of(ledger, &cf_shares_of(last)[last->last_share]);
	ledger->postings.count = 0;
	ledger->unsettled = 0;
	ledger->last_link = NULL;
	return 0;
}

static inline void add_to_backlog(struct cf_ledger *ledger, enum cf_measure measure, u32 row,
				  u64 insns)
{
	struct cf_backlog *backlog = &ledger->backlogs[measure];
	u64 *pending = &cf_ledger_row(ledger, row)->pending[measure];

	backlog->insns += insns;
	backlog->rows.data[backlog->rows.count] = row;
	backlog->rows.count += !*pending;
	*pending += insns;
}

static void add_to_backlogs(struct cf_ledger *ledger)
{
	vec_for_each(row, &ledger->fresh) {
		struct cf_count *count = cf_ledger_row(ledger, *row);
		u64 insns = count->pending[CF_INSNS];

		count->of[CF_INSNS] += insns;
		count->pending[CF_INSNS] = 0;
		add_to_backlog(ledger, CF_TICKS, *row, insns);
		add_to_backlog(ledger, CF_CYCLES, *row, insns);
	}
	ledger->fresh.count = 0;
}

int cf_ledger_share_out(struct cf_ledger *ledger, enum cf_measure measure, u64 amount)
{
	struct cf_backlog *backlog = &ledger->backlogs[measure];
	u64 insns;

	if (cf_ledger_settle(ledger))
		return -1;
	add_to_backlogs(ledger);

	insns = backlog->insns;
	vec_for_each(row, &backlog->rows) {
		struct cf_count *count = cf_ledger_row(ledger, *row);
		u64 share = cf_scale(amount, count->pending[measure], insns);

		count->of[measure] += share;
		amount -= share;
		insns -= count->pending[measure];
		count->pending[measure] = 0;
	}
	backlog->rows.count = 0;
	backlog->insns = 0;
	if (ledger->last_row)
		cf_ledger_row(ledger, ledger->last_row)->of[measure] += amount;
	return 0;
}
