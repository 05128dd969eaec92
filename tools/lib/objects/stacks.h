/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Through which calls an object was allocated or freed. */
#ifndef CF_OBJECTS_STACKS_H
#define CF_OBJECTS_STACKS_H

#include "objects/history.h"
#include "recording/recording.h"

/**
 * cf_find_object_stacks() - give each event that is shown its caller, and its stack if it can
 * @recording: the recording
 * @history: the events
 * @insists: fail, as cf_trace_check_start() does, if a stack is in trace that has not been read
 *
 * Where the trace leaves open which of some calls it was, the stack is what those have in common.
 *
 * Return: 0, or -1 if decoding fails or memory is lacking.
 */
int cf_find_object_stacks(const struct cf_recording *recording, struct cf_object_history *history,
			  bool insists);

/* The code that called the allocator. It has no address if that is not known. */
static inline struct cf_site cf_asker_of(const struct cf_object_event *event)
{
	return event->stack.count > 1 ? event->stack.data[1] : event->caller;
}

/* Whether it is an allocator's function, or a thin wrapper of one, as its name tells */
bool cf_is_allocator(const struct cf_function *function);

#endif
