// SPDX-License-Identifier: GPL-2.0-only
/* Starts and stops the sinks: the writers of rings that CPUs share. */
#include "recorder/recorder.h"

/* How much of a shared ring a CPU may overwrite while we wait for it to stop */
#define RING_SHARE	8

static bool sink_may_start(const struct cf_stream *stream)
{
	return stream->is_wanted && !READ_ONCE(stream->sink_on) && !READ_ONCE(cf_is_shut_down) &&
	       cf_state() == CPUFLIGHT_STATE_RUNNING;
}

/**
 * cf_sink_start() - start a sink in an empty ring, if it should be on
 * @stream: the stream
 *
 * Context: Any. The caller owns the spares.
 * Return: 0, or the back end's errno.
 */
int cf_sink_start(struct cf_stream *stream)
{
	int err;

	if (!sink_may_start(stream))
		return 0;

	stream->is_watched = false;
	/* No dump may have a stale head that looks valid. */
	smp_store_mb(stream->desc->state, CPUFLIGHT_STREAM_RUNNING);
	err = cf_backend->sinks->start(stream);
	if (err) {
		WRITE_ONCE(stream->desc->state, CPUFLIGHT_STREAM_STOPPED);
		return err;
	}

	/* A freeze or a shutdown sees that it is on, or we see that. */
	smp_store_mb(stream->sink_on, true);
	if (cf_frozen() || READ_ONCE(cf_is_shut_down))
		cf_sink_stop(stream);
	return 0;
}

/**
 * cf_sink_restart() - start a sink whose ring may hold trace, if it should be on
 * @stream: the stream
 *
 * A sink can start only at its ring's beginning, so the trace is set aside first.
 *
 * Context: Under cf_spares_lock().
 * Return: 0, or the back end's errno.
 */
int cf_sink_restart(struct cf_stream *stream)
{
	if (!sink_may_start(stream))
		return 0;
	cf_earlier_set_aside(stream);
	return cf_sink_start(stream);
}

static bool sink_has_running_cpu(const struct cf_stream *stream)
{
	unsigned int cpu;

	for_each_cpu(cpu, &stream->cpus) {
		if (cf_cpu_running(cf_cpu(cpu)))
			return true;
	}
	return false;
}

/**
 * cf_sink_stop() - stop a sink, if it is on
 * @stream: the stream
 *
 * Context: Any.
 */
void cf_sink_stop(struct cf_stream *stream)
{
	unsigned long flags;
	int err;

	raw_local_irq_save(flags);
	if (xchg(&stream->sink_on, false)) {
		stream->is_cut = sink_has_running_cpu(stream);
		err = cf_backend->sinks->stop(stream, &stream->ring_desc->head);
		/* The state vouches for the head. */
		smp_store_release(&stream->desc->state,
				  err ? CPUFLIGHT_STREAM_LOST : CPUFLIGHT_STREAM_STOPPED);
	}
	raw_local_irq_restore(flags);
}

/**
 * cf_sinks_stop() - stop every sink
 *
 * Context: Any.
 */
void cf_sinks_stop(void)
{
	unsigned int id;

	if (!cf_backend->sinks)
		return;
	for_each_stream_id(id)
		cf_sink_stop(cf_stream(id));
}

/**
 * cf_sinks_sync() - let CPUs see all that the sinks have written
 *
 * A capture kernel reads through the caches as we leave them.
 *
 * Context: Any.
 */
void cf_sinks_sync(void)
{
	unsigned int id;

	if (!cf_backend->sinks)
		return;
	for_each_stream_id(id) {
		const struct cf_stream *stream = cf_stream(id);

		if (!stream->allocated)
			continue;
		cf_backend->sinks->sync_for_cpu(stream, &stream->buffers[0]);
		cf_backend->sinks->sync_for_cpu(stream, &stream->buffers[1]);
	}
}

/**
 * cf_sink_watch_overwrite() - have cf_sinks_check_overwrite() watch a ring until its sink stops
 * @stream: the stream
 *
 * Context: Any.
 */
void cf_sink_watch_overwrite(struct cf_stream *stream)
{
	if (!READ_ONCE(stream->sink_on))
		return;
	stream->watched_from = cf_backend->sinks->position(stream);
	smp_store_release(&stream->is_watched, true);	/* after the position */
}

static bool sink_is_being_overwritten(const struct cf_stream *stream)
{
	u64 size = stream->live->ring.size;

	/* Pairs with the release in cf_sink_watch_overwrite(). */
	return READ_ONCE(stream->sink_on) && smp_load_acquire(&stream->is_watched) &&
	       (cf_backend->sinks->position(stream) + size - stream->watched_from) % size >
	       size / RING_SHARE;
}

/**
 * cf_sinks_check_overwrite() - stop any watched sink in which a CPU is overwriting the history
 *
 * Context: Any.
 */
void cf_sinks_check_overwrite(void)
{
	unsigned int id, cpu;

	if (!cf_backend->sinks)
		return;

	preempt_disable();
	for_each_stream_id(id) {
		if (!sink_is_being_overwritten(cf_stream(id)))
			continue;
		cf_sink_stop(cf_stream(id));
		for_each_cpu(cpu, &cf_stream(id)->cpus)
			cf_cpu_mark_unresponsive(cf_cpu(cpu), cf_cpu(cpu)->desc);
	}
	preempt_enable();
}

/**
 * cf_sink_awaits() - check whether a CPU's trace may still reach a ring that is to be stopped
 * @c: the CPU
 *
 * Context: Any.
 * Return: True while the CPU's sink is watched, and the CPU has yet to stop.
 */
bool cf_sink_awaits(const struct cf_cpu *c)
{
	return c->stream && READ_ONCE(c->stream->sink_on) && READ_ONCE(c->stream->is_watched) &&
	       (cf_cpu_running(c) || READ_ONCE(c->busy));
}
