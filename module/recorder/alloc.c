// SPDX-License-Identifier: GPL-2.0-only
/* Gives the CPUs their records, streams, rings and logs: at loading, or when one comes online. */
#include <linux/mm.h>
#include <linux/sizes.h>

#include "recorder/recorder.h"

static size_t shrunk_from;

static void live_set_init_cpu(unsigned int cpu)
{
	struct cf_stream *stream = cf_stream(cpu);
	unsigned int kind;

	cf_live.streams[cpu].id = cpu;
	cf_live.cpus[cpu].cpu = cpu;
	*stream = (struct cf_stream) {
		.live		= &stream->buffers[0],
		.spare		= &stream->buffers[1],
		.desc		= &cf_live.streams[cpu],
		.ring_desc	= &cf_live.rings[cpu],
	};
	*cf_cpu(cpu) = (struct cf_cpu) {
		.cpu		= cpu,
		.held		= CPUFLIGHT_CAUSE_DISABLED,
		.state		= &cf_cpu(cpu)->shared_state,
		.desc		= &cf_live.cpus[cpu],
	};
	for_each_log_kind(kind)
		cf_cpu(cpu)->logs[kind].desc = &cf_live.logs[cpu].of[kind];
}

/**
 * cf_live_set_init() - allocate the live set, and point each CPU and stream at its records
 *
 * Context: Module loading.
 * Return: 0 or a negative errno, which it has logged.
 */
int cf_live_set_init(void)
{
	unsigned int cpu;

	if (cf_set_alloc(&cf_live, &cf_anchor.live, cf_has_reserved_mem()))
		return cf_no_memory();
	for_each_possible_cpu(cpu)
		live_set_init_cpu(cpu);
	return 0;
}

/**
 * cf_live_set_exit() - undo cf_live_set_init()
 *
 * Context: Unloading, or a load that fails.
 */
void cf_live_set_exit(void)
{
	cf_set_free(&cf_live, &cf_anchor.live);
}

/* Gives the CPU its stream, which may have no ring yet, and its settings. */
static int recorder_attach_cpu(struct cf_cpu *c)
{
	int err = 0;

	if (!cf_backend->sinks) {
		c->stream = cf_stream(c->cpu);
		c->state = &c->stream->desc->state;
	} else if (!c->stream) {
		err = cf_backend->sinks->attach(c);
	}
	if (err)
		return err;

	c->desc->stream = c->stream->desc->id;
	cpumask_set_cpu(c->cpu, &c->stream->cpus);
	return cf_backend->describe(c);
}

static int recorder_alloc_cpu(struct cf_cpu *c)
{
	int err = cf_stream_alloc(c);
	unsigned int kind;

	if (err)
		return err;
	if (!c->logs->desc->log.slots.count) {
		if (cf_logs_alloc_spare(c->logs, cf_params.buffer_size, cf_has_reserved_mem()))
			return cf_cpu_no_memory(c);
		for_each_log_kind(kind)
			cf_log_swap(&c->logs[kind]);
	}
	c->shared_state = CPUFLIGHT_STREAM_STOPPED;
	return 0;
}

static void recorder_free_cpu(struct cf_cpu *c)
{
	c->allocated = false;
	cf_logs_free(c->logs);
	if (c->stream)
		cf_stream_free(c->stream);
}

/* All but the log of objects, which takes only what is left */
static size_t needed_logs_size(size_t ring_size)
{
	return cf_durable_logs_size(ring_size) + cf_log_size(CPUFLIGHT_LOG_COUNTS, ring_size);
}

/* Under only=, the logs are nearly as large as the rings. */
static bool may_exhaust_memory(u64 size)
{
	return !cf_has_reserved_mem() &&
	       !cf_memory_can_hold(size + (cf_params.nr_only ? needed_logs_size(size) : 0));
}

/**
 * cf_cpu_alloc_late() - allocate for a CPU that comes online, unless it has been before
 * @c: the CPU
 *
 * A CPU that joins a shared ring takes no more memory for trace.
 *
 * Context: Under cf_recorder_lock().
 * Return: 0 or a negative errno, with the CPU's error set.
 */
int cf_cpu_alloc_late(struct cf_cpu *c)
{
	u64 size = cf_params.buffer_size;
	unsigned int id;
	int err;

	lockdep_assert_held(&cf_recorder_mutex);
	if (c->allocated)
		return 0;
	err = recorder_attach_cpu(c);
	if (err)
		return err;

	for_each_stream_id(id)
		size += cf_stream(id)->buffers[0].ring.size;
	if (!c->stream->allocated && size > cf_memory_limit())
		return cf_cpu_set_error(c, -ENOMEM,
					"the rings would take more than a quarter of RAM");
	if (!c->stream->allocated && may_exhaust_memory(cf_params.buffer_size))
		return cf_cpu_no_memory(c);
	err = recorder_alloc_cpu(c) ?: cf_spare_alloc(c);
	if (!err)
		cf_onset_alloc(c->stream);
	return err;
}

/*
 * A shared ring may have to be one block, so its default is too large for many machines. A size
 * that the user has chosen is kept to. Reserved RAM is never given back, and has no second try.
 */
static bool recorder_can_shrink(void)
{
	size_t half = cf_params.buffer_size / 2;

	return cf_backend->sinks && cf_params.has_default_size && !cf_has_reserved_mem() &&
	       half >= CF_MIN_BUFFER_SIZE && half / 4 >= cf_params.sync_period;
}

/* Returns -EAGAIN, and logs nothing, if smaller rings are worth a try. */
static int for_online_cpus(int (*step)(struct cf_cpu *c))
{
	unsigned int cpu;
	int err;

	for_each_recorded_cpu(cpu) {
		err = step(cf_cpu(cpu));
		if (err == -ENOMEM && recorder_can_shrink()) {
			cf_cpu(cpu)->last_error[0] = '\0';
			return -EAGAIN;
		}
		if (err)
			return cf_cpu_log_error(cf_cpu(cpu), err);
	}
	return 0;
}

/* They come last, after the rings, the spares and the onsets. Each has a spare of its own. */
static void recorder_plan_object_logs(unsigned int nr_cpus)
{
	u64 share = min(cf_memory_limit(), cf_memory_to_spare()) / max(nr_cpus, 1U);
	size_t ring = cf_params.buffer_size;

	share -= min_t(u64, share, 2 * (ring + needed_logs_size(ring)) + ring / CF_ONSET_SHARE);
	cf_log_limit(CPUFLIGHT_LOG_OBJECTS, cf_params.objects ? share / 2 : 0);
}

static int recorder_check_memory(unsigned int nr_cpus)
{
	u64 size = (u64)nr_cpus * cf_params.buffer_size;

	if (size <= cf_memory_limit() && !may_exhaust_memory(size))
		return 0;
	if (recorder_can_shrink())
		return -EAGAIN;

	if (size > cf_memory_limit())
		pr_err("cannot record: %u rings of %zuK are more than a quarter of RAM (%luK)\n",
		       nr_cpus, cf_params.buffer_size / SZ_1K,
		       totalram_pages() * (PAGE_SIZE / SZ_1K));
	else
		pr_err("cannot record: out of memory (try a smaller buffer_size)\n");
	return -ENOMEM;
}

static int recorder_try_alloc(void)
{
	unsigned int cpu, count = 0;

	for_each_recorded_cpu(cpu)
		count++;
	recorder_plan_object_logs(count);

	/* A shared ring's size depends on how many share it. The spares get what is left. */
	return recorder_check_memory(count) ?: for_online_cpus(recorder_attach_cpu) ?:
	       for_online_cpus(recorder_alloc_cpu) ?: cf_spares_init() ?:
	       for_online_cpus(cf_spare_alloc);
}

/**
 * cf_cpus_alloc() - allocate for all of the CPUs that are online and to be recorded
 *
 * This may halve cf_params.buffer_size, by which all else is then sized.
 *
 * Context: Module loading, under cpus_read_lock().
 * Return: 0 or a negative errno, which it has logged. Call cf_cpus_free() after a failure too.
 */
int cf_cpus_alloc(void)
{
	int err;

	if (!cf_params.nr_counters)
		cf_log_limit(CPUFLIGHT_LOG_COUNTS, 0);
	while ((err = recorder_try_alloc()) == -EAGAIN) {
		cf_cpus_free();
		shrunk_from = shrunk_from ?: cf_params.buffer_size;
		cf_params.buffer_size /= 2;
	}
	if (err)
		return err;

	if (shrunk_from)
		pr_notice("each CPU has %zuK of ring, not %zuK: no more could be had (a ring that must be in one piece needs a larger cma=)\n",
			  cf_params.buffer_size / SZ_1K, shrunk_from / SZ_1K);
	cf_onsets_init();
	return 0;
}

/**
 * cf_rings_shrunk_from() - find out whether the default buffer_size could not be had
 *
 * Context: Any.
 * Return: That default in bytes, or 0 if the rings have the size that was asked for.
 */
size_t cf_rings_shrunk_from(void)
{
	return shrunk_from;
}

/**
 * cf_cpus_free() - free all rings, logs and spares
 *
 * Context: Process context. No hardware is running.
 */
void cf_cpus_free(void)
{
	unsigned int cpu;

	cf_onsets_exit();
	cf_spares_exit();
	for_each_cpu(cpu, &cf_params.cpus)
		recorder_free_cpu(cf_cpu(cpu));
}
