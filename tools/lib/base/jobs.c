// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Threads claim the jobs in order. The head is the first job that has not been retired. Only its
 * thread writes to the real streams, and the others add to their backlogs. The thread that ends
 * the head retires it, and then any after it that have ended too.
 *
 * The head waits for nothing but a job that is muted, and that one waits for nothing at all.
 */
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdio_ext.h>

#include "base/backlog.h"
#include "base/jobs.h"

/* Each takes a few MiB, and all have to share the backlog. */
#define MAX_THREADS	16

struct slot {
	enum { UNCLAIMED, RUNNING, ENDED } state;
	bool has_begun;
	bool is_dropped;
	u64 digest;
	struct cf_backlog backlog;	/* is its thread's alone while it runs */
	bool has_failed;
	char *cause;
};

struct cf_team {
	const struct cf_jobs *jobs;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct slot *slots;
	size_t head, unclaimed;
	struct cf_backlog spare;
	size_t pages;			/* in the slots' backlogs */
	bool has_failed;

	/* These go with the head. */
	FILE *last_written;
	char cause[CF_ERROR_SIZE];
};

struct stream {
	struct cf_job *job;
	FILE *file;
	char buffer[CF_PAGE_SIZE];
};

struct worker {
	struct cf_job job;
	pthread_t thread;
	struct stream out, err;
};

static int write_bytes(struct cf_team *team, FILE *file, const char *bytes, size_t size)
{
	FILE *other = team->last_written != file ? team->last_written : NULL;

	team->last_written = file;
	if ((other && fflush(other)) || fwrite(bytes, 1, size, file) != size)
		return cf_fail("cannot write the output: %m");
	return 0;
}

static int write_backlog(struct cf_team *team, const struct cf_backlog *backlog)
{
	for (const struct cf_page *page = backlog->first; page; page = page->next) {
		if (write_bytes(team, page->file, page->bytes, page->size))
			return -1;
	}
	return 0;
}

/* With the lock held */
static void release_backlog(struct cf_team *team, struct cf_backlog *backlog)
{
	if (!backlog->count)
		return;
	team->pages -= backlog->count;
	cf_backlog_move(backlog, &team->spare);
	pthread_cond_broadcast(&team->changed);
}

/* With the lock held */
static bool is_cancelled(const struct cf_job *job)
{
	return job->team->has_failed || job->team->slots[job->index].is_dropped;
}

/* Returns 1 if the job is the head, 0 if its backlog has another page instead, or -1. */
static int wait_for_room(const struct cf_job *job)
{
	struct cf_team *team = job->team;
	int result;

	pthread_mutex_lock(&team->lock);
	while (!is_cancelled(job) && team->head != job->index &&
	       team->pages >= CF_MAX_BACKLOG / CF_PAGE_SIZE)
		pthread_cond_wait(&team->changed, &team->lock);
	if (is_cancelled(job)) {
		errno = ECANCELED;
		result = -1;
	} else if (team->head == job->index) {
		result = 1;
	} else {
		result = cf_backlog_grow(&team->slots[job->index].backlog, &team->spare);
		team->pages += !result;
	}
	pthread_mutex_unlock(&team->lock);
	return result;
}

static int write_as_head(const struct stream *stream, const char *bytes, size_t size)
{
	struct cf_team *team = stream->job->team;
	struct cf_backlog *backlog = &team->slots[stream->job->index].backlog;
	int err = write_backlog(team, backlog) ?: write_bytes(team, stream->file, bytes, size);

	pthread_mutex_lock(&team->lock);
	release_backlog(team, backlog);
	pthread_mutex_unlock(&team->lock);
	return err;
}

static ssize_t stream_write(void *cookie, const char *bytes, size_t size)
{
	const struct stream *stream = cookie;
	const struct cf_job *job = stream->job;
	struct cf_backlog *backlog = &job->team->slots[job->index].backlog;
	int result = 0;

	for (size_t done = 0, part; done < size && !job->is_muted && !result; done += part) {
		part = cf_backlog_add(backlog, stream->file, bytes + done, size - done);
		result = part ? 0 : wait_for_room(job);
		if (result > 0 && write_as_head(stream, bytes + done, size - done))
			result = -1;
	}
	return result < 0 ? 0 : (ssize_t)size;
}

static FILE *open_stream(struct stream *stream, struct cf_job *job, FILE *file, int mode)
{
	FILE *own = fopencookie(stream, "w", (cookie_io_functions_t) { .write = stream_write });

	stream->job = job;
	stream->file = file;
	if (own) {
		setvbuf(own, stream->buffer, mode, sizeof(stream->buffer));
		__fsetlocking(own, FSETLOCKING_BYCALLER);
	}
	return own;
}

/* Unless it prints to the real streams, which are left to their owner */
static int flush_job(const struct cf_job *job)
{
	const struct cf_jobs *jobs = job->team->jobs;
	int err = 0;

	for (int i = 0; i < 2; i++) {
		FILE *file = i ? job->err : job->out;

		if (file == (i ? jobs->err : jobs->out))
			continue;
		if (fflush(file) || ferror(file))
			err = -1;
		__fpurge(file);
		clearerr(file);
	}
	return err;
}

void cf_job_begin(struct cf_job *job, u64 digest)
{
	struct cf_team *team = job->team;

	flush_job(job);
	job->is_muted = false;

	pthread_mutex_lock(&team->lock);
	team->slots[job->index].has_begun = true;
	team->slots[job->index].digest = digest;
	pthread_cond_broadcast(&team->changed);
	pthread_mutex_unlock(&team->lock);
}

/* With the lock held. A job that is not wanted itself has no say. */
static void drop_next(struct cf_job *job)
{
	struct cf_team *team = job->team;
	struct slot *slot = &team->slots[job->next++];

	if (is_cancelled(job))
		return;
	slot->is_dropped = true;
	if (slot->state != RUNNING)
		release_backlog(team, &slot->backlog);
	pthread_cond_broadcast(&team->changed);
}

bool cf_job_hand_over(struct cf_job *job, u64 digest)
{
	struct cf_team *team = job->team;
	const struct slot *next = &team->slots[job->next];
	bool ends;

	pthread_mutex_lock(&team->lock);
	while (next->state == RUNNING && !next->has_begun && !next->is_dropped)
		pthread_cond_wait(&team->changed, &team->lock);
	ends = is_cancelled(job) ||
	       (next->has_begun && !next->is_dropped && next->digest == digest);
	if (!ends)
		drop_next(job);
	pthread_mutex_unlock(&team->lock);
	return ends;
}

void cf_job_take_over(struct cf_job *job)
{
	pthread_mutex_lock(&job->team->lock);
	drop_next(job);
	pthread_mutex_unlock(&job->team->lock);
}

/* Keeps the first cause, since only the head comes here. */
static bool note_failure(struct cf_team *team, const char *cause)
{
	if (!*team->cause)
		snprintf(team->cause, sizeof(team->cause), "%s", cause);
	return true;
}

/* Returns whether anything has failed by now. */
static bool retire(struct cf_team *team, size_t index, bool has_failed)
{
	const struct cf_jobs *jobs = team->jobs;
	const struct slot *slot = &team->slots[index];

	if (!has_failed && write_backlog(team, &slot->backlog))
		has_failed = note_failure(team, cf_error());
	if (slot->has_failed)
		has_failed = note_failure(team, slot->cause ?: "out of memory");
	if (jobs->merge && jobs->merge(jobs->context, index))
		has_failed = note_failure(team, cf_error());
	return has_failed;
}

/* With the lock held, which it lets go meanwhile */
static void retire_ended(struct cf_team *team)
{
	for (; team->head < team->jobs->count; team->head++) {
		struct slot *slot = &team->slots[team->head];
		bool has_failed = team->has_failed;

		if (slot->is_dropped)
			continue;
		if (slot->state != ENDED)
			break;
		pthread_mutex_unlock(&team->lock);
		has_failed = retire(team, team->head, has_failed);
		pthread_mutex_lock(&team->lock);
		team->has_failed = has_failed;
		release_backlog(team, &slot->backlog);
	}
}

static void run_job(struct cf_job *job)
{
	const struct cf_jobs *jobs = job->team->jobs;
	struct slot *slot = &job->team->slots[job->index];
	int err = jobs->run(jobs->context, job);

	if (err)
		slot->cause = strdup(cf_error());
	if (flush_job(job) && !err) {
		err = cf_fail("cannot write the output: %m");
		slot->cause = strdup(cf_error());
	}
	slot->has_failed = err;
}

static void *worker_main(void *context)
{
	struct cf_job *job = context;
	struct cf_team *team = job->team;

	pthread_mutex_lock(&team->lock);
	while (!team->has_failed && team->unclaimed < team->jobs->count) {
		struct slot *slot = &team->slots[team->unclaimed];

		job->index = team->unclaimed++;
		job->next = job->index + 1;
		job->is_muted = false;
		if (slot->is_dropped)
			continue;

		slot->state = RUNNING;
		pthread_mutex_unlock(&team->lock);
		run_job(job);
		pthread_mutex_lock(&team->lock);
		slot->state = ENDED;

		if (slot->is_dropped)
			release_backlog(team, &slot->backlog);
		else if (job->index == team->head)
			retire_ended(team);
		pthread_cond_broadcast(&team->changed);
	}
	pthread_mutex_unlock(&team->lock);
	return NULL;
}

static int count_threads(const struct cf_jobs *jobs, size_t *count)
{
	const char *given = getenv("CPUFLIGHT_THREADS");
	cpu_set_t cpus;
	char *end;

	if (given && *given) {
		*count = strtoul(given, &end, 10);
		if (*end || !*count || *given == '-')
			return cf_fail("CPUFLIGHT_THREADS=%s: give a number, from 1 up", given);
	} else {
		/* It fails only if there are more processors than the set can hold. */
		*count = sched_getaffinity(0, sizeof(cpus), &cpus) ? MAX_THREADS : CPU_COUNT(&cpus);
	}
	*count = jobs->is_serial ? 1 : min_u64(min_u64(*count, MAX_THREADS), jobs->count);
	return 0;
}

static int open_worker(struct worker *worker, struct cf_team *team)
{
	const struct cf_jobs *jobs = team->jobs;
	struct cf_job *job = &worker->job;

	job->team = team;
	if (jobs->out)
		job->out = open_stream(&worker->out, job, jobs->out, _IOFBF);
	if (jobs->err)
		job->err = open_stream(&worker->err, job, jobs->err, _IOLBF);
	return (jobs->out && !job->out) || (jobs->err && !job->err) ? cf_no_memory() : 0;
}

/* A thread that cannot be started leaves its work to the others. */
static int run_in_threads(struct cf_team *team, size_t count)
{
	struct worker *workers = cf_alloc(count, sizeof(*workers));
	size_t started = 1;
	int err = workers ? 0 : -1;

	for (size_t i = 0; i < count && !err; i++)
		err = open_worker(&workers[i], team);
	while (!err && started < count &&
	       !pthread_create(&workers[started].thread, NULL, worker_main, &workers[started].job))
		started++;
	if (!err)
		worker_main(&workers->job);

	while (--started)
		pthread_join(workers[started].thread, NULL);
	for (size_t i = 0; workers && i < count; i++) {
		if (workers[i].job.out)
			fclose(workers[i].job.out);
		if (workers[i].job.err)
			fclose(workers[i].job.err);
	}
	free(workers);
	return err;
}

int cf_run_jobs(const struct cf_jobs *jobs)
{
	struct cf_team team = { jobs, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER };
	size_t threads;
	int err = 0;

	if (count_threads(jobs, &threads))
		return -1;
	team.slots = cf_alloc(jobs->count, sizeof(*team.slots));
	if (!team.slots)
		return -1;

	if (threads > 1)
		err = run_in_threads(&team, threads);
	else
		worker_main(&(struct cf_job) { .out = jobs->out, .err = jobs->err, .team = &team });

	for (size_t i = 0; i < jobs->count; i++)
		free(team.slots[i].cause);
	free(team.slots);
	cf_backlog_free(&team.spare);
	return team.has_failed ? cf_fail("%s", team.cause) : err;
}
