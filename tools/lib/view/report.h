/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a report has found out about each CPU, for a formatter to print. */
#ifndef CF_VIEW_REPORT_H
#define CF_VIEW_REPORT_H

#include "listing/summary.h"
#include "objects/pointer.h"
#include "stats/leads.h"

/* What a CPU was last doing, unless that is an address */
enum {
	CF_ACTIVITY_UNKNOWN,
	CF_ACTIVITY_IDLE,
	CF_ACTIVITY_USER_MODE,
	CF_ACTIVITY_UNTRACED,		/* outside the modules of a filter */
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
	const struct cpuflight_counts *counts;	/* of its last timeslice, if it was stuck */
	size_t peers;				/* how many CPUs share its activity */
	struct cf_access load;			/* of its fault's pointer, if no object is shown */

	/* If it has stalled: how that began, and a line for what lies between that and the end */
	struct cf_history way_in;
	struct cf_summary way_in_summary;
	struct cf_line between;
};

/* A task that was not running, and its last timeslice */
struct cf_task_report {
	const struct cpuflight_thread *thread;
	u32 cpu;
	u64 left;				/* that CPU, at this time; 0 if that is not known */
	struct cf_history history;		/* it has an exact ending if the trace has that */
	struct cf_summary summary;

	const struct cpuflight_sleeper *sleeper;	/* or NULL */
	const struct cf_task_report *owner;	/* of the lock that it waits for, or NULL */
	struct cf_site frames[sizeof(((struct cpuflight_sleeper *)NULL)->frames) / sizeof(u64)];
	size_t nr_frames;			/* from the scheduler's caller outwards */
	struct cf_site module_site;		/* the innermost of them in a module */
	bool is_accused;			/* or an owner that the accused depends on */
	bool begins_deadlock;
};

struct cf_task_reports {
	DECLARE_VEC(list, struct cf_task_report);	/* the accused first, and an owner next */
	size_t left_out;
	bool may_be_more;
};

/* The owner of a lock may be on a CPU, which then tells the rest. */
static inline bool cf_task_is_running(const struct cf_task_report *task)
{
	return task->sleeper && (task->sleeper->flags & CPUFLIGHT_SLEEPER_RUNNING);
}

/**
 * cf_find_accused() - summarise each CPU, and find who has a part in the trouble
 * @recording: the recording
 * @with_contexts: give each line its context
 * @cpus: one for each of the recording's, all zeros
 * @tasks: all zeros. It gets the accused task if that was not running, and the blocked ones.
 * @suspects: all zeros. It gets the code at fault, if there is any trouble.
 *
 * Return: as cf_summarise(). The caller frees the summaries' tails and the list in any case.
 */
int cf_find_accused(const struct cf_recording *recording, bool with_contexts,
		    struct cf_cpu_report *cpus, struct cf_task_reports *tasks,
		    struct cf_suspects *suspects);

/**
 * cf_summarise_way_in() - find how a CPU began to stall, if it has and the trace tells
 * @cpu: from cf_find_accused()
 * @with_contexts: give each line its context
 *
 * Return: as cf_summarise(). The caller frees that summary's tail in any case.
 */
int cf_summarise_way_in(struct cf_cpu_report *cpu, bool with_contexts);

/**
 * cf_list_tasks() - put the tasks of a report in order, and link each to its lock's owner
 * @recording: the recording
 * @with_accused: begin with the trigger's, even if it is not among the sleepers
 * @tasks: all zeros
 *
 * Return: 0, or -1 for want of memory.
 */
int cf_list_tasks(const struct cf_recording *recording, bool with_accused,
		  struct cf_task_reports *tasks);

#endif
