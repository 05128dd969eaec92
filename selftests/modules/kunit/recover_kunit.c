// SPDX-License-Identifier: GPL-2.0-only
/* Recovery from reserved RAM: one CPU's recording, whole and with damage. */
#include <kunit/test.h>
#include <linux/prandom.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>

#include "mem/recover.c"
#include "mem/writer.c"

#define SIZE		SZ_512K
#define ADDRESS		0xffffc90000000000
#define PHYS		0x10000000
#define SEED		12345
#define RING_SIZE	SZ_16K
#define TRACE_SIZE	1000
#define NR_SWITCHES	3

struct fixture {
	struct cf_reserved_head *head;
	size_t used;
	u8 *ring;
	struct cpuflight_cpu *cpu;
	struct cpuflight_switch *switches;
	struct cf_capbuf *buf;
};

static void put_guard(struct fixture *f)
{
	size_t end = f->used + CF_GUARD_SIZE;

	for (; f->used < end; f->used += sizeof(u64))
		*(u64 *)((void *)f->head + f->used) = cf_guard_word(SEED, f->used);
}

static void *place(struct fixture *f, size_t size, size_t margin)
{
	void *bytes;

	put_guard(f);
	bytes = (void *)f->head + f->used + margin;
	f->used += size + 2 * margin;
	put_guard(f);
	return bytes;
}

static void *place_table(struct fixture *f, struct cpuflight_table *table, u32 count, u32 size)
{
	void *records = place(f, count * size, 0);

	*table = (struct cpuflight_table) { ADDRESS + (records - (void *)f->head), count, size };
	return records;
}

static void lay_out(struct fixture *f)
{
	struct cf_reserved_head *head = f->head;
	struct cpuflight_set *set = &head->layout.live;
	struct cpuflight_segment *segment;
	struct cpuflight_stream *stream;
	struct cpuflight_ring *ring;
	struct cf_cpu_logs *logs;

	f->used = ALIGN(sizeof(*head), SMP_CACHE_BYTES);
	logs = place_table(f, &set->switches, 1, sizeof(*logs));
	stream = place_table(f, &set->streams, 1, sizeof(*stream));
	ring = place_table(f, &set->rings, 1, sizeof(*ring));
	f->cpu = place_table(f, &set->cpus, 1, sizeof(*f->cpu));
	segment = place_table(f, &ring->segments, 1, sizeof(*segment));
	f->switches = place_table(f, &logs->of->log.slots, 8, sizeof(*f->switches));
	f->ring = place(f, RING_SIZE, CF_RING_MARGIN);

	*stream = (struct cpuflight_stream) { 0, CPUFLIGHT_STREAM_STOPPED, RING_SIZE };
	*segment = (struct cpuflight_segment) { PHYS + (f->ring - (u8 *)head), 0, RING_SIZE };
	f->cpu->protocol = CPUFLIGHT_PROTOCOL_INTEL_PT;
	logs->of->log.written = NR_SWITCHES;
	ring->head = TRACE_SIZE;
	memset(f->ring, 0x5a, TRACE_SIZE);

	memcpy(head->magic, CF_RESERVED_OPEN, sizeof(head->magic));
	head->layout.seed = SEED;
	head->layout.phys = PHYS;
	head->layout.address = ADDRESS;
	head->layout.size = SIZE;
	head->layout.margin = CF_RING_MARGIN;
	head->freeze.trigger.cause = CPUFLIGHT_CAUSE_PANIC;
	head->layout.crc = cf_part_crc(&head->layout, sizeof(head->layout), 0);
	head->freeze.crc = cf_part_crc(&head->freeze, sizeof(head->freeze), SEED);
	head->summary.crc = cf_part_crc(&head->summary, sizeof(head->summary), SEED);
}

static int recover_test_init(struct kunit *test)
{
	struct fixture *f = kunit_kzalloc(test, sizeof(*f), GFP_KERNEL);

	if (!f)
		return -ENOMEM;
	test->priv = f;
	f->head = vzalloc(SIZE);
	f->buf = vzalloc(struct_size(f->buf, data, cf_recover_bound(SIZE)));
	if (!f->head || !f->buf)
		return -ENOMEM;
	f->buf->capacity = cf_recover_bound(SIZE);
	lay_out(f);
	return 0;
}

static void recover_test_exit(struct kunit *test)
{
	struct fixture *f = test->priv;

	if (!f)
		return;
	vfree(f->buf);
	vfree(f->head);
}

/* The capture's first of that type, or NULL */
static const struct cpuflight_chunk *find_chunk(const struct fixture *f, u16 type)
{
	size_t at = sizeof(struct cpuflight_capture_header);

	while (at < f->buf->size) {
		const struct cpuflight_chunk *chunk = (void *)f->buf->data + at;

		if (chunk->type == type)
			return chunk;
		at += CPUFLIGHT_CHUNK_LENGTH(chunk->stored_size);
	}
	return NULL;
}

static u32 count_of(const struct fixture *f, u16 type)
{
	const struct cpuflight_chunk *chunk = find_chunk(f, type);

	return chunk ? chunk->count : 0;
}

static u32 cause_of(const struct fixture *f)
{
	const struct cpuflight_trigger *trigger =
		(const void *)(find_chunk(f, CPUFLIGHT_CHUNK_TRIGGER) + 1);

	return trigger->cause;
}

static void test_a_whole_recording(struct kunit *test)
{
	const struct fixture *f = test->priv;

	KUNIT_ASSERT_TRUE(test, cf_recover(f->head, SIZE, f->buf));
	KUNIT_ASSERT_EQ(test, count_of(f, CPUFLIGHT_CHUNK_TRACE), TRACE_SIZE);
	KUNIT_EXPECT_MEMEQ(test, find_chunk(f, CPUFLIGHT_CHUNK_TRACE) + 1, f->ring, TRACE_SIZE);
	KUNIT_EXPECT_EQ(test, count_of(f, CPUFLIGHT_CHUNK_SWITCHES), NR_SWITCHES);
	KUNIT_EXPECT_EQ(test, cause_of(f), CPUFLIGHT_CAUSE_PANIC);
}

static void test_without_its_layout_or_tables_nothing_is_believed(struct kunit *test)
{
	const struct fixture *f = test->priv;
	u8 * const victims[] = { (u8 *)f->head, (u8 *)&f->head->layout.phys, (u8 *)f->cpu - 1 };
	size_t i;

	KUNIT_EXPECT_FALSE(test, cf_recover_is_possible(f->head, SIZE / 2));
	for (i = 0; i < ARRAY_SIZE(victims); i++) {
		KUNIT_EXPECT_TRUE(test, cf_recover_is_possible(f->head, SIZE));
		*victims[i] ^= 1;
		KUNIT_EXPECT_FALSE(test, cf_recover_is_possible(f->head, SIZE));
		*victims[i] ^= 1;
	}
}

static void test_an_overrun_ring_costs_only_its_trace(struct kunit *test)
{
	const struct fixture *f = test->priv;

	f->ring[RING_SIZE + CF_RING_MARGIN] ^= 1;
	KUNIT_EXPECT_FALSE(test, cf_recover(f->head, SIZE, f->buf));
	KUNIT_EXPECT_EQ(test, count_of(f, CPUFLIGHT_CHUNK_TRACE), 0);
	KUNIT_EXPECT_EQ(test, count_of(f, CPUFLIGHT_CHUNK_SWITCHES), NR_SWITCHES);
}

static void test_an_overrun_log_costs_only_its_records(struct kunit *test)
{
	const struct fixture *f = test->priv;

	((u8 *)f->switches)[-1] ^= 1;
	KUNIT_EXPECT_FALSE(test, cf_recover(f->head, SIZE, f->buf));
	KUNIT_EXPECT_EQ(test, count_of(f, CPUFLIGHT_CHUNK_TRACE), TRACE_SIZE);
	KUNIT_EXPECT_NULL(test, find_chunk(f, CPUFLIGHT_CHUNK_SWITCHES));
}

static void test_a_damaged_trigger_names_no_cause(struct kunit *test)
{
	const struct fixture *f = test->priv;

	f->head->freeze.trigger.cause = CPUFLIGHT_CAUSE_OOPS;
	cf_recover(f->head, SIZE, f->buf);
	KUNIT_EXPECT_EQ(test, cause_of(f), U32_MAX);
}

/* KASAN reports any read outside the copy. */
static void test_any_damage_to_the_records_is_survived(struct kunit *test)
{
	const struct fixture *f = test->priv;
	u8 *start = (u8 *)(f->head + 1), *byte;
	struct rnd_state state;
	u8 flip;

	prandom_seed_state(&state, SEED);
	for (byte = start; byte < f->ring - CF_RING_MARGIN; byte++) {
		flip = 1 + prandom_u32_state(&state) % 255;
		*byte ^= flip;
		if (cf_recover_is_possible(f->head, SIZE)) {
			cf_recover(f->head, SIZE, f->buf);
			KUNIT_ASSERT_NOT_NULL(test, find_chunk(f, CPUFLIGHT_CHUNK_END));
		}
		*byte ^= flip;
	}
}

static struct kunit_case recover_cases[] = {
	KUNIT_CASE(test_a_whole_recording),
	KUNIT_CASE(test_without_its_layout_or_tables_nothing_is_believed),
	KUNIT_CASE(test_an_overrun_ring_costs_only_its_trace),
	KUNIT_CASE(test_an_overrun_log_costs_only_its_records),
	KUNIT_CASE(test_a_damaged_trigger_names_no_cause),
	KUNIT_CASE(test_any_damage_to_the_records_is_survived),
	{}
};

static struct kunit_suite recover_suite = {
	.name = "cpuflight_recover",
	.init = recover_test_init,
	.exit = recover_test_exit,
	.test_cases = recover_cases,
};

kunit_test_suite(recover_suite);
