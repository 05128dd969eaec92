// SPDX-License-Identifier: GPL-2.0-only
/* A CPU's log, with writers that interrupt one another. */
#include <kunit/test.h>
#include <linux/hrtimer.h>

#include "mem/log.c"

#define SLOTS	16

/* The sizes of the logs depend on only=. */
struct cf_params cf_params;

struct fixture {
	struct cf_log log;
	struct cpuflight_cpu_log desc;
	u64 slots[SLOTS], spare[SLOTS / 2];
	struct hrtimer timer;
	unsigned int nested, faults;
};

static int log_test_init(struct kunit *test)
{
	struct fixture *f = kunit_kzalloc(test, sizeof(*f), GFP_KERNEL);

	if (!f)
		return -ENOMEM;
	f->log.desc = &f->desc;
	cf_table_publish(&f->desc.log.slots, f->slots, SLOTS, sizeof(u64));
	cf_table_publish(&f->log.spare, f->spare, SLOTS / 2, sizeof(u64));
	test->priv = f;
	return 0;
}

/* A record holds its own number. */
static bool write_record(struct fixture *f)
{
	u64 end, *record = cf_log_reserve(&f->log, sizeof(*record), &end);

	if (!record)
		return false;
	/* The test has one level of nesting, so a nested record is the newest. */
	WRITE_ONCE(*record, (end ?: local64_read(&f->log.head)) - 1);
	cf_log_commit(&f->log, end);
	return true;
}

/* Whether all that a reader would trust is right */
static bool is_sound(const struct fixture *f)
{
	struct cf_span span = cf_cpu_log_span(&f->desc);
	const u64 *record;

	while (span.count) {
		cf_span_consume(&span, sizeof(*record), (const void **)&record);
		if (*record != span.first - 1)
			return false;
	}
	return true;
}

static void test_only_the_outermost_writer_publishes(struct kunit *test)
{
	struct fixture *f = test->priv;
	u64 end, *outer;
	int i;

	for (i = 0; i < 20; i++)
		write_record(f);
	outer = cf_log_reserve(&f->log, sizeof(*outer), &end);
	for (i = 0; i < 5; i++) {
		KUNIT_ASSERT_TRUE(test, write_record(f));
		KUNIT_EXPECT_EQ(test, f->desc.log.written, 20);
		KUNIT_EXPECT_TRUE(test, is_sound(f));
	}
	*outer = end - 1;
	cf_log_commit(&f->log, end);
	KUNIT_EXPECT_EQ(test, f->desc.log.written, 26);
	KUNIT_EXPECT_EQ(test, cf_cpu_log_span(&f->desc).count, SLOTS - 1);
	KUNIT_EXPECT_TRUE(test, is_sound(f));
}

static void test_interrupts_never_overwrite_an_open_record(struct kunit *test)
{
	struct fixture *f = test->priv;
	u64 end, *outer = cf_log_reserve(&f->log, sizeof(*outer), &end);
	int i, written = 0;

	*outer = U64_MAX;
	for (i = 0; i < 3 * SLOTS; i++)
		written += write_record(f);
	KUNIT_EXPECT_EQ(test, written, SLOTS - 1);
	KUNIT_EXPECT_EQ(test, *outer, U64_MAX);

	cf_log_commit(&f->log, end);
	KUNIT_EXPECT_TRUE(test, write_record(f));
	KUNIT_EXPECT_EQ(test, f->desc.log.written, SLOTS + 1);
	KUNIT_EXPECT_TRUE(test, is_sound(f));
}

static enum hrtimer_restart interrupt_writer(struct hrtimer *timer)
{
	struct fixture *f = container_of(timer, struct fixture, timer);

	f->nested += local64_read(&f->log.head) != f->desc.log.written;
	f->faults += !is_sound(f);
	f->faults += !write_record(f);
	f->faults += !is_sound(f);
	hrtimer_forward_now(timer, ms_to_ktime(1));
	return HRTIMER_RESTART;
}

static void test_real_interrupts(struct kunit *test)
{
	unsigned long deadline = jiffies + 20 * HZ;
	struct fixture *f = test->priv;

	hrtimer_init(&f->timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	f->timer.function = interrupt_writer;
	migrate_disable();
	hrtimer_start(&f->timer, ms_to_ktime(1), HRTIMER_MODE_REL_PINNED_HARD);
	while (READ_ONCE(f->nested) < 100 && time_before(jiffies, deadline)) {
		preempt_disable();
		write_record(f);
		preempt_enable();
	}
	hrtimer_cancel(&f->timer);
	migrate_enable();

	KUNIT_EXPECT_GE(test, f->nested, 100);
	KUNIT_EXPECT_EQ(test, f->faults, 0);
	KUNIT_EXPECT_EQ(test, f->desc.log.written, local64_read(&f->log.head));
}

static void test_a_swap_begins_an_empty_log_in_the_spare(struct kunit *test)
{
	struct fixture *f = test->priv;

	write_record(f);
	write_record(f);
	cf_log_swap(&f->log);
	KUNIT_EXPECT_EQ(test, f->log.spare.address, (unsigned long)f->slots);
	KUNIT_EXPECT_EQ(test, f->log.spare.count, SLOTS);

	f->spare[0] = U64_MAX;
	write_record(f);
	KUNIT_EXPECT_EQ(test, f->desc.log.written, 1);
	KUNIT_EXPECT_EQ(test, f->spare[0], 0);
	KUNIT_EXPECT_EQ(test, f->slots[1], 1);
}

static struct kunit_case log_cases[] = {
	KUNIT_CASE(test_only_the_outermost_writer_publishes),
	KUNIT_CASE(test_interrupts_never_overwrite_an_open_record),
	KUNIT_CASE(test_real_interrupts),
	KUNIT_CASE(test_a_swap_begins_an_empty_log_in_the_spare),
	{}
};

static struct kunit_suite log_suite = {
	.name = "cpuflight_log",
	.init = log_test_init,
	.test_cases = log_cases,
};

kunit_test_suite(log_suite);
