// SPDX-License-Identifier: GPL-2.0-or-later
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "listing/fold.h"

/* The most siblings that one round of a loop can have */
#define MAX_PERIOD	32

#define LINES_AHEAD	4UL

static inline bool same_line(const struct cf_fold *fold, const struct cf_line *a,
			     const struct cf_line *b)
{
	return a->kind == b->kind && a->branch == b->branch && a->exception == b->exception &&
	       a->address == b->address && a->function == b->function && a->handler == b->handler &&
	       a->served == b->served && a->place == b->place &&
	       a->return_place == b->return_place &&
	       (a->from == b->from || a->kind == CF_LINE_CALL) &&
	       (!fold->by_time || (a->time == b->time && a->moment.latest == b->moment.latest));
}

/* Whether two runs of lines are equal, those of @a being @deeper by so much. */
static bool same_lines(const struct cf_fold *fold, const struct cf_line *a, const struct cf_line *b,
		       size_t count, int deeper)
{
	for (size_t i = 0; i < count; i++) {
		if (!same_line(fold, &a[i], &b[i]) || a[i].count != b[i].count ||
		    a[i].depth != b[i].depth + deeper)
			return false;
	}
	return true;
}

/* Calls fold wherever they were made from. */
static void absorb_round(struct cf_line *kept, const struct cf_line *round, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		kept[i].has_from &= round[i].has_from && kept[i].from == round[i].from;
		kept[i].is_tail_call &= round[i].is_tail_call;
		kept[i].replaced = kept[i].replaced ?: round[i].replaced;
	}
}

/* Folds the last @period siblings into what precedes them, if they repeat it. */
static bool fold_period(struct cf_fold *fold, size_t siblings, size_t period)
{
	struct cf_fold_node *last = &fold->nodes.data[fold->nodes.count - period];
	struct cf_line *round = &fold->lines.data[last->first];
	struct cf_line *before = &fold->lines.data[last[-1].first];
	size_t size = fold->lines.count - last->first, size_before = round - before;

	if (period == 1) {
		if (size != size_before || cf_line_is_note(round) ||
		    !same_line(fold, before, round) ||
		    !same_lines(fold, before + 1, round + 1, size - 1, 0))
			return false;
		absorb_round(before, round, size);
		before->count += round->count;
	} else if (before->kind == CF_LINE_LOOP && size_before == size + 1 &&
		   same_lines(fold, before + 1, round, size, 1)) {
		absorb_round(before + 1, round, size);
		before->count++;
	} else if (siblings >= 2 * period && last->first - (last - period)->first == size &&
		   same_lines(fold, round - size, round, size, 0)) {
		/* The second round makes room for the line that heads the first. */
		before = round - size;
		absorb_round(before, round, size);
		memmove(before + 1, before, size * sizeof(*before));
		for (size_t i = 1; i <= size; i++)
			before[i].depth++;
		*before = (struct cf_line) {
			.kind = CF_LINE_LOOP,
			.context = before->context,
			.depth = before->depth,
			.time = before->time,
			.moment = before->moment,
			.count = 2,
		};
		(last - period)->address = 0;
		fold->lines.count++;
		fold->nodes.count -= period - 1;
	} else {
		return false;
	}

	fold->lines.count -= size;
	fold->nodes.count -= period;
	return true;
}

static void fold_siblings(struct cf_fold *fold)
{
	size_t first = fold->open.count ? *vec_last(&fold->open) + 1 : 0;

	for (size_t period = 1; period <= MAX_PERIOD && period < fold->nodes.count - first;
	     period++) {
		const struct cf_fold_node *last = vec_last(&fold->nodes), *before = last - period;

		/* What has folded may complete a round of an outer loop. */
		if ((before->address == last->address || !before->address) &&
		    fold_period(fold, fold->nodes.count - first, period))
			period = 0;
	}
}

int cf_fold_reserve(struct cf_fold *fold)
{
	return vec_reserve(&fold->lines, 1) ?: vec_reserve(&fold->nodes, 1) ?:
	       vec_reserve(&fold->open, 1);
}

int cf_fold_note(struct cf_fold *fold, const struct cf_line *line)
{
	struct cf_fold_node node = { fold->lines.count, line->address };

	if (vec_append(&fold->nodes, &node, 1) || vec_append(&fold->lines, line, 1))
		return -1;
	vec_last(&fold->lines)->depth = cf_fold_depth(fold);
	return 0;
}

struct cf_line *cf_fold_innermost(const struct cf_fold *fold)
{
	if (fold->open.count)
		return &fold->lines.data[fold->nodes.data[*vec_last(&fold->open)].first];
	return fold->outer_is_open ? vec_last(&fold->outer) : NULL;
}

/* Of the lines from @first on: the module's calls, what they call, and the way to them */
static void keep_module(struct cf_fold *fold, size_t first)
{
	struct cf_line *lines = fold->lines.data;
	size_t kept = fold->lines.count;
	int depth = INT_MIN;

	for (size_t i = kept; i-- > first;) {
		if (lines[i].depth < depth || cf_is_of_module(lines[i].function, fold->module) ||
		    cf_is_of_module(lines[i].from_function, fold->module)) {
			depth = lines[i].depth;
			lines[--kept] = lines[i];
		}
	}
	memmove(lines + first, lines + kept, (fold->lines.count - kept) * sizeof(*lines));
	fold->lines.count -= kept - first;
}

int cf_fold_close(struct cf_fold *fold)
{
	struct cf_fold_node *node;
	struct cf_line *line;

	if (!fold->open.count) {
		fold->outer_is_open = false;
		fold->nodes.count = 0;
		return 0;
	}

	fold->nodes.count = fold->open.data[--fold->open.count] + 1;
	node = vec_last(&fold->nodes);
	line = &fold->lines.data[node->first];
	node->address = line->address;
	if (line->kind == CF_LINE_INTERRUPT) {
		line->returned = true;
		if (line->is_unfolded)
			keep_module(fold, node->first + 1);
		else if (!fold->opens_interrupts)
			fold->lines.count = node->first + 1;
	}
	fold_siblings(fold);
	return 0;
}

struct cf_line *cf_fold_reveal(struct cf_fold *fold)
{
	fold->outer_is_open = true;
	fold->nodes.count = 0;
	return vec_grow(&fold->outer, 1);
}

void cf_fold_clear(struct cf_fold *fold)
{
	fold->lines.count = 0;
	fold->nodes.count = 0;
	fold->open.count = 0;
	fold->outer.count = 0;
	fold->outer_is_open = false;
}

/* A sink will want them, and they have long since left the processor's cache. */
static void prefetch_names(const struct cf_fold *fold, size_t line)
{
	const struct cf_line *near = &fold->lines.data[line];

	if (line + 2 * LINES_AHEAD >= fold->lines.count)
		return;
	__builtin_prefetch(near[2 * LINES_AHEAD].function);
	if (near[LINES_AHEAD].function)
		__builtin_prefetch(near[LINES_AHEAD].function->name);
}

int cf_fold_flush(struct cf_fold *fold, cf_line_sink *sink, void *context)
{
	int revealed = (int)fold->outer.count, result = 0;

	for (int depth = 0; depth < revealed && !result; depth++) {
		struct cf_line *line = &fold->outer.data[revealed - 1 - depth];

		line->depth = depth;
		result = sink(context, line);
	}
	for (size_t i = 0; i < fold->lines.count && !result; i++) {
		prefetch_names(fold, i);
		fold->lines.data[i].depth += revealed;
		result = sink(context, &fold->lines.data[i]);
	}
	cf_fold_clear(fold);
	return result;
}

void cf_fold_free(struct cf_fold *fold)
{
	free(fold->lines.data);
	free(fold->nodes.data);
	free(fold->open.data);
	free(fold->outer.data);
}
