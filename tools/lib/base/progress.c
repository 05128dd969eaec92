// SPDX-License-Identifier: GPL-2.0-or-later
#include <pthread.h>

#include "base/progress.h"

void (*cf_progress_meter)(const char *job, u64 done, u64 total);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct progress {
	const char *job;
	u64 done, total;
} progress;

void cf_progress_begin(const char *job, u64 total)
{
	pthread_mutex_lock(&lock);
	progress = (struct progress) { job, 0, total };
	pthread_mutex_unlock(&lock);
}

void cf_progress_add(u64 done)
{
	if (!cf_progress_meter)
		return;
	pthread_mutex_lock(&lock);
	progress.done = min_u64(progress.done + done, progress.total);
	if (progress.total)
		cf_progress_meter(progress.job, progress.done, progress.total);
	pthread_mutex_unlock(&lock);
}

void cf_progress_hide(void)
{
	if (!cf_progress_meter)
		return;
	pthread_mutex_lock(&lock);
	cf_progress_meter(NULL, 0, 0);
	pthread_mutex_unlock(&lock);
}

void cf_progress_end(void)
{
	cf_progress_begin(NULL, 0);
	cf_progress_hide();
}
