// SPDX-License-Identifier: GPL-2.0-only
/* The dirty and the forgotten ranges cover every change, in order and apart. */
#include <kunit/test.h>
#include <linux/prandom.h>
#include <linux/sizes.h>

#include "text/dirty_ranges.c"
#include "text/forgotten.c"

#define NR_CHANGES	3000

/* What forgotten.c needs of the module */
struct cpuflight_anchor cf_anchor;
u64 cf_epoch;

static struct cpuflight_change change_at(u64 address, u32 size, u64 time)
{
	return (struct cpuflight_change) { .time = time, .address = address, .size = size };
}

/* The same for each number, and at that time */
static struct cpuflight_change random_change(u64 number)
{
	struct rnd_state state;
	u64 address;

	prandom_seed_state(&state, number * 0x9e3779b97f4a7c15);
	address = prandom_u32_state(&state) % SZ_16M;
	return change_at(address, 1 + prandom_u32_state(&state) % 300, number);
}

static void test_dirty_ranges_that_touch_are_merged(struct kunit *test)
{
	struct cf_dirty_ranges *dirty = kunit_kzalloc(test, sizeof(*dirty), GFP_KERNEL);
	const struct cpuflight_change changes[] = {
		change_at(200, 10, 0), change_at(100, 10, 0), change_at(300, 0, 0),
		change_at(110, 90, 0),
	};
	const u64 counts[] = { 1, 2, 2, 1 };
	size_t i;

	KUNIT_ASSERT_NOT_NULL(test, dirty);
	for (i = 0; i < ARRAY_SIZE(changes); i++) {
		cf_dirty_ranges_add(dirty, &changes[i], i);
		KUNIT_EXPECT_EQ(test, dirty->count, counts[i]);
	}
	KUNIT_EXPECT_EQ(test, dirty->at->address, 100);
	KUNIT_EXPECT_EQ(test, dirty->at->end, 210);
	KUNIT_EXPECT_EQ(test, dirty->at->changes, 4);
}

static void test_dirty_ranges_cover_every_change(struct kunit *test)
{
	struct cf_dirty_ranges *dirty = kunit_kzalloc(test, sizeof(*dirty), GFP_KERNEL);
	struct cpuflight_change change;
	u64 n, i;

	KUNIT_ASSERT_NOT_NULL(test, dirty);
	for (n = 0; n < NR_CHANGES; n++) {
		change = random_change(n);
		cf_dirty_ranges_add(dirty, &change, n);
	}
	KUNIT_ASSERT_EQ(test, dirty->count, ARRAY_SIZE(dirty->at) - 1);
	for (i = 1; i < dirty->count; i++)
		KUNIT_ASSERT_LT(test, dirty->at[i - 1].end, dirty->at[i].address);

	for (n = 0; n < NR_CHANGES; n++) {
		change = random_change(n);
		for (i = 0; i + 1 < dirty->count && dirty->at[i].end <= change.address;)
			i++;
		KUNIT_ASSERT_LE(test, dirty->at[i].address, change.address);
		KUNIT_ASSERT_GE(test, dirty->at[i].end, change.address + change.size);
		KUNIT_ASSERT_GT(test, dirty->at[i].changes, n);
	}
}

static void test_forgotten_ranges_cover_every_change(struct kunit *test)
{
	struct cpuflight_change change;
	u64 n, i;

	for (n = 0; n < NR_CHANGES; n++) {
		change = random_change(n);
		cf_forgotten_add(&change, n);
		KUNIT_ASSERT_LT(test, table->count, CF_MAX_FORGOTTEN);
	}
	KUNIT_EXPECT_GT(test, table->count, CF_MAX_FORGOTTEN / 2);
	KUNIT_EXPECT_EQ(test, cf_anchor.forgotten_sequence % 2, 0);
	for (i = 1; i < table->count; i++)
		KUNIT_ASSERT_LT(test, ranges[i - 1].end, ranges[i].address);

	for (n = 0; n < NR_CHANGES; n++) {
		change = random_change(n);
		for (i = 0; i + 1 < table->count && ranges[i].end <= change.address;)
			i++;
		KUNIT_ASSERT_LE(test, ranges[i].address, change.address);
		KUNIT_ASSERT_GE(test, ranges[i].end, change.address + change.size);
		KUNIT_ASSERT_GE(test, ranges[i].time, change.time);
	}
}

static void test_a_later_epoch_outranks_a_later_time(struct kunit *test)
{
	struct cpuflight_change change = change_at(100, 10, 5000);

	cf_forgotten_add(&change, 0);
	change.time = 7;
	change.flags = 1ULL << CPUFLIGHT_EPOCH_SHIFT;
	cf_forgotten_add(&change, 1);
	KUNIT_EXPECT_EQ(test, table->count, 1);
	KUNIT_EXPECT_EQ(test, ranges->time, 7);
	KUNIT_EXPECT_EQ(test, ranges->epoch, 1);
}

static void test_only_ranges_with_no_time_get_one(struct kunit *test)
{
	const struct cpuflight_change timed = change_at(100, 10, 5);
	const struct cpuflight_change pending = change_at(900, 4, CPUFLIGHT_CHANGE_UNDATED);

	cf_forgotten_add(&timed, 0);
	cf_forgotten_add(&pending, 1);
	cf_forgotten_set_time(77);
	KUNIT_EXPECT_EQ(test, ranges[0].time, 5);
	KUNIT_EXPECT_EQ(test, ranges[1].time, 77);
}

static int ranges_test_init(struct kunit *test)
{
	return cf_forgotten_init();
}

static void ranges_test_exit(struct kunit *test)
{
	cf_forgotten_exit();
}

static struct kunit_case ranges_cases[] = {
	KUNIT_CASE(test_dirty_ranges_that_touch_are_merged),
	KUNIT_CASE(test_dirty_ranges_cover_every_change),
	KUNIT_CASE(test_forgotten_ranges_cover_every_change),
	KUNIT_CASE(test_a_later_epoch_outranks_a_later_time),
	KUNIT_CASE(test_only_ranges_with_no_time_get_one),
	{}
};

static struct kunit_suite ranges_suite = {
	.name = "cpuflight_ranges",
	.init = ranges_test_init,
	.exit = ranges_test_exit,
	.test_cases = ranges_cases,
};

kunit_test_suite(ranges_suite);
