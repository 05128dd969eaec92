// SPDX-License-Identifier: GPL-2.0-or-later
/* The dating of code, against the obvious slow way of doing it. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include "decode/validity.h"

#include <cmocka.h>

#define SPACE	200

static u64 newest_change(const struct cf_changes *changes, u64 address)
{
	u64 time = 0;

	vec_for_each(change, &changes->list) {
		if (address - change->address < change->size)
			time = max_u64(time, change->time);
	}
	return time;
}

static void check_changes(const struct cf_changes *changes)
{
	struct cf_validity validity;
	u64 since, start, end;

	assert_int_equal(cf_validity_init(&validity, changes), 0);
	for (u64 address = 0; address < 2ULL * SPACE; address++) {
		since = cf_valid_since(&validity, address, &start, &end);
		assert_in_range(address, start, end - 1);
		assert_int_equal(since, newest_change(changes, address));
		assert_int_equal(since, newest_change(changes, start));
		assert_int_equal(since, newest_change(changes, end - 1));
	}
	cf_validity_free(&validity);
}

static void overlapping_changes(void **state)
{
	unsigned int seed = 1;

	for (int round = 0; round < 300; round++) {
		struct cf_changes changes = {};

		assert_non_null(vec_grow(&changes.list, round % 40));
		vec_for_each(change, &changes.list) {
			change->time = 1 + rand_r(&seed) % 1000;
			change->address = rand_r(&seed) % SPACE;
			change->size = rand_r(&seed) % (round % 2 ? 8 : SPACE);
		}
		check_changes(&changes);
		free(changes.list.at);
	}
}

int main(void)
{
	const struct CMUnitTest validity[] = { cmocka_unit_test(overlapping_changes) };

	return cmocka_run_group_tests(validity, NULL, NULL);
}
