// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A ring that wraps at every offset, against the run that wrote it. The program
 * is nearly all conditional branches, so that an older lap's bytes spell a
 * possible path. WRAP_SEEDS=N tries more runs than the usual one.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <sanitizer/lsan_interface.h>

#include "decode/protocols.h"
#include "trace/reading.h"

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
#define PACKET		16	/* bytes, at most */
#define PAGE		4096

/* A synchronisation point's time is within so many bytes of its start. */
#define SLACK		48

struct variant {
	bool is_pt;
	bool is_fine;
	bool is_aligned;	/* each lap's synchronisation points lie on those of the last */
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
	assert_non_null(vec_grow(&capture->streams.at->trace, size));
}

/* What was shown, in nodes of the path */
struct shown {
	const struct run *run;
	size_t first, next, count;
	bool is_placed;
};

/* A synchronisation point's time says where in the run it is. Each node must follow on. */
static int check_flow(void *context, const struct cf_flow *flow)
{
	struct shown *shown = context;
	const struct run *run = shown->run;

	if (flow->kind == CF_FLOW_SYNC) {
		size_t rank = vec_rank(&run->syncs, time, flow->time);

		shown->is_placed = rank && run->syncs.at[rank - 1].time == flow->time;
		if (shown->is_placed) {
			assert_true(run->syncs.at[rank - 1].ran >= shown->next);
			shown->next = run->syncs.at[rank - 1].ran;
		}
	} else if (flow->kind == CF_FLOW_BLOCK) {
		assert_true(shown->is_placed && shown->next < run->path.count);
		assert_int_equal(flow->address, run->path.at[shown->next]);
		assert_int_equal(cf_block_end(flow), flow->address + NODE_SIZE);
		if (!shown->count++)
			shown->first = shown->next;
		shown->next++;
	} else {
		assert_true(flow->kind == CF_FLOW_GAP || flow->kind == CF_FLOW_ENTER);
		shown->is_placed &= flow->kind != CF_FLOW_GAP;
	}
	return 0;
}

static struct shown decode(const struct run *run, const struct cf_capture *capture)
{
	struct shown shown = { run };
	struct cf_decoding decoding;
	struct cf_trace trace;

	assert_int_equal(cf_decoding_open(&decoding, capture, CF_DECODER_FAST), 0);
	assert_int_equal(cf_trace_open(&trace, &decoding, capture->cpus.at), 0);
	assert_int_equal(cf_trace_decode(&trace, 0, check_flow, &shown), 0);
	cf_trace_close(&trace);
	cf_decoding_close(&decoding);
	return shown;
}

#define ran_by(vec, written) \
	(vec_rank(vec, offset, written) ? (vec)->at[vec_rank(vec, offset, written) - 1].ran : 0)

/* The ring after @written bytes, as a source gives it */
static void fill(struct cf_stream *stream, const struct run *run, size_t written)
{
	size_t size = stream->trace.count;
	size_t head = stream->desc.state == CPUFLIGHT_STREAM_STOPPED ? written % size : 0;

	memset(stream->trace.at, 0, size);
	for (size_t at = written - min_u64(written, size); at < written; at++)
		stream->trace.at[(at + size - head) % size] = run->trace.at[at];
}

/* Only what precedes the oldest whole synchronisation point is lost. */
static void check_stopped(const struct run *run, struct cf_capture *capture, size_t size)
{
	for (size_t written = 2 * size; written < 3 * size; written++) {
		const struct mark *oldest = &run->syncs.at[vec_rank(&run->syncs, offset,
								     written - size - 1)];
		struct shown shown;

		fill(capture->streams.at, run, written);
		shown = decode(run, capture);
		assert_int_equal(shown.first, oldest->ran);
		assert_in_range(shown.first + shown.count, ran_by(&run->packets, written - SLACK),
				ran_by(&run->packets, written));
	}
}

/* Besides that, the oldest segment may be lost, and the newest from its last TSC on. */
static void check_running(const struct run *run, struct cf_capture *capture, size_t size)
{
	size_t in_newest = 0, kept = 0;

	for (size_t written = 2 * size; written < 3 * size; written++) {
		const struct mark *second = &run->syncs.at[vec_rank(&run->syncs, offset,
								     written - size - 1) + 1];
		size_t newest = ran_by(&run->syncs, written), end;
		struct shown shown;

		fill(capture->streams.at, run, written);
		shown = decode(run, capture);
		end = shown.first + shown.count;
		assert_true(shown.first <= second->ran);
		assert_in_range(end, ran_by(&run->syncs, written - SLACK),
				ran_by(&run->packets, written));
		if (run->variant.is_pt) {
			size_t rank = vec_rank(&run->tscs, offset, written - PACKET);

			assert_true(end >= ran_by(&run->packets, run->tscs.at[rank - 1].offset));
		}
		in_newest += max_u64(ran_by(&run->packets, written), newest) - newest;
		kept += max_u64(end, newest) - newest;
	}
	if (getenv("WRAP_SEEDS"))
		print_message("# %zu%% of the newest is kept\n", 100 * kept / (in_newest ?: 1));
	if (run->variant.is_fine)
		assert_true(kept > in_newest / 10);
}

/* All of a first lap is kept. Later, a page that the dump lacks must not pass for its end. */
static void check_holes(const struct run *run, struct cf_capture *capture, size_t size)
{
	struct cf_stream *stream = capture->streams.at;

	for (size_t written = PERIOD; written < 2 * PERIOD; written += 3) {
		struct shown shown;

		fill(stream, run, written);
		shown = decode(run, capture);
		assert_int_equal(shown.first, 0);
		assert_in_range(shown.count, ran_by(&run->packets, written - SLACK),
				ran_by(&run->packets, written));

		fill(stream, run, size + written);
		memset(stream->trace.at + 2 * PERIOD, 0, PAGE / PERIOD * PERIOD);
		shown = decode(run, capture);
		assert_in_range(shown.next, ran_by(&run->syncs, size + written - SLACK),
				ran_by(&run->packets, size + written));
	}
}

typedef void checker(const struct run *run, struct cf_capture *capture, size_t size);

static void try_runs(bool is_pt, enum cpuflight_stream_state state, size_t size, checker *check)
{
	unsigned long seeds = strtoul(getenv("WRAP_SEEDS") ?: "1", NULL, 10);
	struct cf_capture capture;

	describe(&capture, is_pt, state, size);
	for (unsigned int seed = 0; seed < 3 * seeds; seed++) {
		struct run run = { { is_pt, seed % 3 != 2, seed % 3 == 1 }, seed };

		execute(&run, 3 * size + 2 * PERIOD);
		check(&run, &capture, size);
		free(run.trace.at);
		free(run.path.at);
		free(run.syncs.at);
		free(run.tscs.at);
		free(run.packets.at);
	}
	cf_capture_free(&capture);
}

static bool is_pt(void **state)
{
	return !strcmp(*state, "pt");
}

static void stopped(void **state)
{
	try_runs(is_pt(state), CPUFLIGHT_STREAM_STOPPED, 3 * PERIOD, check_stopped);
}

static void never_stopped(void **state)
{
	try_runs(is_pt(state), CPUFLIGHT_STREAM_RUNNING, 6 * PERIOD, check_running);
}

static void with_holes(void **state)
{
	try_runs(is_pt(state), CPUFLIGHT_STREAM_RUNNING, 32 * PERIOD, check_holes);
}

/* As in selftests/known-leaks */
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void)
{
	return "leak:ocsd_dt_set_gen_elem_outfn";
}

int main(void)
{
	const struct CMUnitTest wrap[] = {
		{ "pt_stopped", stopped, .initial_state = "pt" },
		{ "pt_never_stopped", never_stopped, .initial_state = "pt" },
		{ "pt_with_holes", with_holes, .initial_state = "pt" },
		{ "etm_stopped", stopped, .initial_state = "etm" },
		{ "etm_never_stopped", never_stopped, .initial_state = "etm" },
		{ "etm_with_holes", with_holes, .initial_state = "etm" },
	};

	return cmocka_run_group_tests(wrap, NULL, NULL);
}
