/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Who ran where and when, by the logs of context switches, and who may have woken each. */
#ifndef CF_STATS_SCHEDULE_H
#define CF_STATS_SCHEDULE_H

#include "recording/recording.h"

/* A call that made some task runnable. The trace does not say which task. */
struct cf_wakeup {
	struct cf_moment moment;
	u64 reach;				/* the latest of this and all before it */
	u32 cpu;
	u64 time_out;				/* of the switch that ended its timeslice */
	const struct cpuflight_thread *thread;	/* NULL if that is not known */
	const struct cf_function *function;	/* that asked for it, or NULL */
	enum cf_context context;
	bool is_gap;				/* it stands for any that a gap may hide */
	bool is_first;				/* of a task that has just been forked */
	bool preempts;				/* it has asked some CPU to reschedule */
	bool sends_ipi;
	bool is_taken;
};

struct cf_timeslice {
	const struct cf_cpu *cpu;
	size_t record;				/* that ends it, or the count for the last */
	const struct cpuflight_thread *thread;
	u64 start, end;				/* each is 0 if it is not known */
	const struct cf_wakeup *wakeup;		/* a guess, or NULL */
	const struct cpuflight_counts *counts;	/* or NULL */
};

struct cf_schedule {
	DECLARE_VEC(timeslices, struct cf_timeslice);	/* by CPU, and then by time */
	DECLARE_VEC(wakeups, struct cf_wakeup);
};

/* NULL for the timeslice that was under way at the end */
static inline const struct cpuflight_switch *cf_timeslice_record(const struct cf_timeslice *slice)
{
	return slice->record < slice->cpu->switches.count ?
	       &slice->cpu->switches.data[slice->record] : NULL;
}

/**
 * cf_schedule_init() - list each CPU's timeslices
 * @schedule: the caller frees it after a failure too
 * @recording: the recording
 * @untrimmed: go on past an event that the rings were taken later than
 *
 * Return: 0, or -1 for want of memory.
 */
int cf_schedule_init(struct cf_schedule *schedule, const struct cf_recording *recording,
		     bool untrimmed);

/**
 * cf_schedule_free() - free a schedule
 * @schedule: the schedule
 */
void cf_schedule_free(struct cf_schedule *schedule);

/**
 * cf_find_wakeups() - list the wakeups in all CPUs' traces, by their times
 * @schedule: gets them
 * @recording: the recording
 *
 * Return: 0, or -1 if decoding fails.
 */
int cf_find_wakeups(struct cf_schedule *schedule, const struct cf_recording *recording);

/**
 * cf_match_wakeups() - give each timeslice its wakeup, where only one fits
 * @schedule: with both
 * @recording: the recording
 *
 * Return: 0, or -1 for want of memory.
 */
int cf_match_wakeups(struct cf_schedule *schedule, const struct cf_recording *recording);

#endif
