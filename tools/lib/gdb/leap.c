// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * To replay an instruction takes a hundred times as long as to decode it, and a breakpoint needs no
 * values. So a run looks ahead in its CPU's flow, and leaps over whatever cannot stop it.
 */
#include "gdb/target.h"
#include "trace/reading.h"

/* In instructions. It lands so far short, since values come from both sides of a stop. */
#define RUN_UP		(CF_MAX_REPLAY / 2)

/* The CPUs share this, since the others are searched as far, and Ctrl-C waits for that. */
#define MAX_LEAP	(256 * MIB)

/* The first block of a segment, and how many instructions the run would have passed after that */
struct landing {
	u64 place, address;
	u64 passed;
};

struct survey {
	const struct cf_target *target;
	const struct cf_history *history;
	bool is_blocked;
	u64 passed;
	u64 time;		/* at the last landing that has one */
	struct cf_flow first;	/* block of the segment at hand, if it has a count */
	DECLARE_VEC(landings, struct landing);
};

static bool may_stop_at(const struct survey *survey, const struct cf_flow *flow)
{
	if (flow->kind == CF_FLOW_GAP || flow->place >= survey->history->ending.place)
		return true;
	vec_for_each(point, &survey->target->points) {
		if (flow->kind == CF_FLOW_BLOCK &&
		    point->address - flow->address <= flow->last - flow->address)
			return true;
	}
	return false;
}

static int survey_flow(void *context, const struct cf_flow *flow)
{
	struct survey *survey = context;

	survey->is_blocked = may_stop_at(survey, flow);
	if (flow->kind == CF_FLOW_BLOCK) {
		if (!survey->first.count)
			survey->first = *flow;
		survey->passed += flow->count;
	}
	return survey->is_blocked ? CF_DONE : 0;
}

static int survey_segment(struct survey *survey, size_t sync)
{
	struct cf_reading reading = { &survey->history->trace, sync, survey_flow, survey };
	const struct cf_flow *first = &survey->first;
	struct landing landing;

	survey->first.count = 0;
	if (cf_read_segment(&reading) < 0)
		return -1;
	if (survey->is_blocked || !first->count)
		return 0;
	survey->time = first->time ?: survey->time;
	landing = (struct landing) { first->place, first->address, survey->passed };
	return vec_append(&survey->landings, &landing, 1);
}

/* A leap that is shorter than a replay would gain nothing. */
static void choose_landing(const struct survey *survey, struct cf_leap *leap)
{
	u64 clear = survey->landings.count ? vec_last(&survey->landings)->passed : 0;

	vec_for_each(landing, &survey->landings) {
		if (landing->passed >= CF_MAX_REPLAY && landing->passed + RUN_UP <= clear)
			leap->spot = (struct cf_spot) {
				survey->history, landing->place, landing->address, .is_insn = true,
			};
	}
	leap->clear_until = survey->time;
}

int cf_plan_leap(const struct cf_target *target, bool backwards, struct cf_leap *leap)
{
	const struct cf_position *position = &target->position;
	struct cf_step now = cf_step_now(position);
	struct survey survey = { target, now.history, .time = now.time };
	u64 most = MAX_LEAP / position->recording->cpus.count;
	int err = 0;

	*leap = (struct cf_leap) {};
	if (position->count < CF_MAX_REPLAY || now.history != position->history)
		return 0;
	for (size_t sync = cf_place_sync(now.place);
	     sync < now.history->trace.syncs.count && survey.passed < most && !survey.is_blocked &&
	     !err; sync += backwards ? -1 : 1)
		err = survey_segment(&survey, sync);
	choose_landing(&survey, leap);
	free(survey.landings.data);
	return err;
}
