// SPDX-License-Identifier: GPL-2.0-only
/*
 * Copies a CPU's own ring while it goes on recording. The CPU samples its head twice: it
 * stops, the head is noted, and it starts again. In between, the ring is copied from its
 * oldest byte on. The copy ends at the first sample, and the second tells how much of the
 * copy's beginning the hardware may have overwritten.
 *
 * So that this is little, each CPU's own worker does the copying. It does so in small
 * steps. Whoever wants the copy never waits for the worker, but takes the steps that are left.
 */
#include <linux/sizes.h>
#include <linux/string.h>
#include <linux/tick.h>
#include <linux/workqueue.h>

#include "events/events.h"

/* The way to a sample's stop is in so many bytes of trace, and is like no other. */
#define EDGE_SIZE	256

/* Interrupts are off for a step, so that no CPU is held up within one. */
#define STEP_SIZE	SZ_16K

enum stage {
	IDLE,
	WANTED,		/* the first sample has yet to come */
	STARTED,	/* and has come */
};

/* A circular array, as of the first sample */
struct source {
	const u8 *bytes;
	size_t size, oldest;
};

/* The ring, and then each log */
#define NR_SOURCES	(1 + CPUFLIGHT_NR_LOG_KINDS)

struct job {
	struct cf_live_copy copy;
	struct work_struct work;
	raw_spinlock_t lock;	/* over the rest, until the stage is IDLE again */
	enum stage stage;
	u8 *memory;
	struct source sources[NR_SOURCES];
	size_t size, done;	/* of them all */
	unsigned int swap_sequence;

	/* As of each sample */
	u64 later_head;
	u64 written[CPUFLIGHT_NR_LOG_KINDS], later_begun[CPUFLIGHT_NR_LOG_KINDS];
	u8 edge[EDGE_SIZE];	/* the newest trace, which only a whole wrap overwrites */
	bool has_later, has_wrapped;
};

static DEFINE_PER_CPU(struct job, jobs);

/**
 * cf_live_copy_size() - find how much memory a copy of a CPU's ring and logs needs
 * @c: the CPU
 *
 * Context: Any.
 * Return: The size in bytes.
 */
size_t cf_live_copy_size(const struct cf_cpu *c)
{
	return c->stream->buffers[0].ring.size + cf_logs_size(cf_params.buffer_size);
}

static void copy_read_edge(const struct source *ring, u8 *edge)
{
	size_t head = ring->oldest;
	size_t after_wrap = min_t(size_t, head, EDGE_SIZE), before_wrap = EDGE_SIZE - after_wrap;

	memcpy(edge, ring->bytes + ring->size - before_wrap, before_wrap);
	memcpy(edge + before_wrap, ring->bytes + head - after_wrap, after_wrap);
}

static bool copy_has_head(const struct cf_cpu *c)
{
	return *c->state == CPUFLIGHT_STREAM_STOPPED;
}

static void copy_record_start(struct cf_cpu *c)
{
	const struct cf_ring *ring = &c->stream->live->ring;
	struct job *job = this_cpu_ptr(&jobs);
	unsigned int kind;

	if (!copy_has_head(c))
		return;
	job->copy.stream = *c->stream->desc;
	job->copy.cpu = *c->desc;
	job->swap_sequence = c->stream->swap_sequence;
	job->sources[0] = (struct source) { ring->data, ring->size, c->stream->ring_desc->head };
	job->size = ring->size;
	for_each_log_kind(kind) {
		const struct cpuflight_log *log = &c->logs[kind].desc->log;
		size_t record_size = log->slots.record_size;

		job->written[kind] = log->written;
		job->sources[1 + kind] = (struct source) {
			(const u8 *)log->slots.address, log->slots.count * record_size,
			log->written % log->slots.count * record_size,
		};
		job->size += job->sources[1 + kind].size;
	}
	copy_read_edge(job->sources, job->edge);
	job->stage = STARTED;
}

static void copy_sample_start(struct cf_cpu *c)
{
	struct job *job = this_cpu_ptr(&jobs);

	raw_spin_lock(&job->lock);
	if (job->stage == WANTED && cf_cpu_running(c))
		cf_cpu_sample_head(CPUFLIGHT_CAUSE_SNAPSHOT, copy_record_start);
	raw_spin_unlock(&job->lock);

	/* An isolated core is left alone. */
	if (READ_ONCE(job->stage) == STARTED && !tick_nohz_full_cpu(c->cpu))
		queue_work_on(c->cpu, system_highpri_wq, &job->work);
}

/* If an event has taken the ring, the copy is of no use. */
static void copy_record_end(struct cf_cpu *c)
{
	struct job *job = this_cpu_ptr(&jobs);
	unsigned int kind;

	job->has_later = copy_has_head(c) && c->stream->swap_sequence == job->swap_sequence;
	job->later_head = c->stream->ring_desc->head;
	for_each_log_kind(kind)
		job->later_begun[kind] = local64_read(&c->logs[kind].head);
}

static bool copy_is_complete(const struct job *job)
{
	return job->done == job->size;
}

static void copy_sample_end(struct cf_cpu *c)
{
	struct job *job = this_cpu_ptr(&jobs);
	u8 edge[EDGE_SIZE];

	raw_spin_lock(&job->lock);
	if (job->stage == STARTED && copy_is_complete(job) && !job->has_later) {
		cf_cpu_sample_head(CPUFLIGHT_CAUSE_SNAPSHOT, copy_record_end);
		copy_read_edge(job->sources, edge);
		job->has_wrapped = memcmp(edge, job->edge, sizeof(edge));
	}
	raw_spin_unlock(&job->lock);
}

static void copy_part(struct job *job)
{
	const struct source *source = job->sources;
	size_t done = job->done, at, size;

	for (; done >= source->size; source++)
		done -= source->size;
	at = (source->oldest + done) % source->size;
	size = min3(source->size - done, source->size - at, (size_t)STEP_SIZE);
	memcpy(job->memory + job->done, source->bytes + at, size);
	job->done += size;
}

/* Returns whether there was any left to take. */
static bool copy_step(struct job *job)
{
	bool is_left;

	raw_spin_lock_irq(&job->lock);
	is_left = job->stage == STARTED && !copy_is_complete(job);
	if (is_left)
		copy_part(job);
	raw_spin_unlock_irq(&job->lock);
	return is_left;
}

static void copy_remaining(struct job *job)
{
	while (copy_step(job))
		cond_resched();
}

static void copy_work_fn(struct work_struct *work)
{
	struct job *job = container_of(work, struct job, work);

	copy_remaining(job);
	local_irq_disable();
	if (job == this_cpu_ptr(&jobs))
		copy_sample_end(this_cpu_ptr(&cf_cpus));
	local_irq_enable();
}

/**
 * cf_live_copy_prepare() - give a CPU's next copy its memory
 * @c: the CPU
 * @memory: cf_live_copy_size() bytes, in use until cf_live_copy_finish()
 *
 * Context: Under cf_recorder_lock().
 */
void cf_live_copy_prepare(const struct cf_cpu *c, void *memory)
{
	struct job *job = per_cpu_ptr(&jobs, c->cpu);

	lockdep_assert_held(&cf_recorder_mutex);
	raw_spin_lock_irq(&job->lock);
	job->memory = memory;
	job->done = 0;
	job->has_later = false;
	job->stage = WANTED;
	raw_spin_unlock_irq(&job->lock);
}

/**
 * cf_live_copy_start() - begin the copies that have been prepared, whose traces end now
 * @cpus: the CPUs
 *
 * Context: Under cf_recorder_lock().
 */
void cf_live_copy_start(const struct cpumask *cpus)
{
	cf_xcall_run(cpus, copy_sample_start);
}

/* Fails if the log has overwritten all of the records that were copied. */
static bool copy_trim_logs(struct job *job)
{
	const u8 *end = job->memory + job->sources[0].size;
	unsigned int kind;

	for_each_log_kind(kind) {
		size_t record_size = cf_log_types[kind].record_size;
		size_t size = job->sources[1 + kind].size;
		u64 begun = job->later_begun[kind], written = job->written[kind];
		u64 first = begun - min_t(u64, begun, size / record_size);

		if (first > written)
			return false;
		end += size;
		job->copy.logs[kind] = cf_array_span(end - (written - first) * record_size,
						     written - first, record_size, first);
	}
	return true;
}

/* Drops what may have been overwritten. Fails if that is more than half. */
static bool copy_trim(struct job *job)
{
	const struct source *ring = job->sources;
	size_t lost = (job->later_head + ring->size - ring->oldest) % ring->size;
	size_t before_wrap = ring->size - ring->oldest;

	if (job->has_wrapped || lost > ring->size / 2 || !copy_trim_logs(job))
		return false;

	if (lost < before_wrap && !memchr_inv(job->memory + lost, 0, before_wrap - lost))
		lost = before_wrap;
	job->copy.trace = cf_array_span(job->memory + lost, ring->size - lost, 1, 0);
	return true;
}

/**
 * cf_live_copy_finish() - complete a CPU's copy, for cf_live_copy_result()
 * @c: the CPU
 *
 * Context: Under cf_recorder_lock().
 */
void cf_live_copy_finish(const struct cf_cpu *c)
{
	struct job *job = per_cpu_ptr(&jobs, c->cpu);

	lockdep_assert_held(&cf_recorder_mutex);
	copy_remaining(job);
	if (READ_ONCE(job->stage) == STARTED && !READ_ONCE(job->has_later))
		cf_xcall_run(cpumask_of(c->cpu), copy_sample_end);

	raw_spin_lock_irq(&job->lock);
	job->has_later &= job->stage == STARTED;
	job->stage = IDLE;
	raw_spin_unlock_irq(&job->lock);
	if (!job->has_later || !copy_trim(job))
		job->copy.trace.slots = NULL;
}

/**
 * cf_live_copy_result() - get a CPU's finished copy
 * @c: the CPU
 *
 * Context: Under cf_recorder_lock().
 * Return: The copy, or NULL if the CPU was not recording, did not answer, or wrote too much.
 */
const struct cf_live_copy *cf_live_copy_result(const struct cf_cpu *c)
{
	const struct cf_live_copy *copy = &per_cpu_ptr(&jobs, c->cpu)->copy;

	return copy->trace.slots ? copy : NULL;
}

/**
 * cf_live_copy_init() - set up each CPU's job
 *
 * Context: Module loading.
 * Return: 0.
 */
int cf_live_copy_init(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		struct job *job = per_cpu_ptr(&jobs, cpu);

		raw_spin_lock_init(&job->lock);
		INIT_WORK(&job->work, copy_work_fn);
	}
	return 0;
}

/**
 * cf_live_copy_exit() - wait for workers whose steps were taken for them
 *
 * Context: Unloading, or a load that fails.
 */
void cf_live_copy_exit(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		cancel_work_sync(&per_cpu_ptr(&jobs, cpu)->work);
}
