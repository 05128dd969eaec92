/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Where a CPU's history ends. Its trace goes on: through the fault handler, or the interrupt that
 * asked it to stop, and into the recorder.
 */
#ifndef CF_RECORDING_ENDING_H
#define CF_RECORDING_ENDING_H

#include "trace/trace.h"

/* So many of the innermost functions at an ending are taken to be near the trouble. */
#define CF_NEAR_CALLERS	3

struct cf_ending {
	u64 place;		/* of the first flow that is past the end */
	u64 time;
	const struct cf_function *handler;	/* of a fault that ends it, under FRED */
	bool exact;		/* the trace decodes right up to where it was stopped */
	bool is_return;		/* it is where a function has returned the trigger's error */
	u64 since;		/* of a thread under a filter: it has run on no other CPU since */
};

/* For another reason, so that its trace does not go up to the trigger */
static inline bool cf_stopped_earlier(const struct cf_capture *capture,
				      const struct cpuflight_cpu *cpu)
{
	if (capture->trigger.late_mark)
		return cpu->stop_cause && cpu->stop_time < capture->trigger.time;
	return cpu->stop_cause && cpu->stop_cause != capture->trigger.cause &&
	       (!cf_is_crash(cpu->stop_cause) || cpu->stop_time < capture->trigger.time ||
		capture->trigger.cause == CPUFLIGHT_CAUSE_RESET);
}

/* Whether this is the CPU that crashed, and its trace goes up to the crash. */
static inline bool cf_is_culprit(const struct cf_capture *capture, const struct cf_cpu *cpu)
{
	return cf_is_crash(capture->trigger.cause) && cpu->desc.cpu == capture->trigger.cpu &&
	       (cf_is_crash(cpu->desc.stop_cause) || capture->trigger.late_mark) &&
	       !cf_stopped_earlier(capture, &cpu->desc);
}

int cf_find_ending(const struct cf_trace *trace, struct cf_ending *ending);

/**
 * cf_find_switch() - find where a thread left a CPU, as an ending for the history up to there
 * @trace: the CPU's trace
 * @record: the index of the switch in the CPU's log
 * @ending: gets the place, which under a filter is where the thread last left traced code. It is
 *	not exact if the trace does not have it.
 *
 * Return: 0, or -1 if decoding fails or too little of the trace has been read.
 */
int cf_find_switch(const struct cf_trace *trace, size_t record, struct cf_ending *ending);

/**
 * cf_ending_offset() - find where the segment with a CPU's ending ends
 * @trace: the CPU's trace
 * @ending: that ending
 *
 * Return: an offset in the trace.
 */
u64 cf_ending_offset(const struct cf_trace *trace, const struct cf_ending *ending);

/**
 * cf_wider_tail() - choose how much trace to try next, for a question about its last part
 * @trace: the CPU's trace
 * @end: the offset that the question is about
 * @bytes: the last try, or 0 at first
 *
 * Return: the bytes to try, or 0 once that has become too slow or there is no more.
 */
u64 cf_wider_tail(const struct cf_trace *trace, u64 end, u64 bytes);

/**
 * cf_end_is_lost() - ask whether damage has taken the newest of a trace
 * @trace: the CPU's trace
 *
 * Return: whether it has. The CPU's lines then end with a gap.
 */
bool cf_end_is_lost(const struct cf_trace *trace);

#endif
