// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds the calls by which the kernel made tasks runnable. */
#include <stdlib.h>

#include "flow/superblock.h"
#include "recording/parts.h"
#include "stack/contexts.h"
#include "stats/schedule.h"
#include "trace/reading.h"

struct search {
	struct cf_schedule *schedule;
	const struct cf_trace *trace;
	const struct cf_function *wakers[2];
	u64 end;
	struct cf_follower follower;
	const struct cf_flow *flow;
	size_t gap;			/* one more than the index of one that has yet to end */

	/* The call that is under way. It has interrupts off, so there is only one. */
	const struct cf_frame *frame;
	struct cf_wakeup wakeup;
	bool has_effect;
};

/* It is not one of these if the task turns out to be awake. */
static bool shows_effect(const struct cf_function *function)
{
	static const char * const prefixes[] = {
		"select_task_rq", "ttwu_", "update_rq_clock", "raw_spin_rq_lock",
		"__smp_call_single_queue",
	};

	for (size_t i = 0; function && i < ARRAY_SIZE(prefixes); i++) {
		if (cf_starts_with(function->name, prefixes[i]))
			return true;
	}
	return false;
}

/* A driver if there is one, or else the first caller that is not itself about waking */
static const struct cf_function *find_asker(const struct cf_stack *stack)
{
	const struct cf_function *asker = NULL;

	for (size_t depth = stack->depth; depth--;) {
		const struct cf_function *caller = stack->frames[depth].from_function;

		if (stack->frames[depth].kind == CF_FRAME_INTERRUPT)
			break;
		if (cf_is_driver(caller))
			return caller;
		if (!asker && caller && !strstr(caller->name, "wake"))
			asker = caller;
	}
	return asker;
}

static struct cf_wakeup begin_wakeup(const struct search *search)
{
	const struct cf_threads *threads = &search->follower.threads;
	const struct cf_cpu *cpu = search->trace->cpu;

	return (struct cf_wakeup) {
		.moment = search->flow->moment,
		.cpu = cpu->desc.cpu,
		.time_out = threads->next < cpu->switches.count ?
			    cpu->switches.data[threads->next].time : UINT64_MAX,
		.thread = threads->current,
		.context = search->flow->context,
	};
}

static void note_call(struct search *search, const struct cf_function *function)
{
	const char *name = function ? function->name : "";

	search->has_effect = search->has_effect || shows_effect(function);
	search->wakeup.preempts |= !!strstr(name, "resched_curr");
	search->wakeup.sends_ipi |= strstr(name, "smp_send_reschedule") ||
				    cf_starts_with(name, "__smp_call_single_queue");
}

static int on_enter(void *context, const struct cf_frame *frame)
{
	struct search *search = context;

	if (search->frame) {
		note_call(search, frame->function);
	} else if (frame->function && (frame->function == search->wakers[0] ||
				       frame->function == search->wakers[1])) {
		search->frame = frame;
		search->wakeup = begin_wakeup(search);
		search->wakeup.function = find_asker(search->follower.stack);
		search->wakeup.is_first = frame->function == search->wakers[1];
		search->has_effect = frame->kind == CF_FRAME_OUTER;
	}
	return 0;
}

static int on_reset(void *context)
{
	struct search *search = context;
	bool is_wakeup = search->frame && search->has_effect;

	search->frame = NULL;
	search->wakeup.moment.latest = search->flow->moment.latest;
	return is_wakeup ? vec_append(&search->schedule->wakeups, &search->wakeup, 1) : 0;
}

static int on_leave(void *context, const struct cf_frame *frame)
{
	struct search *search = context;

	return frame == search->frame ? on_reset(search) : 0;
}

/* A CPU that has paused was idle, offline or in the recorder. */
static int note_gap(struct search *search, const struct cf_flow *flow)
{
	struct cf_schedule *schedule = search->schedule;
	struct cf_wakeup gap = { { flow->time, UINT64_MAX }, .is_gap = true };

	if (search->gap && flow->kind != CF_FLOW_GAP) {
		schedule->wakeups.data[search->gap - 1].moment.latest = flow->moment.latest;
		search->gap = 0;
	}
	if (search->gap || flow->kind != CF_FLOW_GAP || flow->gap == CF_GAP_PAUSED)
		return 0;
	search->gap = schedule->wakeups.count + 1;
	return vec_append(&schedule->wakeups, &gap, 1);
}

static int search_step(void *context, const struct cf_flow *flow)
{
	struct search *search = context;

	if (flow->place >= search->end)
		return CF_DONE;
	if (cf_chain_reaches(flow, search->end))
		return cf_chain_expand(flow, true, search_step, search);
	search->flow = flow;
	cf_threads_step(&search->follower.threads, flow);
	if (flow->kind == CF_FLOW_SYNC)
		return 0;
	return cf_follower_step(&search->follower, flow) ?: note_gap(search, flow);
}

/* The @result is a schedule with nothing but this CPU's wakeups. */
static int search_cpu(const void *context, const struct cf_history *history, void *result)
{
	static const struct cf_stack_listener listener = { on_enter, on_leave, NULL, on_reset };
	const struct cf_trace *trace = &history->trace;
	struct search search = *(const struct search *)context;
	struct cf_contexts *contexts = cf_contexts_new(trace, search_step, &search);
	int err = -1;

	search.schedule = result;
	search.trace = trace;
	search.end = history->ending.place;
	search.follower.stack = cf_stack_new(trace->functions, &listener, &search);
	cf_threads_init(&search.follower.threads, trace);
	if (contexts && search.follower.stack)
		err = cf_trace_decode_chained(trace, 0, cf_contexts_step, contexts) ?:
		      cf_contexts_flush(contexts);
	cf_contexts_free(contexts);
	free(search.follower.stack);
	return err < 0 ? -1 : 0;
}

static int add_wakeups(void *context, void *result)
{
	struct search *search = context;
	struct cf_schedule *own = result;
	int err = vec_append(&search->schedule->wakeups, own->wakeups.data, own->wakeups.count);

	cf_schedule_free(own);
	return err;
}

static int compare_wakeups(const void *a, const void *b)
{
	const struct cf_wakeup *first = a, *second = b;

	return compare_u64(first->moment.earliest, second->moment.earliest) ?:
	       compare_u64(first->cpu, second->cpu) ?:
	       compare_u64(first->time_out, second->time_out);
}

int cf_find_wakeups(struct cf_schedule *schedule, const struct cf_recording *recording)
{
	static const struct cf_cpu_work work = { sizeof(*schedule), search_cpu, add_wakeups };
	struct search search = { schedule };
	u64 reach = 0;

	vec_for_each(function, &recording->decoding.functions.list) {
		if (!strcmp(function->name, "try_to_wake_up"))
			search.wakers[0] = function;
		else if (!strcmp(function->name, "wake_up_new_task"))
			search.wakers[1] = function;
	}
	if (search.wakers[0] && !cf_is_filtered(recording->capture) &&
	    cf_work_on_cpus(recording, &work, &search))
		return -1;

	vec_sort(&schedule->wakeups, compare_wakeups);
	vec_for_each(wakeup, &schedule->wakeups) {
		reach = max_u64(reach, wakeup->moment.latest);
		wakeup->reach = reach;
	}
	return 0;
}
