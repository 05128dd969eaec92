/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs a made-up program from a seed, and writes its trace as Intel PT or as ETMv4. */
#ifndef SIMULATOR_H
#define SIMULATOR_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <sanitizer/lsan_interface.h>

#include "capture/capture.h"

#include <cmocka.h>

/* The program is made of nodes: a NOP, and then a branch. */
#define BASE		0xffffffff81000000ULL
#define NODES		4096
#define NODE_SIZE	8ULL
#define IS_INDIRECT(n)	((n) % 8 == 7)
#define TARGET(n)	(((n) * 613 + 5) % NODES)

#define TIP		0x0d
#define TIP_PGE		0x11
#define FUP		0x1d

#define PERIOD		160UL	/* bytes between synchronisation points */
#define TICK		64	/* the time between MTCs */

struct variant {
	bool is_pt;
	bool is_fine;
	bool is_aligned;	/* each pass has its synchronisation points in the same places */
};

/* So many nodes had run when so many bytes had been written. */
struct mark {
	u64 offset, time;
	size_t ran;
};

struct run {
	struct variant variant;
	unsigned int seed;
	struct cf_bytes trace;
	DECLARE_VEC(path, u64);
	DECLARE_VEC(syncs, struct mark);
	DECLARE_VEC(tscs, struct mark);
	DECLARE_VEC(packets, struct mark);	/* the ends of those that tell of branches */
	u64 node, time, last_time, last_address;
	unsigned int bits, nr_bits;
};

static u64 below(struct run *run, u64 limit)
{
	return rand_r(&run->seed) % limit;
}

static void put(struct run *run, u64 value, size_t size)
{
	assert_int_equal(vec_append(&run->trace, (u8 *)&value, size), 0);
}

#define mark(run, vec) \
	assert_int_equal(vec_append(vec, (&(struct mark) { \
		(run)->trace.count, (run)->time, (run)->path.count }), 1), 0)

static void put_bits(struct run *run)
{
	static const u8 atoms[] = { 0, 0xf6, 0xd8, 0xf8 };

	if (!run->nr_bits)
		return;
	put(run, run->variant.is_pt ? (BIT(run->nr_bits) | run->bits) << 1 :
				      atoms[run->nr_bits] | run->bits, 1);
	mark(run, &run->packets);
	run->bits = 0;
	run->nr_bits = 0;
}

static void add_bit(struct run *run, bool taken)
{
	run->bits = run->variant.is_pt ? run->bits << 1 | taken : run->bits | taken << run->nr_bits;
	if (++run->nr_bits == (run->variant.is_pt ? 6 : 3))
		put_bits(run);
}

/* @opcode is Intel PT's. */
static void put_address(struct run *run, u8 opcode)
{
	u64 address = BASE + run->node * NODE_SIZE;

	put_bits(run);
	if (run->variant.is_pt) {
		put(run, opcode | (run->last_address ? 0x20 : 0x60), 1);
		put(run, address, run->last_address ? 2 : 6);
	} else if (run->last_address) {
		put(run, 0x8095 | (address >> 2 & 0x7f) << 8 | address >> 9 << 16, 3);
	} else {
		put(run, 0x85 | (address >> 2 & 0x7f) << 8 | (address >> 9 & 0x7f) << 16, 3);
		put(run, address >> 16 | 0x31ULL << 48, 7);
	}
	run->last_address = address;
}

static void put_time(struct run *run)
{
	u64 time = run->time, changed = time ^ run->last_time;

	put_bits(run);
	if (run->variant.is_pt) {
		mark(run, &run->tscs);
		put(run, time << 8 | 0x19, 8);
		put(run, 0x180302, 4);
	} else {
		put(run, 0x02, 1);
		for (; changed >> 7; changed >>= 7, time >>= 7)
			put(run, time | 0x80, 1);
		put(run, time & 0x7f, 1);
	}
	run->last_time = run->time;
}

static void put_sync(struct run *run)
{
	bool is_first = !run->syncs.count, is_pt = run->variant.is_pt;

	put_bits(run);
	while (run->variant.is_aligned && run->trace.count % PERIOD)
		put(run, is_pt ? 0 : 0x70, 1);
	mark(run, &run->syncs);
	run->last_address = 0;
	run->last_time = 0;

	if (is_pt) {
		put(run, 0x8202820282028202, 8);
		put(run, 0x8202820282028202, 8);
		put(run, 0x0199, 2);
		put_address(run, FUP);
		put_time(run);
		put(run, 0x2302, 2);
		if (is_first) {
			run->last_address = 0;
			put_address(run, TIP_PGE);
		}
	} else {
		put(run, 0, 8);
		put(run, 0x000180000000, 6);
		if (is_first)
			put(run, 0x04, 1);
		put_address(run, 0);
		put_time(run);
	}
}

static void pass_time(struct run *run)
{
	u64 tick = run->time / TICK;

	run->time += 1 + below(run, 8);
	if (!below(run, 300)) {
		run->time += below(run, 400);
		put_time(run);
	} else if (run->time / TICK != tick && run->variant.is_fine && !run->variant.is_pt) {
		put_time(run);
	} else if (run->time / TICK != tick && run->variant.is_fine && below(run, 50)) {
		put_bits(run);
		put(run, run->time / TICK << 8 | 0x59, 2);
	}
}

static void execute(struct run *run, size_t size)
{
	run->time = 0x123456789a + below(run, BIT(24));
	put_sync(run);
	while (run->trace.count < size) {
		u64 address = BASE + run->node * NODE_SIZE;
		bool taken = below(run, 2);

		if (IS_INDIRECT(run->node) && run->variant.is_pt)
			put_bits(run);
		assert_int_equal(vec_append(&run->path, &address, 1), 0);
		if (IS_INDIRECT(run->node)) {
			if (!run->variant.is_pt)
				add_bit(run, true);
			run->node = below(run, NODES);
			put_address(run, TIP);
			mark(run, &run->packets);
		} else {
			add_bit(run, taken);
			run->node = taken ? TARGET(run->node) : run->node + 1;
		}
		pass_time(run);
		if (run->trace.count - vec_last(&run->syncs)->offset >= PERIOD - 24)
			put_sync(run);
	}
}

static void add_program(struct cf_capture *capture, bool is_pt)
{
	static u64 code[NODES];

	for (s64 n = 0; n < NODES; n++) {
		u64 distance = (TARGET(n) - n) * NODE_SIZE;

		if (is_pt)
			code[n] = IS_INDIRECT(n) ? 0xe0ff0000441f0f66 :
						   0x840f9066 | (distance - NODE_SIZE) << 32;
		else
			code[n] = 0xd503201f | (IS_INDIRECT(n) ? 0xd61f0000ULL :
				  0xb4000000 | ((distance - 4) >> 2 & 0x7ffff) << 5) << 32;
	}
	assert_int_equal(cf_code_add(&capture->code, BASE, (u8 *)code, sizeof(code)), 0);
}

static void describe(struct cf_capture *capture, bool is_pt, enum cpuflight_stream_state state,
		     size_t size)
{
	const struct cpuflight_stream stream = { .state = state, .ring_size = size };
	struct cpuflight_cpu cpu = { .protocol = CPUFLIGHT_PROTOCOL_INTEL_PT };

	if (!is_pt)
		cpu = (struct cpuflight_cpu) {
			.protocol = CPUFLIGHT_PROTOCOL_ETM4,
			.settings.etm = { CPUFLIGHT_ETM_CPU_COUNTER, 0x801, 1, 0,
					  { 0x28000ea1, 0x4100f430, 0x1088 } },
		};
	*capture = (struct cf_capture) {};
	add_program(capture, is_pt);
	assert_int_equal(cf_capture_add_stream(capture, &stream), 0);
	assert_int_equal(cf_capture_add_cpu(capture, &cpu), 0);
	assert_int_equal(cf_capture_finish(capture), 0);
	assert_non_null(vec_grow(&capture->streams.data->trace, size));
}

static void run_free(struct run *run)
{
	free(run->trace.data);
	free(run->path.data);
	free(run->syncs.data);
	free(run->tscs.data);
	free(run->packets.data);
}

static bool is_pt(void **state)
{
	return !strcmp(*state, "pt");
}

/* As in selftests/known-leaks */
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void)
{
	return "leak:ocsd_dt_set_gen_elem_outfn";
}

#endif
