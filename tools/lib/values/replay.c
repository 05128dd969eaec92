// SPDX-License-Identifier: GPL-2.0-or-later
/* Makes a replay, and finds the way among its steps. */
#include "recording/object-calls.h"
#include "stack/threads.h"
#include "values/words.h"

static void free_common(void *data)
{
	struct cf_common *common = data;

	cf_translations_free(&common->codes);
	free(common->later);
	free(common);
}

static struct cf_common *common_of(const struct cf_recording *recording)
{
	struct cf_common *common = recording->replays->data;

	if (common)
		return common;
	common = cf_alloc(1, sizeof(*common));
	if (!common)
		return NULL;
	*recording->replays = (struct cf_attachment) { common, free_common };
	cf_task_finder_init(&common->tasks, recording);
	common->codes.versions = &recording->decoding.versions;
	if (!cf_is_filtered(recording->capture)) {
		common->switcher = cf_find_switcher(&recording->decoding.functions);
		common->object_writer = cf_find_object_writer(recording);
	}
	return common;
}

struct cf_replay *cf_make_replay(const struct cf_recording *recording,
				 const struct cf_history *history, u64 end, size_t count,
				 unsigned int how)
{
	struct cf_replay *replay = cf_alloc(1, sizeof(*replay));

	if (!replay)
		return NULL;
	replay->recording = recording;
	replay->capture = recording->capture;
	replay->machine = cf_machine_of(recording->capture);
	replay->how = how;
	replay->common = common_of(recording);
	if (replay->common && !cf_gather_lanes(replay, history, end, count) &&
	    !cf_run_lanes(replay) && !cf_add_facts(replay) && !cf_solve(replay))
		return replay;
	cf_replay_free(replay);
	return NULL;
}

struct cf_replay *cf_replay_new(const struct cf_recording *recording,
				const struct cf_history *history, u64 end, size_t count)
{
	return cf_make_replay(recording, history, end, count, 0);
}

void cf_replay_free(struct cf_replay *replay)
{
	if (!replay)
		return;
	for (size_t i = 0; i < replay->nr_lanes; i++) {
		free(replay->lanes[i].flows.data);
		free(replay->lanes[i].first_steps);
	}
	free(replay->steps.data);
	free(replay->writes.data);
	free(replay->accesses.data);
	free(replay->switches.data);
	free(replay->conventions.data);
	free(replay->guesses.data);
	cf_graph_free(&replay->graph);
	free(replay->certain);
	cf_words_free(replay->words);
	free(replay);
}

size_t cf_replay_length(const struct cf_replay *replay)
{
	return replay->steps.count;
}

bool cf_replay_is_whole(const struct cf_replay *replay)
{
	return replay->lanes->is_whole;
}

u64 cf_replay_start(const struct cf_replay *replay)
{
	return replay->lanes->start;
}

struct cf_step cf_replay_step(const struct cf_replay *replay, size_t step)
{
	const struct cf_replay_step *at = &replay->steps.data[step];
	const struct cf_translation *code = cf_code_of(replay, step);
	const struct cf_history *history = replay->lanes[at->lane].history;
	const struct cf_flow *flow = cf_flow_of(replay, step);
	const struct cf_cpu *cpu = history->trace.cpu;

	return (struct cf_step) {
		at->kind, at->is_branch ? flow->branch : CF_BRANCH_NONE, code->address, code->insn,
		flow->place + (at->kind == CF_STEP_END), flow->time, flow->moment.earliest, history,
		at->timeslice == CF_NONE ? NULL : cf_thread_ended_by(cpu, at->timeslice),
	};
}

static size_t step_or_none(u32 step)
{
	return step == CF_NONE ? CF_NO_STEP : step;
}

static const struct cf_lane *lane_of(const struct cf_replay *replay,
				     const struct cf_history *history)
{
	for (size_t i = 0; i < replay->nr_lanes; i++) {
		if (replay->lanes[i].history->trace.cpu == history->trace.cpu)
			return &replay->lanes[i];
	}
	return NULL;
}

/* The lane's first step whose place is at least that */
static u32 seek_place(const struct cf_replay *replay, const struct cf_lane *lane, u64 place)
{
	size_t low = 0, high = lane->flows.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (lane->flows.data[middle].place >= place)
			low = middle + 1;
		else
			high = middle;
	}
	while (low && lane->first_steps[low - 1] == CF_NONE)
		low--;
	return low ? lane->first_steps[low - 1] : lane->last;
}

size_t cf_replay_find(const struct cf_replay *replay, const struct cf_history *history, u64 place,
		      u64 address)
{
	const struct cf_lane *lane = lane_of(replay, history);
	size_t step = lane ? step_or_none(seek_place(replay, lane, place)) : CF_NO_STEP;

	for (; step != CF_NO_STEP; step = cf_replay_next(replay, step)) {
		struct cf_step at = cf_replay_step(replay, step);

		if (at.place != place)
			break;
		/* A step that only forgets the registers may have been put before a flow's own. */
		if (at.kind == CF_STEP_ENTER && cf_flow_of(replay, step)->kind != CF_FLOW_ENTER)
			continue;
		if (!address || at.address == address)
			return step;
	}
	return CF_NO_STEP;
}

size_t cf_replay_ending(const struct cf_replay *replay, const struct cf_history *history)
{
	const struct cf_lane *lane = lane_of(replay, history);

	return lane ? step_or_none(lane->ending) : CF_NO_STEP;
}

size_t cf_replay_previous(const struct cf_replay *replay, size_t step)
{
	return step_or_none(replay->steps.data[step].previous);
}

size_t cf_replay_next(const struct cf_replay *replay, size_t step)
{
	return step_or_none(replay->steps.data[step].next);
}

/* With no function to be seen changing stacks, we cannot tell where a thread came from. */
static size_t if_same_thread(const struct cf_replay *replay, size_t step, size_t other)
{
	u32 own = replay->steps.data[step].timeslice;
	u32 others = other == CF_NO_STEP ? CF_NONE : replay->steps.data[other].timeslice;

	return own == others || own == CF_NONE || others == CF_NONE ? other : CF_NO_STEP;
}

size_t cf_replay_thread_previous(const struct cf_replay *replay, size_t step)
{
	size_t previous = cf_replay_previous(replay, step);

	if (previous == CF_NO_STEP || !replay->steps.data[previous].is_at_switch)
		return if_same_thread(replay, step, previous);
	vec_for_each(pair, &replay->switches) {
		if (pair->b == step)
			return pair->a;
	}
	return CF_NO_STEP;
}

size_t cf_replay_thread_next(const struct cf_replay *replay, size_t step)
{
	if (!replay->steps.data[step].is_at_switch)
		return if_same_thread(replay, step, cf_replay_next(replay, step));
	vec_for_each(pair, &replay->switches) {
		if (pair->a == step)
			return pair->b;
	}
	return CF_NO_STEP;
}
