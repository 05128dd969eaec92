// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A stack starts afresh in user mode, and is replaced at a context switch. So whoever wants the
 * stack at a match need follow only the flow since the last of those.
 */
#include <stdatomic.h>

#include "flow/superblock.h"
#include "recording/skim.h"

/* In segments. Where matches are closer together than the first, skimming is work done twice. */
#define MIN_GAIN	4
#define MAX_REST	256

enum {
	HAS_MATCH	= BIT(0),
	HAS_SCHEDULER	= BIT(1),
	IS_KNOWN	= BIT(2),
};

struct cf_search {
	const struct cf_filter *filter;
	const struct cf_functions *functions;
	struct cf_timeslices *timeslices;
	u8 *marks;
	/* For each CPU and switch: the thread is known to have left outside all that is wanted */
	DECLARE_VEC(is_outside, atomic_bool *);
};

struct skim {
	struct cf_skimmer *skimmer;
	const struct cf_search *search;
	bool has_stack;
	bool is_settled;		/* as a follower would be */
	bool wants_code;		/* of the current thread */
	bool has_match;

	struct cf_bookmark now;
	struct cf_bookmark segment;	/* at the start of this one, */
	struct cf_bookmark scheduler;	/* and of the last in which the scheduler has run */
	struct cf_bookmark *from;
};

static int allocate_flags(struct cf_search *search, const struct cf_capture *capture)
{
	if (vec_reserve(&search->is_outside, capture->cpus.count))
		return -1;
	vec_for_each(cpu, &capture->cpus) {
		atomic_bool *flags = cf_alloc(cpu->switches.count, sizeof(*flags));

		if (!flags)
			return -1;
		search->is_outside.data[search->is_outside.count++] = flags;
	}
	return 0;
}

struct cf_search *cf_search_new(const struct cf_recording *recording,
				const struct cf_filter *filter)
{
	struct cf_search *search = cf_alloc(1, sizeof(*search));

	if (!search)
		return NULL;
	*search = (struct cf_search) {
		filter, &recording->decoding.functions, recording->timeslices,
		cf_mark_functions(filter, &recording->decoding.functions),
	};
	if (search->marks && !allocate_flags(search, recording->capture))
		return search;
	cf_search_free(search);
	return NULL;
}

void cf_search_free(struct cf_search *search)
{
	if (!search)
		return;
	vec_for_each(flags, &search->is_outside)
		free(*flags);
	free(search->is_outside.data);
	free(search->marks);
	free(search);
}

static bool is_wanted(const struct cf_search *search, const struct cf_function *function)
{
	return search->marks[cf_function_index(search->functions, function)] & CF_MARK_WANTED;
}

static u8 signs_of(const struct cf_search *search, const struct cf_function *function)
{
	return (is_wanted(search, function) ? HAS_MATCH : 0) |
	       (function && function->role == CF_ROLE_SCHEDULER ? HAS_SCHEDULER : 0);
}

static u8 signs_at(const struct cf_search *search, u64 address, u64 earliest)
{
	return signs_of(search, cf_function_at(search->functions, address, earliest));
}

static u8 signs_in_block(const struct cf_search *search, const struct cf_piece *block, u64 earliest)
{
	u64 address = block->address;
	u8 signs = 0;

	if (block->function)
		return signs_of(search, block->function);
	for (int i = 0; i < block->count; address += block->sizes[i++])
		signs |= signs_at(search, address, earliest);
	return signs;
}

static u8 signs_in_chain(const struct skim *skim, const struct cf_flow *chain)
{
	u8 *known = skim->skimmer->of_superblock, signs = 0;

	for (size_t link = 0; link < chain->nr_links; link++) {
		const struct cf_superblock *sb = chain->links[link];

		if (!known[sb->index]) {
			known[sb->index] = IS_KNOWN;
			for (size_t i = 0; i < sb->nr_coalesced; i++)
				known[sb->index] |= signs_in_block(skim->search, &sb->coalesced[i],
								   chain->moment.earliest);
		}
		signs |= known[sb->index];
	}
	return signs;
}

/* A branch matches by its target too. */
static u8 signs_in_flow(const struct skim *skim, const struct cf_flow *flow)
{
	const struct cf_search *search = skim->search;
	u8 signs = flow->no_code ? HAS_MATCH : 0;

	if (flow->kind == CF_FLOW_CHAIN)
		signs |= signs_in_chain(skim, flow);
	else if (flow->kind == CF_FLOW_BLOCK)
		signs |= signs_in_block(search, &flow->piece, flow->moment.earliest);
	else
		signs |= signs_at(search, flow->address, flow->moment.earliest);

	if (flow->kind == CF_FLOW_INTERRUPT || flow->kind == CF_FLOW_ABORT)
		signs |= signs_at(search, flow->target, flow->moment.earliest) & HAS_MATCH;
	else if (flow->has_target && !skim->has_stack)
		signs |= signs_at(search, flow->target, flow->target_earliest) & HAS_MATCH;
	return signs;
}

static bool has_wanted_frame(const struct cf_search *search, const struct cf_frame *frames,
			     size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (is_wanted(search, frames[i].function) ||
		    is_wanted(search, frames[i].from_function))
			return true;
	}
	return false;
}

static atomic_bool *is_outside(const struct cf_search *search, struct cf_switch_out out)
{
	const struct cf_capture *capture = search->functions->versions->capture;

	return &search->is_outside.data[out.cpu - capture->cpus.data][out.record];
}

/* Whether the thread that has just come on had slept inside a wanted function: 1, 0 or -1 */
static int wakes_inside(const struct skim *skim)
{
	const struct cf_search *search = skim->search;
	const struct cf_threads *threads = &skim->now.threads;
	struct cf_switch_out last = cf_last_switch_out(search->timeslices, threads);
	const struct cf_frame *frames;
	size_t count;

	if (!last.cpu || *is_outside(search, last))
		return 0;
	if (cf_stack_at_switch_out(search->timeslices, last, &frames, &count))
		return -1;
	return has_wanted_frame(search, frames, count);
}

/* Returns whether that is a match already, or -1. */
static int change_thread(struct skim *skim, const struct cf_flow *flow)
{
	const struct cf_filter *filter = skim->search->filter;
	const struct cf_threads *threads = &skim->now.threads;

	if (threads->switched && skim->wants_code && skim->has_stack && skim->is_settled)
		*is_outside(skim->search, (struct cf_switch_out) {
			threads->trace->cpu, threads->next - 1,
		}) = true;
	skim->is_settled |= threads->switched;
	skim->now.switch_time = threads->switched ? flow->time : 0;
	skim->now.switch_moment = threads->switched ? flow->moment : (struct cf_moment) {};

	if (!cf_picks_functions(filter))
		return !threads->current || cf_wants_thread(filter, threads->current);
	if (!cf_wants_thread(filter, threads->current)) {
		skim->wants_code = false;
		return 0;
	}
	/* If we have only now learnt who it is, we have not looked at what it has run. */
	if (!threads->switched)
		return !skim->wants_code;
	skim->wants_code = true;
	return skim->has_stack ? wakes_inside(skim) : 0;
}

static int skim_flow(void *context, const struct cf_flow *flow)
{
	struct skim *skim = context;
	struct cf_threads *threads = &skim->now.threads;
	const struct cpuflight_thread *before = threads->current;
	u64 until = skim->search->filter->until;
	int match = flow->kind == CF_FLOW_GAP;

	if (flow->place >= skim->skimmer->end ||
	    (until && flow->kind != CF_FLOW_SYNC && flow->time > until))
		return CF_DONE;
	cf_threads_step(threads, flow);
	if (flow->kind == CF_FLOW_SYNC)
		return 0;

	if (threads->switched)
		*skim->from = skim->scheduler;
	if (threads->current != before && !match)
		match = change_thread(skim, flow);
	if (!match) {
		u8 signs = signs_in_flow(skim, flow);

		match = (signs & HAS_MATCH) && skim->wants_code;
		if ((signs & HAS_SCHEDULER) && skim->scheduler.reading.sync != cf_flow_sync(flow))
			skim->scheduler = skim->segment;
	}
	if (!match && flow->kind == CF_FLOW_LEAVE && !flow->comes_back &&
	    cf_is_kernel_address(flow->address)) {
		skim->scheduler = skim->segment;
		*skim->from = skim->segment;
		skim->is_settled = true;
	}

	skim->has_match = match > 0;
	return match < 0 ? -1 : match ? CF_DONE : 0;
}

static bool matches_already(const struct skim *skim, const struct cf_stack *stack)
{
	const struct cf_search *search = skim->search;

	if (!cf_picks_functions(search->filter))
		return cf_wants_thread(search->filter, skim->now.threads.current);
	return skim->wants_code && stack &&
	       (has_wanted_frame(search, stack->frames, stack->depth) ||
		is_wanted(search, stack->pending.from_function));
}

static void take_rest(struct cf_skimmer *skimmer, size_t gain, size_t next)
{
	skimmer->rest = gain < MIN_GAIN ? min_u64(2 * skimmer->rest + 1, MAX_REST) : 0;
	skimmer->rests_until = next + skimmer->rest;
}

int cf_skim(struct cf_skimmer *skimmer, const struct cf_follower *follower,
	    struct cf_bookmark *from)
{
	const struct cf_filter *filter = skimmer->search->filter;
	const struct cf_reading own = from->reading;
	struct skim skim = {
		skimmer, skimmer->search, follower->stack, follower->is_settled,
		cf_picks_functions(filter) && cf_wants_thread(filter, from->threads.current),
		.now = *from, .scheduler = *from, .from = from,
	};
	struct cf_reading *reading = &skim.now.reading;
	int result;

	if (own.sync < skimmer->rests_until || matches_already(&skim, follower->stack))
		return 0;
	skimmer->of_superblock = skimmer->of_superblock ?: cf_alloc(CF_MAX_SUPERBLOCKS, 1);
	if (!skimmer->of_superblock)
		return -1;

	reading->sink = skim_flow;
	reading->context = &skim;
	reading->keeps_chains = true;
	do {
		skim.segment = skim.now;
		result = cf_read_segment(reading);
	} while (!result);

	from->reading.sink = own.sink;
	from->reading.context = own.context;
	from->reading.keeps_chains = own.keeps_chains;
	take_rest(skimmer, from->reading.sync - own.sync, reading->sync);
	if (result < 0)
		return -1;
	return skim.has_match || cf_end_is_lost(own.trace) ? 0 : CF_DONE;
}
