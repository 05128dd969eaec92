// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>

#include "recording/parts.h"
#include "stack/contexts.h"
#include "stack/effects.h"
#include "stats/counts.h"
#include "trace/reading.h"

/* The instructions since the last timestamp, or since the last count of cycles */
struct backlog {
	DECLARE_VEC(rows, size_t);
	u64 insns;
};

/* How often a superblock has run since the tallies were last added to the rows */
struct tally {
	u32 runs;
	u32 ran_on;			/* to the instruction after its last */
};

/* A superblock with a tally, or else so many instructions for a row */
struct item {
	const struct cf_superblock *sb;
	u32 row, insns;
};

/* Links and blocks, so that the items take little memory, and no tally overflows */
#define MAX_TALLIED	(256 * KIB)

/* What is not wanted has its share of the time all the same, in the first row. */
#define UNWANTED_ROW	1

/* Inside a frame */
struct nesting {
	u32 level;			/* 1 for a function that is picked, and rising inside it */
	bool is_hidden;
};

/* A row is known by one more than its index, so that 0 is none. */
struct counter {
	struct cf_counts *counts;
	enum cf_count_by by;
	const struct cf_filter *filter;
	const struct cf_functions *functions;
	size_t *function_rows;		/* the last is for code with no name */
	u8 *marks;			/* likewise, or NULL if the filter has no functions */
	bool is_nested;			/* whether code is wanted depends on its callers */
	struct nesting nestings[CF_MAX_DEPTH + 1];	/* the first is outside all frames */
	size_t depth;

	struct cf_stretch stretch;
	struct cf_follower follower;
	const struct cpuflight_thread *thread;
	bool wants_thread, is_wanted;	/* the second, in the window too */
	size_t context_rows[CF_NR_CONTEXTS];	/* for that timeslice */
	enum cf_context context;
	const struct cf_function *function;
	struct cf_bounds nameless;
	size_t last_row;
	DECLARE_VEC(fresh, size_t);	/* rows whose pending instructions are in no backlog yet */
	struct tally *tallies;		/* by the superblocks' indexes */
	DECLARE_VEC(items, struct item);	/* in order, since that decides the rounding */
	size_t room;			/* that a chain needs among them */
	size_t tallied;
	const struct cf_superblock *last_link;	/* stands for @last_row, if not NULL */
	struct backlog backlogs[CF_NR_MEASURES];
	u64 time;			/* 0 while what passes is nobody's */
	u64 stale;			/* a time from before the CPU was last in user mode */
};

static struct cf_count *row_at(const struct counter *counter, size_t row)
{
	return &counter->counts->rows.data[row - 1];
}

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

/* Each list of rows has room for all of them, for a new one, and to write one past its end. */
static int reserve_row(struct counter *counter)
{
	size_t room = counter->counts->rows.count + 2;
	struct backlog *ticks = &counter->backlogs[CF_TICKS];
	struct backlog *cycles = &counter->backlogs[CF_CYCLES];

	return vec_reserve(&counter->fresh, room) ?: vec_reserve(&ticks->rows, room) ?:
	       vec_reserve(&cycles->rows, room);
}

static size_t row_for(struct counter *counter, const struct cf_function *function)
{
	const struct cf_trace *trace = counter->follower.threads.trace;
	struct cf_count count = { .function = function };
	size_t *row = &counter->context_rows[counter->context];

	if (!counter->is_wanted || (counter->marks && !wants_code(counter, function)))
		return UNWANTED_ROW;
	if (counter->by == CF_BY_FUNCTION)
		row = &counter->function_rows[cf_function_index(trace->functions, function)];
	if (*row)
		return *row;

	if (counter->by == CF_BY_THREAD)
		count = (struct cf_count) {
			.thread = counter->thread,
			.idle_on = is_idle(counter) ? trace->cpu->desc.cpu : 0,
			.context = counter->context,
		};
	if (!reserve_row(counter) && !vec_append(&counter->counts->rows, &count, 1))
		*row = counter->counts->rows.count;
	return *row;
}

/* The same by a function's index, for a count by function */
static inline size_t row_of_index(struct counter *counter, size_t index)
{
	const struct cf_functions *functions = counter->functions;
	size_t row = counter->function_rows[index];

	if (row && counter->is_wanted)
		return row;
	return row_for(counter,
		       index < functions->list.count ? &functions->list.data[index] : NULL);
}

/* Rows come in no order that a processor could predict, so this does not branch. */
static inline struct cf_count *add_insns(struct counter *counter, size_t row, u64 insns)
{
	struct cf_count *count = row_at(counter, row);

	counter->fresh.data[counter->fresh.count] = row;
	counter->fresh.count += !count->pending[CF_INSNS];
	count->pending[CF_INSNS] += insns;
	return count;
}

static int add_tally(struct counter *counter, const struct cf_superblock *sb)
{
	const struct cf_effect *effect = sb->effect;
	struct tally tally = counter->tallies[sb->index];
	u32 jumps = sb->branch == CF_BRANCH_CONDITIONAL ? tally.runs - tally.ran_on :
		    sb->branch ? tally.runs : 0;

	counter->tallies[sb->index] = (struct tally) {};
	for (size_t i = 0; i < effect->nr_shares; i++) {
		const struct cf_share *share = &effect->shares[i];
		size_t row = row_of_index(counter, share->function);
		struct cf_count *count;

		if (!row)
			return -1;
		count = add_insns(counter, row, (u64)tally.runs * share->insns);
		count->of[CF_CALLS] += (u64)tally.runs * share->calls;
		count->of[CF_BRANCHES] += (u64)tally.runs * share->jumps +
					  (i == effect->last_share ? jumps : 0);
	}
	return 0;
}

static int add_items(struct counter *counter)
{
	const struct cf_effect *last = counter->last_link ? counter->last_link->effect : NULL;

	vec_for_each(item, &counter->items) {
		if (!item->sb)
			add_insns(counter, item->row, item->insns);
		else if (add_tally(counter, item->sb))
			return -1;
	}
	if (last)
		counter->last_row = row_of_index(counter, last->shares[last->last_share].function);
	counter->items.count = 0;
	counter->tallied = 0;
	counter->last_link = NULL;
	return 0;
}

static void add_to_backlogs(struct counter *counter)
{
	vec_for_each(row, &counter->fresh) {
		struct cf_count *count = row_at(counter, *row);
		u64 insns = count->pending[CF_INSNS];

		count->of[CF_INSNS] += insns;
		count->pending[CF_INSNS] = 0;
		for (int measure = CF_TICKS; measure <= CF_CYCLES; measure++) {
			struct backlog *backlog = &counter->backlogs[measure];

			backlog->insns += insns;
			backlog->rows.data[backlog->rows.count] = *row;
			backlog->rows.count += !count->pending[measure];
			count->pending[measure] += insns;
		}
	}
	counter->fresh.count = 0;
}

/* By their shares of the instructions. With none, it goes to the last one. */
static void share_out(struct counter *counter, enum cf_measure measure, u64 amount)
{
	struct backlog *backlog = &counter->backlogs[measure];

	add_to_backlogs(counter);
	vec_for_each(row, &backlog->rows) {
		struct cf_count *count = row_at(counter, *row);
		u64 share = cf_scale(amount, count->pending[measure], backlog->insns);

		count->of[measure] += share;
		amount -= share;
		backlog->insns -= count->pending[measure];
		count->pending[measure] = 0;
	}
	backlog->rows.count = 0;
	if (counter->last_row)
		row_at(counter, counter->last_row)->of[measure] += amount;
}

/* So many instructions of counter->function */
static int count_insns(struct counter *counter, unsigned int insns)
{
	counter->last_row = row_for(counter, counter->function);
	if (!counter->last_row)
		return -1;
	if (!counter->items.count) {
		add_insns(counter, counter->last_row, insns);
		return 0;
	}
	counter->last_link = NULL;
	counter->tallied++;
	return vec_append(&counter->items, (&(struct item) { NULL, counter->last_row, insns }), 1);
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
		if (count_insns(counter, insns))
			return -1;
	}
	return 0;
}

static int count_block(struct counter *counter, const struct cf_flow *block)
{
	bool jumps = block->has_target && cf_piece_jumps(&block->piece, block->target);

	counter->function = block->function ?: counter->function;
	if (block->function ? count_insns(counter, block->lead_insns + block->count) :
			      count_each_insn(counter, block))
		return -1;
	row_at(counter, counter->last_row)->of[CF_BRANCHES] += block->lead_jumps + jumps;
	return 0;
}

static int count_call(void *context, const struct cf_frame *frame)
{
	struct counter *counter = context;
	size_t row;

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
	row = row_for(counter, frame->function);
	if (!row)
		return -1;
	row_at(counter, row)->of[CF_CALLS]++;
	return 0;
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
	struct tally *tally = &counter->tallies[sb->index];

	counter->items.data[counter->items.count].sb = sb;
	counter->items.count += !tally->runs++;
	tally->ran_on += target == sb->end;
	counter->last_link = sb;
}

static int count_tail_call(void *context, const struct cf_function *function)
{
	struct counter *counter = context;
	size_t row = row_of_index(counter, cf_function_index(counter->functions, function));

	if (!row)
		return -1;
	row_at(counter, row)->of[CF_CALLS]++;
	return 0;
}

static int follow_block(void *context, const struct cf_flow *block)
{
	struct counter *counter = context;

	if (counter->last_link)
		counter->function = NULL;
	return cf_stack_step(counter->follower.stack, block) ?: count_block(counter, block) ?:
	       vec_reserve(&counter->items, counter->room);
}

static int count_chain(struct counter *counter, const struct cf_flow *chain)
{
	static const struct cf_chain_ops ops = { follow_block, tally_superblock, count_tail_call };
	int result;

	counter->tallied += chain->nr_links;
	counter->room = min_u64(chain->nr_links, CF_MAX_SUPERBLOCKS) + 1;
	result = vec_reserve(&counter->items, counter->room) ?:
		 cf_stack_follow_chain(counter->follower.stack, chain, &ops, counter);
	if (counter->last_link)
		counter->function = NULL;
	return result;
}

static void set_time(struct counter *counter, u64 time)
{
	/* What ran while the time was stale has no share in what passes next. */
	if (!counter->time && counter->stale)
		share_out(counter, CF_TICKS, 0);
	counter->time = max_u64(counter->time, time);
}

static bool may_pass_time(const struct counter *counter, const struct cf_flow *flow)
{
	return flow->time > (counter->time ?: counter->stale);
}

static void pass_time(struct counter *counter, const struct cf_flow *flow)
{
	const struct cf_trace *trace = counter->follower.threads.trace;
	u64 ticks = counter->time && flow->time > counter->time ? flow->time - counter->time : 0;

	/* An idle CPU spends its time in the instruction that an interrupt ends. */
	if (ticks && !cf_has_blocks(flow) && counter->last_row && is_idle(counter)) {
		row_at(counter, counter->last_row)->of[CF_TICKS] += ticks;
		share_out(counter, CF_TICKS, 0);
	} else if (ticks) {
		share_out(counter, CF_TICKS, ticks);
	}

	if (flow->kind == CF_FLOW_GAP || flow->kind == CF_FLOW_LEAVE || flow->kind == CF_FLOW_STOP)
		counter->time = 0;
	else if (flow->kind == CF_FLOW_ENTER && !cf_times_entries(trace->capture, trace->cpu))
		counter->stale = flow->time;
	else if (counter->time || (flow->kind != CF_FLOW_SYNC && flow->time > counter->stale))
		set_time(counter, flow->time);
}

static void change_thread(struct counter *counter, const struct cpuflight_thread *thread)
{
	memset(counter->context_rows, 0, sizeof(counter->context_rows));
	counter->thread = thread;
	counter->wants_thread = cf_wants_thread(counter->filter, thread);
}

static int count_flow(void *context, const struct cf_flow *flow)
{
	struct counter *counter = context;
	bool is_wanted;

	if (cf_is_past(&counter->stretch, flow))
		return CF_DONE;
	if (cf_chain_reaches(flow, counter->stretch.end))
		return cf_chain_expand(flow, true, count_flow, counter);
	if ((may_pass_time(counter, flow) || counter->tallied > MAX_TALLIED) && add_items(counter))
		return -1;

	pass_time(counter, flow);
	cf_threads_step(&counter->follower.threads, flow);
	if (counter->thread != counter->follower.threads.current)
		change_thread(counter, counter->follower.threads.current);
	is_wanted = counter->wants_thread && flow->time >= counter->stretch.from;
	if (is_wanted != counter->is_wanted && add_items(counter))
		return -1;
	counter->is_wanted = is_wanted;
	counter->context = flow->context;
	if (!cf_has_blocks(flow))
		counter->function = NULL;
	counter->counts->gaps += flow->kind == CF_FLOW_GAP && flow->time >= counter->stretch.from;

	if (flow->kind == CF_FLOW_CHAIN ? count_chain(counter, flow) :
	    cf_follower_step(&counter->follower, flow) ||
	    (flow->kind == CF_FLOW_BLOCK && count_block(counter, flow)))
		return -1;
	if (flow->cycles && add_items(counter))
		return -1;
	if (flow->cycles)
		share_out(counter, CF_CYCLES, flow->cycles);
	return 0;
}

static int count_cpu(struct counter *counter, const struct cf_history *history)
{
	static const struct cf_stack_listener listener = { count_call, on_leave, NULL, on_reset };
	const struct cf_trace *trace = &history->trace;
	size_t first = counter->stretch.first_sync;
	struct cf_contexts *contexts = cf_contexts_new(trace, count_flow, counter);
	int err;

	/* Only these ask what a thread was inside when it went to sleep. */
	counter->is_nested = counter->filter->hidden.count || counter->filter->depth;
	if (counter->is_nested)
		counter->follower.timeslices = history->timeslices;
	cf_threads_init(&counter->follower.threads, trace);
	change_thread(counter, NULL);
	counter->follower.stack = cf_stack_new(trace->functions, &listener, counter);
	if (!contexts || !counter->follower.stack || !counter->tallies || reserve_row(counter))
		err = -1;
	else if (counter->by == CF_BY_FUNCTION)
		err = cf_read_rest(&(struct cf_reading) {
			trace, first, count_flow, counter,
			.coalesce = true, .keeps_chains = !counter->is_nested,
		});
	else
		err = cf_trace_decode_coalesced(trace, first, cf_contexts_step, contexts) ?:
		      cf_contexts_flush(contexts);

	if (err >= 0)
		err = add_items(counter);
	share_out(counter, CF_TICKS, 0);
	share_out(counter, CF_CYCLES, 0);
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
	struct cf_counts counts = {};
	struct counter counter = {
		.counts = &counts,
		.by = census->by,
		.filter = &census->scope->filter,
		.functions = census->functions,
		.function_rows = cf_alloc(census->functions->list.count + 1, sizeof(size_t)),
		.tallies = cf_alloc(CF_MAX_SUPERBLOCKS, sizeof(struct tally)),
		.marks = census->marks,
		.stretch = cf_stretch_of(census->scope, history),
	};
	int err = counter.function_rows && vec_grow(&counts.rows, UNWANTED_ROW) ?
		  count_cpu(&counter, history) : -1;

	*(struct cf_counts *)result = counts;
	for (int measure = 0; measure < CF_NR_MEASURES; measure++)
		free(counter.backlogs[measure].rows.data);
	free(counter.fresh.data);
	free(counter.items.data);
	free(counter.tallies);
	free(counter.function_rows);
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
	      cf_for_each_cpu(recording, &work, &census) : -1;
	merge_rows(counts);
	free(census.function_rows);
	free(census.marks);
	return err;
}
