/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One thread's flow, joined up from its timeslices on any CPUs. */
#ifndef CF_RECORDING_THREAD_H
#define CF_RECORDING_THREAD_H

#include "recording/recording.h"

struct cf_turn_on_cpu {
	const struct cf_history *history;
	size_t record;		/* of the switch that ends it, or one past the last */
};

struct cf_thread_flow {
	const struct cf_recording *recording;
	DECLARE_VEC(turns, struct cf_turn_on_cpu);	/* the newest first, with none missing */
	u64 end;		/* in the newest, the place of the first flow to leave out */
	u32 cpu;		/* during a reading: where the flow ran */
};

/**
 * cf_thread_flow_extend() - add the timeslices that came before those of a thread's flow
 * @thread: it has at least one
 * @count: how many, at most
 *
 * Return: how many were added, which is fewer where the recording has no more; or -1 for want of
 * memory.
 */
int cf_thread_flow_extend(struct cf_thread_flow *thread, int count);

/**
 * cf_thread_flow_read() - give a sink a thread's flow, oldest first
 * @thread: the thread
 * @sink: gets each item but synchronisation points, and a gap wherever some are missing
 * @context: for @sink
 *
 * A timeslice ends just before the recorder's probe, and the next begins there. So the calls that
 * are under way at a switch return as if there had been none.
 *
 * Return: 0, or -1 if the sink or decoding fails, or too little of a trace has been read.
 */
int cf_thread_flow_read(struct cf_thread_flow *thread, cf_flow_sink *sink, void *context);

#endif
