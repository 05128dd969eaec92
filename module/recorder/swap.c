// SPDX-License-Identifier: GPL-2.0-only
/*
 * Swaps the rings: moves them and the logs to the taken set, and goes on in the spares.
 * Nothing is allocated or copied, so this works in any context and takes the same short time
 * whatever their size.
 *
 * A CPU with a ring of its own is asked to do that itself, and is not waited for. The CPUs
 * of a sink are asked to stop, and the caller does the rest once they have.
 *
 * An event leaves an isolated core alone, and gets a copy of its ring as that runs.
 */
#include <linux/delay.h>
#include <linux/irqflags.h>
#include <linux/tick.h>

#include "recorder/recorder.h"

/* Long enough for a virtual CPU to be scheduled */
#define WAIT_MS		100

static u64 asked_at;

static bool swap_is_for_event(void)
{
	return cf_swap_mode == CF_SWAP_ALL || cf_swap_mode == CF_SWAP_THAWING;
}

static bool swap_needs_cpu(const struct cf_cpu *c)
{
	return (READ_ONCE(c->request) == CF_REQUEST_PENDING && !READ_ONCE(c->is_spared)) ||
	       (cf_cpu_running(c) && READ_ONCE(c->stream->is_swapping));
}

static void swap_sink(struct cf_stream *stream)
{
	unsigned int cpu;

	/* In this order, no timestamp in the ring is later than its CPU's time of stopping. */
	cf_sink_stop(stream);
	if (cf_frozen())
		return;

	for_each_cpu(cpu, &stream->cpus) {
		struct cf_cpu *c = cf_cpu(cpu);

		if (!c->allocated)
			continue;
		cf_cpu_mark_unresponsive(c, c->desc);
		cf_taken.cpus[cpu] = *c->desc;
		if (!cf_cpu_running(c) && !READ_ONCE(c->busy))
			cf_swap_logs(c);
	}
	cf_stream_swap(stream);
	if (cf_sink_start(stream))
		cf_recorder_retry();
}

static bool swap_awaits_cpu(const struct cf_cpu *c)
{
	return c->cpu != smp_processor_id() && cf_sink_awaits(c);
}

static void swap_sinks(void)
{
	unsigned int id, cpu;

	cf_spin_for_cpus(swap_awaits_cpu, WAIT_MS);
	for_each_stream_id(id) {
		struct cf_stream *stream = cf_stream(id);

		if (!stream->is_swapping)
			continue;
		swap_sink(stream);
		smp_store_release(&stream->is_swapping, false);	/* after the new ring and logs */
		for_each_cpu(cpu, &stream->cpus) {
			if (cpu != smp_processor_id() && cf_cpu(cpu)->allocated)
				cf_xcall_kick(cf_cpu(cpu));
		}
	}
}

static void swap_post_request(struct cf_cpu *c)
{
	bool is_spared = cf_swap_mode == CF_SWAP_ALL && tick_nohz_full_cpu(c->cpu) &&
			 c->cpu != smp_processor_id();
	struct cf_stream *stream = c->stream;

	if (!cf_backend->sinks) {
		WRITE_ONCE(c->is_spared, is_spared);
		/* After the trigger, which it will read. */
		smp_store_release(&c->request, CF_REQUEST_PENDING);
	} else if (!is_spared && !stream->is_swapping &&
		   (swap_is_for_event() || READ_ONCE(stream->sink_on))) {
		cf_sink_watch_overwrite(stream);
		smp_store_release(&stream->is_swapping, true);	/* likewise */
	}
}

/**
 * cf_swap_rings() - have some CPUs' rings moved to the taken set, and go on in the spares
 * @cpus: of a sink's CPUs, all or none
 * @what: what is to be swapped
 *
 * Context: Any, with interrupts off. The caller owns the spares, and has filled in
 * cf_taken.trigger.
 */
void cf_swap_rings(const struct cpumask *cpus, enum cf_swap_mode what)
{
	unsigned int cpu;

	cf_swap_mode = what;
	WRITE_ONCE(asked_at, cf_clock());
	for_each_cpu(cpu, cpus) {
		/* Pairs with the release in cf_spare_alloc(). */
		if (smp_load_acquire(&cf_cpu(cpu)->allocated))
			swap_post_request(cf_cpu(cpu));
	}
	/* A CPU that is starting sees the request, or we see that it may be running. */
	smp_mb();
	if (what == CF_SWAP_THAWING)
		cmpxchg(&cf_anchor.state, CPUFLIGHT_STATE_SURVIVED, CPUFLIGHT_STATE_RUNNING);

	/* Asking takes no lock, so the others need not wait for this CPU's hardware to drain. */
	cf_ipi_send(swap_needs_cpu);
	if (swap_needs_cpu(this_cpu_ptr(&cf_cpus)))
		cf_cpu_stop(cf_taken.trigger.cause);
	if (cf_backend->sinks)
		swap_sinks();
	cf_cpu_update();
}

/**
 * cf_swap_ask() - have an isolated core hand over its ring after all, if it still can
 * @cpu: the number of any CPU
 *
 * Context: Any, with interrupts off.
 */
void cf_swap_ask(unsigned int cpu)
{
	struct cf_cpu *c = cf_cpu(cpu);

	if (!READ_ONCE(c->is_spared) || READ_ONCE(c->request) != CF_REQUEST_PENDING)
		return;
	WRITE_ONCE(asked_at, cf_clock());
	WRITE_ONCE(c->is_spared, false);
	if (cpu == smp_processor_id())
		cf_cpu_update();
	else
		cf_ipi_send(swap_needs_cpu);
}

static bool swap_may_yet_answer(const struct cf_cpu *c)
{
	u32 request = READ_ONCE(c->request);

	return (request == CF_REQUEST_RUNNING ||
		(request == CF_REQUEST_PENDING && cpu_online(c->cpu) && !cf_frozen() &&
		 !READ_ONCE(c->is_spared))) &&
	       cf_ms_since(READ_ONCE(asked_at)) < WAIT_MS;
}

/**
 * cf_swap_finish() - withdraw the requests of cf_swap_rings() that are still open
 *
 * An event gets copies in place of the rings that were not handed over.
 *
 * Context: Under cf_spares_lock().
 * Return: False while a CPU is in the midst of its answer.
 */
bool cf_swap_finish(void)
{
	u32 instead = swap_is_for_event() ? CF_REQUEST_COPYING : CF_REQUEST_NONE, request;
	unsigned int cpu;

	lockdep_assert_held(&cf_spares_mutex);
	for_each_cpu(cpu, &cf_params.cpus) {
		struct cf_cpu *c = cf_cpu(cpu);

		while (swap_may_yet_answer(c))
			usleep_range(100, 1000);
		request = cmpxchg(&c->request, CF_REQUEST_PENDING, instead);
		if (request == CF_REQUEST_RUNNING)
			return false;
		if (request != CF_REQUEST_PENDING || !swap_is_for_event())
			continue;

		cf_unresponsive_copy(c);
		/* After the copy. A CPU that could not start meanwhile is then seen as stopped. */
		xchg(&c->request, CF_REQUEST_NONE);
		if (!READ_ONCE(c->is_spared) || !cf_cpu_running(c) || READ_ONCE(c->busy))
			cf_xcall_kick(c);
	}
	smp_rmb();	/* the answers, before what they have written */
	if (cf_backend->sinks && swap_is_for_event())
		cf_unresponsive_copy_shared();
	return true;
}

/**
 * cf_swap_rings_sync() - swap rings for the recorder's own ends, and wait for that
 * @cpus: of a sink's CPUs, all or none
 * @what: what is to be swapped
 *
 * Context: Under cf_spares_lock(), with the spares held.
 */
void cf_swap_rings_sync(const struct cpumask *cpus, enum cf_swap_mode what)
{
	lockdep_assert_held(&cf_spares_mutex);
	local_irq_disable();
	cf_describe_trigger(&cf_taken.trigger, CPUFLIGHT_CAUSE_SNAPSHOT, NULL);
	cf_swap_rings(cpus, what);
	local_irq_enable();
	while (!cf_swap_finish())
		usleep_range(100, 1000);
}

/* The CPUs that record in a fallback ring, and whether any of their logs is a fallback too */
static bool swap_find_fallbacks(struct cpumask *cpus)
{
	bool has_log = false;
	unsigned int cpu;

	cpumask_clear(cpus);
	for_each_cpu_and(cpu, &cf_params.cpus, cpu_online_mask) {
		const struct cf_cpu *c = cf_cpu(cpu);

		if (c->allocated && !READ_ONCE(c->held) && cf_ring_is_fallback(c->stream)) {
			cpumask_or(cpus, cpus, &c->stream->cpus);
			has_log |= cf_logs_are_fallback(c);
		}
	}
	return has_log;
}

/**
 * cf_swap_back() - move each CPU from a fallback back to its better ring, once that is free
 *
 * Context: Under cf_spares_lock().
 * Return: False if some CPU has yet to move back.
 */
bool cf_swap_back(void)
{
	static struct cpumask cpus;
	bool keeps_trace = !swap_find_fallbacks(&cpus) && cf_backend->sinks;

	lockdep_assert_held(&cf_spares_mutex);
	if (cpumask_empty(&cpus) || cf_state() != CPUFLIGHT_STATE_RUNNING || !cf_spares_hold())
		return true;

	cf_swap_rings_sync(&cpus, keeps_trace ? CF_SWAP_SINKS : CF_SWAP_FALLBACKS);
	if (keeps_trace) {
		cf_earlier_lend_spares();
		cf_earlier_store_spares();
	}
	cf_spares_clear();
	swap_find_fallbacks(&cpus);
	return cpumask_empty(&cpus);
}
