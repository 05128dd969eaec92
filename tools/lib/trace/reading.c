// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Gives a sink a trace's flow, in order. On a long way several threads decode, a segment
 * each. A thread calls the sink itself when its turn comes, so flow is never copied or
 * queued, and the sink needs no lock.
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>

#include "base/progress.h"
#include "flow/superblock.h"
#include "trace/reading.h"

/* The sink has the time of one, which more than these would only wait for. */
#define MAX_THREADS	8

/* Most readings want no more segments than these, and are not worth a thread. */
#define SHORT_WAY	16

/* A turn comes sooner than a sleeping thread would wake, as a rule. */
#define MAX_YIELDS	1000

/* What Linux maps of a file round a page that is touched */
#define FAULT_AROUND	(64 * KIB)

/* A sink may look into other parts of the recording, which is no progress. */
static _Thread_local unsigned int nesting;

struct team {
	struct cf_reading *reading;
	pthread_mutex_t lock;
	pthread_cond_t turn_has_passed;
	size_t unclaimed;		/* the first segment that no thread has */
	size_t turn;			/* the segment whose thread may use what follows */
	int result;
	char cause[CF_ERROR_SIZE];
};

struct leg {
	struct cf_reading *reading;
	size_t sync;
	struct team *team;		/* NULL if it has no turn to wait for */
	bool has_begun;
};

/* Gives it its place, and makes one gap of a run of them. */
static inline int relay_flow(struct cf_reading *reading, struct cf_flow *flow)
{
	flow->place = reading->place++;
	reading->time = flow->time;
	if (flow->kind == CF_FLOW_GAP) {
		if (flow->gap == CF_GAP_MISSING_TRACE && reading->near_seam)
			flow->gap = CF_GAP_NEVER_STOPPED;
		if (reading->in_gap && flow->gap == reading->gap)
			return 0;
		reading->gap = flow->gap;
	}
	if (flow->kind != CF_FLOW_SYNC)
		reading->in_gap = flow->kind == CF_FLOW_GAP;
	return reading->sink(reading->context, flow);
}

static int relay_gap(struct cf_reading *reading, enum cf_gap gap)
{
	return relay_flow(reading, &(struct cf_flow) {
		.kind = CF_FLOW_GAP, .gap = gap, .time = reading->time,
	});
}

static bool is_turn_of(const struct leg *leg)
{
	return __atomic_load_n(&leg->team->turn, __ATOMIC_ACQUIRE) == leg->sync;
}

static void wait_for_turn(const struct leg *leg)
{
	struct team *team = leg->team;

	for (int i = 0; i < MAX_YIELDS && !is_turn_of(leg); i++)
		sched_yield();
	pthread_mutex_lock(&team->lock);
	while (!is_turn_of(leg))
		pthread_cond_wait(&team->turn_has_passed, &team->lock);
	pthread_mutex_unlock(&team->lock);
}

static int begin_leg(struct leg *leg)
{
	struct cf_reading *reading = leg->reading;
	const struct cf_trace *trace;
	const struct cf_sync *at;
	size_t size;

	leg->has_begun = true;
	if (leg->team)
		wait_for_turn(leg);
	if (leg->team && leg->team->result)
		return CF_DONE;

	trace = reading->trace;
	at = &trace->syncs.data[leg->sync];
	reading->sync = leg->sync + 1;
	reading->place = (u64)leg->sync << CF_PLACE_SHIFT;
	reading->near_seam = at->torn || (cf_trace_leads_on(trace, leg->sync) && at[1].torn);
	size = cf_trace_segment(trace, leg->sync).size;
	if (nesting == 1)
		cf_progress_add(size);
	cf_decoding_touch(trace->decoding, size + FAULT_AROUND);
	return relay_flow(reading, &(struct cf_flow) { .kind = CF_FLOW_SYNC, .time = at->time });
}

static inline int relay_run(struct cf_reading *reading, struct cf_flow *run)
{
	run->place = reading->place;
	reading->place += run->run->nr_blocks;
	reading->time = run->time;
	reading->in_gap = false;
	return reading->skims ? cf_unfold(run, true, reading->sink, reading->context) :
				cf_unfold(run, false, reading->sink, reading->context);
}

static int relay_flows(void *context, struct cf_flow *flows, size_t count)
{
	struct leg *leg = context;
	struct cf_reading *reading = leg->reading;
	int result = leg->has_begun ? 0 : begin_leg(leg);

	for (size_t i = 0; i < count && !result; i++)
		result = flows[i].kind == CF_FLOW_RUN ? relay_run(reading, &flows[i]) :
							relay_flow(reading, &flows[i]);
	return result;
}

/* It has the turn when it returns, whatever the result. */
static int run_leg(struct leg *leg)
{
	const struct cf_trace *trace = leg->reading->trace;
	int result;

	nesting++;
	result = leg->team ? 0 : begin_leg(leg);
	result = result ?: trace->protocol->decode(trace, leg->sync, relay_flows, leg);
	if (!leg->has_begun)
		result = begin_leg(leg) ?: result;
	nesting--;
	if (result || !trace->syncs.data[leg->sync].torn)
		return result;
	return relay_gap(leg->reading, CF_GAP_NEVER_STOPPED);
}

int cf_read_segment(struct cf_reading *reading)
{
	const struct cf_trace *trace = reading->trace;
	struct leg leg = { reading, reading->sync++ };

	if (trace->bytes.size && !trace->syncs.count)
		return relay_gap(reading, cf_was_stopped(trace) ? CF_GAP_NO_SYNC :
								  CF_GAP_NEVER_STOPPED) ?: CF_DONE;
	return leg.sync < trace->syncs.count ? run_leg(&leg) : CF_DONE;
}

static void *take_part(void *context)
{
	struct team *team = context;

	pthread_mutex_lock(&team->lock);
	while (!team->result && team->unclaimed < team->reading->trace->syncs.count) {
		struct leg leg = { team->reading, team->unclaimed++, team };
		int result;

		pthread_mutex_unlock(&team->lock);
		result = run_leg(&leg);
		pthread_mutex_lock(&team->lock);

		if (result && !team->result) {
			team->result = result;
			snprintf(team->cause, sizeof(team->cause), "%s", cf_error());
		}
		__atomic_store_n(&team->turn, leg.sync + 1, __ATOMIC_RELEASE);
		pthread_cond_broadcast(&team->turn_has_passed);
	}
	pthread_mutex_unlock(&team->lock);
	return NULL;
}

static int read_as_team(struct cf_reading *reading)
{
	struct team team = {
		reading, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
		.unclaimed = reading->sync, .turn = reading->sync,
	};
	pthread_t helpers[MAX_THREADS - 1];
	size_t wanted = 0, count = 0;
	cpu_set_t cpus;

	if (!sched_getaffinity(0, sizeof(cpus), &cpus))
		wanted = min_u64(CPU_COUNT(&cpus) - 1, ARRAY_SIZE(helpers));
	while (count < wanted && !pthread_create(&helpers[count], NULL, take_part, &team))
		count++;
	take_part(&team);
	while (count)
		pthread_join(helpers[--count], NULL);
	return team.result < 0 ? cf_fail("%s", team.cause) : team.result ?: CF_DONE;
}

int cf_read_rest(struct cf_reading *reading)
{
	int result = 0;

	for (size_t done = 0; !result && (nesting || done < SHORT_WAY); done++)
		result = cf_read_segment(reading);
	return result ?: read_as_team(reading);
}

int cf_trace_decode(const struct cf_trace *trace, size_t first, cf_flow_sink *sink, void *context)
{
	return cf_read_rest(&(struct cf_reading) { trace, first, sink, context }) < 0 ? -1 : 0;
}

int cf_trace_skim(const struct cf_trace *trace, size_t first, cf_flow_sink *sink, void *context)
{
	struct cf_reading reading = { trace, first, sink, context, .skims = true };

	return cf_read_rest(&reading) < 0 ? -1 : 0;
}
