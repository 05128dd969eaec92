// SPDX-License-Identifier: GPL-2.0-only
/* One CPU's recorder: starting and stopping its hardware. */
#include <linux/cpu.h>
#include <linux/sched/clock.h>
#include <linux/smp.h>

#include "recorder/recorder.h"

const struct cf_backend *cf_backend __ro_after_init;
const char *cf_backend_reason __ro_after_init;
DEFINE_PER_CPU(struct cf_cpu, cf_cpus);
DEFINE_MUTEX(cf_recorder_mutex);	/* over the CPUs' memory and claims, and cross-calls */

/**
 * cf_recorder_lock() - keep CPUs from coming, going, and being claimed or released
 *
 * Context: Process context.
 */
void cf_recorder_lock(void)
{
	cpus_read_lock();
	mutex_lock(&cf_recorder_mutex);
}

/**
 * cf_recorder_unlock() - undo cf_recorder_lock()
 *
 * Context: Process context.
 */
void cf_recorder_unlock(void)
{
	mutex_unlock(&cf_recorder_mutex);
	cpus_read_unlock();
}

/**
 * cf_cpu_set_error() - say why a CPU cannot record, for the log and the status file
 * @c: the CPU
 * @err: a negative errno
 * @format: as for printk()
 * @...: its arguments
 *
 * Context: Any.
 * Return: @err.
 */
int cf_cpu_set_error(struct cf_cpu *c, int err, const char *format, ...)
{
	va_list args;

	c->is_blocked_by_vmx = false;
	va_start(args, format);
	vsnprintf(c->last_error, sizeof(c->last_error), format, args);
	va_end(args);
	return err;
}

/**
 * cf_cpu_no_memory() - set a CPU's error for want of memory or of reserved RAM
 * @c: the CPU
 *
 * Context: Any.
 * Return: -ENOMEM.
 */
int cf_cpu_no_memory(struct cf_cpu *c)
{
	if (cf_has_reserved_mem())
		return cf_cpu_set_error(c, -ENOMEM,
					"reserved RAM is full (reserve more, or try a smaller buffer_size)");
	return cf_cpu_set_error(c, -ENOMEM, "out of memory (try a smaller buffer_size)");
}

/**
 * cf_cpu_log_error() - log a CPU's last error, after a failure
 * @c: the CPU
 * @err: 0 if there was no failure
 *
 * Context: Process context.
 * Return: @err.
 */
int cf_cpu_log_error(const struct cf_cpu *c, int err)
{
	if (err)
		pr_err("cannot record CPU %u: %s\n", c->cpu, c->last_error);
	return err;
}

struct call {
	int (*function)(struct cf_cpu *c);
	int result;
};

static void cpu_call_fn(void *info)
{
	struct call *call = info;

	call->result = call->function(this_cpu_ptr(&cf_cpus));
}

/**
 * cf_cpu_call() - call a function on a CPU, with interrupts off, and wait for it
 * @c: the CPU
 * @function: what to call
 *
 * Context: Process context.
 * Return: What @function returns, or -ENXIO if the CPU is offline.
 */
int cf_cpu_call(struct cf_cpu *c, int (*function)(struct cf_cpu *c))
{
	struct call call = { function };

	return smp_call_function_single(c->cpu, cpu_call_fn, &call, true) ?: call.result;
}

static void cpu_read_log_clock(struct cf_cpu *c)
{
	c->desc->log_time = cf_clock();
	c->desc->log_ns = local_clock();
}

static void cpu_describe_stop(struct cpuflight_cpu *desc, enum cpuflight_cause cause,
			      const struct task_struct *task)
{
	desc->stop_cause = cause;
	desc->stop_time = cf_clock();
	desc->nr_online = num_online_cpus();
	cf_describe_thread(&desc->stop_thread, task);
}

/**
 * cf_cpu_stop() - stop the calling CPU's trace
 * @cause: why
 *
 * Context: Any, with interrupts off. It is safe in an NMI, also one that interrupts it.
 */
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
		if (cf_cpu_has_live_sink(c) || !c->desc->stop_cause) {
			cpu_describe_stop(c->desc, cause, current);
			cf_counts_note_stop(c);
		}
		if (c->desc->flags & CPUFLIGHT_CPU_ASKED)
			cf_registers_note_stop(c->desc);
		cpu_read_log_clock(c);
		/* The state vouches for the head and for all of the above. */
		smp_store_release(c->state, err ? CPUFLIGHT_STREAM_LOST : CPUFLIGHT_STREAM_STOPPED);
	}
	smp_store_release(&c->busy, was_busy);	/* after all of the above */
}

/**
 * cf_cpu_stop_on_request() - stop the calling CPU's trace for another CPU's sake
 * @cause: why
 *
 * A reader must not take the way here for a crash.
 *
 * Context: That of cf_cpu_stop().
 */
void cf_cpu_stop_on_request(enum cpuflight_cause cause)
{
	struct cf_cpu *c = this_cpu_ptr(&cf_cpus);

	if (cf_cpu_running(c)) {
		c->desc->flags |= CPUFLIGHT_CPU_ASKED;
		cf_cpu_stop(cause);
	}
}

/*
 * Keeps the last stop, which is about to be overwritten. The stop cannot log
 * itself: it may be an NMI in the midst of cf_probe_sched_switch().
 */
static void cpu_log_pause(struct cf_cpu *c)
{
	struct cf_log *log = &c->logs[CPUFLIGHT_LOG_SWITCHES];
	struct cpuflight_switch *record;
	u64 end;

	record = cf_log_reserve(log, sizeof(*record), &end);
	if (!record)
		return;
	*record = (struct cpuflight_switch) {
		.time		= c->desc->stop_time,
		.prev		= c->desc->stop_thread,
		.next_pid	= current->pid,
		.flags		= CPUFLIGHT_SWITCH_PAUSE,
	};
	cf_log_commit(log, end);
	cf_counts_log_pause(c);
}

/**
 * cf_cpu_start() - start the calling CPU's trace
 * @c: the CPU
 * @same_thread: a cause of stopping after which the CPU has not switched threads
 *
 * After a stop for any other cause, the log says that the CPU paused. An NMI can still stop the CPU
 * between any two lines of this.
 *
 * Context: On that CPU, with interrupts off.
 * Return: 0 or a negative errno, with the CPU's error set.
 */
int cf_cpu_start(struct cf_cpu *c, enum cpuflight_cause same_thread)
{
	u32 last_cause = c->desc->stop_cause;
	int err = cf_backend->prepare(c);
	unsigned int kind;

	if (err)
		return err;
	for_each_log_kind(kind)
		cf_log_recover(&c->logs[kind]);
	if (last_cause && last_cause != same_thread)
		cpu_log_pause(c);
	else if (!c->desc->stop_time)
		cf_counts_begin(c);
	c->desc->counts.kind = 0;
	c->last_error[0] = '\0';
	c->task = current;
	c->desc->flags = cf_epoch << CPUFLIGHT_EPOCH_SHIFT;
	if (c->desc->registers.known)
		c->desc->registers = (struct cpuflight_registers) {};
	cpu_read_log_clock(c);
	if (c->has_missed_object || !c->logs[CPUFLIGHT_LOG_OBJECTS].desc->log.written)
		c->desc->objects_since = c->desc->log_time;
	c->has_missed_object = false;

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
		cf_cpu_stop(cf_frozen() ? cf_freeze_cause() : cf_taken.trigger.cause);
	}
	return 0;
}

/**
 * cf_cpu_timestamp() - under only=, write the time into the calling CPU's trace
 *
 * Context: Any, with interrupts off.
 */
void cf_cpu_timestamp(void)
{
	struct cf_cpu *c = this_cpu_ptr(&cf_cpus);

	if (!cf_params.nr_only || c->busy)
		return;

	WRITE_ONCE(c->busy, true);
	barrier();
	if (cf_cpu_running(c)) {
		cf_backend->timestamp(c);
		/* That may have started the hardware again, after an NMI had stopped it. */
		if (!cf_cpu_running(c)) {
			WRITE_ONCE(*c->state, CPUFLIGHT_STREAM_RUNNING);
			cf_cpu_stop(c->desc->stop_cause);
		}
	}
	smp_store_release(&c->busy, false);	/* after all of the above */
}

/**
 * cf_cpu_mark_unresponsive() - note what a CPU is running, if it has not stopped when asked
 * @c: the CPU
 * @desc: gets the note
 *
 * Context: Any. The caller cannot be preempted, so RCU keeps that task from being freed.
 */
void cf_cpu_mark_unresponsive(const struct cf_cpu *c, struct cpuflight_cpu *desc)
{
	if (cf_cpu_running(c))
		cpu_describe_stop(desc, CPUFLIGHT_CAUSE_UNANSWERED, READ_ONCE(c->task));
}

/**
 * cf_describe_trigger() - describe an event of the current task's, as of now
 * @trigger: gets the description
 * @cause: why
 * @reason: a few words for the report, or NULL
 *
 * Context: Any.
 */
void cf_describe_trigger(struct cpuflight_trigger *trigger, enum cpuflight_cause cause,
			 const char *reason)
{
	*trigger = (struct cpuflight_trigger) {
		.cause	= cause,
		.cpu	= raw_smp_processor_id(),
		.time	= cf_clock(),
		.log_ns	= local_clock(),
		.count	= 1,
	};
	cf_describe_thread(&trigger->thread, current);
	strscpy(trigger->reason, reason ?: "", sizeof(trigger->reason));
}
