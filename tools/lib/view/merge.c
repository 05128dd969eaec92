// SPDX-License-Identifier: GPL-2.0-or-later
/* All CPUs' lines in the order of their times, and how far that order can be trusted. */
#include <stdlib.h>

#include "listing/recursion.h"
#include "view/formatter.h"
#include "view/show.h"

/* The lanes are filled side by side, with about so many lines in all. */
#define MAX_QUEUED	(128 * KIB)

struct lane {
	const struct cf_history *history;
	struct cf_listing listing;
	struct cf_lister *lister;	/* NULL once all its lines are made */
	struct cf_lines queue;
	size_t next;			/* to print, along with the first that has a time, */
	size_t timed;			/* which is this, if any */

	u64 start, end;			/* what it covers */
	const struct cpuflight_thread *thread;
};

/* By when a lane's lines so far had run */
struct latest {
	const struct lane *lane;
	u64 time;
};

struct merger {
	struct cf_view *view;
	const struct cf_query *options;
	struct lane *lanes;
	size_t count;
	DECLARE_VEC(heap, size_t);	/* of those that have lines, the earliest first */
	u64 start, end;			/* what all of them cover */
	bool is_partial;		/* as the last line on coverage says */
	struct latest latest, runner_up;	/* of two lanes */
};

static int lane_enqueue(void *context, const struct cf_line *line)
{
	struct lane *lane = context;

	return vec_append(&lane->queue, line, 1);
}

static int open_lane(void *context, struct cf_job *job)
{
	const struct merger *merger = context;
	const struct cf_view *view = merger->view;
	const struct cf_query *options = merger->options;
	const struct cf_history *history = &view->recording->cpus.data[job->index];
	struct lane *lane = &merger->lanes[job->index];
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

/* Whether it has a line with a time, or will have no more */
static bool lane_is_ready(struct lane *lane)
{
	while (lane->timed < lane->queue.count && !lane->queue.data[lane->timed].time)
		lane->timed++;
	return lane->timed < lane->queue.count || !lane->lister;
}

static int fill_lane(void *context, struct cf_job *job)
{
	const struct merger *merger = context;
	struct lane *lane = &merger->lanes[job->index];
	struct cf_lines *queue = &lane->queue;
	size_t share = MAX_QUEUED / merger->count;

	if (!lane->lister || (lane_is_ready(lane) && queue->count - lane->next > share / 2))
		return 0;
	if (lane->next) {
		queue->count -= lane->next;
		memmove(queue->data, queue->data + lane->next, queue->count * sizeof(*queue->data));
		lane->timed -= lane->next;
		lane->next = 0;
	}

	while (!lane_is_ready(lane) || (lane->lister && queue->count < share)) {
		int result = cf_lister_step(lane->lister);

		if (result < 0)
			return -1;
		if (result) {
			cf_lister_free(lane->lister);
			lane->lister = NULL;
		}
	}
	return 0;
}

static int run_on_lanes(struct merger *merger, int (*run)(void *context, struct cf_job *job))
{
	const struct cf_view *view = merger->view;

	return cf_run_jobs(&(struct cf_jobs) {
		merger->count, run, NULL, merger,
		.is_serial = view->annotator || !view->recording->decoding.is_fast,
	});
}

/* When one runs dry, the others are topped up as well. */
static int make_ready(struct merger *merger, struct lane *lane)
{
	return lane_is_ready(lane) ? 0 : run_on_lanes(merger, fill_lane);
}

/* Lines with no time at a CPU's very end go where it ends. */
static u64 next_time(const struct lane *lane)
{
	return lane->timed < lane->queue.count ? lane->queue.data[lane->timed].time : lane->end;
}

static bool comes_before(const struct merger *merger, size_t a, size_t b)
{
	return (compare_u64(next_time(&merger->lanes[a]), next_time(&merger->lanes[b])) ?:
		compare_u64(a, b)) < 0;
}

static void sift_down(struct merger *merger, size_t at)
{
	size_t *heap = merger->heap.data;

	for (size_t child; (child = 2 * at + 1) < merger->heap.count; at = child) {
		size_t lane = heap[at];

		child += child + 1 < merger->heap.count &&
			 comes_before(merger, heap[child + 1], heap[child]);
		if (comes_before(merger, lane, heap[child]))
			break;
		heap[at] = heap[child];
		heap[child] = lane;
	}
}

static int mark_coverage(struct merger *merger, u64 time)
{
	const struct cf_view *view = merger->view;
	bool is_partial = time < merger->start || time > merger->end;

	if (is_partial == merger->is_partial)
		return 0;
	merger->is_partial = is_partial;

	return view->formatter->coverage(view, time, !is_partial);
}

static void note_latest(struct merger *merger, struct latest own)
{
	if (own.time <= merger->latest.time) {
		if (own.lane != merger->latest.lane && own.time > merger->runner_up.time)
			merger->runner_up = own;
		return;
	}
	if (own.lane != merger->latest.lane)
		merger->runner_up = merger->latest;
	merger->latest = own;
}

static int print_line(struct merger *merger, struct lane *lane, const struct cf_line *line)
{
	struct cf_view *view = merger->view;
	struct latest others = merger->latest.lane == lane ? merger->runner_up : merger->latest;
	/* An idle CPU's last steps are bounded only by its waking, and would taint all between. */
	bool is_idle = lane->thread && !lane->thread->pid && line->context <= CF_CONTEXT_TASK;
	int err;

	view->history = lane->history;
	view->cpu = lane->history->trace.cpu->desc.cpu;
	view->thread = lane->thread;
	view->is_unordered = line->moment.latest && others.time > line->moment.earliest;

	err = cf_print_line(view, line);
	lane->thread = view->thread;
	if (!is_idle && line->kind != CF_LINE_THREAD)
		note_latest(merger, (struct latest) { lane, line->moment.latest });
	return err;
}

/* The frames in which a thread wakes have no time, and stay with its name. */
static int print_resumed(struct merger *merger, struct lane *lane)
{
	int err = make_ready(merger, lane);

	while (!err && lane->next < lane->timed &&
	       lane->queue.data[lane->next].kind != CF_LINE_THREAD)
		err = print_line(merger, lane, &lane->queue.data[lane->next++]);
	return err;
}

static int print_earliest(struct merger *merger)
{
	struct lane *first = &merger->lanes[*merger->heap.data];
	int err = first->timed < first->queue.count ? mark_coverage(merger, next_time(first)) : 0;

	first->timed = min_u64(first->timed + 1, first->queue.count);
	while (!err && first->next < first->timed)
		err = print_line(merger, first, &first->queue.data[first->next++]);
	if (!err && first->queue.data[first->next - 1].kind == CF_LINE_THREAD)
		err = print_resumed(merger, first);
	if (err || make_ready(merger, first))
		return -1;

	if (first->next == first->queue.count)
		*merger->heap.data = merger->heap.data[--merger->heap.count];
	sift_down(merger, 0);
	return 0;
}

static int open_lanes(struct merger *merger)
{
	if (run_on_lanes(merger, open_lane))
		return -1;
	for (size_t i = 0; i < merger->count; i++) {
		struct lane *lane = &merger->lanes[i];

		merger->start = max_u64(merger->start, lane->start);
		merger->end = min_u64(merger->end, lane->end);
		if (make_ready(merger, lane) ||
		    (lane->queue.count && vec_append(&merger->heap, &i, 1)))
			return -1;
	}
	for (size_t i = merger->heap.count; i--;)
		sift_down(merger, i);
	return 0;
}

int cf_show_merged(struct cf_view *view, const struct cf_query *options)
{
	size_t count = view->recording->cpus.count;
	struct merger merger = {
		view, options, cf_alloc(count, sizeof(*merger.lanes)), count, .end = UINT64_MAX,
	};
	int err;

	if (!merger.lanes)
		return -1;
	view->is_merged = true;
	err = open_lanes(&merger);
	while (!err && merger.heap.count)
		err = print_earliest(&merger);

	for (size_t i = 0; i < merger.count; i++) {
		cf_lister_free(merger.lanes[i].lister);
		free(merger.lanes[i].queue.data);
	}
	free(merger.heap.data);
	free(merger.lanes);
	return err;
}
