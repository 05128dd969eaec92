// SPDX-License-Identifier: GPL-2.0-only
/* Intel PT's tables of outputs, read back as the hardware would read them. */
#include <kunit/test.h>
#include <linux/sizes.h>

#include "hw/intel_pt/topa.c"

/* So many take three tables. */
#define NR_SEGMENTS	1100

struct fixture {
	struct cf_ring ring;
	struct cpuflight_segment segments[NR_SEGMENTS];
	struct topa *topa;
};

static int topa_test_init(struct kunit *test)
{
	struct fixture *f = kunit_kzalloc(test, sizeof(*f), GFP_KERNEL);
	unsigned int i;

	if (!f)
		return -ENOMEM;
	for (i = 0; i < NR_SEGMENTS; i++) {
		f->segments[i] = (struct cpuflight_segment) {
			(u64)(NR_SEGMENTS - i) * SZ_8M, f->ring.size, SZ_4K << i % 4,
		};
		f->ring.size += f->segments[i].size;
	}
	f->ring.segments = f->segments;
	f->ring.nr_segments = NR_SEGMENTS;
	f->topa = cf_topa_alloc(&f->ring, NUMA_NO_NODE);
	test->priv = f;
	return f->topa ? 0 : -ENOMEM;
}

static void topa_test_exit(struct kunit *test)
{
	struct fixture *f = test->priv;

	if (f)
		cf_topa_free(f->topa);
}

/* Bit 0 is END, bits 6 to 9 are the size, and bits 2 and 4 would interrupt and stop. */
static void test_the_entries_go_round_the_ring_and_never_stop(struct kunit *test)
{
	const struct fixture *f = test->priv;
	const u64 *entry = f->topa->tables[0];
	unsigned int n;

	for (n = 0; n < 2 * NR_SEGMENTS; n++, entry++) {
		if (*entry & 1) {
			KUNIT_ASSERT_EQ(test, *entry % SZ_4K, 1);
			entry = phys_to_virt(*entry - 1);
		}
		KUNIT_ASSERT_EQ(test, *entry,
				f->segments[n % NR_SEGMENTS].phys | n % NR_SEGMENTS % 4 << 6);
	}
}

static void test_a_position_leads_to_its_byte_and_back(struct kunit *test)
{
	const struct fixture *f = test->priv;
	const struct cpuflight_segment *segment;
	struct topa_position position;
	u64 within, offset;
	const u64 *table;

	for (segment = f->segments; segment < f->segments + NR_SEGMENTS; segment++) {
		for (within = 0; within < segment->size; within += segment->size - 1) {
			position = cf_topa_position(f->topa, &f->ring, segment->offset + within);
			table = phys_to_virt(position.base);
			KUNIT_ASSERT_EQ(test, table[(u32)position.mask_ptrs >> 7] & PAGE_MASK,
					segment->phys);
			KUNIT_ASSERT_EQ(test, position.mask_ptrs >> 32, within);
			KUNIT_ASSERT_EQ(test, cf_topa_offset(f->topa, &f->ring, position, &offset),
					0);
			KUNIT_ASSERT_EQ(test, offset, segment->offset + within);
		}
	}
}

/* Or else the error */
static s64 offset_of(const struct fixture *f, const void *table, u64 entry, u64 within)
{
	struct topa_position position = { virt_to_phys((void *)table), within << 32 | entry << 7 };
	u64 offset;
	int err = cf_topa_offset(f->topa, &f->ring, position, &offset);

	return err ? err : (s64)offset;
}

static void test_the_end_of_an_entry_is_the_start_of_the_next(struct kunit *test)
{
	const struct fixture *f = test->priv;
	u64 * const *tables = f->topa->tables;
	const u64 last = NR_SEGMENTS - 1 - 2 * 511;

	KUNIT_EXPECT_EQ(test, offset_of(f, tables[0], 0, SZ_4K), f->segments[1].offset);
	KUNIT_EXPECT_EQ(test, offset_of(f, tables[0], 511, 0), f->segments[511].offset);
	KUNIT_EXPECT_EQ(test, offset_of(f, tables[2], last, f->segments[NR_SEGMENTS - 1].size), 0);
	KUNIT_EXPECT_EQ(test, offset_of(f, tables[2], last + 1, 0), 0);
}

static void test_a_position_that_is_not_ours_is_refused(struct kunit *test)
{
	const struct fixture *f = test->priv;
	u64 * const *tables = f->topa->tables;

	KUNIT_EXPECT_EQ(test, offset_of(f, f, 0, 0), -ERANGE);
	KUNIT_EXPECT_EQ(test, offset_of(f, tables[0], 512, 0), -ERANGE);
	KUNIT_EXPECT_EQ(test, offset_of(f, tables[0], 0, SZ_4K + 1), -ERANGE);
	KUNIT_EXPECT_EQ(test, offset_of(f, tables[2], 200, 0), -ERANGE);
}

static struct kunit_case topa_cases[] = {
	KUNIT_CASE(test_the_entries_go_round_the_ring_and_never_stop),
	KUNIT_CASE(test_a_position_leads_to_its_byte_and_back),
	KUNIT_CASE(test_the_end_of_an_entry_is_the_start_of_the_next),
	KUNIT_CASE(test_a_position_that_is_not_ours_is_refused),
	{}
};

static struct kunit_suite topa_suite = {
	.name = "cpuflight_topa",
	.init = topa_test_init,
	.exit = topa_test_exit,
	.test_cases = topa_cases,
};

kunit_test_suite(topa_suite);
