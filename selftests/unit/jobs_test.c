// SPDX-License-Identifier: GPL-2.0-or-later
/* Jobs on several threads have the effect of one after another, whichever way they overtake. */
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/jobs.h"

#include <cmocka.h>

#define COUNT	6

struct trial {
	pthread_barrier_t started;
	sem_t done;
	char *text;
	size_t size;
	size_t merged[COUNT], nr_merged;
	unsigned int failing, wrong;	/* a bit for each job */
};

/* Each job has a thread, and the first is the last to go on. */
static void take_turns(struct trial *trial, const struct cf_job *job)
{
	pthread_barrier_wait(&trial->started);
	for (int i = 1; i < COUNT && !job->index; i++)
		sem_wait(&trial->done);
	if (job->index)
		sem_post(&trial->done);
}

static int note_merge(void *context, size_t index)
{
	struct trial *trial = context;

	trial->merged[trial->nr_merged++] = index;
	return 0;
}

static int run(struct trial *trial, int (*each)(void *context, struct cf_job *job))
{
	FILE *out = open_memstream(&trial->text, &trial->size);
	int err;

	pthread_barrier_init(&trial->started, NULL, COUNT);
	sem_init(&trial->done, 0, 0);
	setenv("CPUFLIGHT_THREADS", "6", true);
	err = cf_run_jobs(&(struct cf_jobs) { COUNT, each, note_merge, trial, out, out });
	fclose(out);
	return err;
}

static int print_own(void *context, struct cf_job *job)
{
	struct trial *trial = context;

	take_turns(trial, job);
	fprintf(job->out, "%zu", job->index);
	fflush(job->out);
	fputs(";\n", job->err);
	return trial->failing & BIT(job->index) ? cf_fail("job %zu", job->index) : 0;
}

static void output_and_results_are_in_order(void **state)
{
	struct trial trial = {};

	assert_int_equal(run(&trial, print_own), 0);
	assert_string_equal(trial.text, "0;\n1;\n2;\n3;\n4;\n5;\n");
	assert_int_equal(trial.nr_merged, COUNT);
	for (size_t i = 0; i < COUNT; i++)
		assert_int_equal(trial.merged[i], i);
	free(trial.text);
}

static void the_first_failure_in_order_ends_the_output(void **state)
{
	struct trial trial = { .failing = BIT(2) | BIT(4) };

	assert_int_equal(run(&trial, print_own), -1);
	assert_string_equal(cf_error(), "job 2");
	assert_string_equal(trial.text, "0;\n1;\n2;\n");
	assert_int_equal(trial.nr_merged, COUNT);
	free(trial.text);
}

/* It prints its own number for each part that it does. One that guesses wrongly then fails. */
static int print_parts(void *context, struct cf_job *job)
{
	struct trial *trial = context;
	u64 error = !!(trial->wrong & BIT(job->index));

	job->is_muted = job->index;
	fputs(job->index ? "lead-in" : "", job->out);
	if (job->index)
		cf_job_begin(job, job->index + error);
	take_turns(trial, job);

	do
		fprintf(job->out, "%zu", job->index);
	while (job->next < COUNT && !cf_job_hand_over(job, job->next));
	return error ? cf_fail("a wrong guess") : 0;
}

static void a_wrong_guess_is_dropped(void **state)
{
	for (unsigned int wrong = 0; wrong < BIT(COUNT); wrong += 2) {
		struct trial trial = { .wrong = wrong };
		char expected[COUNT + 1] = "0";

		for (int i = 1; i < COUNT; i++)
			expected[i] = (char)(wrong & BIT(i) ? expected[i - 1] : '0' + i);
		assert_int_equal(run(&trial, print_parts), 0);
		assert_string_equal(trial.text, expected);
		free(trial.text);
	}
}

struct flood {
	_Atomic size_t printed;		/* by the second job */
	size_t held, written;
};

static ssize_t count_bytes(void *context, const char *bytes, size_t size)
{
	((struct flood *)context)->written += size;
	return (ssize_t)size;
}

static int print_much(void *context, struct cf_job *job)
{
	static const char bytes[64 * KIB];
	struct flood *flood = context;

	while (job->index && flood->printed < 2 * CF_MAX_BACKLOG)
		flood->printed += fwrite(bytes, 1, sizeof(bytes), job->out);
	if (job->index)
		return 0;

	while (flood->printed < CF_MAX_BACKLOG)
		usleep(1000);
	usleep(100000);
	flood->held = flood->printed;
	return 0;
}

static void the_backlog_has_a_limit(void **state)
{
	struct flood flood = {};
	FILE *out = fopencookie(&flood, "w", (cookie_io_functions_t) { .write = count_bytes });

	setenv("CPUFLIGHT_THREADS", "2", true);
	assert_int_equal(cf_run_jobs(&(struct cf_jobs) { 2, print_much, NULL, &flood, out }), 0);
	fclose(out);
	assert_in_range(flood.held, CF_MAX_BACKLOG, CF_MAX_BACKLOG + MIB);
	assert_int_equal(flood.written, 2 * CF_MAX_BACKLOG);
}

int main(void)
{
	const struct CMUnitTest jobs[] = {
		cmocka_unit_test(output_and_results_are_in_order),
		cmocka_unit_test(the_first_failure_in_order_ends_the_output),
		cmocka_unit_test(a_wrong_guess_is_dropped),
		cmocka_unit_test(the_backlog_has_a_limit),
	};

	return cmocka_run_group_tests(jobs, NULL, NULL);
}
