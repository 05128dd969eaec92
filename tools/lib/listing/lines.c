// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "flow/superblock.h"
#include "listing/calls.h"
#include "listing/flat.h"
#include "recording/ending.h"
#include "stack/contexts.h"
#include "trace/reading.h"

/* Lines that do not fold are given away once there are so many. */
#define MAX_UNFOLDED	65536UL

struct cf_lister {
	struct cf_listing *listing;
	struct cf_reading reading;
	struct cf_contexts *contexts;
	struct cf_follower follower;	/* with a stack only at the level of calls */
	struct cf_loops *loops;
	struct cf_skimmer skimmer;

	struct cf_line thread;		/* the current one's, */
	bool thread_is_pending;		/* which has yet to be printed */
	bool callers_are_pending;
	u64 last_place;
	bool in_gap;
	struct cf_flow gap;
	bool has_listed_onset;
	bool has_begun;
	bool in_window;
	bool is_done;

	struct cf_flat flat;
	struct cf_calls calls;
};

static int emit_pending_thread(struct cf_lister *lister)
{
	if (!lister->thread_is_pending)
		return 0;
	lister->thread_is_pending = false;
	return lister->listing->sink(lister->listing->context, &lister->thread);
}

static int emit_line(void *context, const struct cf_line *line)
{
	struct cf_lister *lister = context;

	return emit_pending_thread(lister) ?: lister->listing->sink(lister->listing->context, line);
}

static int emit_gap(struct cf_lister *lister, const struct cf_flow *flow)
{
	return emit_line(lister, &(struct cf_line) {
		.kind = CF_LINE_GAP,
		.gap = flow->gap == CF_GAP_NO_SYNC && lister->reading.trace->stream->holes.count ?
		       CF_GAP_MISSING_TRACE : flow->gap,
		.time = flow->time,
		.address = flow->address,
	});
}

/* The lines start afresh. A thread is named at once unless a filter may leave it with none. */
static int begin_lines(struct cf_lister *lister)
{
	const struct cf_filter *filter = &lister->listing->filter;
	const struct cpuflight_thread *thread = lister->thread.thread;

	cf_calls_begin(&lister->calls);
	lister->callers_are_pending = true;
	lister->calls.is_muted = !lister->in_window || !cf_wants_thread(filter, thread);
	if (lister->in_window && !cf_picks_functions(filter) &&
	    (!lister->calls.is_muted || !thread))
		return emit_pending_thread(lister);
	return 0;
}

/* Only a switch has a time. Otherwise we have merely learnt, or lost, who is running. */
static int change_thread(struct cf_lister *lister, const struct cf_flow *flow)
{
	const struct cf_threads *threads = &lister->follower.threads;
	int result = cf_calls_flush(&lister->calls);

	lister->thread = (struct cf_line) {
		.kind = CF_LINE_THREAD,
		.time = threads->switched ? flow->time : 0,
		.moment = threads->switched ? flow->moment : (struct cf_moment) {},
		.thread = threads->current,
	};
	lister->thread_is_pending = true;
	return result ?: begin_lines(lister);
}

/* A gap that began before the window reaches into it. */
static int enter_window(struct cf_lister *lister)
{
	int result;

	lister->in_window = true;
	lister->thread.time = 0;
	result = begin_lines(lister);
	return result || !lister->in_gap ? result : emit_gap(lister, &lister->gap);
}

/* Where the trace was interrupted, returned or called the recorder, before any @next; or 0 */
static u64 find_last_address(const struct cf_lister *lister, const struct cf_flow *next)
{
	const struct cf_stack *stack = lister->follower.stack;
	const struct cf_transfer *branch;

	if (!stack)
		return 0;
	if (!next)
		return stack->unseen_return.branch ? stack->unseen_return.from : 0;
	branch = &stack->pending;
	if (branch->branch == CF_BRANCH_RETURN &&
	    stack->capture->trigger.cause == CPUFLIGHT_CAUSE_ERROR)
		return branch->from;
	if (next->kind == CF_FLOW_INTERRUPT)
		return branch->thunk ? branch->from : next->address;
	if (next->kind == CF_FLOW_BLOCK && cf_in_recorder(stack->capture, next->address) &&
	    !cf_in_recorder(stack->capture, branch->from))
		return branch->from;
	return 0;
}

static void find_sites(struct cf_lister *lister, const struct cf_flow *next)
{
	struct cf_listing *listing = lister->listing;
	const struct cf_calls *calls = &lister->calls;
	struct cf_site site = { find_last_address(lister, next) };

	if (site.address)
		site.function = !next ? lister->follower.stack->unseen_return.from_function :
				cf_function_at(calls->trace->functions, site.address,
					       next->moment.earliest);
	listing->site = site;
	for (size_t i = calls->count; !cf_is_driver(site.function) && i--;) {
		const struct cf_frame *frame = calls->data[i].frame;

		/* What an interrupt has found running has no part in its handler's trouble. */
		if (frame->kind == CF_FRAME_INTERRUPT && listing->site.address)
			break;
		site = (struct cf_site) { frame->from, frame->from_function };
		if (frame->kind == CF_FRAME_OUTER && frame->function && listing->site.address)
			site = (struct cf_site) { frame->function->address, frame->function };
		if (!listing->site.address)
			listing->site = site;
		if (frame->wild_call && !site.function)
			site = (struct cf_site) {
				frame->wild_call, cf_function_at(calls->trace->functions,
								 frame->wild_call,
								 frame->moment.earliest),
			};
	}
	listing->module_site = cf_is_driver(site.function) ? site : (struct cf_site) {};
}

/* The frame of the fault that ends the history is no caller. */
static void find_callers(struct cf_lister *lister)
{
	const struct cf_function **callers = lister->listing->callers;
	const struct cf_calls *calls = &lister->calls;
	size_t count = 0;

	memset(callers, 0, sizeof(lister->listing->callers));
	for (size_t i = calls->count; i-- && count < CF_NEAR_CALLERS;) {
		const struct cf_frame *frame = calls->data[i].frame;

		if (frame->kind == CF_FRAME_INTERRUPT && count)
			break;
		if (frame->kind != CF_FRAME_INTERRUPT && frame->function &&
		    !cf_reporter_of(frame->function->name))
			callers[count++] = frame->function;
	}
}

/* Whether the flow is over, and its last timeslice is the one in which the thread has oopsed */
static bool ends_in_oops(const struct cf_lister *lister, const struct cf_flow *next)
{
	const struct cf_trace *trace = lister->reading.trace;

	return !next && trace->capture->trigger.cause == CPUFLIGHT_CAUSE_OOPS &&
	       cf_is_culprit(trace->capture, trace->cpu) &&
	       lister->follower.threads.current == &trace->cpu->desc.stop_thread;
}

static int finish_listing(struct cf_lister *lister, const struct cf_flow *next)
{
	struct cf_listing *listing = lister->listing;
	const struct cf_calls *calls = &lister->calls;
	bool is_interrupt = next && next->kind == CF_FLOW_INTERRUPT;

	lister->is_done = true;
	listing->last_thread = lister->follower.threads.current;
	if (calls->count) {
		const struct cf_frame *frame = calls->data[calls->count - 1].frame;

		listing->innermost = frame->function ? frame->function->address : frame->address;
		listing->innermost_function = frame->function;
	}
	if (listing->is_shallow)
		listing->filter.depth = calls->count + 1;
	find_sites(lister, next);
	find_callers(lister);
	if (lister->loops)
		listing->loop = cf_loops_find(lister->loops, lister->follower.stack,
					      is_interrupt ? next : NULL);
	if (cf_calls_catch_up(&lister->calls) ||
	    (lister->follower.stack && ends_in_oops(lister, next) &&
	     cf_stack_crash(lister->follower.stack) < 0))
		return -1;
	if (next && next->place >= listing->end)
		cf_calls_name_event(&lister->calls, listing->handler);
	return cf_calls_flush(&lister->calls) ?: CF_DONE;
}

/*
 * The calls under way are listed again, as after a switch. The best time is after a return, and
 * outside an interrupt, which may yet become one line.
 */
static int limit_lines(struct cf_lister *lister, bool has_returned)
{
	struct cf_calls *calls = &lister->calls;
	bool in_interrupt = calls->count && calls->data[calls->count - 1].interrupt;
	int result;

	if (calls->fold.lines.count < (has_returned && !in_interrupt ? 1 : 2) * MAX_UNFOLDED)
		return 0;
	result = cf_calls_flush(calls);
	cf_calls_begin(calls);
	return result ?: cf_calls_catch_up(calls);
}

static int list_what_ran(struct cf_lister *lister, const struct cf_flow *flow)
{
	size_t depth = lister->calls.count;
	int result;

	if (!lister->follower.stack && lister->calls.is_muted)
		return 0;
	if (lister->listing->with_faulting_insn && flow->place + 1 == lister->listing->end)
		return cf_flat_step(&lister->flat, flow) ?: cf_flat_fault(&lister->flat, flow);
	if (!lister->follower.stack)
		return cf_flat_step(&lister->flat, flow);

	lister->calls.in_user_mode = lister->listing->in_user_mode;
	lister->calls.flow_context = flow->context;
	result = cf_follower_step(&lister->follower, flow);
	if (lister->loops)
		cf_loops_step(lister->loops, lister->follower.stack, flow);

	/* Only now has a return that was under way left its frame. */
	if (!result && lister->callers_are_pending)
		result = cf_calls_catch_up(&lister->calls);
	lister->callers_are_pending = false;
	if (result || !lister->calls.with_places)
		return result;
	return limit_lines(lister, lister->calls.count < depth);
}

static int list_item(struct cf_lister *lister, const struct cf_flow *flow)
{
	const struct cf_filter *filter = &lister->listing->filter;
	int result = 0;

	if (flow->kind != CF_FLOW_SYNC && !lister->in_window && flow->time >= filter->from)
		result = enter_window(lister);
	if (result)
		return result;
	if (flow->place >= lister->listing->end ||
	    (flow->kind != CF_FLOW_SYNC && filter->until && flow->time > filter->until))
		return finish_listing(lister, flow);

	cf_threads_step(&lister->follower.threads, flow);
	if (flow->kind == CF_FLOW_SYNC) {
		lister->follower.is_settled |= !flow->place;
		return 0;
	}
	lister->last_place = flow->place;
	lister->in_gap = flow->kind == CF_FLOW_GAP;
	if (lister->in_gap)
		lister->gap = *flow;

	/* What has no known thread may be that of the one asked for, so that is said at once. */
	if (flow->kind != CF_FLOW_GAP &&
	    (lister->follower.threads.current != lister->thread.thread ||
	     (cf_picks_threads(filter) && !lister->has_begun)))
		result = change_thread(lister, flow);
	lister->has_begun |= flow->kind != CF_FLOW_GAP;

	lister->listing->in_user_mode = (flow->kind == CF_FLOW_ENTER ||
					 (flow->kind == CF_FLOW_LEAVE && !flow->comes_back)) &&
					!cf_is_filtered(lister->reading.trace->capture);
	result = result ?: list_what_ran(lister, flow);
	if (result || flow->kind != CF_FLOW_GAP || !lister->in_window)
		return result;
	return emit_gap(lister, flow);
}

enum cf_seams cf_listing_seams(const struct cf_capture *capture, enum cf_level level,
			       const struct cf_filter *filter)
{
	if (cf_is_filtered(capture) || cf_picks_threads(filter) || cf_picks_functions(filter))
		return CF_NO_SEAMS;
	return level == CF_LEVEL_CALLS ? CF_SEAMS_AT_SWITCHES : CF_SEAMS_ANYWHERE;
}

/* Folding starts afresh at a switch. Contexts do so too, and also in user mode. */
static int meet_at_seam(struct cf_lister *lister, const struct cf_flow *flow)
{
	const struct cf_threads *threads = &lister->follower.threads;
	struct cf_part *part = lister->listing->part;
	size_t position = lister->follower.stack ? threads->next - 1 : cf_flow_sync(flow);
	bool is_quiet = threads->switched;
	u64 digest;

	if (!lister->follower.stack)
		is_quiet |= lister->contexts ? flow->kind == CF_FLOW_LEAVE && !flow->comes_back :
					       flow->kind == CF_FLOW_SYNC;
	if (!is_quiet || position < part->seam)
		return 0;

	digest = cf_digest(cf_follower_digest(&lister->follower), flow->place);
	digest = cf_digest(cf_digest(digest, lister->in_window), lister->thread_is_pending);
	digest = cf_digest(cf_digest(digest, (uintptr_t)lister->thread.thread),
			   lister->flat.smi.address);
	digest = cf_digest(digest, lister->in_gap ? 1 + lister->gap.gap : 0);
	lister->is_done = cf_part_meet(part, position, digest);
	return lister->is_done ? CF_DONE : 0;
}

/* Whether nothing but the stack needs to see the chain's blocks */
static bool is_uneventful(const struct cf_lister *lister, const struct cf_flow *chain)
{
	const struct cf_filter *filter = &lister->listing->filter;
	const struct cf_threads *threads = &lister->follower.threads;

	return (lister->in_window || chain->time < filter->from) &&
	       (!filter->until || chain->time <= filter->until) &&
	       !cf_chain_reaches(chain, lister->listing->end) && lister->has_begun &&
	       !lister->callers_are_pending && !threads->after_sync &&
	       threads->current == lister->thread.thread;
}

static int list_flow(void *context, const struct cf_flow *flow)
{
	struct cf_lister *lister = context;
	int result;

	if (flow->kind == CF_FLOW_CHAIN && !is_uneventful(lister, flow))
		return cf_chain_expand(flow, true, list_flow, lister);
	result = list_item(lister, flow);
	if (result || (cf_has_blocks(flow) && !lister->follower.threads.switched) ||
	    !lister->listing->part)
		return result;
	return meet_at_seam(lister, flow);
}

static bool allocate_parts(struct cf_lister *lister, const struct cf_trace *trace)
{
	const struct cf_listing *listing = lister->listing;

	if (listing->with_contexts) {
		lister->contexts = cf_contexts_new(trace, list_flow, lister);
		lister->reading.sink = cf_contexts_step;
		lister->reading.context = lister->contexts;
	}
	if (listing->level == CF_LEVEL_CALLS)
		lister->follower.stack = cf_stack_new(trace->functions, &cf_calls_listener,
						      &lister->calls);
	if (listing->with_loop)
		lister->loops = cf_loops_new();
	return (lister->contexts || !listing->with_contexts) &&
	       (lister->follower.stack || listing->level != CF_LEVEL_CALLS) &&
	       (lister->loops || !listing->with_loop);
}

struct cf_lister *cf_lister_new(const struct cf_trace *trace, struct cf_listing *listing)
{
	struct cf_lister *lister = cf_alloc(1, sizeof(*lister));
	const struct cf_filter *filter = &listing->filter;
	size_t window = cf_segment_at(trace, filter->from);

	if (!lister)
		return NULL;
	lister->listing = listing;
	lister->reading = (struct cf_reading) { trace, listing->first_sync, list_flow, lister };
	lister->reading.coalesce = listing->level == CF_LEVEL_CALLS && !listing->with_loop;
	lister->reading.keeps_chains = lister->reading.coalesce && !listing->with_places;
	if (window > CF_LEAD_IN)
		lister->reading.sync = max_u64(listing->first_sync, window - CF_LEAD_IN);
	lister->follower = (struct cf_follower) { listing->timeslices, listing->effort };
	cf_threads_init(&lister->follower.threads, trace);

	lister->skimmer = (struct cf_skimmer) { listing->search, listing->end };
	lister->flat = (struct cf_flat) { listing->level, filter, trace, emit_line, lister };
	lister->flat.with_places = listing->with_places;
	lister->calls.with_places = listing->with_places;
	lister->calls.filter = filter;
	lister->calls.wants_all = !cf_picks_functions(filter) && !filter->hidden.count;
	lister->calls.trace = trace;
	lister->calls.sink = emit_line;
	lister->calls.context = lister;
	lister->calls.drops_cut_interrupt = listing->drops_cut_interrupt;
	lister->calls.is_muted = true;
	lister->calls.fold.module = listing->module;
	lister->calls.fold.by_time = listing->folds_by_time;
	lister->calls.fold.opens_interrupts = cf_picks_functions(filter) || filter->until;

	/* A CPU that writes nothing but timestamps is in user mode. */
	listing->in_user_mode = trace->syncs.count && !cf_is_filtered(trace->capture);
	if (!cf_trace_check_start(trace, lister->reading.sync) && allocate_parts(lister, trace))
		return lister;
	cf_lister_free(lister);
	return NULL;
}

void cf_lister_free(struct cf_lister *lister)
{
	if (!lister)
		return;
	cf_contexts_free(lister->contexts);
	cf_calls_free(&lister->calls);
	free(lister->follower.stack);
	free(lister->loops);
	cf_skimmer_free(&lister->skimmer);
	free(lister);
}

static int after_reading(struct cf_lister *lister, int result)
{
	if (result <= 0 || lister->is_done)
		return result;

	result = lister->contexts ? cf_contexts_flush(lister->contexts) : 0;
	if (!result && !lister->in_gap && cf_end_is_lost(lister->reading.trace))
		result = list_flow(lister, &(struct cf_flow) {
			.kind = CF_FLOW_GAP,
			.gap = CF_GAP_MISSING_TRACE,
			.place = lister->last_place,
		});

	if (!result && !lister->in_window && lister->in_gap)
		result = enter_window(lister);
	return result ?: finish_listing(lister, NULL);
}

struct cf_line cf_stall_line(const struct cf_onset_history *onset, const struct cf_trace *ring)
{
	u64 from = onset->before_ring.time;

	if (onset->leads_to_ring || !onset->before_ring.place)
		return (struct cf_line) { .kind = CF_LINE_SKIPPED };
	return (struct cf_line) {
		.kind = CF_LINE_GAP,
		.gap = CF_GAP_STALL,
		.time = from,
		.duration = ring->start_time - min_u64(ring->start_time, from),
	};
}

/* Returns as the sink does. */
static int list_onset(struct cf_lister *lister)
{
	const struct cf_onset_history *onset = lister->listing->onset;
	const struct cf_trace *ring = lister->reading.trace;
	struct cf_listing listing = *lister->listing;
	const struct cf_filter *filter = &listing.filter;
	struct cf_line gap;

	if (lister->has_listed_onset || !onset || listing.first_sync || !onset->before_ring.place)
		return 0;
	lister->has_listed_onset = true;
	listing.onset = NULL;
	listing.part = NULL;
	listing.search = NULL;
	listing.timeslices = NULL;
	listing.with_places = false;
	listing.end = onset->before_ring.place;
	if (filter->from <= onset->before_ring.time &&
	    cf_list_lines(&onset->history.trace, &listing))
		return -1;

	gap = cf_stall_line(onset, ring);
	if (gap.kind != CF_LINE_GAP || filter->from > ring->start_time ||
	    (filter->until && filter->until < gap.time))
		return 0;
	return listing.sink(listing.context, &gap);
}

/* Whether no line is under way, nor anything else that later flow might add to */
static bool is_at_rest(const struct cf_lister *lister)
{
	const struct cf_fold *fold = &lister->calls.fold;

	return lister->has_begun && lister->in_window && !lister->in_gap && !fold->lines.count &&
	       !fold->outer.count && !lister->flat.smi.address &&
	       !(lister->contexts && cf_contexts_are_pending(lister->contexts));
}

static int go_on_from(struct cf_lister *lister, const struct cf_bookmark *mark)
{
	struct cf_follower *follower = &lister->follower;
	const struct cf_flow gap = { .kind = CF_FLOW_GAP };

	lister->reading = mark->reading;
	follower->threads = mark->threads;
	follower->is_settled = false;
	lister->flat.function = NULL;
	if (lister->contexts)
		cf_contexts_restart(lister->contexts);
	if (follower->stack && cf_stack_step(follower->stack, &gap))
		return -1;
	if (follower->threads.current == lister->thread.thread)
		return 0;

	follower->threads.switched = true;
	return change_thread(lister, &(struct cf_flow) {
		.time = mark->switch_time, .moment = mark->switch_moment,
	});
}

/* Returns as cf_skim() does. */
static int skip_to_match(struct cf_lister *lister)
{
	struct cf_bookmark mark = { lister->reading, lister->follower.threads };
	int result;

	if (!lister->skimmer.search || !is_at_rest(lister))
		return 0;
	result = cf_skim(&lister->skimmer, &lister->follower, &mark);
	return result || mark.reading.sync == lister->reading.sync ? result :
	       go_on_from(lister, &mark);
}

int cf_lister_step(struct cf_lister *lister)
{
	return list_onset(lister) ?: skip_to_match(lister) ?:
	       after_reading(lister, cf_read_segment(&lister->reading));
}

int cf_list_lines(const struct cf_trace *trace, struct cf_listing *listing)
{
	struct cf_lister *lister = cf_lister_new(trace, listing);
	int result = lister ? 0 : -1;

	while (!result)
		result = cf_lister_step(lister);
	cf_lister_free(lister);
	return result < 0 ? -1 : 0;
}
