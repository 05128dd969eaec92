// SPDX-License-Identifier: GPL-2.0-or-later
#include "recording/thread.h"
#include "trace/reading.h"

/* How far we look back for a synchronisation point that tells the thread */
#define MAX_TRIES	8

struct joining {
	cf_flow_sink *sink;
	void *context;
	int result;		/* the sink's */
	bool is_broken;		/* some flow is missing since the last that the sink had */

	/* Of the timeslice at hand */
	struct cf_threads threads;
	size_t record;
	u64 end;
	bool has_begun, has_ended;
};

/* The switch that begins the timeslice, or NULL if the trace does not go back to it */
static const struct cpuflight_switch *switch_before(struct cf_turn_on_cpu turn)
{
	const struct cf_trace *trace = &turn.history->trace;
	const struct cpuflight_switch *record;

	if (!turn.record)
		return NULL;
	record = &trace->cpu->switches.data[turn.record - 1];
	return (record->flags & CPUFLIGHT_SWITCH_PAUSE) || record->time < trace->start_time ?
	       NULL : record;
}

/* The timeslice with which a thread had left a CPU before @arrival. It has no history if none. */
static struct cf_turn_on_cpu find_turn_before(const struct cf_recording *recording,
					      const struct cpuflight_switch *arrival)
{
	vec_for_each(history, &recording->cpus) {
		const struct cf_cpu *cpu = history->trace.cpu;
		size_t i = vec_rank(&cpu->switches, time, arrival->time - 1);

		while (i-- && cpu->switches.data[i].time > history->trace.start_time) {
			const struct cpuflight_switch *record = &cpu->switches.data[i];

			if (record->prev.pid != arrival->next_pid ||
			    (record->flags & CPUFLIGHT_SWITCH_PAUSE))
				continue;
			if (record->prev_turns == arrival->next_turns &&
			    record->time < arrival->time)
				return (struct cf_turn_on_cpu) { history, i };
			break;
		}
	}
	return (struct cf_turn_on_cpu) {};
}

int cf_thread_flow_extend(struct cf_thread_flow *thread, int count)
{
	int added = 0;

	for (; added < count; added++) {
		const struct cpuflight_switch *arrival = switch_before(*vec_last(&thread->turns));
		struct cf_turn_on_cpu turn;

		/* All idle threads have one PID, and a new thread has no earlier timeslice. */
		if (!arrival || !arrival->next_pid || !arrival->next_turns)
			break;
		turn = find_turn_before(thread->recording, arrival);
		if (!turn.history)
			break;
		if (vec_append(&thread->turns, &turn, 1))
			return -1;
	}
	return added;
}

static int mend_break(struct joining *joining)
{
	static const struct cf_flow gap = { .kind = CF_FLOW_GAP, .gap = CF_GAP_MISSING_TRACE };

	if (!joining->is_broken)
		return 0;
	joining->is_broken = false;
	return joining->sink(joining->context, &gap);
}

static int join_flow(void *context, const struct cf_flow *flow)
{
	struct joining *joining = context;
	const struct cf_threads *threads = &joining->threads;

	cf_threads_step(&joining->threads, flow);
	if (flow->place >= joining->end || (threads->current && threads->next > joining->record)) {
		joining->has_ended = flow->place >= joining->end || threads->switched;
		return CF_DONE;
	}
	if (flow->kind == CF_FLOW_SYNC)
		return 0;
	if (!threads->current || threads->next != joining->record) {
		joining->is_broken |= joining->has_begun;
		return 0;
	}

	joining->is_broken |= !joining->has_begun && !threads->switched;
	joining->has_begun = true;
	joining->result = mend_break(joining) ?: joining->sink(joining->context, flow);
	return joining->result;
}

static int join_turn(struct joining *joining, struct cf_turn_on_cpu turn)
{
	const struct cf_trace *trace = &turn.history->trace;
	u64 start = turn.record ? trace->cpu->switches.data[turn.record - 1].time : 0;
	size_t first = cf_segment_at(trace, start);

	/* The switch is stamped some way into the probe, which may have begun a segment earlier. */
	for (int i = 0; i < MAX_TRIES && first && (!i || !cf_sync_finds_thread(trace, first)); i++)
		first--;

	cf_threads_init(&joining->threads, trace);
	joining->record = turn.record;
	joining->has_begun = false;
	joining->has_ended = false;
	if (cf_trace_check_start(trace, first) || cf_trace_decode(trace, first, join_flow, joining))
		return -1;
	joining->is_broken |= !joining->has_begun || !joining->has_ended;
	return 0;
}

int cf_thread_flow_read(struct cf_thread_flow *thread, cf_flow_sink *sink, void *context)
{
	struct joining joining = { sink, context };

	for (size_t i = thread->turns.count; i-- && !joining.result;) {
		thread->cpu = thread->turns.data[i].history->trace.cpu->desc.cpu;
		joining.end = i ? UINT64_MAX : thread->end;
		if (join_turn(&joining, thread->turns.data[i]))
			return -1;
	}
	return joining.result || mend_break(&joining) >= 0 ? 0 : -1;
}
