// SPDX-License-Identifier: GPL-2.0-or-later
/* The versions of code, against a memory that is really changed and remembered at each step. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "code/versions.h"

#include <cmocka.h>

#define SPACE	64
#define STEPS	40

/* Change n happens at a time between those of states n and n + 1. */
#define TIME_OF(state)	(10ULL * ((state) + 1))

static u8 states[STEPS + 1][SPACE];

static void change_memory(struct cf_capture *capture, int steps, unsigned int *seed)
{
	for (int step = 0; step < steps; step++) {
		struct cpuflight_change *change = vec_grow(&capture->changes.list, 1);

		assert_non_null(change);
		change->size = 1 + rand_r(seed) % sizeof(change->old);
		change->address = rand_r(seed) % (SPACE - change->size);
		change->kind = CPUFLIGHT_CHANGE_PATCHED;
		change->since = TIME_OF(step) + 4;
		change->time = TIME_OF(step) + 6;
		change->flags = rand_r(seed) % 8 ? CPUFLIGHT_CHANGE_OLD_INLINE : 0;
		memcpy(change->old, &states[step][change->address], change->size);

		memcpy(states[step + 1], states[step], SPACE);
		for (u32 i = 0; i < change->size; i++)
			states[step + 1][change->address + i] = rand_r(seed) % 2;
	}
	assert_int_equal(cf_code_add(&capture->code, 0, states[steps], SPACE), 0);
}

/* Whatever the window holds was so in each of the states from @first to @last. */
static bool check_window(const struct cf_versions *versions, u64 address, int first, int last)
{
	struct cf_moment moment = { TIME_OF(first), TIME_OF(last) + 1 };
	struct cf_window window = {};

	if (!cf_window_move(&window, versions, address, moment, false)) {
		assert_true(window.why_not == CF_GAP_HISTORY_FULL ||
			    (window.why_not == CF_GAP_CODE_CHANGING && first < last));
		return false;
	}
	assert_in_range(address, window.start, window.end - 1);
	for (int state = first; state <= last; state++)
		assert_memory_equal(window.code, &states[state][window.start],
				    window.end - window.start);
	return true;
}

static void overlapping_patches(void **state)
{
	unsigned int seed = 1, asked = 0, answered = 0;

	for (int round = 0; round < 300; round++) {
		struct cf_capture capture = {};
		struct cf_versions versions;
		int steps = round % STEPS;

		change_memory(&capture, steps, &seed);
		assert_int_equal(cf_versions_init(&versions, &capture), 0);
		for (u64 address = 0; address < SPACE; address++, asked++) {
			int first = rand_r(&seed) % (steps + 1);

			answered += check_window(&versions, address, first,
						 (int)min_u64(steps, first + rand_r(&seed) % 4));
		}
		cf_versions_free(&versions);
		cf_capture_free(&capture);
	}
	assert_in_range(answered, asked / 2, asked - 100);
}

static void too_many_overlaps_cost_the_oldest(void **state)
{
	struct cf_capture capture = {};
	struct cf_versions versions;
	const u32 count = 3000;

	for (u32 i = 0; i < count; i++) {
		const struct cpuflight_change change = { i + 1, i, 2 * (count - i) };

		assert_int_equal(vec_append(&capture.changes.list, &change, 1), 0);
	}
	assert_int_equal(cf_versions_init(&versions, &capture), 0);
	assert_in_range(versions.list.count, 1, CF_MAX_VERSIONS + versions.ranges.count);
	assert_in_range(versions.floor, 1, count - 1);
	cf_versions_free(&versions);
	cf_capture_free(&capture);
}

int main(void)
{
	const struct CMUnitTest versions[] = {
		cmocka_unit_test(overlapping_patches),
		cmocka_unit_test(too_many_overlaps_cost_the_oldest),
	};

	return cmocka_run_group_tests(versions, NULL, NULL);
}
