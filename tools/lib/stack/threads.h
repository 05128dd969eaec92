/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Which thread a CPU's flow belongs to. The recorder's probe is itself in the
 * flow, once for each record that it wrote, so the two match up exactly however
 * coarse the timestamps are. A filtered trace lacks the probe, and there each
 * entry says which timeslice it is in.
 */
#ifndef CF_STACK_THREADS_H
#define CF_STACK_THREADS_H

#include "trace/trace.h"

struct cf_threads {
	const struct cf_trace *trace;
	const struct cf_function *probe;
	size_t next;				/* the record that will end this timeslice */
	bool after_sync;
	bool switched;				/* the last flow is record @next - 1's first */
	const struct cpuflight_thread *current;	/* NULL if not known */
};

static inline bool cf_is_switch(const struct cf_capture *capture, const struct cf_flow *flow)
{
	return flow->kind == CF_FLOW_BLOCK && flow->address == capture->system.switch_probe;
}

/**
 * cf_threads_init() - start following a CPU's threads, with none known
 * @threads: the state
 * @trace: the CPU's trace
 */
void cf_threads_init(struct cf_threads *threads, const struct cf_trace *trace);

void cf_threads_step_slowly(struct cf_threads *threads, const struct cf_flow *flow);

/* Makes threads->current the thread of @flow. */
static inline void cf_threads_step(struct cf_threads *threads, const struct cf_flow *flow)
{
	threads->switched = false;
	if (flow->kind != CF_FLOW_BLOCK || threads->after_sync ||
	    cf_is_switch(threads->trace->capture, flow))
		cf_threads_step_slowly(threads, flow);
}

/* Whether a decoding that starts there will know its thread */
bool cf_sync_finds_thread(const struct cf_trace *trace, size_t sync);

/**
 * cf_last_thread() - find the thread that was running at the end
 * @cpu: the CPU
 *
 * Return: the thread, or NULL if that is not on record.
 */
const struct cpuflight_thread *cf_last_thread(const struct cf_cpu *cpu);

/* The thread whose turn a record of the log ends; past the last record, cf_last_thread() */
const struct cpuflight_thread *cf_thread_ended_by(const struct cf_cpu *cpu, size_t record);

/* The thread that a CPU was running at a time of the recorder's, or NULL if it is not on record */
const struct cpuflight_thread *cf_thread_at(const struct cf_cpu *cpu, u64 time);

/**
 * cf_last_switch_time() - find when a CPU's last thread came on to it
 * @cpu: the CPU
 *
 * Return: the time, or 0 if that is not on record.
 */
u64 cf_last_switch_time(const struct cf_cpu *cpu);

/* The index of the switch by which a thread last left a CPU before any @time, plus one; or 0 */
size_t cf_find_departure(const struct cf_cpu *cpu, u32 pid, u64 time);

#endif
