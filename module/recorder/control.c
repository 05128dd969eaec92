// SPDX-License-Identifier: GPL-2.0-only
/*
 * The recorder's life cycle, outside crashes: loading, the enable switch, CPU hotplug and sleep.
 * All of it runs under cf_recorder_lock(), but for the back end's dealings with other drivers,
 * which enable_mutex covers. The spares' lock nests inside both.
 */
#include <linux/cpu.h>
#include <linux/cpuhotplug.h>
#include <linux/delay.h>
#include <linux/kstrtox.h>
#include <linux/moduleparam.h>
#include <linux/mutex.h>

#include "recorder/recorder.h"

static DEFINE_MUTEX(enable_mutex);
static enum cpuhp_state hotplug_state;
static bool is_enabled;		/* changes under both locks */
static bool asleep;

/* Whether it is a sink, and none but these CPUs have a claim on it */
static bool sink_serves_only(const struct cf_stream *stream, const struct cpumask *cpus)
{
	unsigned int cpu;

	for_each_cpu_andnot(cpu, &stream->cpus, cpus) {
		if (cf_cpu(cpu)->claimed)
			return false;
	}
	return stream->is_wanted;
}

static void recorder_stop_sinks(const struct cpumask *cpus)
{
	unsigned int id;

	for_each_stream_id(id) {
		if (!sink_serves_only(cf_stream(id), cpus))
			continue;
		cf_stream(id)->is_wanted = false;
		cf_sink_stop(cf_stream(id));
	}
}

/**
 * cf_recorder_pause() - stop some CPUs, and any sink that only they use
 * @cpus: the CPUs
 * @cause: why
 *
 * Context: Under cf_recorder_lock(). Where CPUs share rings, the caller holds the spares too.
 * Return: Whether all have answered. One that has not may still be writing its ring.
 */
bool cf_recorder_pause(const struct cpumask *cpus, enum cpuflight_cause cause)
{
	unsigned int cpu, id;
	bool answered;

	lockdep_assert_held(&cf_recorder_mutex);
	for_each_stream_id(id) {
		if (sink_serves_only(cf_stream(id), cpus))
			cf_sink_watch_overwrite(cf_stream(id));
	}
	for_each_cpu(cpu, cpus)
		WRITE_ONCE(cf_cpu(cpu)->held, cause);
	answered = cf_xcall_run(cpus, NULL);
	recorder_stop_sinks(cpus);

	preempt_disable();
	for_each_cpu(cpu, cpus)
		cf_cpu_mark_unresponsive(cf_cpu(cpu), cf_cpu(cpu)->desc);
	preempt_enable();
	return answered;
}

/* One that does not answer starts when it does. One that runs is not interrupted. */
static int recorder_start_cpu(struct cf_cpu *c)
{
	struct cf_stream *stream = c->stream;
	int err;

	if (!c->claimed)
		return 0;
	if (cf_backend->sinks) {
		stream->is_wanted = true;
		err = cf_sink_restart(stream);
		if (err)
			return cf_cpu_set_error(c, err, "%s does not start", stream->sink_name);
	}

	if (!xchg(&c->held, CPUFLIGHT_CAUSE_NONE) && cf_cpu_running(c))
		return 0;
	return cf_xcall_run(cpumask_of(c->cpu), NULL) ? c->start_error : 0;
}

/**
 * cf_recorder_resume() - start some CPUs again, and log why any does not start
 * @cpus: the CPUs
 *
 * Context: That of cf_recorder_pause().
 */
void cf_recorder_resume(const struct cpumask *cpus)
{
	unsigned int cpu;

	lockdep_assert_held(&cf_recorder_mutex);
	for_each_cpu_and(cpu, cpus, cpu_online_mask) {
		struct cf_cpu *c = cf_cpu(cpu);
		int err = recorder_start_cpu(c);

		if (err && !c->error_is_logged)
			c->error_is_logged = cf_cpu_log_error(c, err);
	}
}

/* An event restarts the sinks too, so none may take the rings while we do that. */
static void recorder_lock_sinks(void)
{
	if (!cf_backend->sinks)
		return;
	cf_spares_lock();
	cf_spares_hold();
}

static void recorder_unlock_sinks(void)
{
	if (cf_backend->sinks)
		cf_spares_unlock();
}

/* Hardware that may still run cannot be given up. All then go on, unless we @will_retry. */
static int recorder_release_hardware(const struct cpumask *cpus, enum cpuflight_cause cause,
				     bool will_retry)
{
	unsigned int cpu;
	bool answered;

	recorder_lock_sinks();
	answered = cf_recorder_pause(cpus, cause);
	if (!answered && !will_retry)
		cf_recorder_resume(cpus);
	recorder_unlock_sinks();
	if (!answered)
		return -EBUSY;

	for_each_cpu(cpu, cpus) {
		cf_counters_release(cf_cpu(cpu));
		cf_cpu_release(cf_cpu(cpu));
	}
	cf_perf_wait();
	return 0;
}

/* All of the CPUs or none. Nothing starts, and so no trace is lost, unless all are free. */
static int recorder_claim_hardware(const struct cpumask *cpus)
{
	unsigned int cpu;
	int err = 0;

	for_each_cpu_and(cpu, cpus, cpu_online_mask) {
		if (!err && cf_cpu(cpu)->allocated)
			err = cf_cpu_log_error(cf_cpu(cpu), cf_cpu_claim(cf_cpu(cpu)));
	}
	err = err ?: cf_counters_claim(cpus);
	recorder_lock_sinks();
	for_each_cpu_and(cpu, cpus, cpu_online_mask) {
		if (!err)
			err = cf_cpu_log_error(cf_cpu(cpu), recorder_start_cpu(cf_cpu(cpu)));
	}
	recorder_unlock_sinks();

	while (err && recorder_release_hardware(cpus, CPUFLIGHT_CAUSE_DISABLED, true))
		msleep(20);
	return err;
}

/* A CPU that has just come online may be unable to start for now, and is not given up. */
static void recorder_claim_late_cpu(struct cf_cpu *c)
{
	if (!c->allocated || (!c->claimed && cf_cpu_log_error(c, cf_cpu_claim(c))))
		return;
	cf_counters_claim_late(c);
	recorder_lock_sinks();
	cf_recorder_resume(cpumask_of(c->cpu));
	recorder_unlock_sinks();
}

static void recorder_retry_fn(struct work_struct *work)
{
	unsigned int cpu;

	cf_recorder_lock();
	for_each_recorded_cpu(cpu) {
		if (is_enabled && cf_in_service())
			recorder_claim_late_cpu(cf_cpu(cpu));
	}
	cf_recorder_unlock();
}

static int recorder_enable(void)
{
	int err;

	lockdep_assert_held(&enable_mutex);
	if (is_enabled || asleep || !cf_in_service())
		return 0;
	err = cf_backend->acquire ? cf_backend->acquire() : 0;
	if (err)
		return err;

	cf_recorder_lock();
	err = recorder_claim_hardware(&cf_params.cpus);
	is_enabled = !err;
	cf_recorder_unlock();
	if (err && cf_backend->relinquish)
		cf_backend->relinquish();
	return err;
}

static int recorder_disable(enum cpuflight_cause cause, bool will_retry)
{
	int err;

	lockdep_assert_held(&enable_mutex);
	if (!is_enabled)
		return 0;

	cf_recorder_lock();
	err = recorder_release_hardware(&cf_params.cpus, cause, will_retry);
	is_enabled = err;
	cf_recorder_unlock();
	if (!err && cf_backend->relinquish)
		cf_backend->relinquish();
	if (err && !will_retry)
		pr_err("cannot stop recording: a CPU does not answer\n");
	return err;
}

static int recorder_set_enabled(bool enable)
{
	int err;

	mutex_lock(&enable_mutex);
	err = enable ? recorder_enable() : recorder_disable(CPUFLIGHT_CAUSE_DISABLED, false);
	if (!err)
		WRITE_ONCE(cf_params.enable, enable);
	mutex_unlock(&enable_mutex);
	return err;
}

static int param_set_enable(const char *text, const struct kernel_param *kp)
{
	bool enable = true;

	if (text && kstrtobool(text, &enable))
		return -EINVAL;
	return recorder_set_enabled(enable);
}

static const struct kernel_param_ops enable_ops = {
	.flags = KERNEL_PARAM_OPS_FL_NOARG,
	.set = param_set_enable,
	.get = param_get_bool,
};
module_param_cb(enable, &enable_ops, &cf_params.enable, 0644);
MODULE_PARM_DESC(enable, "0 stops recording, keeps the trace and frees the hardware (default: 1)");

/**
 * cf_recorder_sleep() - give up the hardware, for a sleep that it cannot record through
 *
 * Context: Process context.
 * Return: 0, or -EBUSY if a CPU does not answer.
 */
int cf_recorder_sleep(void)
{
	int err;

	mutex_lock(&enable_mutex);
	err = recorder_disable(CPUFLIGHT_CAUSE_SUSPEND, false);
	asleep = !err;
	mutex_unlock(&enable_mutex);
	return err;
}

/**
 * cf_recorder_wake() - undo cf_recorder_sleep()
 *
 * Context: Process context.
 */
void cf_recorder_wake(void)
{
	mutex_lock(&enable_mutex);
	asleep = false;
	if (cf_params.enable)
		recorder_enable();
	mutex_unlock(&enable_mutex);
}

/* A CPU that we cannot record comes online all the same. */
static int recorder_cpu_online(unsigned int cpu)
{
	if (!cpumask_test_cpu(cpu, &cf_params.cpus))
		return 0;

	mutex_lock(&cf_recorder_mutex);
	if (!cf_cpu_log_error(cf_cpu(cpu), cf_cpu_alloc_late(cf_cpu(cpu))) && is_enabled &&
	    cf_in_service())
		recorder_claim_late_cpu(cf_cpu(cpu));
	mutex_unlock(&cf_recorder_mutex);
	return 0;
}

/*
 * perf forgets the events of an offline CPU, our reservation among them. The ring stays.
 * This runs on that CPU, which therefore answers.
 */
static int recorder_cpu_offline(unsigned int cpu)
{
	mutex_lock(&cf_recorder_mutex);
	recorder_release_hardware(cpumask_of(cpu), CPUFLIGHT_CAUSE_OFFLINE, true);
	mutex_unlock(&cf_recorder_mutex);
	return 0;
}

static int recorder_register_hotplug(void)
{
	int state = cpuhp_setup_state_nocalls_cpuslocked(CPUHP_AP_ONLINE_DYN, "cpuflight:online",
							 recorder_cpu_online, recorder_cpu_offline);

	if (state < 0) {
		pr_err("cannot follow CPU hotplug: %pe\n", ERR_PTR(state));
		return state;
	}
	hotplug_state = state;
	return 0;
}

/**
 * cf_recorder_init() - allocate for the CPUs, and follow their hotplug
 *
 * Context: Module loading.
 * Return: 0 or a negative errno, which it has logged.
 */
int cf_recorder_init(void)
{
	int err;

	cf_xcall_init();
	cf_update_init(recorder_retry_fn);
	/* No hotplug callback can run yet, and the mutex must not nest outside cpuhp's. */
	cpus_read_lock();
	err = cf_cpus_alloc() ?: recorder_register_hotplug();
	cpus_read_unlock();
	if (err)
		cf_cpus_free();
	return err;
}

/**
 * cf_recorder_exit() - undo cf_recorder_init()
 *
 * Context: Unloading, or a load that fails.
 */
void cf_recorder_exit(void)
{
	cpuhp_remove_state_nocalls(hotplug_state);
	cf_xcall_exit();
	cf_update_exit();
	cf_cpus_free();
}

/**
 * cf_recorder_start() - claim the hardware and start recording, unless enable is 0
 *
 * Context: Module loading.
 * Return: 0 or a negative errno, which it has logged.
 */
int cf_recorder_start(void)
{
	int err = 0;

	mutex_lock(&enable_mutex);
	cf_mirror_open();
	/* The kernel may have begun to die since we loaded. */
	cmpxchg(&cf_anchor.state, CPUFLIGHT_STATE_STARTING, CPUFLIGHT_STATE_RUNNING);
	if (cf_params.enable)
		err = recorder_enable();
	if (err)
		WRITE_ONCE(cf_anchor.state, CPUFLIGHT_STATE_STOPPING);
	mutex_unlock(&enable_mutex);
	return err;
}

/**
 * cf_recorder_stop() - stop recording and give up the hardware
 *
 * The rings are about to be freed, so this waits for every CPU, though with no lock held.
 *
 * Context: Unloading, or a load that fails.
 */
void cf_recorder_stop(void)
{
	mutex_lock(&enable_mutex);
	/* In this order, a crash in between still finds the hooks in charge. */
	while (recorder_disable(CPUFLIGHT_CAUSE_SHUTDOWN, true)) {
		mutex_unlock(&enable_mutex);
		msleep(100);
		mutex_lock(&enable_mutex);
	}
	WRITE_ONCE(cf_anchor.state, CPUFLIGHT_STATE_STOPPING);
	cf_mirror_close();
	mutex_unlock(&enable_mutex);
}
