// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Gives a sink a trace's flow, in order. In a long reading several threads decode, a segment
 * each. The segment's number is the thread's ticket. It calls the sink itself when that number
 * comes up, so flow is never copied or queued, and the sink needs no lock.
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>

#include "base/progress.h"
#include "capture/clock.h"
#include "flow/superblock.h"
#include "trace/reading.h"

/* The sink has the time of one, which more than these would only wait for. */
#define MAX_THREADS	8

/* Most readings want no more segments than these, and are not worth a thread. */
#define SERIAL_SEGMENTS	16

/*
 * A ticket comes up sooner than a sleeping thread would wake, as a rule, so a thread first spins.
 * It must not yield: on a busy machine, that gives away a timeslice for each segment.
 */
#define SPIN_NS		100000

/*
 * A longer wait means that the ticket's holder has lost its CPU, or that the sink is slow.
 * If such waits are this share of the time, a thread gives up. Fewer are then faster.
 */
#define LONG_WAIT_NS	1000000
#define LONG_WAIT_SHARE	4
#define MIN_TRIAL_NS	40000000

/* What Linux maps of a file round a page that is touched */
#define FAULT_AROUND	(64 * KIB)

/* A sink may look into other parts of the recording, which is no progress. */
static _Thread_local unsigned int nesting;

struct workers {
	struct cf_reading *reading;
	pthread_mutex_t lock;
	pthread_cond_t ticket_changed;
	size_t count;			/* of threads that have not given up */
	u64 since, long_waits;		/* since that count last changed, in nanoseconds */
	size_t unclaimed;		/* the first segment that no thread has */
	size_t ticket;			/* the segment whose thread may use what follows */
	int result;
	char cause[CF_ERROR_SIZE];
};

struct job {
	struct cf_reading *reading;
	size_t sync;
	struct workers *workers;	/* NULL if it is the only job */
	bool has_begun;
};

/*
 * In a filtered trace, a timestamp follows each record of a switch. The first entry after it is
 * at least this far from the next record, and its clock may be a little behind the CPU's.
 */
#define STAMP_SLACK_NS	100

/* How many records of switches came before a timestamp */
static size_t records_before(const struct cf_trace *trace, u64 time)
{
	u64 slack = cf_ticks_in(trace->capture, STAMP_SLACK_NS);

	return vec_rank(&trace->cpu->switches, time, time + min_u64(slack, UINT64_MAX - time));
}

static u64 timeslice_at(const struct cf_reading *reading, u64 time)
{
	const struct cf_trace *trace = reading->trace;
	size_t before = records_before(trace, time);

	if (time <= reading->doubted)
		return 0;
	return before || !trace->cpu->switches.lost ? before + 1 : CF_TIMESLICE_UNLOGGED | time;
}

/* The recorder stops outside the filter, which leaves no packet. Each start begins a segment. */
static bool ends_in_pause(const struct cf_trace *trace, size_t sync)
{
	const struct cf_sync *at = &trace->syncs.data[sync];

	if (!cf_is_filtered(trace->capture) || !cf_trace_leads_on(trace, sync) ||
	    !trace->start_time)
		return false;
	for (size_t i = records_before(trace, max_u64(at->moment.earliest, trace->start_time)),
	     end = records_before(trace, at[1].moment.latest); i < end; i++) {
		if (trace->cpu->switches.data[i].flags & CPUFLIGHT_SWITCH_PAUSE)
			return true;
	}
	return false;
}

/* Gives the flow its place. Consecutive gaps with one cause become one gap. */
static inline int relay_flow(struct cf_reading *reading, struct cf_flow *flow)
{
	flow->place = reading->place++;
	reading->time = flow->time;
	if (flow->kind == CF_FLOW_ENTER && cf_is_filtered(reading->trace->capture))
		flow->timeslice = timeslice_at(reading, flow->time);
	if (flow->kind == CF_FLOW_GAP) {
		if (flow->gap == CF_GAP_OVERFLOW || flow->gap == CF_GAP_GUEST)
			reading->doubted = flow->time;
		if (flow->gap == CF_GAP_MISSING_TRACE && reading->near_wrap_point)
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

static bool holds_ticket(const struct job *job)
{
	return __atomic_load_n(&job->workers->ticket, __ATOMIC_ACQUIRE) == job->sync;
}

static void wait_for_ticket(const struct job *job)
{
	struct workers *workers = job->workers;
	u64 start = cf_now_ns(), waited = 0;

	while (!holds_ticket(job) && waited < SPIN_NS)
		waited = cf_now_ns() - start;
	pthread_mutex_lock(&workers->lock);
	while (!holds_ticket(job))
		pthread_cond_wait(&workers->ticket_changed, &workers->lock);
	waited = cf_now_ns() - start;
	if (waited > LONG_WAIT_NS)
		workers->long_waits += waited;
	pthread_mutex_unlock(&workers->lock);
}

static int job_begin(struct job *job)
{
	struct cf_reading *reading = job->reading;
	const struct cf_trace *trace;
	const struct cf_sync *at;
	size_t size;

	job->has_begun = true;
	if (job->workers)
		wait_for_ticket(job);
	if (job->workers && job->workers->result)
		return CF_DONE;

	trace = reading->trace;
	at = &trace->syncs.data[job->sync];
	reading->sync = job->sync + 1;
	reading->doubted = 0;
	reading->place = (u64)job->sync << CF_PLACE_SHIFT;
	reading->near_wrap_point = at->torn || (cf_trace_leads_on(trace, job->sync) && at[1].torn);
	size = cf_trace_segment(trace, job->sync).size;
	if (nesting == 1)
		cf_progress_add(size);
	cf_decoding_touch(trace->decoding, size + FAULT_AROUND);
	return relay_flow(reading, &(struct cf_flow) { .kind = CF_FLOW_SYNC, .time = at->time });
}

static inline int relay_chain(struct cf_reading *reading, struct cf_flow *flow)
{
	flow->place = reading->place;
	reading->place += flow->nr_blocks;
	reading->time = flow->time;
	reading->in_gap = false;
	if (reading->keeps_chains)
		return reading->sink(reading->context, flow);
	return reading->coalesce ? cf_chain_expand(flow, true, reading->sink, reading->context) :
				   cf_chain_expand(flow, false, reading->sink, reading->context);
}

static int relay_flows(void *context, struct cf_flow *flows, size_t count)
{
	struct job *job = context;
	struct cf_reading *reading = job->reading;
	int result = job->has_begun ? 0 : job_begin(job);

	for (size_t i = 0; i < count && !result; i++)
		result = flows[i].kind == CF_FLOW_CHAIN ?
			 relay_chain(reading, &flows[i]) :
			 relay_flow(reading, &flows[i]);
	return result;
}

/* Its ticket has come up when it returns, whatever the result. */
static int job_run(struct job *job)
{
	const struct cf_trace *trace = job->reading->trace;
	int result;

	nesting++;
	result = job->workers ? 0 : job_begin(job);
	result = result ?: trace->protocol->decode(trace, job->sync, relay_flows, job);
	if (!job->has_begun)
		result = job_begin(job) ?: result;
	nesting--;
	if (!result && trace->syncs.data[job->sync].torn)
		return relay_gap(job->reading, CF_GAP_NEVER_STOPPED);
	if (!result && ends_in_pause(trace, job->sync))
		return relay_gap(job->reading, CF_GAP_PAUSED);
	return result;
}

int cf_read_segment(struct cf_reading *reading)
{
	const struct cf_trace *trace = reading->trace;
	struct job job = { reading, reading->sync++ };

	if (trace->bytes.size && !trace->syncs.count)
		return relay_gap(reading, cf_was_stopped(trace) ? CF_GAP_NO_SYNC :
								  CF_GAP_NEVER_STOPPED) ?: CF_DONE;
	return job.sync < trace->syncs.count ? job_run(&job) : CF_DONE;
}

static bool worker_gives_up(struct workers *workers)
{
	u64 now = cf_now_ns();

	if (workers->count == 1 || workers->long_waits / (workers->count - 1) * LONG_WAIT_SHARE <
				   max_u64(now - workers->since, MIN_TRIAL_NS))
		return false;
	workers->count--;
	workers->since = now;
	workers->long_waits = 0;
	return true;
}

static void *worker_main(void *context)
{
	struct workers *workers = context;

	pthread_mutex_lock(&workers->lock);
	workers->count++;
	while (!workers->result && workers->unclaimed < workers->reading->trace->syncs.count &&
	       !worker_gives_up(workers)) {
		struct job job = { workers->reading, workers->unclaimed++, workers };
		int result;

		pthread_mutex_unlock(&workers->lock);
		result = job_run(&job);
		pthread_mutex_lock(&workers->lock);

		if (result && !workers->result) {
			workers->result = result;
			snprintf(workers->cause, sizeof(workers->cause), "%s", cf_error());
		}
		__atomic_store_n(&workers->ticket, job.sync + 1, __ATOMIC_RELEASE);
		pthread_cond_broadcast(&workers->ticket_changed);
	}
	pthread_mutex_unlock(&workers->lock);
	return NULL;
}

static int read_in_parallel(struct cf_reading *reading)
{
	struct workers workers = {
		reading, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
		.since = cf_now_ns(), .unclaimed = reading->sync, .ticket = reading->sync,
	};
	pthread_t threads[MAX_THREADS - 1];
	size_t wanted = 0, count = 0;
	cpu_set_t cpus;

	if (!sched_getaffinity(0, sizeof(cpus), &cpus))
		wanted = min_u64(CPU_COUNT(&cpus) - 1, ARRAY_SIZE(threads));
	while (count < wanted && !pthread_create(&threads[count], NULL, worker_main, &workers))
		count++;
	worker_main(&workers);
	while (count)
		pthread_join(threads[--count], NULL);
	return workers.result < 0 ? cf_fail("%s", workers.cause) : workers.result ?: CF_DONE;
}

int cf_read_rest(struct cf_reading *reading)
{
	int result = 0;

	for (size_t done = 0; !result && (nesting || done < SERIAL_SEGMENTS); done++)
		result = cf_read_segment(reading);
	return result ?: read_in_parallel(reading);
}

int cf_trace_decode(const struct cf_trace *trace, size_t first, cf_flow_sink *sink, void *context)
{
	return cf_read_rest(&(struct cf_reading) { trace, first, sink, context }) < 0 ? -1 : 0;
}

int cf_trace_decode_coalesced(const struct cf_trace *trace, size_t first, cf_flow_sink *sink,
			      void *context)
{
	struct cf_reading reading = { trace, first, sink, context, .coalesce = true };

	return cf_read_rest(&reading) < 0 ? -1 : 0;
}
