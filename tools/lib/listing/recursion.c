// SPDX-License-Identifier: GPL-2.0-or-later
#include <limits.h>
#include <stdlib.h>

#include "listing/recursion.h"

#define MAX_PERIOD	16

/* Less than this is clearer as it is. */
#define MIN_ROUNDS	3
#define MIN_CALLS	6

/* One for each depth */
struct level {
	int depth;		/* at which the next line of this depth is printed */
	bool is_returned_to;	/* a later line lies here, so no recursion may span it */
};

struct folder {
	struct level *levels;
	cf_line_sink *sink;
	void *context;
};

static bool same_call(const struct cf_line *a, const struct cf_line *b)
{
	return a->kind == b->kind && a->address == b->address && a->function == b->function &&
	       a->count == b->count && a->handler == b->handler && a->place == b->place &&
	       a->return_place == b->return_place &&
	       (a->kind != CF_LINE_INTERRUPT || a->from == b->from);
}

/* The recursion that takes in the most of the first @count calls; its count is 0 if none does. */
static struct cf_line find_recursion(const struct cf_line *calls, size_t count)
{
	struct cf_line best = {
		.kind = CF_LINE_RECURSION,
		.context = calls->context,
		.time = calls->time,
		.moment = calls->moment,
	};

	for (size_t period = 1; period <= MAX_PERIOD; period++) {
		size_t length = min_u64(period, count), rounds;

		while (length < count && same_call(&calls[length], &calls[length - period]))
			length++;
		rounds = length / period;
		if (rounds >= MIN_ROUNDS && rounds * period >= MIN_CALLS &&
		    rounds * period > best.count * best.period) {
			best.period = period;
			best.count = rounds;
		}
	}
	return best;
}

static int emit_line(const struct folder *folder, struct cf_line line, int depth)
{
	line.depth = depth;
	return folder->sink(folder->context, &line);
}

static int emit_calls(const struct folder *folder, const struct cf_line *calls, size_t count)
{
	struct level *levels = &folder->levels[calls->depth];
	int depth = levels->depth, result = 0;

	for (size_t at = 0; at < count && !result; levels[at].depth = depth) {
		struct cf_line recursion = find_recursion(&calls[at], count - at);

		if (recursion.count)
			result = emit_line(folder, recursion, depth++);
		for (size_t i = 0; i < (recursion.period ?: 1U) && !result; i++)
			result = emit_line(folder, calls[at + i], depth++);
		at += recursion.count * recursion.period ?: 1;
	}
	return result;
}

/* A chain is @length lines, each inside the last. More lines follow it, up to @end. */
static int emit_chain(const struct folder *folder, const struct cf_line *chain, size_t length,
		      const struct cf_line *end)
{
	struct level *levels = &folder->levels[chain->depth];
	const struct cf_line *line = chain + length;
	int least = INT_MAX, result = 0;
	size_t at = 0;

	for (size_t i = 0; i < length; i++)
		levels[i].is_returned_to = false;
	for (; length >= MIN_CALLS && line < end && line->depth > chain->depth; line++) {
		if (line->depth < least) {
			least = line->depth;
			folder->levels[least].is_returned_to = true;
		}
	}

	for (size_t i = 1; i <= length && !result; i++) {
		if (i == length || levels[i].is_returned_to) {
			result = emit_calls(folder, chain + at, i - at);
			at = i;
		}
	}
	return result;
}

int cf_fold_recursions(const struct cf_lines *lines, cf_line_sink *sink, void *context)
{
	struct folder folder = { .sink = sink, .context = context };
	const struct cf_line *end = vec_end(lines);
	size_t nr_levels = 0, length;
	int result = 0;

	vec_for_each(line, lines)
		nr_levels = max_u64(nr_levels, line->depth + 2);
	folder.levels = cf_alloc(nr_levels, sizeof(*folder.levels));
	if (!folder.levels)
		return -1;
	for (size_t i = 0; i < nr_levels; i++)
		folder.levels[i].depth = (int)i;

	for (const struct cf_line *chain = lines->data; chain != end && !result; chain += length) {
		length = 1;
		while (chain + length < end && chain[length].depth == chain[length - 1].depth + 1)
			length++;
		result = emit_chain(&folder, chain, length, end);
	}
	free(folder.levels);
	return result;
}
