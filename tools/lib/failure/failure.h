/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A call that returned an error: where that arose, and by which way it came back. */
#ifndef CF_FAILURE_FAILURE_H
#define CF_FAILURE_FAILURE_H

#include "listing/lines.h"
#include "recording/thread.h"

/* The trace has no values, so each of these is a guess. */
enum cf_arising {
	CF_AROSE_UNKNOWN,
	CF_AROSE_CONSTANT,	/* an instruction has the error in it */
	CF_AROSE_COMPUTED,
	CF_AROSE_READ,		/* from memory, where the call had not put it */
	CF_AROSE_FAULT,		/* the kernel's handler of a fault has set it */
};

/* Where the error was in one function */
struct cf_stage {
	struct cf_site site;
	bool is_return;		/* the site is just after the call, and not at it */
	u64 entered;		/* the tick at which the function was */
};

/* A tick counts the items of the thread's flow, and the changes of its stack. */
struct cf_failure {
	int error;
	bool is_system_call;
	u32 number;				/* of that */
	const struct cpuflight_thread *thread;

	struct cf_thread_flow flow;
	const struct cf_function *function;	/* the call's outermost in the trace, or NULL */
	u64 first, last;			/* its ticks; @last is 0 if the trace lacks it */
	bool is_partial;			/* the trace lacks its beginning */
	bool was_refused;			/* a system call, before its function was called */
	u32 switches, migrations;		/* in the part that the trace has */

	enum cf_arising arising;
	u64 origin_tick;
	DECLARE_VEC(way_back, struct cf_stage);	/* the origin, and then each caller */
};

/* The errno of an event, or of a snapshot at a failure; or else 0 */
static inline int cf_errno_of(const struct cpuflight_trigger *trigger)
{
	if (trigger->cause != CPUFLIGHT_CAUSE_ERROR && trigger->cause != CPUFLIGHT_CAUSE_SNAPSHOT)
		return 0;
	return (int)(trigger->place % BIT(CPUFLIGHT_PLACE_ERRNO_BITS));
}

/**
 * cf_note_failed_system_call() - make a snapshot say that it was taken at a failure
 * @capture: the snapshot
 * @thread: that is stopped on its way out of the call
 * @turns: how often it has left a CPU by now
 * @number: the call's
 * @error: what it has returned, as a positive number
 *
 * Return: 0, or -1 if an oops had frozen the rings, so that it is no snapshot.
 */
int cf_note_failed_system_call(struct cf_capture *capture, const struct cpuflight_thread *thread,
			       u32 turns, u32 number, int error);

/**
 * cf_find_failure() - trace back the error that a recording is about
 * @recording: the recording
 * @failure: its @error is 0 if there is none. The caller frees it after a failure too.
 *
 * Return: 0, or -1 if decoding fails, memory is lacking, or too little of the trace has been read.
 */
int cf_find_failure(const struct cf_recording *recording, struct cf_failure *failure);

/**
 * cf_list_failure() - give a sink the calls that a failing call has made
 * @failure: one that is in the trace
 * @is_full: all of them. Otherwise only those that were made on the way to the origin or by its
 *	function, and not what they called in turn.
 * @sink: gets each line
 * @context: for @sink
 *
 * Return: 0, or -1 if the sink or decoding fails.
 */
int cf_list_failure(struct cf_failure *failure, bool is_full, cf_line_sink *sink, void *context);

void cf_failure_free(struct cf_failure *failure);

#endif
