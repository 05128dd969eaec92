// SPDX-License-Identifier: GPL-2.0-only
/* One CPU's recorder: its memory, and starting and stopping its hardware. */
#include <linux/hardirq.h>
#include <linux/sched/clock.h>
#include <linux/smp.h>
#include <linux/topology.h>

#include "cpuflight.h"

DEFINE_PER_CPU(struct cf_cpu, cf_cpus);

int cf_cpu_fail(struct cf_cpu *c, int err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(c->problem, sizeof(c->problem), format, args);
	va_end(args);
	return err;
}

int cf_cpu_no_memory(struct cf_cpu *c)
{
	if (cf_has_region())
		return cf_cpu_fail(c, -ENOMEM,
				   "reserved RAM is full (reserve more, or try a smaller buffer_size)");
	return cf_cpu_fail(c, -ENOMEM, "out of memory (try a smaller buffer_size)");
}

int cf_cpu_complain(const struct cf_cpu *c, int err)
{
	if (err)
		pr_err("cannot record CPU %u: %s\n", c->cpu, c->problem);
	return err;
}

struct call {
	int (*function)(struct cf_cpu *c);
	int result;
};

static void call_here(void *info)
{
	struct call *call = info;

	call->result = call->function(this_cpu_ptr(&cf_cpus));
}

/* On that CPU, which is online, with interrupts off */
int cf_cpu_call(struct cf_cpu *c, int (*function)(struct cf_cpu *c))
{
	struct call call = { function };

	return smp_call_function_single(c->cpu, call_here, &call, true) ?: call.result;
}

/* Gives the CPU its stream, which may have no ring yet, and its settings. */
int cf_cpu_attach(struct cf_cpu *c)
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

int cf_cpu_allocate(struct cf_cpu *c)
{
	int err = cf_stream_allocate(c);
	struct cpuflight_table slots;

	if (err)
		return err;
	if (!c->switches) {
		if (cf_switches_alloc(&slots, cf_params.buffer_size, cf_has_region()))
			return cf_cpu_no_memory(c);
		cf_switches_use(c, &slots);
	}
	c->shared_state = CPUFLIGHT_STREAM_STOPPED;
	return 0;
}

void cf_cpu_free(struct cf_cpu *c)
{
	c->allocated = false;
	cf_switches_free(&c->switch_log->slots);
	cf_switches_free(&c->spare_switches);
	if (c->stream)
		cf_stream_free(c->stream);
}

static bool has_live_sink(const struct cf_cpu *c)
{
	return !cf_backend->sinks || READ_ONCE(c->stream->sink_on);
}

static void read_log_clock(struct cf_cpu *c)
{
	c->desc->log_time = cf_clock();
	c->desc->log_ns = local_clock();
}

static void describe_stop(struct cpuflight_cpu *desc, enum cpuflight_cause cause,
			  const struct task_struct *task)
{
	desc->stop_cause = cause;
	desc->stop_time = cf_clock();
	cf_describe_thread(&desc->stop_thread, task);
}

/* Stops the calling CPU, with interrupts off. Safe in an NMI, also one that interrupts it. */
void cf_cpu_stop(enum cpuflight_cause cause)
{
	struct cf_cpu *c = this_cpu_ptr(&cf_cpus);
	bool was_busy = c->busy;
	int err;

	WRITE_ONCE(c->busy, true);
	barrier();
	if (cf_cpu_running(c)) {
		err = cf_backend->stop(c, &c->stream->ring_desc->head);
		/* If its sink stopped first, that is where its trace ends. */
		if (has_live_sink(c) || !c->desc->stop_cause)
			describe_stop(c->desc, cause, current);
		read_log_clock(c);
		/* The state vouches for the head and for all of the above. */
		smp_store_release(c->state, err ? CPUFLIGHT_STREAM_LOST : CPUFLIGHT_STREAM_STOPPED);
	}
	smp_store_release(&c->busy, was_busy);	/* after all of the above */
}

/* The same, for another CPU's sake: a reader must not take the way here for a crash. */
void cf_cpu_stop_as_asked(enum cpuflight_cause cause)
{
	struct cf_cpu *c = this_cpu_ptr(&cf_cpus);

	if (cf_cpu_running(c)) {
		c->desc->flags |= CPUFLIGHT_CPU_ASKED;
		cf_cpu_stop(cause);
	}
}

/* A freeze begins a moment before it has said why. */
static enum cpuflight_cause cause_of_freeze(void)
{
	return READ_ONCE(cf_live.trigger.cause) ?: CPUFLIGHT_CAUSE_PANIC;
}

static enum cpuflight_cause reason_to_stop(const struct cf_cpu *c)
{
	if (cf_frozen())
		return cause_of_freeze();
	/* Pairs with the release in cf_take(). */
	if (smp_load_acquire(&c->stream->is_changing))
		return cf_taken.trigger.cause;
	return READ_ONCE(cf_is_shut_down) ? CPUFLIGHT_CAUSE_SHUTDOWN : READ_ONCE(c->held);
}

/*
 * An NMI can still stop the CPU between any two of these lines. If it was last stopped for the
 * cause @same_thread, it has not switched threads since, and the log need not say that it paused.
 */
static int start_hardware(struct cf_cpu *c, enum cpuflight_cause same_thread)
{
	u32 last_cause = c->desc->stop_cause;
	int err = cf_backend->prepare(c);

	if (err)
		return err;
	if (last_cause && last_cause != same_thread)
		cf_switches_note_pause(c);
	c->problem[0] = '\0';
	c->task = current;
	c->desc->flags = cf_epoch << CPUFLIGHT_EPOCH_SHIFT;
	read_log_clock(c);

	/*
	 * It is marked before the hardware runs, so that no dump has a stale
	 * head that looks valid, and a freeze sees it or we see the freeze.
	 */
	smp_store_mb(*c->state, CPUFLIGHT_STREAM_RUNNING);
	c->desc->stop_cause = CPUFLIGHT_CAUSE_NONE;
	err = cf_backend->start(c);
	if (err) {
		c->desc->stop_cause = last_cause;
		WRITE_ONCE(*c->state, CPUFLIGHT_STREAM_STOPPED);
		return err;
	}

	/* An NMI just before the hardware started has marked it stopped, wrongly. */
	if (!cf_cpu_running(c) || cf_frozen()) {
		WRITE_ONCE(*c->state, CPUFLIGHT_STREAM_RUNNING);
		cf_cpu_stop(cf_frozen() ? cause_of_freeze() : cf_taken.trigger.cause);
	}
	return 0;
}

static void start_if_stopped(struct cf_cpu *c, enum cpuflight_cause same_thread)
{
	bool was_failing = c->start_error;

	if (*c->state != CPUFLIGHT_STREAM_STOPPED || c->away || !has_live_sink(c) ||
	    READ_ONCE(c->request) == CF_REQUEST_COPYING)
		return;

	c->start_error = start_hardware(c, same_thread);
	if (!c->start_error)
		c->has_complained = false;
	else if (!was_failing)
		cf_recorder_retry();
}

/* It answers after all. Its sink has been restarted, so it must synchronise its trace anew. */
static void catch_up(struct cf_cpu *c)
{
	if (cf_backend->sinks)
		cf_cpu_stop(CPUFLIGHT_CAUSE_UNANSWERED);
	else
		c->desc->stop_cause = CPUFLIGHT_CAUSE_NONE;
}

static void update(struct cf_cpu *c, enum cpuflight_cause same_thread)
{
	enum cpuflight_cause cause;

	/* Pairs with the release in cf_spare_allocate(). */
	if (!smp_load_acquire(&c->allocated))
		return;
	if (c->busy || (in_nmi() && cf_is_entering_switch_probe(cf_nmi_ip()))) {
		if (cf_frozen())
			cf_cpu_stop_as_asked(cause_of_freeze());
		cf_cpu_update_soon();
		return;
	}

	/* We see another CPU's request, or it sees that we may be starting. */
	smp_store_mb(c->busy, true);
	cf_take_answer(c);
	cause = reason_to_stop(c);
	if (cause) {
		cf_cpu_stop_as_asked(cause);
	} else {
		if (cf_cpu_running(c) && c->desc->stop_cause == CPUFLIGHT_CAUSE_UNANSWERED)
			catch_up(c);
		start_if_stopped(c, same_thread);
	}
	if (READ_ONCE(cf_is_shut_down) && xchg(&c->has_local_claim, false))
		cf_backend->release_local(c);
	smp_store_release(&c->busy, false);	/* after all of the above */
	cf_worker_nudge();
}

/*
 * Has the calling CPU do whatever it should by now: hand over its ring, stop, or start. So it does
 * not matter how late, or how often, a request arrives. With interrupts off, in any context.
 */
void cf_cpu_update(void)
{
	update(this_cpu_ptr(&cf_cpus), CPUFLIGHT_CAUSE_NONE);
}

/* Stops the calling CPU just for the optional @meanwhile. With interrupts off. */
void cf_cpu_blink(enum cpuflight_cause cause, void (*meanwhile)(struct cf_cpu *c))
{
	struct cf_cpu *c = this_cpu_ptr(&cf_cpus);

	WRITE_ONCE(c->busy, true);
	cf_cpu_stop(cause);
	if (meanwhile)
		meanwhile(c);
	smp_store_release(&c->busy, false);	/* after all of the above */
	cf_cpu_update();
}

/* Stops the calling CPU until its cf_cpu_step_in(), with no context switch in between. */
void cf_cpu_step_out(enum cpuflight_cause cause)
{
	unsigned long flags;
	struct cf_cpu *c;

	raw_local_irq_save(flags);
	c = this_cpu_ptr(&cf_cpus);
	if (!c->away) {
		WRITE_ONCE(c->away, cause);
		cf_cpu_stop(cause);
	}
	raw_local_irq_restore(flags);
}

void cf_cpu_step_in(enum cpuflight_cause cause)
{
	unsigned long flags;
	struct cf_cpu *c;

	raw_local_irq_save(flags);
	c = this_cpu_ptr(&cf_cpus);
	if (c->away == cause) {
		WRITE_ONCE(c->away, CPUFLIGHT_CAUSE_NONE);
		update(c, cause);
	}
	raw_local_irq_restore(flags);
}

/*
 * Notes in @desc what another CPU is running, if it has not stopped when asked. The
 * caller cannot be preempted, so RCU keeps that task from being freed.
 */
void cf_cpu_give_up_on(const struct cf_cpu *c, struct cpuflight_cpu *desc)
{
	if (cf_cpu_running(c))
		describe_stop(desc, CPUFLIGHT_CAUSE_UNANSWERED, READ_ONCE(c->task));
}
