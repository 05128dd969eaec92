// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The cursor against the stream. The traces have idle segments, overflows, holes and missing
 * code, so that gaps reach over several segments. CURSOR_SEEDS=N tries more than the usual few.
 */
#include <stdlib.h>
#include <string.h>

#include "decode/protocols.h"
#include "simulator.h"
#include "trace/cursor.h"
#include "trace/reading.h"

#define SEGMENTS	48
#define RANDOM_MOVES	300

/* Some of a segment's worth, so that both one window and several are tried */
#define SMALL_WINDOW_BITS	6

struct subject {
	struct run run;
	struct cf_capture capture;
	struct cf_decoding decoding;
	struct cf_trace trace;
	struct cf_flows stream;
	struct cf_cursor cursor;
};

/* The trace's own protocol, but for a decode operation that counts, and may fail */
static struct cf_protocol watched;
static const struct cf_protocol *real;
static size_t nr_decodes, failing_segment;

static int watch_decode(const struct cf_trace *trace, size_t sync, cf_flows_sink *sink,
			void *context)
{
	nr_decodes++;
	if (sync == failing_segment)
		return cf_fail("made to fail");
	return real->decode(trace, sync, sink, context);
}

static int keep_item(void *stream, const struct cf_flow *flow)
{
	return vec_append((struct cf_flows *)stream, flow, 1);
}

static void put_idle_sync(struct run *run)
{
	run->last_time = 0;
	if (run->variant.is_pt) {
		put(run, 0x8202820282028202, 8);
		put(run, 0x8202820282028202, 8);
		put_time(run);
		put(run, 0x2302, 2);
	} else {
		put(run, 0, 8);
		put(run, 0x000180000000, 6);
		put_time(run);
	}
}

static void put_overflow(struct run *run)
{
	put(run, run->variant.is_pt ? 0xf302 : 0x0500, 2);
}

/* Copies the run's segments, and loses the end of some, or puts others with no code between. */
static void spoil_trace(struct run *run)
{
	struct cf_bytes whole = run->trace;

	run->trace = (struct cf_bytes) {};
	run->nr_bits = 0;
	for (const struct mark *sync = run->syncs.data; sync < vec_last(&run->syncs); sync++) {
		u64 end = sync[1].offset, fate = below(run, 12);

		if (fate < 3)
			end = run->packets.data[vec_rank(&run->packets, offset, end) - 4].offset;
		assert_int_equal(vec_append(&run->trace, whole.data + sync->offset,
					    end - sync->offset), 0);
		if (fate == 0)
			assert_int_equal(cf_add_hole(&run->trace), 0);
		else if (fate < 3)
			put_overflow(run);

		run->time = sync[1].time;
		for (u64 idle = fate < 4 ? below(run, 6) : 0; idle; idle--) {
			put_idle_sync(run);
			if (below(run, 2))
				put_overflow(run);
		}
	}
	free(whole.data);
}

static void open_subject(struct subject *subject)
{
	struct cf_capture *capture = &subject->capture;

	assert_int_equal(cf_decoding_open(&subject->decoding, capture, CF_DECODER_FAST), 0);
	assert_int_equal(cf_trace_open(&subject->trace, &subject->decoding, capture->cpus.data), 0);
	assert_int_equal(cf_trace_decode(&subject->trace, 0, keep_item, &subject->stream), 0);

	real = subject->trace.protocol;
	watched = *real;
	watched.decode = watch_decode;
	subject->trace.protocol = &watched;
	nr_decodes = 0;
	failing_segment = SIZE_MAX;
	assert_int_equal(cf_cursor_open(&subject->cursor, &subject->trace), 0);
}

static void make_subject(struct subject *subject, bool pt, unsigned int seed,
			 enum cpuflight_stream_state state)
{
	struct run *run = &subject->run;
	struct cf_capture *capture = &subject->capture;

	*subject = (struct subject) { { { pt, true }, seed } };
	execute(run, SEGMENTS * PERIOD);
	spoil_trace(run);
	describe(capture, pt, state, run->trace.count);
	memcpy(capture->streams.data->trace.data, run->trace.data, run->trace.count);
	capture->code.ranges.data->bytes.count -= 16 * NODE_SIZE;
	open_subject(subject);
}

static void close_subject(struct subject *subject)
{
	cf_cursor_close(&subject->cursor);
	free(subject->stream.data);
	cf_trace_close(&subject->trace);
	cf_decoding_close(&subject->decoding);
	cf_capture_free(&subject->capture);
	run_free(&subject->run);
}

static void assert_at(const struct subject *subject, size_t index)
{
	const struct cf_flow *a = subject->cursor.flow, *b = &subject->stream.data[index];

	assert_non_null(a);
	assert_int_equal(a->place, b->place);
	assert_true(a->kind == b->kind && a->address == b->address && a->last == b->last &&
		    a->branch == b->branch && a->count == b->count && a->function == b->function &&
		    !memcmp(a->sizes, b->sizes, a->count));
	assert_true(a->has_target == b->has_target && a->target == b->target &&
		    a->target_earliest == b->target_earliest && a->no_code == b->no_code);
	assert_true(a->time == b->time && a->cycles == b->cycles &&
		    a->moment.earliest == b->moment.earliest &&
		    a->moment.latest == b->moment.latest);
}

/* Takes one step, which at either end must leave it where it is. Returns the new index. */
static size_t check_step(struct subject *subject, size_t index, bool forwards)
{
	bool is_stuck = forwards ? index + 1 == subject->stream.count : !index;

	assert_int_equal((forwards ? cf_cursor_next : cf_cursor_previous)(&subject->cursor),
			 is_stuck ? CF_DONE : 0);
	if (!is_stuck)
		index = forwards ? index + 1 : index - 1;
	assert_at(subject, index);
	return index;
}

static void check_walk(struct subject *subject, bool forwards)
{
	struct cf_cursor *cursor = &subject->cursor;
	size_t index = forwards ? 0 : subject->stream.count - 1;

	assert_int_equal((forwards ? cf_cursor_seek_start : cf_cursor_seek_end)(cursor), 0);
	assert_at(subject, index);
	for (size_t steps = subject->stream.count; steps; steps--)
		index = check_step(subject, index, forwards);
}

static void check_forwards(struct subject *subject)
{
	check_walk(subject, true);
}

static void check_backwards(struct subject *subject)
{
	check_walk(subject, false);
}

static size_t index_by_time(const struct cf_flows *stream, u64 time)
{
	size_t index = 0;

	while (index + 1 < stream->count && stream->data[index + 1].time <= time)
		index++;
	return index;
}

/* Places and times lie at, next to or well away from those of items. */
static void check_random_moves(struct subject *subject)
{
	static const s64 offsets[] = { 0, 0, 1, -1, 100000, -100000 };
	const struct cf_flows *stream = &subject->stream;
	struct run *run = &subject->run;

	for (int move = 0; move < RANDOM_MOVES; move++) {
		const struct cf_flow *near = &stream->data[below(run, stream->count)];
		s64 offset = offsets[below(run, ARRAY_SIZE(offsets))];
		size_t index;

		if (below(run, 3)) {
			u64 place = near->place + offset;

			index = vec_rank(stream, place, place) - 1;
			assert_int_equal(cf_cursor_seek(&subject->cursor, place), 0);
		} else {
			index = index_by_time(stream, near->time + offset);
			assert_int_equal(cf_cursor_seek_time(&subject->cursor, near->time + offset),
					 0);
		}
		assert_at(subject, index);
		for (u64 steps = below(run, 40); steps; steps--)
			index = check_step(subject, index, below(run, 4) < 1 + 2 * (move & 1U));
	}
}

/* A gap that continues another leaves its place unused. These follow an empty segment. */
static size_t count_continued_gaps(const struct cf_flows *stream)
{
	size_t count = 0;

	for (size_t i = 2; i + 1 < stream->count; i++)
		count += stream->data[i - 2].kind == CF_FLOW_GAP &&
			 stream->data[i - 1].kind == CF_FLOW_SYNC &&
			 stream->data[i].kind == CF_FLOW_SYNC;
	return count;
}

/* Each check begins with a new cursor, which knows nothing of how the segments end. */
static void check_subjects(void **state, void (*check)(struct subject *subject))
{
	unsigned long seeds = strtoul(getenv("CURSOR_SEEDS") ?: "1", NULL, 10);
	struct subject subject;

	for (unsigned int seed = 0; seed < 3 * seeds; seed++) {
		bool is_stopped = seed % 3 != 2;

		make_subject(&subject, is_pt(state), seed,
			     is_stopped ? CPUFLIGHT_STREAM_STOPPED : CPUFLIGHT_STREAM_RUNNING);
		assert_true(subject.trace.syncs.count >= SEGMENTS / 2);
		assert_true(!is_stopped || count_continued_gaps(&subject.stream));
		if (seed % 3 == 1)
			subject.cursor.window_bits = SMALL_WINDOW_BITS;

		check(&subject);
		for (size_t i = 0; i < CF_CURSOR_WINDOWS; i++)
			assert_true(subject.cursor.windows[i].items.capacity <=
				    BIT(subject.cursor.window_bits));
		close_subject(&subject);
	}
}

static void next_gives_the_stream(void **state)
{
	check_subjects(state, check_forwards);
}

static void previous_gives_its_reverse(void **state)
{
	check_subjects(state, check_backwards);
}

static void seeks_agree(void **state)
{
	check_subjects(state, check_random_moves);
}

static void the_smallest_windows_will_do(void **state)
{
	struct subject subject;

	make_subject(&subject, is_pt(state), 0, CPUFLIGHT_STREAM_STOPPED);
	subject.cursor.window_bits = 1;
	check_random_moves(&subject);
	close_subject(&subject);
}

static void stepping_decodes_little(void **state)
{
	struct subject subject;
	size_t count, before;

	make_subject(&subject, is_pt(state), 0, CPUFLIGHT_STREAM_STOPPED);
	count = subject.trace.syncs.count;
	check_backwards(&subject);
	assert_in_range(nr_decodes, count, 2 * count);
	nr_decodes = 0;
	check_forwards(&subject);
	assert_in_range(nr_decodes, 1, count);

	/* To and fro over each synchronisation point */
	for (size_t sync = 1; sync < count; sync++) {
		u64 place = ((u64)sync << CF_PLACE_SHIFT) - 1;
		size_t index = vec_rank(&subject.stream, place, place) - 1;

		assert_int_equal(cf_cursor_seek(&subject.cursor, place), 0);
		before = nr_decodes;
		for (int i = 0; i < 40; i++)
			index = check_step(&subject, index, i % 4 < 2);
		assert_in_range(nr_decodes - before, 0, CF_CURSOR_WINDOWS);
	}
	close_subject(&subject);
}

static void an_error_lasts_until_the_next_seek(void **state)
{
	struct subject subject;
	int result;

	make_subject(&subject, is_pt(state), 0, CPUFLIGHT_STREAM_STOPPED);
	failing_segment = 5;
	result = cf_cursor_seek_end(&subject.cursor);
	while (!result)
		result = cf_cursor_previous(&subject.cursor);
	assert_int_equal(result, -1);
	assert_string_equal(cf_error(), "made to fail");
	assert_null(subject.cursor.flow);

	failing_segment = SIZE_MAX;
	check_backwards(&subject);
	close_subject(&subject);
}

static void a_tail_has_no_start(void **state)
{
	struct subject subject;

	make_subject(&subject, is_pt(state), 0, CPUFLIGHT_STREAM_STOPPED);
	subject.capture.streams.data->is_tail_only = true;
	assert_int_equal(cf_cursor_seek(&subject.cursor, 0), 0);
	assert_false(subject.decoding.needs_more);
	assert_int_equal(cf_cursor_previous(&subject.cursor), -1);
	assert_true(subject.decoding.needs_more);
	assert_int_equal(cf_cursor_seek_start(&subject.cursor), -1);
	assert_int_equal(cf_cursor_seek_time(&subject.cursor, 1), -1);
	close_subject(&subject);
}

static void a_trace_with_no_segment(void **state)
{
	for (size_t size = 0; size < 2; size++) {
		struct subject subject = {};

		describe(&subject.capture, is_pt(state), CPUFLIGHT_STREAM_STOPPED, size);
		open_subject(&subject);
		assert_int_equal(subject.stream.count, size);
		if (size) {
			check_forwards(&subject);
			check_backwards(&subject);
			assert_int_equal(subject.cursor.flow->kind, CF_FLOW_GAP);
		} else {
			assert_int_equal(cf_cursor_seek_start(&subject.cursor), CF_DONE);
			assert_int_equal(cf_cursor_seek_end(&subject.cursor), CF_DONE);
			assert_null(subject.cursor.flow);
		}
		assert_int_equal(cf_cursor_seek_time(&subject.cursor, 1), -1);
		close_subject(&subject);
	}
}

#define ON(protocol, test)	{ #protocol "_" #test, test, .initial_state = #protocol }

int main(void)
{
	const struct CMUnitTest cursor[] = {
		ON(pt, next_gives_the_stream),
		ON(etm, next_gives_the_stream),
		ON(pt, previous_gives_its_reverse),
		ON(etm, previous_gives_its_reverse),
		ON(pt, seeks_agree),
		ON(etm, seeks_agree),
		ON(pt, the_smallest_windows_will_do),
		ON(etm, the_smallest_windows_will_do),
		ON(pt, stepping_decodes_little),
		ON(etm, stepping_decodes_little),
		ON(pt, an_error_lasts_until_the_next_seek),
		ON(etm, an_error_lasts_until_the_next_seek),
		ON(pt, a_tail_has_no_start),
		ON(etm, a_tail_has_no_start),
		ON(pt, a_trace_with_no_segment),
		ON(etm, a_trace_with_no_segment),
	};

	return cmocka_run_group_tests(cursor, NULL, NULL);
}
