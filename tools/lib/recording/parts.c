// SPDX-License-Identifier: GPL-2.0-or-later
#include "recording/parts.h"

/* A part is to print about so much, and so several can wait in the backlog. */
#define PART_OUTPUT	(CF_MAX_BACKLOG / 8)

/* A small recording has this many, so that the threads end at about the same time. */
#define MIN_PARTS	32

/* In segments */
#define MIN_PART	8
#define MAX_LEAD_IN	8

/* So many context switches are considered for a seam. */
#define MAX_CHOICES	16

struct cpu_jobs {
	const struct cf_recording *recording;
	const struct cf_cpu_work *work;
	void *context;
	u8 *results;
};

static int run_cpu(void *context, struct cf_job *job)
{
	const struct cpu_jobs *each = context;

	return each->work->run(each->context, &each->recording->cpus.data[job->index],
			       each->results + job->index * each->work->size);
}

static int merge_cpu(void *context, size_t index)
{
	const struct cpu_jobs *each = context;

	return each->work->merge(each->context, each->results + index * each->work->size);
}

int cf_work_on_cpus(const struct cf_recording *recording, const struct cf_cpu_work *work,
		    void *context)
{
	size_t count = recording->cpus.count;
	struct cpu_jobs each = { recording, work, context, cf_alloc(count, work->size) };
	const struct cf_jobs jobs = {
		count, run_cpu, merge_cpu, &each, .is_serial = !recording->decoding.is_fast,
	};
	int err = each.results ? cf_run_jobs(&jobs) : -1;

	free(each.results);
	return err;
}

/* Where a part begins. A history's first has no seam, and its position is 0. */
struct start {
	const struct cf_history *history;
	size_t position;
	size_t first_sync;
};

struct cf_plan {
	const struct cf_printing *printing;
	u64 part_size;			/* in bytes of trace */
	DECLARE_VEC(starts, struct start);
};

static size_t segment_of_switch(const struct cf_trace *trace, size_t record)
{
	return cf_segment_at(trace, trace->cpu->switches.data[record].time);
}

/* A lead-in is best if it has all of the timeslice before the seam, so a short one is chosen. */
static struct start start_at_switch(const struct cf_history *history, size_t *sync)
{
	const struct cf_trace *trace = &history->trace;
	const struct cf_cpu *cpu = trace->cpu;
	size_t first = vec_rank(&cpu->switches, time, trace->syncs.data[*sync].moment.latest) ?: 1;
	size_t least = *sync, shortest = SIZE_MAX;
	struct start start = { history };

	for (size_t i = first; i < min_u64(first + MAX_CHOICES, cpu->switches.count); i++) {
		size_t end = segment_of_switch(trace, i);
		size_t length = end - min_u64(end, segment_of_switch(trace, i - 1));

		if (start.position && end > *sync + MAX_LEAD_IN)
			break;
		if (end < least || length >= shortest ||
		    (cpu->switches.data[i].flags & CPUFLIGHT_SWITCH_PAUSE))
			continue;
		if (!start.position)
			*sync = end;
		shortest = length;
		start.position = i;
		start.first_sync = end - min_u64(end, min_u64(length + 1, MAX_LEAD_IN));
	}
	if (start.position)
		*sync = segment_of_switch(trace, start.position);
	return start;
}

/* The segments from which something may be printed */
static void find_range(const struct cf_printing *printing, const struct cf_history *history,
		       size_t *first, size_t *end)
{
	const struct cf_trace *trace = &history->trace;

	*first = cf_segment_at(trace, printing->last ?
				      cf_time_minus(history->ending.time, printing->last) :
				      printing->from);
	*end = min_u64(trace->syncs.count, cf_place_sync(history->ending.place));
	if (printing->until)
		*end = min_u64(*end, cf_segment_at(trace, printing->until));
}

static int plan_history(struct cf_plan *plan, const struct cf_history *history)
{
	const struct cf_printing *printing = plan->printing;
	const struct cf_trace *trace = &history->trace;
	struct start start = { history };
	size_t sync, end;

	find_range(printing, history, &sync, &end);
	do {
		if (vec_append(&plan->starts, &start, 1))
			return -1;
		if (!printing->seams || sync + MIN_PART >= end)
			break;
		sync = max_u64(sync + MIN_PART,
			       vec_rank(&trace->syncs, offset,
					trace->syncs.data[sync].offset + plan->part_size));
		if (sync >= end)
			break;

		if (printing->seams == CF_SEAMS_AT_SWITCHES)
			start = start_at_switch(history, &sync);
		else
			start = (struct start) { history, sync, sync - 1 };
		for (int i = 0; i < MAX_LEAD_IN && start.first_sync &&
		     !cf_sync_finds_thread(trace, start.first_sync); i++)
			start.first_sync--;
	} while (start.position && sync < end);
	return 0;
}

static int make_plan(struct cf_plan *plan, const struct cf_recording *recording)
{
	u64 total = 0;

	vec_for_each(history, &recording->cpus) {
		const struct cf_sync *syncs = history->trace.syncs.data;
		size_t first, end;

		find_range(plan->printing, history, &first, &end);
		total += first < end ? syncs[end - 1].offset - syncs[first].offset : 0;
	}
	plan->part_size = min_u64(total / MIN_PARTS,
				  PART_OUTPUT / max_u64(plan->printing->expansion, 1));

	vec_for_each(history, &recording->cpus) {
		if (plan_history(plan, history))
			return -1;
	}
	return 0;
}

static size_t next_seam(const struct cf_part *part)
{
	const struct cf_plan *plan = part->plan;
	size_t next = part->job->next;

	return (next < plan->starts.count ? plan->starts.data[next].position : 0) ?: SIZE_MAX;
}

int cf_part_meet(struct cf_part *part, size_t position, u64 digest)
{
	if (part->job->is_muted)
		cf_job_begin(part->job, digest);

	for (part->seam = next_seam(part); position >= part->seam; part->seam = next_seam(part)) {
		part->has_handed_over = cf_job_hand_over(part->job, digest);
		if (part->has_handed_over)
			return CF_DONE;
	}
	return 0;
}

static int print_part(void *context, struct cf_job *job)
{
	const struct cf_plan *plan = context;
	const struct start *start = &plan->starts.data[job->index];
	struct cf_part part = {
		start->history, !start->position, start->first_sync, job, .plan = plan,
	};
	int err;

	job->is_muted = !part.is_first;
	part.seam = start->position ?: next_seam(&part);
	err = plan->printing->print(plan->printing->context, &part);

	/* It has gone on to the end of the history. */
	while (!job->is_muted && !part.has_handed_over && next_seam(&part) != SIZE_MAX)
		cf_job_take_over(job);
	return err;
}

int cf_print_parts(const struct cf_recording *recording, const struct cf_printing *printing)
{
	struct cf_plan plan = { printing };
	int err = make_plan(&plan, recording);

	err = err ?: cf_run_jobs(&(struct cf_jobs) {
		plan.starts.count, print_part, NULL, &plan, printing->out, printing->err,
		printing->is_serial || !recording->decoding.is_fast,
	});
	free(plan.starts.data);
	return err;
}
