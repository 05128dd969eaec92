// SPDX-License-Identifier: GPL-2.0-or-later
/* Takes a position across a thread's sleep, where one replay does not have both ends of that. */
#include "gdb/position.h"

/* A switch on some CPU */
struct turn {
	const struct cf_history *history;
	size_t record;
};

static const struct cpuflight_switch *record_of(struct turn turn)
{
	return &turn.history->trace.cpu->switches.data[turn.record];
}

/* A step's thread is the one in the record that ends its timeslice. */
static struct turn turn_of(const struct cf_step *step)
{
	const struct cf_cpu *cpu = step->history->trace.cpu;
	uintptr_t offset = (uintptr_t)step->thread - (uintptr_t)cpu->switches.data;
	size_t record = offset / sizeof(*cpu->switches.data);

	return (struct turn) { record < cpu->switches.count ? step->history : NULL, record };
}

bool cf_is_at_switch(const struct cf_position *position, bool backwards)
{
	size_t other = (backwards ? cf_replay_previous : cf_replay_next)(position->replay,
									 position->now);
	const struct cpuflight_thread *own = cf_step_now(position).thread, *theirs;

	theirs = other == CF_NO_STEP ? NULL : cf_replay_step(position->replay, other).thread;
	return own && theirs && own->pid != theirs->pid;
}

/* The counts of turns show whether a switch in between has been lost. Idle threads have none. */
static bool is_same_sleep(const struct cpuflight_switch *departure,
			  const struct cpuflight_switch *arrival)
{
	return !arrival->next_pid || departure->prev_turns == arrival->next_turns;
}

/* The switch at the other end of the sleep that begins or ends at @from */
static struct turn find_other_end(const struct cf_recording *recording, struct turn from,
				  bool backwards)
{
	const struct cpuflight_switch *own = record_of(from);
	u32 pid = backwards ? own->next_pid : own->prev.pid;

	vec_for_each(history, &recording->cpus) {
		const struct cf_cpu *cpu = history->trace.cpu;
		size_t i = vec_rank(&cpu->switches, time, own->time - backwards) - backwards;

		for (; i < cpu->switches.count && (pid || history == from.history);
		     i += backwards ? -1 : 1) {
			const struct cpuflight_switch *record = &cpu->switches.data[i];

			if (record->flags & CPUFLIGHT_SWITCH_PAUSE)
				break;
			if ((backwards ? record->prev.pid : record->next_pid) != pid)
				continue;
			if (backwards ? is_same_sleep(record, own) : is_same_sleep(own, record))
				return (struct turn) { history, i };
			break;
		}
	}
	return (struct turn) {};
}

/* From the recorder's probe to where the stacks are exchanged. Stops on the side that is wanted. */
static int go_to_exchange(struct cf_position *position, bool is_before)
{
	while (!cf_is_at_switch(position, false)) {
		size_t next = cf_replay_next(position->replay, position->now);

		if (next == CF_NO_STEP || !cf_is_in_history(position, next))
			return CF_DONE;
		position->now = next;
	}
	if (!is_before)
		position->now = cf_replay_next(position->replay, position->now);
	return cf_is_in_history(position, position->now) ? 0 : CF_DONE;
}

int cf_position_cross_sleep(struct cf_position *position, bool backwards)
{
	struct cf_spot start = cf_spot_of(position, position->now);
	size_t before = backwards ? cf_replay_previous(position->replay, position->now) :
				    position->now;
	struct cf_step step = cf_replay_step(position->replay, before);
	u32 pid = cf_step_now(position).thread->pid;
	struct turn turn = turn_of(&step);
	struct cf_ending probe;
	int result;

	/* A filtered trace lacks the probe and the exchange. */
	if (cf_is_filtered(position->recording->capture))
		return CF_DONE;
	if (turn.history)
		turn = find_other_end(position->recording, turn, backwards);
	if (!turn.history || record_of(turn)->time <= turn.history->trace.start_time)
		return CF_DONE;
	if (cf_find_switch(&turn.history->trace, turn.record, &probe))
		return -1;
	if (!probe.exact || probe.place >= turn.history->ending.place)
		return CF_DONE;

	result = cf_position_go_near(position, (struct cf_spot) { turn.history, probe.place }) ?:
		 go_to_exchange(position, backwards);
	step = cf_step_now(position);
	if (result < 0 || (!result && step.thread && step.thread->pid == pid))
		return result;
	return cf_position_go_to(position, start) ?: CF_DONE;
}
