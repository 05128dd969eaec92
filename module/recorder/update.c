// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each CPU brings itself into line with the recorder's state: it swaps its ring, stops or starts.
 * Other CPUs only change that state and interrupt it, so a request may come late, or twice.
 */
#include <linux/hardirq.h>
#include <linux/irq_work.h>

#include "recorder/recorder.h"

/* The probe on sched_switch says that it is busy within so many bytes of its entry. */
#define PROLOGUE_SIZE	64

static DEFINE_PER_CPU(struct irq_work, update_work);
static struct cf_deferred_work retry_work;

/**
 * cf_recorder_retry() - soon start any CPU that should be recording, or log why it cannot
 *
 * Context: Any.
 */
void cf_recorder_retry(void)
{
	if (cf_in_service())
		cf_deferred_work_queue(&retry_work);
}

static void update_irq_work_fn(struct irq_work *work)
{
	/* No interrupt comes while a CPU is busy, unless an oops has cut that short. */
	this_cpu_write(cf_cpus.busy, false);
	cf_cpu_update();
}

/**
 * cf_cpu_update_soon() - call cf_cpu_update() once this CPU takes interrupts again
 *
 * Context: Any, with interrupts off.
 */
void cf_cpu_update_soon(void)
{
	irq_work_queue(this_cpu_ptr(&update_work));
}

/* An NMI there must not change the log: the entry is in one trace, and its record would be lost. */
static bool is_entering_switch_probe(unsigned long ip)
{
	return ip - cf_system.switch_probe < PROLOGUE_SIZE;
}

static enum cpuflight_cause update_reason_to_stop(const struct cf_cpu *c)
{
	if (cf_frozen())
		return cf_freeze_cause();
	/* Pairs with the release in cf_swap_rings(). */
	if (smp_load_acquire(&c->stream->is_swapping))
		return cf_taken.trigger.cause;
	return READ_ONCE(cf_is_shut_down) ? CPUFLIGHT_CAUSE_SHUTDOWN : READ_ONCE(c->held);
}

static void update_start_if_stopped(struct cf_cpu *c, enum cpuflight_cause same_thread)
{
	bool was_failing = c->start_error;

	if (*c->state != CPUFLIGHT_STREAM_STOPPED || c->paused || !cf_cpu_has_live_sink(c) ||
	    READ_ONCE(c->request) == CF_REQUEST_COPYING)
		return;

	c->start_error = cf_cpu_start(c, same_thread);
	if (!c->start_error)
		c->error_is_logged = false;
	else if (!was_failing)
		cf_recorder_retry();
}

/* It answers after all. Its sink has been restarted, so it must synchronise its trace anew. */
static void update_catch_up(struct cf_cpu *c)
{
	if (cf_backend->sinks)
		cf_cpu_stop(CPUFLIGHT_CAUSE_UNANSWERED);
	else
		c->desc->stop_cause = CPUFLIGHT_CAUSE_NONE;
}

static void update_cpu(struct cf_cpu *c, enum cpuflight_cause same_thread)
{
	enum cpuflight_cause cause;

	/* Pairs with the release in cf_spare_alloc(). */
	if (!smp_load_acquire(&c->allocated))
		return;
	if (c->busy || (in_nmi() && is_entering_switch_probe(cf_nmi_ip()))) {
		if (cf_frozen())
			cf_cpu_stop_on_request(cf_freeze_cause());
		cf_cpu_update_soon();
		return;
	}

	/* We see another CPU's request, or it sees that we may be starting. */
	smp_store_mb(c->busy, true);
	cf_swap_local(c);
	cause = update_reason_to_stop(c);
	if (cause) {
		cf_cpu_stop_on_request(cause);
	} else {
		if (cf_cpu_running(c) && c->desc->stop_cause == CPUFLIGHT_CAUSE_UNANSWERED)
			update_catch_up(c);
		update_start_if_stopped(c, same_thread);
	}
	if (READ_ONCE(cf_is_shut_down) && xchg(&c->has_local_claim, false))
		cf_backend->release_local(c);
	smp_store_release(&c->busy, false);	/* after all of the above */
	cf_worker_kick();
}

/**
 * cf_cpu_update() - have the calling CPU hand over its ring, stop or start, as it should by now
 *
 * Context: Any, with interrupts off.
 */
void cf_cpu_update(void)
{
	update_cpu(this_cpu_ptr(&cf_cpus), CPUFLIGHT_CAUSE_NONE);
}

/**
 * cf_cpu_sample_head() - stop the calling CPU for a moment, so that its head is known
 * @cause: why
 * @sample: is called in that moment; or NULL
 *
 * Context: Any, with interrupts off.
 */
void cf_cpu_sample_head(enum cpuflight_cause cause, void (*sample)(struct cf_cpu *c))
{
	struct cf_cpu *c = this_cpu_ptr(&cf_cpus);

	WRITE_ONCE(c->busy, true);
	cf_cpu_stop(cause);
	if (sample)
		sample(c);
	smp_store_release(&c->busy, false);	/* after all of the above */
	cf_cpu_update();
}

/**
 * cf_cpu_pause_local() - stop the calling CPU until its cf_cpu_resume_local()
 * @cause: why
 *
 * Context: Any. There is no context switch in between.
 */
void cf_cpu_pause_local(enum cpuflight_cause cause)
{
	unsigned long flags;
	struct cf_cpu *c;

	raw_local_irq_save(flags);
	c = this_cpu_ptr(&cf_cpus);
	if (!c->paused) {
		WRITE_ONCE(c->paused, cause);
		cf_cpu_stop(cause);
	}
	raw_local_irq_restore(flags);
}

/**
 * cf_cpu_resume_local() - undo cf_cpu_pause_local(), if that was for this cause
 * @cause: why
 *
 * Context: Any.
 */
void cf_cpu_resume_local(enum cpuflight_cause cause)
{
	unsigned long flags;
	struct cf_cpu *c;

	raw_local_irq_save(flags);
	c = this_cpu_ptr(&cf_cpus);
	if (c->paused == cause) {
		WRITE_ONCE(c->paused, CPUFLIGHT_CAUSE_NONE);
		update_cpu(c, cause);
	}
	raw_local_irq_restore(flags);
}

/**
 * cf_update_init() - prepare for the updates that are put off
 * @retry: what cf_recorder_retry() runs, in process context
 *
 * Context: Module loading.
 */
void cf_update_init(work_func_t retry)
{
	unsigned int cpu;

	cf_deferred_work_init(&retry_work, retry);
	for_each_possible_cpu(cpu)
		per_cpu(update_work, cpu) = IRQ_WORK_INIT_HARD(update_irq_work_fn);
}

/**
 * cf_update_exit() - undo cf_update_init()
 *
 * Context: Unloading, or a load that fails.
 */
void cf_update_exit(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		irq_work_sync(per_cpu_ptr(&update_work, cpu));
	/* For cross-calls and hooks that saw us still in service */
	synchronize_rcu();
	cf_deferred_work_cancel(&retry_work);
}
