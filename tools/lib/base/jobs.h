/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Runs numbered jobs on several threads, with the effect of running them one after another. Their
 * output comes in their order, their results are merged in that order, and the first that fails
 * in that order gives the error.
 */
#ifndef CF_BASE_JOBS_H
#define CF_BASE_JOBS_H

#include <stdio.h>

#include "base/base.h"

/* So much output may wait for its turn. A job that has more waits itself. */
#define CF_MAX_BACKLOG	(32 * MIB)

struct cf_job {
	size_t index;
	size_t next;		/* the first after it whose work it has not taken over */
	FILE *out, *err;	/* stand for those of the jobs, and are only for this thread */
	bool is_muted;		/* what it prints is dropped */
	struct cf_team *team;
};

/**
 * struct cf_jobs - work for cf_run_jobs()
 * @count: how many jobs there are
 * @run: does one, in any thread. Returns 0 or -1.
 * @merge: optional. It is called after each job that has run, one at a time and in their order,
 *	and even after a failure. Returns 0 or -1.
 * @context: for those two
 * @out: where their output goes, or NULL
 * @err: a second stream, which is kept in order with the first; or NULL
 * @is_serial: no other thread is to be used
 */
struct cf_jobs {
	size_t count;
	int (*run)(void *context, struct cf_job *job);
	int (*merge)(void *context, size_t index);
	void *context;
	FILE *out, *err;
	bool is_serial;
};

/**
 * cf_run_jobs() - run jobs on a thread for each processor, or on CPUFLIGHT_THREADS of them
 * @jobs: the jobs
 *
 * Return: 0, or -1 if one fails or its output cannot be written.
 */
int cf_run_jobs(const struct cf_jobs *jobs);

/*
 * A job may go on where the last one ends. It then starts muted, and has to guess that one's
 * state. Each of the two gives a digest of its state where they meet. If these differ, or the
 * second has not started, the first takes over its work. So a wrong guess costs only time, and one
 * thread guesses nothing.
 */

/**
 * cf_job_begin() - say that a job has come to where the last one is to end, and unmute it
 * @job: the job
 * @digest: of its state
 */
void cf_job_begin(struct cf_job *job, u64 digest);

/**
 * cf_job_hand_over() - say that a job has come to where the next one is to begin
 * @job: the job
 * @digest: of its state
 *
 * Context: Waits until that job has come there too, if it is running.
 * Return: true if this one is to end. If not, it has taken over the other's work.
 */
bool cf_job_hand_over(struct cf_job *job, u64 digest);

/**
 * cf_job_take_over() - drop the next job, whose work this one does
 * @job: the job
 */
void cf_job_take_over(struct cf_job *job);

/* Adds a value to a digest. */
static inline u64 cf_digest(u64 digest, u64 value)
{
	digest = (digest ^ value) * 0x9e3779b97f4a7c15;
	return digest ^ digest >> 32;
}

#endif
