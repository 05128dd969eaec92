// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A ring that wraps at every offset, against the run that wrote it. The program is nearly all
 * conditional branches, so that the bytes from before a wrap make a possible path. WRAP_SEEDS=N
 * tries more runs than the usual one.
 */
#include <stdlib.h>
#include <string.h>

#include "decode/protocols.h"
#include "simulator.h"
#include "trace/reading.h"

#define PACKET		16	/* bytes, at most */
#define PAGE		4096

/* A synchronisation point's time is within so many bytes of its start. */
#define SLACK		48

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

		shown->is_placed = rank && run->syncs.data[rank - 1].time == flow->time;
		if (shown->is_placed) {
			assert_true(run->syncs.data[rank - 1].ran >= shown->next);
			shown->next = run->syncs.data[rank - 1].ran;
		}
	} else if (flow->kind == CF_FLOW_BLOCK) {
		assert_true(shown->is_placed && shown->next < run->path.count);
		assert_int_equal(flow->address, run->path.data[shown->next]);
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
	assert_int_equal(cf_trace_open(&trace, &decoding, capture->cpus.data), 0);
	assert_int_equal(cf_trace_decode(&trace, 0, check_flow, &shown), 0);
	cf_trace_close(&trace);
	cf_decoding_close(&decoding);
	return shown;
}

#define ran_by(vec, written) \
	(vec_rank(vec, offset, written) ? (vec)->data[vec_rank(vec, offset, written) - 1].ran : 0)

/* The ring after @written bytes, as a source gives it */
static void fill(struct cf_stream *stream, const struct run *run, size_t written)
{
	size_t size = stream->trace.count;
	size_t head = stream->desc.state == CPUFLIGHT_STREAM_STOPPED ? written % size : 0;

	memset(stream->trace.data, 0, size);
	for (size_t at = written - min_u64(written, size); at < written; at++)
		stream->trace.data[(at + size - head) % size] = run->trace.data[at];
}

/* Only what precedes the oldest whole synchronisation point is lost. */
static void check_stopped(const struct run *run, struct cf_capture *capture, size_t size)
{
	for (size_t written = 2 * size; written < 3 * size; written++) {
		const struct mark *oldest = &run->syncs.data[vec_rank(&run->syncs, offset,
								     written - size - 1)];
		struct shown shown;

		fill(capture->streams.data, run, written);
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
		const struct mark *second = &run->syncs.data[vec_rank(&run->syncs, offset,
								     written - size - 1) + 1];
		size_t newest = ran_by(&run->syncs, written), end;
		struct shown shown;

		fill(capture->streams.data, run, written);
		shown = decode(run, capture);
		end = shown.first + shown.count;
		assert_true(shown.first <= second->ran);
		assert_in_range(end, ran_by(&run->syncs, written - SLACK),
				ran_by(&run->packets, written));
		if (run->variant.is_pt) {
			size_t rank = vec_rank(&run->tscs, offset, written - PACKET);

			assert_true(end >= ran_by(&run->packets, run->tscs.data[rank - 1].offset));
		}
		in_newest += max_u64(ran_by(&run->packets, written), newest) - newest;
		kept += max_u64(end, newest) - newest;
	}
	if (getenv("WRAP_SEEDS"))
		print_message("# %zu%% of the newest is kept\n", 100 * kept / (in_newest ?: 1));
	if (run->variant.is_fine)
		assert_true(kept > in_newest / 10);
}

/*
 * All of a ring that has not wrapped is kept. Later, a page that the dump lacks must not pass for
 * its end.
 */
static void check_holes(const struct run *run, struct cf_capture *capture, size_t size)
{
	struct cf_stream *stream = capture->streams.data;

	for (size_t written = PERIOD; written < 2 * PERIOD; written += 3) {
		struct shown shown;

		fill(stream, run, written);
		shown = decode(run, capture);
		assert_int_equal(shown.first, 0);
		assert_in_range(shown.count, ran_by(&run->packets, written - SLACK),
				ran_by(&run->packets, written));

		fill(stream, run, size + written);
		memset(stream->trace.data + 2 * PERIOD, 0, PAGE / PERIOD * PERIOD);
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
		run_free(&run);
	}
	cf_capture_free(&capture);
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
