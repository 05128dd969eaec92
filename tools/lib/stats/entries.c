// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * An entry from user mode lasts until the CPU is next in user mode, which is the delay that
 * an application sees. One that interrupts the kernel lasts until it returns.
 */
#include <search.h>
#include <stdlib.h>

#include "recording/parts.h"
#include "stack/stack.h"
#include "stack/threads.h"
#include "stats/entries.h"
#include "trace/reading.h"

struct visit {
	struct cf_entry_row key;
	size_t depth;			/* of its frame; 0 once the stack has been reset */
	size_t handler_depth;		/* 0 once that has returned */
	bool is_wanted;
	bool is_from_user;
	bool lacks_cause;		/* FRED has one entry for all */
	u64 start, last_sw_timestamp;
};

struct tally {
	struct cf_entries *entries;
	void *index;			/* for tsearch(): this CPU's rows */
	const struct cf_trace *trace;
	const struct cf_flow *flow;
	struct cf_stack *stack;
	const struct cf_filter *filter;
	struct cf_stretch stretch;
	struct cf_threads threads;
	bool needs_sw_timestamps;	/* its timestamps are too far apart */
	bool in_sw_timestamp;
	struct visit open[CF_MAX_DEPTH + 1];
	size_t count;
	struct cf_entry_names *names;	/* for each function, once it is known */
};

static int compare_keys(const void *a, const void *b)
{
	const struct cf_entry_row *first = a, *second = b;

	return strcmp(first->cause, second->cause) ?:
	       compare_u64((uintptr_t)first->handler, (uintptr_t)second->handler);
}

static struct cf_entry_row *row_for(struct tally *tally, const struct cf_entry_row *key)
{
	struct cf_entry_row **known = tfind(key, &tally->index, compare_keys), *row;

	if (known)
		return *known;
	row = cf_alloc(1, sizeof(*row));
	if (!row)
		return NULL;
	*row = *key;
	if (tsearch(row, &tally->index, compare_keys))
		return row;
	free(row);
	cf_note_no_memory();
	return NULL;
}

/* @start and @end are 0 if they are not known. */
static int count_visit(struct tally *tally, const struct cf_entry_row *key, u64 start, u64 end,
		       const struct cpuflight_counts *counts)
{
	struct cf_entry_row *row = row_for(tally, key);

	if (!row)
		return -1;
	row->count++;
	if (counts)
		cf_sums_add(&row->counters, counts);
	if (!start || end < start)
		return 0;

	row->total += end - start;
	if (!row->timed++ || end - start > row->worst) {
		row->worst = end - start;
		row->worst_at = start;
	}
	return 0;
}

static int close_entry(struct tally *tally, u64 end)
{
	const struct visit *entry = &tally->open[--tally->count];
	const struct cpuflight_counts *counts = NULL;

	if (!entry->is_wanted)
		return 0;
	if (end && tally->needs_sw_timestamps)
		end = entry->last_sw_timestamp;
	if (entry->is_from_user && entry->start && end > entry->start)
		counts = cf_entry_counts(tally->trace->cpu, entry->start, end);
	return count_visit(tally, &entry->key, entry->start, end, counts);
}

static int close_to(struct tally *tally, size_t count, u64 end)
{
	int err = 0;

	while (tally->count > count && !err)
		err = close_entry(tally, end);
	return err;
}

static const struct cf_entry_names *names_of(struct tally *tally,
					     const struct cf_function *function)
{
	static const struct cf_entry_names none = { true };
	struct cf_entry_names *names;

	if (!function)
		return &none;
	names = &tally->names[function - tally->trace->functions->list.data];
	if (!names->is_known)
		*names = cf_entry_names_of(function->name);
	return names;
}

static bool is_wanted(const struct tally *tally)
{
	return tally->flow->time >= tally->stretch.from &&
	       cf_wants_thread(tally->filter, tally->threads.current);
}

static int on_detour(void *context, const struct cf_flow *flow, const struct cf_flow *back)
{
	struct tally *tally = context;
	const struct cf_entry_row key = { tally->trace->cpu->desc.cpu, "firmware" };

	if (!back || !is_wanted(tally))
		return 0;
	return count_visit(tally, &key, cf_times_detours(tally->trace) ? flow->time : 0,
			   back->time, NULL);
}

static int open_entry(struct tally *tally, const struct cf_frame *frame)
{
	bool is_arm64 = tally->trace->capture->system.arch == CPUFLIGHT_ARCH_ARM64;
	const char *cause = frame->exception ? cf_exception_name(frame->exception) :
			    frame->function ? cf_interrupt_name(frame->function->name) : NULL;
	bool is_from_user = tally->flow->kind == CF_FLOW_ENTER && !frame->from;

	if (!cause && frame->kind == CF_FRAME_SYSTEM_CALL)
		cause = is_arm64 || cf_is_fred_event(frame) ? "exception" : "system call";
	if (is_from_user && close_to(tally, 0, 0))
		return -1;
	tally->open[tally->count++] = (struct visit) {
		.key = { tally->trace->cpu->desc.cpu, cause ?: "interrupt" },
		.depth = tally->stack->depth,
		.is_wanted = is_wanted(tally),
		.is_from_user = is_from_user,
		.lacks_cause = cf_is_fred_event(frame),
		.start = tally->needs_sw_timestamps ? 0 : frame->time,
	};
	return 0;
}

/* The first that a dispatcher calls, or else the first that one inside that calls, and so on */
static int on_enter(void *context, const struct cf_frame *frame)
{
	struct tally *tally = context;
	struct visit *entry = tally->count ? &tally->open[tally->count - 1] : NULL;
	const struct cf_entry_names *names = names_of(tally, frame->function);

	if (frame->kind == CF_FRAME_INTERRUPT || frame->kind == CF_FRAME_SYSTEM_CALL)
		return open_entry(tally, frame);
	if (!entry || !entry->depth || (entry->key.handler && !entry->handler_depth))
		return 0;

	if (entry->lacks_cause && frame->function &&
	    frame->function->role == CF_ROLE_EVENT_HANDLER) {
		entry->key.cause = cf_handler_name(frame->function->name) ?: entry->key.cause;
		entry->lacks_cause = false;
	}
	if (names->cause)
		entry->key.cause = names->cause;
	if (frame->function && (names->is_system_call ||
				(frame->is_indirect &&
				 names_of(tally, frame->from_function)->dispatches))) {
		entry->key.handler = frame->function;
		entry->handler_depth = names->is_system_call ? 0 : tally->stack->depth;
	}
	return 0;
}

static int on_leave(void *context, const struct cf_frame *frame)
{
	struct tally *tally = context;
	struct visit *entry = tally->count ? &tally->open[tally->count - 1] : NULL;
	size_t depth = tally->stack->depth;

	if (entry && entry->handler_depth > depth)
		entry->handler_depth = 0;
	if (entry && entry->depth > depth && !entry->is_from_user)
		return close_entry(tally, tally->flow->time);
	return 0;
}

static int on_reset(void *context)
{
	struct tally *tally = context;

	tally->open->depth = 0;
	return close_to(tally, tally->count && tally->open->is_from_user,
			cf_is_switch(tally->trace->capture, tally->flow) ? tally->flow->time : 0);
}

/* The flow's time is that of a software timestamp once the recorder has written all of it. */
static void watch_sw_timestamps(struct tally *tally, const struct cf_flow *block)
{
	const struct cf_capture *capture = tally->trace->capture;
	struct visit *entry = tally->open;
	u64 mark = capture->system.mark.start;

	if (cf_in_recorder(capture, block->address)) {
		if (mark >= block->address && mark <= block->last)
			tally->in_sw_timestamp = tally->count == 1 && entry->is_from_user;
	} else if (tally->in_sw_timestamp) {
		tally->in_sw_timestamp = false;
		*(entry->start ? &entry->last_sw_timestamp : &entry->start) = block->time;
	}
}

static int count_flow(void *context, const struct cf_flow *flow)
{
	struct tally *tally = context;
	int err = 0;

	if (cf_is_past(&tally->stretch, flow))
		return CF_DONE;

	tally->flow = flow;
	cf_threads_step(&tally->threads, flow);
	if (flow->kind == CF_FLOW_GAP) {
		tally->entries->gaps += flow->time >= tally->stretch.from;
		tally->in_sw_timestamp = false;
		err = close_to(tally, 0, 0);
	} else if (flow->kind == CF_FLOW_LEAVE && !flow->comes_back) {
		err = close_to(tally, 0, flow->time);
	} else if (cf_is_switch(tally->trace->capture, flow)) {
		err = cf_stack_reset(tally->stack);
	} else if (flow->kind == CF_FLOW_BLOCK && tally->needs_sw_timestamps) {
		watch_sw_timestamps(tally, flow);
	}
	return err ?: cf_stack_step(tally->stack, flow);
}

static void add_row(const void *node, VISIT visit, void *context)
{
	struct tally *tally = context;

	if ((visit == postorder || visit == leaf) &&
	    vec_append(&tally->entries->rows, *(struct cf_entry_row * const *)node, 1))
		tally->trace = NULL;
}

static int count_cpu(struct tally *tally, const struct cf_trace *trace)
{
	static const struct cf_stack_listener listener = {
		on_enter, on_leave, NULL, on_reset, on_detour,
	};
	int err;

	tally->trace = trace;
	cf_threads_init(&tally->threads, trace);
	tally->needs_sw_timestamps = !cf_times_entries(trace->capture, trace->cpu);
	tally->stack = cf_stack_new(trace->functions, &listener, tally);
	err = !tally->stack ||
	      cf_trace_decode_coalesced(trace, tally->stretch.first_sync, count_flow, tally) ||
	      close_to(tally, 0, 0);

	twalk_r(tally->index, add_row, tally);
	tdestroy(tally->index, free);
	free(tally->stack);
	return err || !tally->trace ? -1 : 0;
}

static int compare_rows(const void *a, const void *b)
{
	const struct cf_entry_row *first = a, *second = b;

	return compare_u64(first->cpu, second->cpu) ?: compare_u64(second->total, first->total) ?:
	       compare_u64(second->count, first->count) ?: compare_keys(a, b);
}

struct census {
	const struct cf_scope *scope;
	struct cf_entries *entries;
};

static int count_history(const void *context, const struct cf_history *history, void *result)
{
	const struct census *census = context;
	struct tally *tally = cf_alloc(1, sizeof(*tally));
	int err;

	if (!tally)
		return -1;
	tally->entries = result;
	tally->filter = &census->scope->filter;
	tally->stretch = cf_stretch_of(census->scope, history);
	tally->names = cf_alloc(history->trace.functions->list.count, sizeof(*tally->names));
	err = tally->names ? count_cpu(tally, &history->trace) : -1;
	free(tally->names);
	free(tally);
	return err;
}

static int add_entries(void *context, void *result)
{
	const struct census *census = context;
	struct cf_entries *own = result;
	int err = vec_append(&census->entries->rows, own->rows.data, own->rows.count);

	census->entries->gaps += own->gaps;
	free(own->rows.data);
	return err;
}

int cf_count_entries(const struct cf_recording *recording, const struct cf_scope *scope,
		     struct cf_entries *entries)
{
	static const struct cf_cpu_work work = { sizeof(*entries), count_history, add_entries };
	int err;

	*entries = (struct cf_entries) {};
	err = cf_work_on_cpus(recording, &work, &(struct census) { scope, entries });
	vec_sort(&entries->rows, compare_rows);
	return err;
}
