// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "stats/ledger.h"

/* So that the postings take little memory, and no tally overflows */
#define MAX_UNSETTLED	(256 * KIB)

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

	ledger->tallies = cf_alloc(CF_MAX_SUPERBLOCKS, sizeof(*ledger->tallies));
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
	free(ledger->tallies);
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

static inline void add_to_row(struct cf_ledger *ledger, u32 row, struct cf_subtotal more)
{
	struct cf_count *count = cf_ledger_row(ledger, row);

	count->of[CF_INSNS] += more.insns;
	count->of[CF_BRANCHES] += (u32)more.jumps_and_calls;
	count->of[CF_CALLS] += more.jumps_and_calls >> 32;
	add_to_backlog(ledger, CF_TICKS, row, more.insns);
	add_to_backlog(ledger, CF_CYCLES, row, more.insns);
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
		add_to_row(ledger, ledger->last_row, (struct cf_subtotal) { insns });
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

static u32 row_of(const struct cf_ledger *ledger, u32 function)
{
	const struct cf_functions *functions = ledger->functions;

	return ledger->row_for(ledger->context, function < functions->list.count ?
						&functions->list.data[function] : NULL);
}

static inline struct cf_subtotal subtotal_of(struct cf_share share, u64 runs)
{
	return (struct cf_subtotal) {
		runs * share.insns, runs * ((u64)share.calls << 32 | share.jumps),
	};
}

static inline u32 last_jumps(const struct cf_superblock *sb, struct cf_tally tally)
{
	if (sb->branch == CF_BRANCH_CONDITIONAL)
		return tally.runs - tally.ran_on;
	return sb->branch ? tally.runs : 0;
}

/* Each returns the new end of the order. */
static inline u32 *add_to_subtotal(struct cf_subtotal *subtotals, u32 *end, u32 function,
				   struct cf_subtotal more)
{
	struct cf_subtotal *subtotal = &subtotals[function];

	*end = function;
	end += !subtotal->insns;
	subtotal->insns += more.insns;
	subtotal->jumps_and_calls += more.jumps_and_calls;
	return end;
}

static inline u32 *add_tally(struct cf_subtotal *subtotals, u32 *end,
			     const struct cf_superblock *sb, struct cf_tally tally)
{
	const struct cf_effect *effect = sb->effect;
	const struct cf_share *shares = cf_shares_of(effect);
	u64 runs = tally.runs;

	for (size_t group = 0; group < effect->nr_shares; group += CF_SHARE_GROUP) {
#pragma GCC unroll 4
		for (size_t i = 0; i < CF_SHARE_GROUP; i++) {
			struct cf_share share = shares[group + i];

			end = add_to_subtotal(subtotals, end, share.function,
					      subtotal_of(share, runs));
		}
	}
	subtotals[shares[effect->last_share].function].jumps_and_calls += last_jumps(sb, tally);
	return end;
}

static u32 *add_up_postings(struct cf_ledger *ledger)
{
	const struct cf_posting *posting = ledger->postings.data;
	struct cf_subtotal *subtotals = ledger->subtotals;
	u32 *end = ledger->order;

	for (size_t left = ledger->postings.count; left; left--, posting++) {
		const struct cf_superblock *sb = posting->sb;

		if (sb) {
			end = add_tally(subtotals, end, sb, ledger->tallies[sb->index]);
			ledger->tallies[sb->index] = (struct cf_tally) {};
		} else {
			end = add_to_subtotal(subtotals, end, posting->function,
					      (struct cf_subtotal) { posting->insns });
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

	for (size_t i = 0; i < effect->nr_shares && shares[i].insns; i++) {
		u32 row = row_of(ledger, shares[i].function);

		if (!row)
			return -1;
		add_to_row(ledger, row, subtotal_of(shares[i], tally.runs));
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
		struct cf_subtotal *subtotal = &ledger->subtotals[*function];
		u32 row = row_of(ledger, *function);

		if (!row)
			return -1;
		add_to_row(ledger, row, *subtotal);
		*subtotal = (struct cf_subtotal) {};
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
