// SPDX-License-Identifier: GPL-2.0-or-later
/* All CPUs' lines in the order of their times, and how far that order can be trusted. */
#include <stdlib.h>

#include "listing/recursion.h"
#include "view/formatter.h"
#include "view/show.h"

struct lane {
	const struct cf_history *history;
	struct cf_listing listing;
	struct cf_lister *lister;	/* NULL once all its lines are made */
	struct cf_lines queue;
	size_t next;			/* to print, along with the first that has a time, */
	size_t timed;			/* which is this, if any */

	u64 start, end;			/* what it covers */
	const struct cpuflight_thread *thread;
	u64 latest;			/* by when its lines so far had run */
};

struct merger {
	struct cf_view *view;
	struct lane *lanes;
	size_t count;
	bool is_partial;		/* as the last line on coverage says */
};

static int lane_enqueue(void *context, const struct cf_line *line)
{
	struct lane *lane = context;

	return vec_append(&lane->queue, line, 1);
}

static int open_lane(struct lane *lane, const struct cf_view *view,
		     const struct cf_history *history, const struct cf_query *options)
{
	const struct cf_trace *trace = &history->trace;
	const struct cpuflight_cpu *desc = &trace->cpu->desc;
	u64 since = 0;
	int err;

	lane->history = history;
	lane->listing = cf_listing_for(view, history, options);
	lane->listing.sink = lane_enqueue;
	lane->listing.context = lane;
	if (options->last_lines || options->last_ns) {
		err = cf_list_last(view, history, options, &lane->listing, &since);
	} else {
		lane->lister = cf_lister_new(trace, &lane->listing);
		err = lane->lister ? 0 : -1;
	}

	lane->start = trace->syncs.count ? max_u64(trace->start_time, since) : UINT64_MAX;
	lane->end = cf_end_of(history, options->untrimmed);
	/* It ran none of the kernel's code from then on. */
	if (desc->stop_cause == CPUFLIGHT_CAUSE_IDLE || desc->stop_cause == CPUFLIGHT_CAUSE_GUEST ||
	    desc->stop_cause == CPUFLIGHT_CAUSE_OFFLINE)
		lane->end = UINT64_MAX;
	return err;
}

/* Until the lane has a line with a time, or no more */
static int lane_fill(struct lane *lane)
{
	struct cf_lines *queue = &lane->queue;
	int result;

	for (;;) {
		while (lane->timed < queue->count && !queue->data[lane->timed].time)
			lane->timed++;
		if (lane->timed < queue->count || !lane->lister)
			return 0;

		if (lane->next == queue->count) {
			queue->count = 0;
			lane->next = 0;
			lane->timed = 0;
		}
		result = cf_lister_step(lane->lister);
		if (result < 0)
			return -1;
		if (result) {
			cf_lister_free(lane->lister);
			lane->lister = NULL;
		}
	}
}

/* Lines with no time at a CPU's very end go where it ends. */
static u64 next_time(const struct lane *lane)
{
	return lane->timed < lane->queue.count ? lane->queue.data[lane->timed].time : lane->end;
}

static int mark_coverage(struct merger *merger, u64 time)
{
	const struct cf_view *view = merger->view;
	size_t covered = 0;
	bool is_partial;

	for (size_t i = 0; i < merger->count; i++)
		covered += time >= merger->lanes[i].start && time <= merger->lanes[i].end;
	is_partial = covered < merger->count;
	if (is_partial == merger->is_partial)
		return 0;
	merger->is_partial = is_partial;

	return view->formatter->coverage(view, time, !is_partial);
}

static int print_line(struct merger *merger, struct lane *lane, const struct cf_line *line)
{
	struct cf_view *view = merger->view;
	/* An idle CPU's last steps are bounded only by its waking, and would taint all between. */
	bool is_idle = lane->thread && !lane->thread->pid && line->context <= CF_CONTEXT_TASK;
	int err;

	view->history = lane->history;
	view->cpu = lane->history->trace.cpu->desc.cpu;
	view->thread = lane->thread;
	view->is_unordered = false;
	for (size_t i = 0; line->moment.latest && i < merger->count; i++)
		view->is_unordered |= &merger->lanes[i] != lane &&
				      merger->lanes[i].latest > line->moment.earliest;

	err = cf_print_line(view, line);
	lane->thread = view->thread;
	if (!is_idle && line->kind != CF_LINE_THREAD)
		lane->latest = max_u64(lane->latest, line->moment.latest);
	return err;
}

/* The frames in which a thread wakes have no time, and stay with its name. */
static int print_resumed(struct merger *merger, struct lane *lane)
{
	int err = lane_fill(lane);

	while (!err && lane->next < lane->timed &&
	       lane->queue.data[lane->next].kind != CF_LINE_THREAD)
		err = print_line(merger, lane, &lane->queue.data[lane->next++]);
	return err;
}

/* Returns CF_DONE if there was nothing to print. */
static int print_earliest(struct merger *merger)
{
	struct lane *first = NULL;
	int err;

	for (struct lane *lane = merger->lanes; lane < merger->lanes + merger->count; lane++) {
		if (lane_fill(lane))
			return -1;
		if (lane->next < lane->queue.count &&
		    (!first || next_time(lane) < next_time(first)))
			first = lane;
	}
	if (!first)
		return CF_DONE;

	err = first->timed < first->queue.count ? mark_coverage(merger, next_time(first)) : 0;
	first->timed = min_u64(first->timed + 1, first->queue.count);
	while (!err && first->next < first->timed)
		err = print_line(merger, first, &first->queue.data[first->next++]);
	if (!err && first->queue.data[first->next - 1].kind == CF_LINE_THREAD)
		return print_resumed(merger, first);
	return err;
}

int cf_show_merged(struct cf_view *view, const struct cf_query *options)
{
	struct merger merger = { view, .count = view->recording->cpus.count };
	int result = 0;

	merger.lanes = cf_alloc(merger.count, sizeof(*merger.lanes));
	if (!merger.lanes)
		return -1;

	view->is_merged = true;
	for (size_t i = 0; i < merger.count && !result; i++)
		result = open_lane(&merger.lanes[i], view, &view->recording->cpus.data[i], options);
	while (!result)
		result = print_earliest(&merger);

	for (size_t i = 0; i < merger.count; i++) {
		cf_lister_free(merger.lanes[i].lister);
		free(merger.lanes[i].queue.data);
	}
	free(merger.lanes);
	return result < 0 ? -1 : 0;
}
