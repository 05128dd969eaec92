// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <sys/mman.h>

#include "stats/ledger.h"

/* In blocks, so that an amount has room for a chain besides */
#define MAX_UNSETTLED	(CF_AMOUNT_BLOCKS - CF_LEDGER_MAX_CHAIN)

/* A short trace touches little of it. */
#define TALLIES_SIZE	(CF_MAX_SUPERBLOCKS * sizeof(struct cf_tally))

/* Each list of rows has room for all of them, for a new one, and to write one past its end. */
static int reserve_row(struct cf_ledger *ledger)
{
	size_t room = ledger->counts->rows.count + 2;

	return vec_reserve(&ledger->backlogs[CF_TICKS].rows, room) ?:
	       vec_reserve(&ledger->backlogs[CF_CYCLES].rows, room);
}

int cf_ledger_init(struct cf_ledger *ledger)
{
	size_t functions = ledger->functions->list.count + 1;

	ledger->tallies = cf_map_table(TALLIES_SIZE);
	ledger->subtotals = cf_alloc(functions, sizeof(*ledger->subtotals));
	ledger->order = cf_alloc(functions + 1, sizeof(*ledger->order));
	return ledger->tallies && ledger->subtotals && ledger->order ? reserve_row(ledger) : -1;
}

void cf_ledger_free(struct cf_ledger *ledger)
{
	for (int measure = 0; measure < CF_NR_MEASURES; measure++)
		free(ledger->backlogs[measure].rows.data);
	free(ledger->order);
	free(ledger->subtotals);
	free(ledger->postings.data);
	if (ledger->tallies)
		munmap(ledger->tallies, TALLIES_SIZE);
}

u32 cf_ledger_add_row(struct cf_ledger *ledger, const struct cf_count *count)
{
	if (reserve_row(ledger) || vec_append(&ledger->counts->rows, count, 1))
		return 0;
	return ledger->counts->rows.count;
}

/* Rows come in no order that a processor could predict, so this does not branch. */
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

static inline void add_to_row(struct cf_ledger *ledger, u32 row, u64 amount)
{
	struct cf_count *count = cf_ledger_row(ledger, row);
	u64 insns = amount % CF_ONE_JUMP;

	count->of[CF_INSNS] += insns;
	count->of[CF_BRANCHES] += amount % CF_ONE_CALL / CF_ONE_JUMP;
	count->of[CF_CALLS] += amount / CF_ONE_CALL;
	add_to_backlog(ledger, CF_TICKS, row, insns);
	add_to_backlog(ledger, CF_CYCLES, row, insns);
}

int cf_ledger_add_insns(struct cf_ledger *ledger, const struct cf_function *function, u32 insns)
{
	const struct cf_posting posting = {
		NULL, cf_function_index(ledger->functions, function), insns,
	};

	ledger->last_link = NULL;
	ledger->last_row = ledger->row_for(ledger->context, function);
	if (!ledger->last_row)
		return -1;
	if (!ledger->postings.count) {
		add_to_row(ledger, ledger->last_row, insns);
		return 0;
	}
	ledger->unsettled += insns / CF_BLOCK_MAX + 1;
	return vec_append(&ledger->postings, &posting, 1) ?:
	       ledger->unsettled > MAX_UNSETTLED ? cf_ledger_settle(ledger) : 0;
}

int cf_ledger_expect(struct cf_ledger *ledger, const struct cf_flow *chain)
{
	if (ledger->unsettled + chain->nr_blocks > MAX_UNSETTLED && cf_ledger_settle(ledger))
		return -1;
	ledger->unsettled += chain->nr_blocks;
	return cf_ledger_make_room(ledger, chain->nr_links);
}

static u32 row_of(const struct cf_ledger *ledger, u32 function)
{
	const struct cf_functions *functions = ledger->functions;

	return ledger->row_for(ledger->context, function < functions->list.count ?
						&functions->list.data[function] : NULL);
}

static inline u32 last_jumps(const struct cf_superblock *sb, struct cf_tally tally)
{
	u32 ran_on = tally.ran_on & -(u32)(sb->branch == CF_BRANCH_CONDITIONAL);

	return (tally.runs - ran_on) & -(u32)(sb->branch != CF_BRANCH_NONE);
}

/* Each returns the new end of the order. */
static inline u32 *add_to_subtotal(u64 *subtotals, u32 *end, u32 function, u64 amount)
{
	u64 before = subtotals[function];

	*end = function;
	subtotals[function] = before + amount;
	return end + !before;
}

static inline u32 *add_tally(u64 *subtotals, u32 *end, const struct cf_superblock *sb,
			     struct cf_tally tally)
{
	const struct cf_effect *effect = sb->effect;
	const struct cf_share *shares = cf_shares_of(effect), *share = shares;

	do {
#pragma GCC unroll 4
		for (size_t i = 0; i < CF_SHARE_GROUP; i++, share++)
			end = add_to_subtotal(subtotals, end, share->function,
					      tally.runs * share->amount);
	} while (share < shares + effect->nr_shares);
	subtotals[shares[effect->last_share].function] += last_jumps(sb, tally) * CF_ONE_JUMP;
	return end;
}

static u32 *add_up_postings(struct cf_ledger *ledger)
{
	const struct cf_posting *posting = ledger->postings.data;
	u64 *subtotals = ledger->subtotals;
	u32 *end = ledger->order;

	for (size_t left = ledger->postings.count; left; left--, posting++) {
		const struct cf_superblock *sb = posting->sb;

		if (sb) {
			end = add_tally(subtotals, end, sb, ledger->tallies[sb->index]);
			ledger->tallies[sb->index] = (struct cf_tally) {};
		} else {
			end = add_to_subtotal(subtotals, end, posting->function, posting->insns);
		}
	}
	return end;
}

/* With timing=cycles there is seldom more, and then subtotals would only be in the way. */
static int settle_one_link(struct cf_ledger *ledger, const struct cf_superblock *sb)
{
	const struct cf_effect *effect = sb->effect;
	const struct cf_share *shares = cf_shares_of(effect);
	struct cf_tally tally = ledger->tallies[sb->index];

	for (size_t i = 0; i < effect->nr_shares && shares[i].amount; i++) {
		u32 row = row_of(ledger, shares[i].function);

		if (!row)
			return -1;
		add_to_row(ledger, row, tally.runs * shares[i].amount);
		if (i == effect->last_share)
			ledger->last_row = row;
	}
	cf_ledger_row(ledger, ledger->last_row)->of[CF_BRANCHES] += last_jumps(sb, tally);
	ledger->tallies[sb->index] = (struct cf_tally) {};
	return 0;
}

static int settle_postings(struct cf_ledger *ledger)
{
	const struct cf_effect *last = ledger->last_link ? ledger->last_link->effect : NULL;

	for (u32 *function = ledger->order, *end = add_up_postings(ledger); function < end;
	     function++) {
		u32 row = row_of(ledger, *function);

		if (!row)
			return -1;
		add_to_row(ledger, row, ledger->subtotals[*function]);
		ledger->subtotals[*function] = 0;
	}
	if (last)
		ledger->last_row = row_of(ledger, cf_shares_of(last)[last->last_share].function);
	return 0;
}

int cf_ledger_settle(struct cf_ledger *ledger)
{
	int err = ledger->postings.count == 1 ? settle_one_link(ledger, ledger->last_link) :
						settle_postings(ledger);

	ledger->postings.count = 0;
	ledger->unsettled = 0;
	ledger->last_link = NULL;
	return err;
}

int cf_ledger_share_out(struct cf_ledger *ledger, enum cf_measure measure, u64 amount)
{
	struct cf_backlog *backlog = &ledger->backlogs[measure];
	u64 insns;

	if (cf_ledger_settle(ledger))
		return -1;

	insns = backlog->insns;
	vec_for_each(row, &backlog->rows) {
		struct cf_count *count = cf_ledger_row(ledger, *row);
		u64 share = count->pending[measure] == insns ? amount :
			    cf_scale(amount, count->pending[measure], insns);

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
