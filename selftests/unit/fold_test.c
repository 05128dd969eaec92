// SPDX-License-Identifier: GPL-2.0-or-later
/* Folding must lose nothing and invent nothing: unfolded, the lines are the calls that went in. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include "listing/fold.h"

#include <cmocka.h>

struct trial {
	struct cf_fold fold;
	DECLARE_VEC(calls, struct cf_line);
	DECLARE_VEC(folded, struct cf_line);
	size_t matched;
};

/* The same seed makes the same calls, which is how loops come about. */
static void make_calls(struct trial *trial, unsigned int seed, int depth, int nesting)
{
	for (int left = rand_r(&seed) % 4; left && nesting < 4; left--) {
		unsigned int inner = rand_r(&seed) % 50;
		struct cf_line call = {
			.kind = CF_LINE_CALL, .address = inner % 3, .depth = depth, .count = 1,
		}, *opened;
		int kept_depth = 0;

		if (rand_r(&seed) % 2) {
			for (int round = rand_r(&seed) % 5; round; round--)
				make_calls(trial, inner, depth, nesting + 1);
			continue;
		}
		assert_int_equal(vec_append(&trial->calls, &call, 1), 0);
		opened = cf_fold_open(&trial->fold, &kept_depth);
		assert_non_null(opened);
		call.depth = kept_depth;
		*opened = call;
		make_calls(trial, inner, depth + 1, nesting + 1);
		assert_int_equal(cf_fold_close(&trial->fold), 0);
	}
}

static int keep_line(void *context, const struct cf_line *line)
{
	struct trial *trial = context;

	return vec_append(&trial->folded, line, 1);
}

static void match_call(struct trial *trial, const struct cf_line *line, int depth)
{
	assert_true(trial->matched < trial->calls.count);
	assert_int_equal(line->address, trial->calls.data[trial->matched].address);
	assert_int_equal(depth, trial->calls.data[trial->matched++].depth);
}

static void unfold(struct trial *trial, size_t first, size_t end, int depth)
{
	for (size_t next; first < end; first = next) {
		const struct cf_line *line = &trial->folded.data[first];

		for (next = first + 1; next < end && trial->folded.data[next].depth > line->depth;)
			next++;
		for (u64 round = 0; round < line->count; round++) {
			if (line->kind == CF_LINE_CALL)
				match_call(trial, line, depth);
			unfold(trial, first + 1, next, depth + (line->kind == CF_LINE_CALL));
		}
	}
}

static void unfolding_gives_the_calls_back(void **state)
{
	size_t calls = 0, lines = 0;

	for (unsigned int seed = 0; seed < 3000; seed++) {
		struct trial trial = {};

		make_calls(&trial, seed, 0, 0);
		assert_int_equal(cf_fold_flush(&trial.fold, keep_line, &trial), 0);
		unfold(&trial, 0, trial.folded.count, 0);
		assert_int_equal(trial.matched, trial.calls.count);

		calls += trial.calls.count;
		lines += trial.folded.count;
		cf_fold_free(&trial.fold);
		free(trial.calls.data);
		free(trial.folded.data);
	}
	assert_in_range(lines, 1000, calls / 2);
}

int main(void)
{
	const struct CMUnitTest fold[] = { cmocka_unit_test(unfolding_gives_the_calls_back) };

	return cmocka_run_group_tests(fold, NULL, NULL);
}
