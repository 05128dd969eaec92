// SPDX-License-Identifier: GPL-2.0-or-later
/* From a recording's trigger to the thread that has failed, and through the passes over that. */
#include "failure/parts.h"

/* Its last timeslice may have been on a CPU that is not recorded. An earlier one must not do. */
int cf_note_failed_system_call(struct cf_capture *capture, const struct cpuflight_thread *thread,
			       u32 turns, u32 number, int error)
{
	struct cpuflight_trigger *trigger = &capture->trigger;

	if (trigger->cause != CPUFLIGHT_CAUSE_SNAPSHOT)
		return cf_fail("an oops had frozen the recording: see cpuflight incidents");
	trigger->place = (u64)number << CPUFLIGHT_PLACE_ERRNO_BITS | error;
	trigger->accused = *thread;
	trigger->last_cpu = CF_UNKNOWN;
	vec_for_each(cpu, &capture->cpus) {
		size_t record = cf_find_departure(cpu, thread->pid, 0);

		if (record && cpu->switches.data[record - 1].prev_turns == turns)
			trigger->last_cpu = cpu->desc.cpu;
	}
	return 0;
}

static int find_last_turn(struct cf_failure *failure)
{
	struct cf_thread_flow *flow = &failure->flow;
	const struct cpuflight_trigger *trigger = &flow->recording->capture->trigger;

	vec_for_each(history, &flow->recording->cpus) {
		const struct cf_cpu *cpu = history->trace.cpu;
		struct cf_turn_on_cpu turn = { history };

		if (failure->is_system_call && cpu->desc.cpu == trigger->last_cpu) {
			turn.record = cf_find_departure(cpu, failure->thread->pid, 0);
			flow->end = UINT64_MAX;
			return turn.record-- ? vec_append(&flow->turns, &turn, 1) :
					       cf_trace_check_start(&history->trace, 0);
		}
		if (!failure->is_system_call && cpu->desc.cpu == trigger->cpu &&
		    history->ending.is_return) {
			turn.record = vec_rank(&cpu->switches, time, trigger->time);
			flow->end = history->ending.place;
			return vec_append(&flow->turns, &turn, 1);
		}
	}
	return 0;
}

int cf_find_failure(const struct cf_recording *recording, struct cf_failure *failure)
{
	const struct cpuflight_trigger *trigger = &recording->capture->trigger;
	u64 origin;

	*failure = (struct cf_failure) { cf_errno_of(trigger), .flow.recording = recording };
	if (!failure->error)
		return 0;
	failure->is_system_call = trigger->cause == CPUFLIGHT_CAUSE_SNAPSHOT;
	failure->number = trigger->place >> CPUFLIGHT_PLACE_ERRNO_BITS;
	failure->thread = failure->is_system_call ? &trigger->accused : &trigger->thread;

	if (cf_is_filtered(recording->capture))
		return 0;
	if (find_last_turn(failure) || (failure->flow.turns.count && cf_find_failing_call(failure)))
		return -1;
	if (!failure->last)
		return 0;
	return cf_find_error_origin(failure, &origin) ?: cf_find_way_back(failure, origin);
}

void cf_failure_free(struct cf_failure *failure)
{
	free(failure->flow.turns.data);
	free(failure->way_back.data);
}
