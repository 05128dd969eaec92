// SPDX-License-Identifier: GPL-2.0-only
/*
 * Captures of the recording, taken while the kernel runs. A CPU's own ring is copied as it records
 * if that can be done, and otherwise with the CPU paused. A shared ring is taken, as by an event.
 */
#include <linux/sched/signal.h>
#include <linux/tick.h>

#include "events/events.h"

/* So many snapshots of all CPUs can be open at once. */
#define MAX_OPEN	4

/* Each is charged to its reader's control group. */
static CF_DEFINE_QUOTA(quota, __GFP_ACCOUNT);

struct request {
	const struct cpumask *cpus;
	const struct cpumask *asked;	/* only these are interrupted */
	bool is_raw;			/* it is of one stream's trace alone */
	struct cf_capbuf *buf;
};

/**
 * cf_snapshots_memory() - count the memory of the snapshots that are open
 *
 * Context: Any.
 * Return: The size in bytes.
 */
size_t cf_snapshots_memory(void)
{
	return cf_quota_memory(&quota);
}

/**
 * cf_snapshots_exit() - free what is left of the snapshots, once none is open
 *
 * Context: Unloading.
 */
void cf_snapshots_exit(void)
{
	cf_quota_exit(&quota);
}

static size_t snapshot_bound(const struct cpumask *cpus)
{
	size_t size = CF_PREAMBLE_SIZE + cf_changes_bound(CF_ALL_CHANGES) + CF_SLEEPERS_BOUND;
	unsigned int cpu;

	for_each_cpu(cpu, cpus)
		size += cf_cpu_bound(cf_cpu(cpu));
	return size;
}

static void snapshot_write_stream(const struct request *request, const struct cf_set *set,
				  const struct cf_stream *stream)
{
	struct cf_trace trace;

	if (!request->is_raw) {
		cf_write_stream(request->buf, set, stream);
		return;
	}
	trace = cf_trace_of(set, stream->desc->id);
	cf_write_raw(request->buf, trace.earlier);
	cf_write_raw(request->buf, trace.newer);
}

/* An event may take the ring meanwhile, though only once while we have the spares' lock. */
static void snapshot_write_live(const struct request *request, const struct cf_stream *stream)
{
	size_t size = request->buf->size;
	unsigned int swap_sequence;

	do {
		/* Pairs with the release in cf_stream_swap(). */
		swap_sequence = smp_load_acquire(&stream->swap_sequence) & ~1U;
		request->buf->size = size;
		snapshot_write_stream(request, &cf_live, stream);
		smp_rmb();	/* the copy, before the count */
	} while (READ_ONCE(stream->swap_sequence) != swap_sequence &&
		 !fatal_signal_pending(current));
}

static void snapshot_write_copy(const struct request *request, const struct cf_live_copy *copy)
{
	struct cf_capbuf *buf = request->buf;
	unsigned int kind;

	if (request->is_raw) {
		cf_write_raw(buf, copy->trace);
		return;
	}
	cf_write_record(buf, CPUFLIGHT_CHUNK_STREAM, &copy->stream, sizeof(copy->stream));
	cf_write_span(buf, CPUFLIGHT_CHUNK_TRACE, copy->stream.id, copy->trace);
	cf_write_cpu(buf, &copy->cpu, sizeof(copy->cpu));
	for_each_log_kind(kind)
		cf_write_span(buf, cf_log_types[kind].chunk_type, copy->cpu.cpu, copy->logs[kind]);
	cf_write_onset(buf, cf_stream(copy->stream.id), copy->cpu.stop_time, SIZE_MAX);
}

static void snapshot_write_preamble(const struct request *request,
				    const struct cpuflight_trigger *trigger)
{
	if (!request->is_raw)
		cf_write_preamble(request->buf, &cf_system, trigger);
}

/* Each goes to the end of its CPU's part of the buffer, so that its chunks never overtake it. */
static void snapshot_prepare_copies(const struct request *request)
{
	u8 *end = request->buf->data + CF_PREAMBLE_SIZE;
	unsigned int cpu;

	for_each_cpu(cpu, request->cpus) {
		const struct cf_cpu *c = cf_cpu(cpu);

		end += cf_cpu_bound(c);
		if (c->allocated)
			cf_live_copy_prepare(c, end - cf_live_copy_size(c));
	}
}

static void snapshot_write_own_ring(const struct request *request, const struct cf_cpu *c)
{
	bool must_pause = c->claimed && cpumask_test_cpu(c->cpu, request->asked);

	if (cf_live_copy_result(c)) {
		snapshot_write_copy(request, cf_live_copy_result(c));
		return;
	}
	if (must_pause)
		cf_recorder_pause(cpumask_of(c->cpu), CPUFLIGHT_CAUSE_SNAPSHOT);
	snapshot_write_live(request, c->stream);
	if (must_pause)
		cf_recorder_resume(cpumask_of(c->cpu));
}

static void snapshot_write_own_rings(const struct request *request)
{
	struct cpuflight_trigger trigger;
	unsigned int cpu;

	snapshot_prepare_copies(request);
	migrate_disable();
	cf_describe_trigger(&trigger, CPUFLIGHT_CAUSE_SNAPSHOT, NULL);
	cf_live_copy_start(request->asked);
	migrate_enable();

	snapshot_write_preamble(request, cf_frozen() ? &cf_live.trigger : &trigger);
	for_each_cpu(cpu, request->cpus)
		cf_live_copy_finish(cf_cpu(cpu));
	for_each_cpu(cpu, request->cpus) {
		if (cf_cpu(cpu)->allocated)
			snapshot_write_own_ring(request, cf_cpu(cpu));
	}
}

static bool snapshot_has_sink_on(const struct cpumask *cpus)
{
	unsigned int cpu;

	for_each_cpu(cpu, cpus) {
		if (cf_cpu(cpu)->allocated && READ_ONCE(cf_cpu(cpu)->stream->sink_on))
			return true;
	}
	return false;
}

static int snapshot_hold_spares(void)
{
	int err = 0;

	while (!err && !cf_spares_hold())
		err = cf_reclaim_spares_now();
	return err;
}

static int snapshot_write_shared(const struct request *request)
{
	bool takes = snapshot_has_sink_on(request->asked);
	struct cpuflight_trigger trigger;
	int err = takes ? snapshot_hold_spares() : 0;
	unsigned int cpu;

	if (err)
		return err;
	if (takes) {
		cf_swap_rings_sync(request->asked, CF_SWAP_SINKS);
		cf_earlier_lend_spares();
		trigger = cf_taken.trigger;
	} else {
		cf_describe_trigger(&trigger, CPUFLIGHT_CAUSE_SNAPSHOT, NULL);
	}

	snapshot_write_preamble(request, cf_frozen() && !takes ? &cf_live.trigger : &trigger);
	for_each_cpu(cpu, request->cpus) {
		const struct cf_cpu *c = cf_cpu(cpu);

		if (cf_leads_stream(c) && takes && cf_taken.streams[c->desc->stream].state)
			snapshot_write_stream(request, &cf_taken, c->stream);
		else if (cf_leads_stream(c))
			snapshot_write_live(request, c->stream);
	}

	if (takes) {
		cf_earlier_store_spares();
		cf_spares_clear();
		cf_swap_back();
	}
	return 0;
}

/* Under cf_recorder_lock() */
static struct cf_capbuf *snapshot_create(struct request request)
{
	int err = 0;

	lockdep_assert_held(&cf_recorder_mutex);
	request.buf = cf_capbuf_alloc_quota(snapshot_bound(request.cpus), &quota,
					    MAX_OPEN * snapshot_bound(&cf_params.cpus));
	if (!request.buf)
		return ERR_PTR(-ENOMEM);

	cf_spares_lock();
	if (cf_backend->sinks)
		err = snapshot_write_shared(&request);
	else
		snapshot_write_own_rings(&request);
	cf_spares_unlock();

	if (!err && !fatal_signal_pending(current))
		return request.buf;
	cf_capbuf_put(request.buf);
	return ERR_PTR(err ?: -EINTR);
}

/* A ring that only isolated cores write is left alone, unless they are asked for by name. */
static const struct cpumask *snapshot_default_cpus(void)
{
	static struct cpumask asked;
	unsigned int cpu;

	cpumask_clear(&asked);
	for_each_cpu(cpu, &cf_params.cpus) {
		if (!tick_nohz_full_cpu(cpu) && cf_cpu(cpu)->stream)
			cpumask_or(&asked, &asked, &cf_cpu(cpu)->stream->cpus);
	}
	return &asked;
}

/**
 * cf_snapshot() - make a capture of the running kernel
 * @c: a CPU, to have only it and any that share its ring; or NULL for all
 *
 * Context: Process context.
 * Return: A reference to the capture, or ERR_PTR() of -ENOMEM, -EBUSY or -EINTR.
 */
struct cf_capbuf *cf_snapshot(const struct cf_cpu *c)
{
	static const struct cpuflight_trigger now = { CPUFLIGHT_CAUSE_SNAPSHOT };
	const struct cpumask *cpus = &cf_params.cpus;
	struct cf_capbuf *buf;

	cf_recorder_lock();
	if (c)
		cpus = c->stream ? &c->stream->cpus : cpu_none_mask;
	buf = snapshot_create((struct request) { cpus, c ? cpus : snapshot_default_cpus() });
	cf_recorder_unlock();

	if (!IS_ERR(buf)) {
		cf_write_changes(buf, CF_ALL_CHANGES);
		if (!c)
			cf_write_sleepers(buf, &now);
		cf_write_end(buf);
	}
	return buf;
}

/**
 * cf_snapshot_raw() - copy one stream's trace alone, oldest byte first
 * @stream: the stream
 *
 * Context: Process context.
 * Return: As cf_snapshot() does.
 */
struct cf_capbuf *cf_snapshot_raw(struct cf_stream *stream)
{
	struct cf_capbuf *buf;

	cf_recorder_lock();
	buf = snapshot_create((struct request) { &stream->cpus, &stream->cpus, .is_raw = true });
	cf_recorder_unlock();
	return buf;
}
