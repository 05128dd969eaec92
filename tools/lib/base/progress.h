/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How far a long job has got. The library counts, and a program may show it. */
#ifndef CF_BASE_PROGRESS_H
#define CF_BASE_PROGRESS_H

#include "base/base.h"

/* With no @job, what it shows must go: something else is about to be printed. */
extern void (*cf_progress_meter)(const char *job, u64 done, u64 total);

/**
 * cf_progress_begin() - start counting a job's progress
 * @job: what the meter calls it
 * @total: the amount of work
 */
void cf_progress_begin(const char *job, u64 total);

/**
 * cf_progress_add() - count some work, and update the meter
 * @done: the amount since the last call
 *
 * Context: Any thread.
 */
void cf_progress_add(u64 done);

void cf_progress_hide(void);

/**
 * cf_progress_end() - stop counting, and remove the meter
 */
void cf_progress_end(void);

#endif
