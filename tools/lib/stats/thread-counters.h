/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Each thread's hardware counts, over all of its timeslices that are in the logs. */
#ifndef CF_STATS_THREAD_COUNTERS_H
#define CF_STATS_THREAD_COUNTERS_H

#include "stats/counts.h"

/**
 * cf_add_thread_counters() - add the hardware's counts to a table of threads, if there are any
 * @counts: the table
 * @recording: the recording
 * @scope: what the table covers. The counters cannot tell functions apart.
 *
 * A thread's counts go into its row for the context of a task. The logs reach further back than
 * the trace, so that row may have to be added.
 *
 * Return: 0, or -1 for want of memory. The caller calls cf_free_thread_counters() in any case.
 */
int cf_add_thread_counters(struct cf_counts *counts, const struct cf_recording *recording,
			   const struct cf_scope *scope);

void cf_free_thread_counters(struct cf_counts *counts);

#endif
