// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>

#include "recording/parts.h"
#include "stack/chains.h"
#include "stack/contexts.h"
#include "stats/ledger.h"
#include "trace/reading.h"

/* What is not wanted has its share of the time all the same, in the first row. */
#define UNWANTED_ROW	1

/* Inside a frame */
struct nesting {
	u32 level;			/* 1 for a function that is picked, and rising inside it */
	bool is_hidden;
};

struct counter {
	struct cf_ledger ledger;
	enum cf_count_by by;
	const struct cf_filter *filter;
	const struct cf_functions *functions;
	u32 *function_rows;		/* by their indexes */
	u8 *marks;			/* likewise, or NULL if the filter has no functions */
	bool is_nested;			/* whether code is wanted depends on its callers */
	struct nesting nestings[CF_MAX_DEPTH + 1];	/* the first is outside all frames */
	size_t depth;

	struct cf_stretch stretch;
	struct cf_follower follower;
	const struct cpuflight_thread *thread;
	bool wants_thread, is_wanted;	/* the second, in the window too */
	u32 context_rows[CF_NR_CONTEXTS];	/* for that timeslice */
	enum cf_context context;
	const struct cf_function *function;
	struct cf_bounds nameless;
	size_t links;			/* of the chain at hand */
	u64 time;			/* 0 while what passes is nobody's */
	u64 stale;			/* a time from before the CPU was last in user mode */
};

static bool is_idle(const struct counter *counter)
{
	return counter->thread && !counter->thread->pid;
}

static u8 mark_of(const struct counter *counter, const struct cf_function *function)
{
	return counter->marks[cf_function_index(counter->functions, function)];
}

static bool wants_code(const struct counter *counter, const struct cf_function *function)
{
	struct nesting nesting = counter->nestings[counter->depth];

	return !nesting.is_hidden && ((mark_of(counter, function) & CF_MARK_WANTED) ||
				      (nesting.level && nesting.level <= counter->filter->depth));
}

static u32 add_row_for(struct counter *counter, const struct cf_function *function)
{
	const struct cf_trace *trace = counter->follower.threads.trace;
	struct cf_count count = { .function = function };

	if (counter->by == CF_BY_THREAD)
		count = (struct cf_count) {
			.thread = counter->thread,
			.idle_on = is_idle(counter) ? trace->cpu->desc.cpu : 0,
			.context = counter->context,
		};
	return cf_ledger_add_row(&counter->ledger, &count);
}

static u32 row_for(void *context, const struct cf_function *function)
{
	struct counter *counter = context;
	u32 *row = &counter->context_rows[counter->context];

	if (!counter->is_wanted || (counter->marks && !wants_code(counter, function)))
		return UNWANTED_ROW;
	if (counter->by == CF_BY_FUNCTION)
		row = &counter->function_rows[cf_function_index(counter->functions, function)];
	if (!*row)
		*row = add_row_for(counter, function);
	return *row;
}

/* counter->function has just been found at @first. */
static bool has_one_name(const struct counter *counter, u64 first, u64 last)
{
	if (counter->function)
		return cf_function_contains(counter->function, last);
	return cf_bounds_contain(counter->nameless, first) &&
	       cf_bounds_contain(counter->nameless, last);
}

/* The block may run on from one function into the next. */
static int count_each_insn(struct counter *counter, const struct cf_flow *block)
{
	u64 address = block->address;

	for (unsigned int i = 0, insns; i < block->count; i += insns) {
		if (!cf_function_contains(counter->function, address))
			counter->function = cf_function_near(counter->functions, &counter->nameless,
							     address, block->moment.earliest);
		insns = has_one_name(counter, address, block->last) ? block->count - i : 1;
		address += block->sizes[i];
		if (cf_ledger_add_insns(&counter->ledger, counter->function, insns))
			return -1;
	}
	return 0;
}

static int count_block(struct counter *counter, const struct cf_flow *block)
{
	bool jumps = block->has_target && cf_piece_jumps(&block->piece, block->target);

	counter->function = block->function ?: counter->function;
	if (block->function ? cf_ledger_add_insns(&counter->ledger, block->function,
						  block->lead_insns + block->count) :
			      count_each_insn(counter, block))
		return -1;
	cf_ledger_row(&counter->ledger, counter->ledger.last_row)->of[CF_BRANCHES] +=
		block->lead_jumps + jumps;
	return 0;
}

static int count_call_of(void *context, const struct cf_function *function)
{
	struct counter *counter = context;
	u32 row = row_for(counter, function);

	if (!row)
		return -1;
	cf_ledger_row(&counter->ledger, row)->of[CF_CALLS]++;
	return 0;
}

static int count_call(void *context, const struct cf_frame *frame)
{
	struct counter *counter = context;

	if (counter->marks && counter->is_nested) {
		struct nesting outside = counter->nestings[counter->depth++];
		u8 mark = mark_of(counter, frame->function);

		counter->nestings[counter->depth] = (struct nesting) {
			mark & CF_MARK_WANTED ? 1 : outside.level + (outside.level > 0),
			outside.is_hidden || (mark & CF_MARK_HIDDEN),
		};
	}
	if (frame->kind == CF_FRAME_OUTER || frame->kind == CF_FRAME_INTERRUPT || frame->is_resumed)
		return 0;
	return count_call_of(counter, frame->function);
}

static int on_leave(void *context, const struct cf_frame *frame)
{
	struct counter *counter = context;

	counter->depth -= counter->depth > 0;
	return 0;
}

static int on_reset(void *context)
{
	struct counter *counter = context;

	counter->depth = 0;
	return 0;
}

static __always_inline void tally_superblock(void *context, const struct cf_superblock *sb,
					     u64 target)
{
	struct counter *counter = context;

	cf_ledger_tally(&counter->ledger, sb, target);
}

static int follow_block(void *context, const struct cf_flow *block)
{
	struct counter *counter = context;

	if (counter->ledger.last_link)
		counter->function = NULL;
	return cf_stack_step(counter->follower.stack, block) ?: count_block(counter, block) ?:
	       cf_ledger_make_room(&counter->ledger, counter->links);
}

static int count_chain(struct counter *counter, const struct cf_flow *chain)
{
	static const struct cf_chain_ops ops = { follow_block, tally_superblock, count_call_of };
	int result;

	counter->links = chain->nr_links;
	result = cf_ledger_expect(&counter->ledger, chain) ?:
		 cf_stack_follow_chain(counter->follower.stack, chain, &ops, counter);
	if (counter->ledger.last_link)
		counter->function = NULL;
	return result;
}

static int set_time(struct counter *counter, u64 time)
{
	bool was_stale = !counter->time && counter->stale;

	counter->time = max_u64(counter->time, time);
	/* What ran while the time was stale has no share in what passes next. */
	return was_stale ? cf_ledger_share_out(&counter->ledger, CF_TICKS, 0) : 0;
}

static int share_out_ticks(struct counter *counter, const struct cf_flow *flow, u64 ticks)
{
	struct cf_ledger *ledger = &counter->ledger;

	/* An idle CPU spends its time in the instruction that an interrupt ends. */
	if (!cf_has_blocks(flow) && is_idle(counter) && cf_ledger_share_out(ledger, CF_TICKS, 0))
		return -1;
	return cf_ledger_share_out(ledger, CF_TICKS, ticks);
}

static int pass_time(struct counter *counter, const struct cf_flow *flow)
{
	const struct cf_trace *trace = counter->follower.threads.trace;

	if (counter->time && flow->time > counter->time &&
	    share_out_ticks(counter, flow, flow->time - counter->time))
		return -1;

	if (flow->kind == CF_FLOW_GAP || flow->kind == CF_FLOW_LEAVE || flow->kind == CF_FLOW_STOP)
		counter->time = 0;
	else if (flow->kind == CF_FLOW_ENTER && !cf_times_entries(trace->capture, trace->cpu))
		counter->stale = flow->time;
	else if (counter->time || (flow->kind != CF_FLOW_SYNC && flow->time > counter->stale))
		return set_time(counter, flow->time);
	return 0;
}

static void change_thread(struct counter *counter, const struct cpuflight_thread *thread)
{
	memset(counter->context_rows, 0, sizeof(counter->context_rows));
	counter->thread = thread;
	counter->wants_thread = cf_wants_thread(counter->filter, thread);
}

/* Whatever has been tallied is first given to the rows that were its own. */
static int choose_rows(struct counter *counter, const struct cf_flow *flow)
{
	const struct cpuflight_thread *thread = counter->follower.threads.current;
	bool in_window = flow->time >= counter->stretch.from;

	if (thread == counter->thread && flow->context == counter->context &&
	    counter->is_wanted == (counter->wants_thread && in_window))
		return 0;
	if (cf_ledger_settle(&counter->ledger))
		return -1;

	if (thread != counter->thread)
		change_thread(counter, thread);
	counter->context = flow->context;
	counter->is_wanted = counter->wants_thread && in_window;
	return 0;
}

static int count_flow(void *context, const struct cf_flow *flow)
{
	struct counter *counter = context;

	if (cf_is_past(&counter->stretch, flow))
		return CF_DONE;
	if (cf_chain_reaches(flow, counter->stretch.end) ||
	    (flow->kind == CF_FLOW_CHAIN && flow->nr_blocks > CF_LEDGER_MAX_CHAIN))
		return cf_chain_expand(flow, true, count_flow, counter);

	if (pass_time(counter, flow))
		return -1;
	cf_threads_step(&counter->follower.threads, flow);
	if (choose_rows(counter, flow))
		return -1;
	if (!cf_has_blocks(flow))
		counter->function = NULL;
	counter->ledger.counts->gaps += flow->kind == CF_FLOW_GAP &&
					flow->time >= counter->stretch.from;

	if (flow->kind == CF_FLOW_CHAIN ? count_chain(counter, flow) :
	    cf_follower_step(&counter->follower, flow) ||
	    (flow->kind == CF_FLOW_BLOCK && count_block(counter, flow)))
		return -1;
	return flow->cycles ? cf_ledger_share_out(&counter->ledger, CF_CYCLES, flow->cycles) : 0;
}

static int count_cpu(struct counter *counter, const struct cf_history *history)
{
	static const struct cf_stack_listener listener = { count_call, on_leave, NULL, on_reset };
	const struct cf_trace *trace = &history->trace;
	typeof(cf_trace_decode) *decode = cf_trace_decode_chained;
	size_t first = counter->stretch.first_sync;
	struct cf_contexts *contexts = cf_contexts_new(trace, count_flow, counter);
	int err;

	/* Only these ask what a thread was inside when it went to sleep. */
	counter->is_nested = counter->filter->hidden.count || counter->filter->depth;
	if (counter->is_nested) {
		counter->follower.timeslices = history->timeslices;
		decode = cf_trace_decode_coalesced;
	}
	cf_threads_init(&counter->follower.threads, trace);
	change_thread(counter, NULL);
	counter->follower.stack = cf_stack_new(trace->functions, &listener, counter);
	if (!contexts || !counter->follower.stack)
		err = -1;
	else if (counter->by == CF_BY_FUNCTION)
		err = decode(trace, first, count_flow, counter);
	else
		err = decode(trace, first, cf_contexts_step, contexts) ?:
		      cf_contexts_flush(contexts);

	if (err >= 0)
		err = cf_ledger_share_out(&counter->ledger, CF_TICKS, 0) ?:
		      cf_ledger_share_out(&counter->ledger, CF_CYCLES, 0);
	free(counter->follower.stack);
	cf_contexts_free(contexts);
	return err < 0 ? -1 : 0;
}

/* A module that was loaded and unloaded several times has one row for each function. */
static int compare_functions(const struct cf_function *a, const struct cf_function *b)
{
	if (!a || !b)
		return compare_u64(!a, !b);
	return strcmp(a->name, b->name) ?: strcmp(a->module, b->module) ?:
	       compare_u64(a->fate, b->fate) ?: a->fate ? 0 : compare_u64(a->address, b->address);
}

static u64 pid_of(const struct cf_count *count)
{
	return count->thread ? count->thread->pid : UINT64_MAX;
}

static int compare_subjects(const void *a, const void *b)
{
	const struct cf_count *first = a, *second = b;

	return compare_functions(first->function, second->function) ?:
	       compare_u64(pid_of(first), pid_of(second)) ?:
	       compare_u64(first->idle_on, second->idle_on) ?:
	       compare_u64(first->context, second->context);
}

/* A thread that had several names keeps that of its longest timeslice. */
static int compare_for_merging(const void *a, const void *b)
{
	const struct cf_count *first = a, *second = b;

	return compare_subjects(a, b) ?: compare_u64(second->of[CF_INSNS], first->of[CF_INSNS]);
}

static int compare_busiest_first(const void *a, const void *b)
{
	const struct cf_count *first = a, *second = b;

	return compare_u64(second->of[CF_INSNS], first->of[CF_INSNS]) ?: compare_subjects(a, b);
}

static void add_up(struct cf_count *sum, const struct cf_count *count)
{
	for (int measure = 0; measure < CF_NR_MEASURES; measure++)
		sum->of[measure] += count->of[measure];
}

static void merge_rows(struct cf_counts *counts)
{
	size_t kept = 0;

	vec_sort(&counts->rows, compare_for_merging);
	vec_for_each(row, &counts->rows) {
		add_up(&counts->total, row);
		if (kept && !compare_subjects(&counts->rows.data[kept - 1], row))
			add_up(&counts->rows.data[kept - 1], row);
		else
			counts->rows.data[kept++] = *row;
	}
	counts->rows.count = kept;
	vec_sort(&counts->rows, compare_busiest_first);
}

/* What the CPUs' counts are added to */
struct census {
	struct cf_counts *counts;
	enum cf_count_by by;
	const struct cf_scope *scope;
	const struct cf_functions *functions;
	u8 *marks;
	size_t *function_rows;		/* as a counter's */
};

static int count_history(const void *context, const struct cf_history *history, void *result)
{
	const struct census *census = context;
	u32 *rows = cf_alloc(census->functions->list.count + 1, sizeof(*rows));
	struct cf_counts counts = {};
	struct counter counter = {
		.ledger = { &counts, census->functions, row_for, &counter },
		.by = census->by,
		.filter = &census->scope->filter,
		.functions = census->functions,
		.function_rows = rows,
		.marks = census->marks,
		.stretch = cf_stretch_of(census->scope, history),
	};
	int err = rows && vec_grow(&counts.rows, UNWANTED_ROW) ? 0 : -1;

	err = err ?: cf_ledger_init(&counter.ledger) ?: count_cpu(&counter, history);
	*(struct cf_counts *)result = counts;
	cf_ledger_free(&counter.ledger);
	free(rows);
	return err;
}

static int add_row(struct census *census, const struct cf_count *count)
{
	size_t *row = &census->function_rows[cf_function_index(census->functions, count->function)];

	if (census->by == CF_BY_FUNCTION && *row) {
		add_up(&census->counts->rows.data[*row - 1], count);
		return 0;
	}
	if (vec_append(&census->counts->rows, count, 1))
		return -1;
	*row = census->counts->rows.count;
	return 0;
}

static int add_counts(void *context, void *result)
{
	struct census *census = context;
	struct cf_counts *own = result;
	int err = 0;

	for (size_t i = UNWANTED_ROW; i < own->rows.count && !err; i++)
		err = add_row(census, &own->rows.data[i]);
	census->counts->gaps += own->gaps;
	free(own->rows.data);
	return err;
}

int cf_count_flow(const struct cf_recording *recording, enum cf_count_by by,
		  const struct cf_scope *scope, struct cf_counts *counts)
{
	static const struct cf_cpu_work work = { sizeof(*counts), count_history, add_counts };
	const struct cf_functions *functions = &recording->decoding.functions;
	bool needs_marks = cf_picks_functions(&scope->filter) || scope->filter.hidden.count;
	struct census census = {
		counts, by, scope, functions,
		.marks = needs_marks ? cf_mark_functions(&scope->filter, functions) : NULL,
		.function_rows = cf_alloc(functions->list.count + 1, sizeof(size_t)),
	};
	int err;

	*counts = (struct cf_counts) {};
	err = census.function_rows && (census.marks || !needs_marks) ?
	      cf_work_on_cpus(recording, &work, &census) : -1;
	merge_rows(counts);
	free(census.function_rows);
	free(census.marks);
	return err;
}
