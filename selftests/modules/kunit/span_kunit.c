// SPDX-License-Identifier: GPL-2.0-only
/* Spans: the records of a ring or a log, oldest first. */
#include <kunit/test.h>

#include "mem/span.c"

#define RING_SIZE	(4 * PAGE_SIZE)

static u8 *ring_with(struct kunit *test, size_t start, size_t end)
{
	u8 *ring = kunit_kzalloc(test, RING_SIZE, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, ring);
	memset(ring + start, 1, end - start);
	return ring;
}

static void test_ring_that_has_not_wrapped(struct kunit *test)
{
	struct cf_span span = cf_ring_span(ring_with(test, 0, 100), RING_SIZE, 100, true);

	KUNIT_EXPECT_EQ(test, span.start, 0);
	KUNIT_EXPECT_EQ(test, span.count, 100);
}

static void test_ring_that_has_wrapped(struct kunit *test)
{
	struct cf_span span = cf_ring_span(ring_with(test, 0, RING_SIZE), RING_SIZE, 100, true);

	KUNIT_EXPECT_EQ(test, span.start, 100);
	KUNIT_EXPECT_EQ(test, span.count, RING_SIZE);
}

static void test_ring_with_padding_after_its_head(struct kunit *test)
{
	u8 *ring = ring_with(test, RING_SIZE - 1, RING_SIZE);

	KUNIT_EXPECT_EQ(test, cf_ring_span(ring, RING_SIZE, 100, true).count, RING_SIZE);
}

static void test_running_ring_is_searched_whole(struct kunit *test)
{
	u8 *ring = ring_with(test, 2 * PAGE_SIZE, 2 * PAGE_SIZE + 1);

	KUNIT_EXPECT_EQ(test, cf_ring_span(ring, RING_SIZE, 0, false).count, RING_SIZE);
}

/* Slot n % 8 holds the number n. */
static struct cpuflight_cpu_log log_of(u32 *slots, u64 written, u64 head)
{
	u32 n;

	for (n = 0; n < written; n++)
		slots[n % 8] = n;
	return (struct cpuflight_cpu_log) {
		{ { (unsigned long)slots, 8, sizeof(*slots) }, written }, head,
	};
}

static void expect_records(struct kunit *test, struct cf_span span, size_t limit, u32 next, u32 end)
{
	const u32 *records;
	size_t count, i;

	while (span.count) {
		KUNIT_ASSERT_EQ(test, span.first, next);
		count = cf_span_consume(&span, limit, (const void **)&records);
		KUNIT_ASSERT_GT(test, count, 0);
		KUNIT_EXPECT_LE(test, count * sizeof(*records), limit);
		for (i = 0; i < count; i++, next++)
			KUNIT_EXPECT_EQ(test, records[i], next);
	}
	KUNIT_EXPECT_EQ(test, next, end);
}

static void test_log_is_read_in_order_at_any_length(struct kunit *test)
{
	u32 slots[8], written, limit;

	for (written = 0; written < 30; written++) {
		struct cpuflight_cpu_log desc = log_of(slots, written, 0);

		for (limit = sizeof(*slots); limit < 40; limit += 5)
			expect_records(test, cf_cpu_log_span(&desc), limit,
				       written - min(written, 7U), written);
	}
}

static void test_slots_that_writers_have_begun_are_left_out(struct kunit *test)
{
	struct cpuflight_cpu_log desc;
	u32 slots[8], head;

	for (head = 21; head <= 28; head++) {
		desc = log_of(slots, 20, head);
		expect_records(test, cf_cpu_log_span(&desc), 100, head - 8, 20);
	}
	desc = log_of(slots, 20, 1000);
	KUNIT_EXPECT_EQ(test, cf_cpu_log_span(&desc).count, 0);
}

static void test_only_the_newest_are_kept(struct kunit *test)
{
	u32 slots[8];
	struct cpuflight_cpu_log desc = log_of(slots, 10, 0);
	struct cf_span span = cf_log_span(&desc.log);

	cf_span_keep_newest(&span, 100);
	expect_records(test, span, 100, 3, 10);
	cf_span_keep_newest(&span, 3);
	expect_records(test, span, 100, 7, 10);
}

static struct kunit_case span_cases[] = {
	KUNIT_CASE(test_ring_that_has_not_wrapped),
	KUNIT_CASE(test_ring_that_has_wrapped),
	KUNIT_CASE(test_ring_with_padding_after_its_head),
	KUNIT_CASE(test_running_ring_is_searched_whole),
	KUNIT_CASE(test_log_is_read_in_order_at_any_length),
	KUNIT_CASE(test_slots_that_writers_have_begun_are_left_out),
	KUNIT_CASE(test_only_the_newest_are_kept),
	{}
};

static struct kunit_suite span_suite = {
	.name = "cpuflight_span",
	.test_cases = span_cases,
};

kunit_test_suite(span_suite);

MODULE_DESCRIPTION("KUnit suites for cpuflight's pure logic");
MODULE_LICENSE("GPL");
