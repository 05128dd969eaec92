// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Continues and steps, in either direction, as far as a breakpoint or a watchpoint.
 *
 * To leave a breakpoint, gdb takes it out and steps that thread alone, and must then hear of no
 * other. But in a recording the other CPUs cannot stand still. So such a step notes what it has
 * skipped, and a continue that follows it begins by searching that.
 */
#include "code/a64.h"
#include "gdb/target.h"

/* In steps */
#define CTRL_C_PERIOD	BIT(16)

struct run {
	struct cf_target *target;
	struct cf_position *position;
	bool backwards;
	bool watches_reads, watches_writes;
	bool counts_unplaced;
	u32 only;		/* the one task that may stop, or 0 for any */
	u64 steps;
};

static struct run begin_run(struct cf_target *target, bool backwards)
{
	struct run run = { target, &target->position, backwards };

	vec_for_each(point, &target->points) {
		run.watches_reads |= point->kind >= CF_WATCH_READS;
		run.watches_writes |= point->kind >= CF_WATCH_WRITES &&
				      point->kind != CF_WATCH_READS;
	}
	target->stop = (struct cf_stop) {};
	return run;
}

static void stop_at(struct run *run, size_t step, enum cf_stop_cause cause)
{
	struct cf_step found = cf_replay_step(run->position->replay, step);

	run->position->now = step;
	run->target->stop.cause = cause;
	run->target->stop.task = cf_task_id(&found);
}

static bool hits_breakpoint(struct run *run, size_t step)
{
	struct cf_step found = cf_replay_step(run->position->replay, step);
	const struct cf_point *point = cf_breakpoint_at(run->target, found.address);

	if (!point || found.kind != CF_STEP_INSN)
		return false;
	run->target->stop.point = *point;
	stop_at(run, step, CF_STOP_POINT);
	return true;
}

static bool is_watched(struct run *run, const struct cf_data_access *access)
{
	struct cf_target *target = run->target;
	bool has_size = cf_is_given(target, access->size);
	u64 address = access->address.bits, size = has_size ? access->size.bits : 1;

	if (!(access->is_store ? run->watches_writes : run->watches_reads) || !size)
		return false;
	if (run->counts_unplaced && (!cf_is_given(target, access->address) || !has_size))
		target->stop.unplaced++;
	if (!cf_is_given(target, access->address))
		return false;

	vec_for_each(point, &target->points) {
		if ((point->kind != CF_WATCH_ACCESSES &&
		     point->kind != (access->is_store ? CF_WATCH_WRITES : CF_WATCH_READS)) ||
		    (address - point->address >= point->size && point->address - address >= size))
			continue;
		target->stop.point = *point;
		target->stop.point.address = max_u64(address, point->address);
		target->stop.is_assumed = !cf_is_certain(access->address) ||
					  (has_size && !cf_is_certain(access->size));
		return true;
	}
	return false;
}

/*
 * gdb expects what the hardware does. On x86 that stops when the instruction has been crossed.
 * On arm64 it stops short of that, and gdb then steps across by itself.
 */
static bool hits_watchpoint(struct run *run, size_t step)
{
	struct cf_data_access accesses[CF_MAX_ACCESSES];
	struct cf_position *position = run->position;
	size_t count, i = 0;

	if (!run->watches_reads && !run->watches_writes)
		return false;
	count = cf_replay_accesses(position->replay, step, accesses);
	while (i < count && !is_watched(run, &accesses[i]))
		i++;
	if (i == count)
		return false;

	stop_at(run, step, CF_STOP_POINT);
	if (run->backwards != cf_target_is_arm64(run->target))
		return true;
	for (size_t next = step + 1; next < cf_replay_length(position->replay); next++) {
		if (cf_is_in_history(position, next)) {
			position->now = next;
			break;
		}
	}
	return true;
}

/* A breakpoint is just before its instruction, so going backwards it comes second. */
static bool hits_point(struct run *run, size_t step)
{
	if (run->only && cf_task_at(run->position, step).id != run->only)
		return false;
	return run->backwards ? hits_watchpoint(run, step) || hits_breakpoint(run, step) :
				hits_breakpoint(run, step) || hits_watchpoint(run, step);
}

static bool is_interrupted(struct run *run)
{
	if (++run->steps % CTRL_C_PERIOD || !cf_link_is_interrupted(run->target->link))
		return false;
	stop_at(run, run->position->now, CF_STOP_INTERRUPTED);
	return true;
}

/* @result is that of a move that could not be made. */
static int run_out(struct run *run, int result)
{
	stop_at(run, run->position->now, run->backwards ? CF_STOP_BEGINNING : CF_STOP_END);
	return result < 0 ? -1 : 0;
}

/* Searches the steps that lie between two moments, but for one. */
static bool hits_between(struct run *run, size_t from, size_t to, size_t except)
{
	if (!run->target->points.count)
		return false;
	while (run->backwards ? from > to : from < to) {
		size_t step = run->backwards ? --from : from++;

		if (step != except && cf_is_in_history(run->position, step) &&
		    hits_point(run, step))
			return true;
	}
	return false;
}

static bool hits_skipped(struct run *run)
{
	struct cf_skipped skipped = run->target->skipped;
	size_t from;

	run->target->skipped.is_valid = false;
	if (!skipped.is_valid || skipped.backwards != run->backwards)
		return false;
	from = cf_step_at(run->position, skipped.from);
	return from != CF_NO_STEP &&
	       hits_between(run, from, run->position->now,
			    cf_step_at(run->position, skipped.executed));
}

/* Returns whether it has stopped before the edge of the replay. */
static bool stops_in_replay(struct run *run, bool has_moved)
{
	struct cf_position *position = run->position;

	for (;; has_moved = true) {
		if ((run->backwards ? has_moved : !cf_spot_of(position, position->now).is_ending) &&
		    hits_point(run, position->now))
			return true;
		if (is_interrupted(run))
			return true;
		if (cf_position_is_at_edge(position, run->backwards))
			return false;
		cf_position_move(position, run->backwards);
	}
}

/* Returns 1 if it has stopped at a breakpoint between the two times, or 0 or -1. */
static int stops_elsewhere(struct run *run, u64 from, u64 to)
{
	struct cf_spot spot;
	int result;

	if (run->only)
		return 0;
	if (cf_search_elsewhere(run->target, run->backwards, from, to, &spot))
		return -1;
	result = spot.history ? cf_position_go_near(run->position, spot) : CF_DONE;
	if (result)
		return result < 0 ? -1 : 0;
	run->target->stop.is_assumed = false;
	return hits_breakpoint(run, run->position->now);
}

/* A hit has led to another CPU, whose history ends here. That of the first CPU may not. */
static int go_on_at_home(struct run *run, struct cf_spot edge, u64 time)
{
	struct cf_position *position = run->position;
	struct cf_spot spot = run->target->home;
	int result = 0;

	if (run->backwards || !edge.is_ending)
		result = cf_find_spot(spot.history, time, &spot);
	result = result ?: cf_position_go_near(position, spot);
	while (!result && run->backwards && cf_step_now(position).time >= time)
		result = cf_position_move(position, true);
	return result;
}

/* A watchpoint needs values, and a lone thread may be on any of a replay's CPUs. */
static bool may_leap(const struct run *run)
{
	return !run->watches_reads && !run->watches_writes && !run->only;
}

int cf_continue(struct cf_target *target, const struct cf_task *task, bool backwards,
		bool is_alone)
{
	struct cf_position *position = &target->position;
	struct run run = begin_run(target, backwards);
	u64 time = cf_step_now(position).time;
	bool has_moved = false;
	int result;

	run.counts_unplaced = true;
	run.only = is_alone ? task->id : 0;
	if (hits_skipped(&run))
		return 0;
	do {
		bool has_stopped = stops_in_replay(&run, has_moved);
		struct cf_spot spot = cf_spot_of(position, position->now);
		u64 until = cf_step_now(position).time;
		struct cf_leap leap = {};

		if (!has_stopped && may_leap(&run) && cf_plan_leap(target, backwards, &leap))
			return -1;
		if (leap.spot.history)
			until = leap.clear_until;
		else if (!has_stopped && !backwards && spot.is_ending &&
			 spot.history != target->home.history)
			until = UINT64_MAX;

		result = stops_elsewhere(&run, time, until);
		if (result || has_stopped)
			return result < 0 ? -1 : 0;
		result = leap.spot.history ? cf_position_leap(position, leap.spot, backwards) :
					     CF_DONE;
		time = cf_step_now(position).time;
		if (result == CF_DONE)
			result = cf_position_move(position, backwards);
		if (result == CF_DONE && spot.history != target->home.history)
			result = go_on_at_home(&run, spot, time);
		has_moved = true;
	} while (!result);

	result = run_out(&run, result);
	target->stop.task = run.only ?: target->stop.task;
	return result;
}

/* 1 if a thread enters a handler from one step to its next, and -1 if it returns from one */
static int nesting_between(const struct cf_step *step, const struct cf_step *next)
{
	if (next->kind == CF_STEP_ENTER || !cf_is_kernel_address(next->address))
		return 0;
	if (step->kind == CF_STEP_INTERRUPT)
		return 1;
	if (step->kind != CF_STEP_INSN)
		return 0;
	if (step->branch == CF_BRANCH_SYSTEM_CALL)
		return 1;
	/* x86 serialises by a return to the very next instruction. */
	if (step->branch == CF_BRANCH_SYSTEM_RETURN &&
	    !(step->insn && next->address == step->address + step->insn->length))
		return -1;
	return 0;
}

/* The first bytes of a function */
struct entry {
	u64 address, size;
};

/* The state of one thread's step */
struct stepping {
	struct run run;
	bool is_alone;
	int depth;		/* of the interrupts that it is stepping over */
	bool has_executed;
	struct entry entry;	/* to pass as well */
	size_t start;		/* the moment before the step, which the thread may be ahead of */
};

/* The thread's own instruction gets no breakpoint, since gdb sees to those where a step ends. */
static bool hits_own(struct stepping *stepping, size_t step, bool is_in_handler)
{
	struct run *run = &stepping->run;

	if (is_in_handler)
		return !stepping->is_alone && hits_point(run, step);
	run->target->skipped.executed = cf_spot_of(run->position, step);
	return hits_watchpoint(run, step);
}

/* Each returns whether the step is over, and has then set the stop. */
static bool hop_forwards(struct stepping *stepping, size_t to)
{
	struct run *run = &stepping->run;
	size_t from = run->position->now;
	struct cf_step step = cf_step_now(run->position);
	struct cf_step next = cf_replay_step(run->position->replay, to);
	bool was_in_handler = stepping->depth;

	if (hits_own(stepping, from, was_in_handler) ||
	    (!stepping->is_alone && hits_between(run, from + 1, to, CF_NO_STEP)))
		return true;
	stepping->has_executed |= !was_in_handler && step.kind == CF_STEP_INSN;
	stepping->depth += nesting_between(&step, &next);
	if (stepping->depth < 0)
		stepping->depth = 0;

	stop_at(run, to, CF_STOP_STEPPED);
	return !stepping->depth && stepping->has_executed &&
	       (next.kind == CF_STEP_INSN || to == cf_ending_of(run->position, next.history));
}

static bool hop_backwards(struct stepping *stepping, size_t to)
{
	struct run *run = &stepping->run;
	struct cf_step step = cf_replay_step(run->position->replay, to);
	struct cf_step next = cf_step_now(run->position);
	int nesting = nesting_between(&step, &next);
	bool leaves_handler = nesting > stepping->depth;

	if (!stepping->is_alone &&
	    hits_between(run, min_u64(run->position->now, stepping->start), to + 1, CF_NO_STEP))
		return true;
	stepping->depth -= leaves_handler ? 0 : nesting;
	if (hits_own(stepping, to, stepping->depth))
		return true;

	stop_at(run, to, CF_STOP_STEPPED);
	if (step.address - stepping->entry.address < stepping->entry.size &&
	    !cf_breakpoint_at(run->target, step.address))
		return false;
	return !stepping->depth && (step.kind == CF_STEP_INSN || leaves_handler);
}

/* The position has moved already. What other threads ran meanwhile goes unseen. */
static bool hop_over_sleep(struct stepping *stepping, size_t to)
{
	stepping->has_executed |= !stepping->depth;
	stepping->run.target->skipped.is_valid = false;
	stop_at(&stepping->run, stepping->run.position->now, CF_STOP_STEPPED);
	return !stepping->depth;
}

/*
 * To leave a function backwards, gdb runs to a breakpoint at its start and steps once. On arm64 its
 * DWARF has it start after the NOPs that ftrace patches, so that step must pass those too.
 */
static struct entry find_patchable_entry(const struct cf_target *target, const struct cf_task *task)
{
	const struct cf_function *function = cf_function_of_task(target, task);
	u64 size = function ? task->spot.address - function->address : 0;
	u32 insns[3];

	if (!cf_target_is_arm64(target) || target->stop.cause != CF_STOP_POINT ||
	    target->stop.point.kind >= CF_WATCH_WRITES || size / CF_A64_SIZE < 2 ||
	    size > sizeof(insns) || cf_read_code(target, function->address, insns, size) != size ||
	    insns[size / CF_A64_SIZE - 1] != CF_A64_NOP)
		return (struct entry) {};
	return (struct entry) { function->address, size };
}

int cf_step_task(struct cf_target *target, const struct cf_task *task, bool backwards,
		 bool is_alone)
{
	struct entry entry = find_patchable_entry(target, task);
	bool (*hop)(struct stepping *stepping, size_t to);
	struct stepping stepping = { begin_run(target, backwards), is_alone, .entry = entry };
	struct cf_position *position = &target->position;
	struct run *run = &stepping.run;
	size_t start = position->now, to;
	u64 serial = position->serial;
	int result;

	target->skipped = (struct cf_skipped) {
		is_alone, backwards, cf_spot_of(position, start), task->spot,
	};
	result = cf_position_go_to(position, task->spot);
	if (result) {
		result = run_out(run, result);
		target->stop.task = task->id;
		return result;
	}
	if (!is_alone && serial == position->serial &&
	    hits_between(run, start, position->now, CF_NO_STEP))
		return 0;

	do {
		result = cf_position_find_neighbour(position, backwards, &to);
		if (result)
			return run_out(run, result);
		if (to == CF_NO_STEP)
			hop = hop_over_sleep;
		else
			hop = backwards ? hop_backwards : hop_forwards;
		stepping.start = serial == position->serial ? start : CF_NO_STEP;
	} while (!hop(&stepping, to) && !is_interrupted(run));
	return 0;
}
