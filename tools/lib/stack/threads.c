// SPDX-License-Identifier: GPL-2.0-or-later
#include "stack/threads.h"

void cf_threads_init(struct cf_threads *threads, const struct cf_trace *trace)
{
	const struct cf_capture *capture = trace->capture;

	*threads = (struct cf_threads) {
		.trace = trace,
		.probe = cf_function_now_at(trace->functions, capture->system.switch_probe),
	};
}

const struct cpuflight_thread *cf_last_thread(const struct cf_cpu *cpu)
{
	return cpu->desc.stop_cause || cpu->switches.count ? &cpu->desc.stop_thread : NULL;
}

const struct cpuflight_thread *cf_thread_ended_by(const struct cf_cpu *cpu, size_t record)
{
	if (record < cpu->switches.count)
		return &cpu->switches.data[record].prev;
	return cf_last_thread(cpu);
}

const struct cpuflight_thread *cf_thread_at(const struct cf_cpu *cpu, u64 time)
{
	size_t next = vec_rank(&cpu->switches, time, time);

	return next || !cpu->switches.lost ? cf_thread_ended_by(cpu, next) : NULL;
}

static bool is_too_close(const struct cf_trace *trace, u64 time, size_t next)
{
	const struct cf_cpu *cpu = trace->cpu;
	u64 slack = cf_trace_slack(trace);

	return (next && time - cpu->switches.data[next - 1].time < slack &&
		!(cpu->switches.data[next - 1].flags & CPUFLIGHT_SWITCH_PAUSE)) ||
	       (next < cpu->switches.count && cpu->switches.data[next].time - time < slack);
}

bool cf_sync_finds_thread(const struct cf_trace *trace, size_t sync)
{
	u64 time = trace->syncs.data[sync].time;

	return time && !is_too_close(trace, time, vec_rank(&trace->cpu->switches, time, time));
}

/* A synchronisation point has a time, by which we find our place among the records. */
static void find_place(struct cf_threads *threads, const struct cf_flow *flow)
{
	const struct cf_cpu *cpu = threads->trace->cpu;
	const struct cpuflight_switch *records = cpu->switches.data;
	u64 time = threads->trace->syncs.data[cf_flow_sync(flow)].time;
	size_t next = vec_rank(&cpu->switches, time, time);

	if (is_too_close(threads->trace, time, next))
		return;

	/* In the midst of the probe, the switch is behind us but may not be stamped yet. */
	if (cf_function_contains(threads->probe, flow->address) &&
	    flow->address != threads->probe->address && next < cpu->switches.count &&
	    !(records[next].flags & CPUFLIGHT_SWITCH_PAUSE) &&
	    (!next || records[next].time - time < time - records[next - 1].time))
		next++;

	threads->next = next;
	if (time && (next || !cpu->switches.lost))
		threads->current = cf_thread_ended_by(cpu, next);
}

static void enter_timeslice(struct cf_threads *threads, u64 timeslice)
{
	const struct cpuflight_thread *before = threads->current;

	threads->current = NULL;
	if (timeslice && !(timeslice & CF_TIMESLICE_UNLOGGED)) {
		threads->next = timeslice - 1;
		threads->current = cf_thread_ended_by(threads->trace->cpu, threads->next);
	}
	threads->switched = threads->current && threads->current != before && threads->next;
}

void cf_threads_step_slowly(struct cf_threads *threads, const struct cf_flow *flow)
{
	const struct cf_trace *trace = threads->trace;
	const struct cpuflight_switch *record;

	if (flow->kind == CF_FLOW_SYNC) {
		threads->after_sync = true;
		return;
	}
	/* While we have kept count, the count is better than the clock. */
	if (threads->after_sync && !threads->current)
		find_place(threads, flow);
	threads->after_sync = false;

	if (flow->kind == CF_FLOW_ENTER && cf_is_filtered(trace->capture)) {
		enter_timeslice(threads, flow->timeslice);
	} else if (threads->current && threads->next < trace->cpu->switches.count) {
		record = &trace->cpu->switches.data[threads->next];

		if (flow->kind == CF_FLOW_GAP &&
		    record->time <= cf_segment_deadline(trace, cf_flow_sync(flow)))
			threads->current = NULL;
		else if (cf_is_switch(trace->capture, flow))
			threads->switched = !(record->flags & CPUFLIGHT_SWITCH_PAUSE);
		if (threads->switched)
			threads->current = cf_thread_ended_by(trace->cpu, ++threads->next);
	}
}

u64 cf_last_switch_time(const struct cf_cpu *cpu)
{
	for (size_t i = cpu->switches.count; i--;) {
		const struct cpuflight_switch *record = &cpu->switches.data[i];

		/* It may have left and come back while we were not looking. */
		if (record->flags & CPUFLIGHT_SWITCH_PAUSE)
			return 0;
		if (record->next_pid == cpu->desc.stop_thread.pid)
			return record->time;
	}
	return 0;
}

size_t cf_find_departure(const struct cf_cpu *cpu, u32 pid, u64 time)
{
	size_t record = vec_rank(&cpu->switches, time, time ?: UINT64_MAX);

	while (record && (cpu->switches.data[record - 1].prev.pid != pid ||
			  (cpu->switches.data[record - 1].flags & CPUFLIGHT_SWITCH_PAUSE)))
		record--;
	return record;
}
