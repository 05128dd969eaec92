/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a report has found out about each CPU, for a formatter to print. */
#ifndef CF_VIEW_REPORT_H
#define CF_VIEW_REPORT_H

#include "listing/summary.h"

/* What a CPU was last doing, unless that is an address */
enum {
	CF_ACTIVITY_UNKNOWN,
	CF_ACTIVITY_IDLE,
	CF_ACTIVITY_USER_MODE,
	CF_ACTIVITY_ELSEWHERE,		/* it stands for several small groups */
};

struct cf_cpu_report {
	struct cf_summary summary;
	const struct cpuflight_cpu *desc;
	const struct cpuflight_thread *thread;	/* its last; NULL if that is not known */
	bool is_accused;			/* it crashed, or the kernel's report names it */
	bool is_bystander;			/* it has no part in the trouble */
	u64 activity;				/* the address of @function, or CF_ACTIVITY_* */
	const struct cf_function *function;
	bool is_looping;
	size_t peers;				/* how many CPUs share its activity */
};

/* An accused task that was not running, and its last timeslice */
struct cf_task_report {
	const struct cpuflight_thread *thread;
	u32 cpu;
	u64 left;				/* that CPU, at this time; 0 if that is not known */
	struct cf_history history;		/* it has an exact ending if the trace has that */
	struct cf_summary summary;
};

/**
 * cf_find_accused() - summarise each CPU, and find who has a part in the trouble
 * @recording: the recording
 * @with_contexts: give each line its context
 * @cpus: one for each of the recording's, all zeros
 * @task: all zeros. It gets a thread if a task is accused that was not running.
 *
 * Return: as cf_summarise(). The caller frees the summaries' tails in any case.
 */
int cf_find_accused(const struct cf_recording *recording, bool with_contexts,
		    struct cf_cpu_report *cpus, struct cf_task_report *task);

#endif
