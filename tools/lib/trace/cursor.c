// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A decoder runs only forwards, from a synchronisation point. So the cursor decodes a segment
 * into an array, and steps through that. It keeps a few such windows, so that going to and fro
 * between segments decodes nothing. A segment that is too long for one window is cut where its
 * places are multiples of the window's size, and is decoded again for each part.
 *
 * A segment's items depend on earlier segments in one way only: a reading leaves out a gap that
 * merely continues the one before it. The cursor looks back only if a segment begins with a gap.
 */
#include <stdlib.h>
#include <string.h>

#include "trace/cursor.h"
#include "trace/reading.h"

/* 12 MiB of items. A segment of the default sync_period has a small part of that. */
#define WINDOW_BITS	17

/* How a segment ends, its synchronisation point aside */
enum segment_end {
	END_UNKNOWN,		/* it has not been decoded to its end */
	END_AS_BEFORE,		/* it has no item, so it ends as the one before it does */
	END_IN_FLOW,
	END_IN_GAP,		/* to which the gap's cause is added */
};

struct segment_load {
	struct cf_cursor_window *window;	/* NULL if only @end is wanted */
	unsigned int window_bits;
	u64 wanted;				/* a place */
	u8 end;
	bool is_cut_short;
};

/* A trace with bytes but no synchronisation point is one gap. */
static size_t nr_segments(const struct cf_trace *trace)
{
	return trace->syncs.count ?: trace->bytes.size > 0;
}

static u64 place_of_segment(size_t sync)
{
	return (u64)sync << CF_PLACE_SHIFT;
}

/* Each window replaces the last, until one would begin after the wanted place. */
static int load_item(void *context, const struct cf_flow *flow)
{
	struct segment_load *load = context;
	struct cf_cursor_window *window = load->window;

	if (flow->kind != CF_FLOW_SYNC)
		load->end = flow->kind == CF_FLOW_GAP ? END_IN_GAP + flow->gap : END_IN_FLOW;
	if (!window)
		return 0;

	if (window->items.count && (flow->place ^ window->items.data->place) >> load->window_bits) {
		if (flow->place > load->wanted) {
			window->end = flow->place;
			load->is_cut_short = true;
			return CF_DONE;
		}
		window->items.count = 0;
	}
	return vec_append(&window->items, flow, 1);
}

static int load_segment(struct cf_cursor *cursor, size_t sync, struct cf_cursor_window *window,
			u64 wanted)
{
	struct segment_load load = { window, cursor->window_bits, wanted, END_AS_BEFORE };

	if (cf_read_segment(&(struct cf_reading) { cursor->trace, sync, load_item, &load }) < 0)
		return -1;
	if (!load.is_cut_short && !cursor->segment_ends[sync])
		cursor->segment_ends[sync] = load.end;
	return 0;
}

/* How the flow ends before the segment, or -1. Empty segments on the way remember the answer. */
static int end_before_segment(struct cf_cursor *cursor, size_t sync)
{
	u8 *ends = cursor->segment_ends, end;
	size_t first = sync;

	for (; first; first--) {
		if (!ends[first - 1] && load_segment(cursor, first - 1, NULL, 0))
			return -1;
		if (ends[first - 1] != END_AS_BEFORE)
			break;
	}
	end = first ? ends[first - 1] : END_IN_FLOW;
	memset(&ends[first], end, sync - first);
	return end;
}

/* Such a gap comes straight after the synchronisation point. Its place stays unused. */
static int drop_continued_gap(struct cf_cursor *cursor, struct cf_flows *items)
{
	struct cf_flow *gap;
	int end;

	if (items->count < 2 || items->data[0].kind != CF_FLOW_SYNC ||
	    items->data[1].kind != CF_FLOW_GAP)
		return 0;

	gap = &items->data[1];
	end = end_before_segment(cursor, cf_flow_sync(gap));
	if (end == END_IN_GAP + gap->gap)
		memmove(gap, gap + 1, (--items->count - 1) * sizeof(*gap));
	return end < 0 ? -1 : 0;
}

static int fill_window(struct cf_cursor *cursor, struct cf_cursor_window *window, u64 place)
{
	size_t count = nr_segments(cursor->trace), sync = min_u64(cf_place_sync(place), count - 1);

	window->items.count = 0;
	window->end = sync + 1 < count ? place_of_segment(sync + 1) : UINT64_MAX;
	if (!load_segment(cursor, sync, window, place) &&
	    !drop_continued_gap(cursor, &window->items))
		return 0;
	window->items.count = 0;
	return -1;
}

static bool window_covers(const struct cf_cursor_window *window, u64 place)
{
	return window->items.count && place >= window->items.data->place &&
	       (place < window->end || window->end == UINT64_MAX);
}

int cf_cursor_open(struct cf_cursor *cursor, const struct cf_trace *trace)
{
	*cursor = (struct cf_cursor) {
		.window_bits = WINDOW_BITS,
		.trace = trace,
		.segment_ends = cf_alloc(nr_segments(trace), sizeof(*cursor->segment_ends)),
	};
	return cursor->segment_ends ? 0 : -1;
}

void cf_cursor_close(struct cf_cursor *cursor)
{
	for (size_t i = 0; i < CF_CURSOR_WINDOWS; i++)
		vec_free(&cursor->windows[i].items);
	free(cursor->segment_ends);
}

int cf_cursor_seek(struct cf_cursor *cursor, u64 place)
{
	struct cf_cursor_window *windows = cursor->windows, found;
	size_t age = 0;

	cursor->flow = NULL;
	if (!nr_segments(cursor->trace))
		return CF_DONE;

	while (age < CF_CURSOR_WINDOWS - 1 && !window_covers(&windows[age], place))
		age++;
	found = windows[age];
	memmove(&windows[1], windows, age * sizeof(*windows));
	windows[0] = found;
	if (!window_covers(windows, place) && fill_window(cursor, windows, place))
		return -1;

	cursor->flow = &windows->items.data[vec_rank(&windows->items, place, place) - 1];
	return 0;
}

int cf_cursor_seek_start(struct cf_cursor *cursor)
{
	cursor->flow = NULL;
	return cf_trace_check_start(cursor->trace, 0) ?: cf_cursor_seek(cursor, 0);
}

int cf_cursor_seek_end(struct cf_cursor *cursor)
{
	return cf_cursor_seek(cursor, UINT64_MAX);
}

/* Some items have no time, so no search by halves can be trusted within a segment. */
int cf_cursor_seek_time(struct cf_cursor *cursor, u64 time)
{
	const struct cf_trace *trace = cursor->trace;
	int result;

	cursor->flow = NULL;
	if (!trace->start_time)
		return cf_fail("CPU %u's trace has no usable times", trace->cpu->desc.cpu);

	result = cf_cursor_seek(cursor, place_of_segment(cf_segment_at(trace, time)));
	while (!result && cursor->flow->time <= time)
		result = cf_cursor_next(cursor);
	result = result ?: cf_cursor_previous(cursor);
	return result < 0 ? -1 : 0;
}

int cf_cursor_next(struct cf_cursor *cursor)
{
	const struct cf_cursor_window *window = cursor->windows;

	if (cursor->flow == vec_last(&window->items))
		return window->end == UINT64_MAX ? CF_DONE : cf_cursor_seek(cursor, window->end);
	cursor->flow++;
	return 0;
}

int cf_cursor_previous(struct cf_cursor *cursor)
{
	if (!cursor->flow->place)
		return cf_cursor_seek_start(cursor) ?: CF_DONE;
	if (cursor->flow == cursor->windows->items.data)
		return cf_cursor_seek(cursor, cursor->flow->place - 1);
	cursor->flow--;
	return 0;
}
