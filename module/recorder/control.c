// SPDX-License-Identifier: GPL-2.0-only
/*
 * The recorder's life cycle, outside crashes: loading, the enable switch, CPU hotplug and sleep.
 * All of it runs under cf_recorder_lock(), but for the back end's dealings with other drivers,
 * which switch_mutex covers. The spares' lock nests inside both.
 */
#include <linux/cpu.h>
#include <linux/cpuhotplug.h>
#include <linux/delay.h>
#include <linux/kstrtox.h>
#include <linux/moduleparam.h>
#include <linux/mutex.h>

#include "recorder/recorder.h"

static DEFINE_MUTEX(switch_mutex);
static enum cpuhp_state hotplug_state;
static bool switched_on;		/* changes under both locks */
static bool asleep;

/* Whether it is a sink, and none but these CPUs have a claim on it */
static bool serves_only(const struct cf_stream *stream, const struct cpumask *cpus)
{
	unsigned int cpu;

	for_each_cpu_andnot(cpu, &stream->cpus, cpus) {
		if (cf_cpu(cpu)->reserved)
			return false;
	}
	return stream->is_wanted;
}

static void stop_sinks(const struct cpumask *cpus)
{
	unsigned int id;

	for_each_stream_id(id) {
		if (!serves_only(cf_stream(id), cpus))
			continue;
		cf_stream(id)->is_wanted = false;
		cf_sink_stop(cf_stream(id));
	}
}

/*
 * Returns whether all have answered. One that has not may still be writing its ring.
 * Where CPUs share rings, the caller holds the spares.
 */
bool cf_recorder_pause(const struct cpumask *cpus, enum cpuflight_cause cause)
{
	unsigned int cpu, id;
	bool answered;

	for_each_stream_id(id) {
		if (serves_only(cf_stream(id), cpus))
			cf_sink_guard(cf_stream(id));
	}
	for_each_cpu(cpu, cpus)
		WRITE_ONCE(cf_cpu(cpu)->held, cause);
	answered = cf_errands_run(cpus, NULL);
	stop_sinks(cpus);

	preempt_disable();
	for_each_cpu(cpu, cpus)
		cf_cpu_give_up_on(cf_cpu(cpu), cf_cpu(cpu)->desc);
	preempt_enable();
	return answered;
}

/* One that does not answer starts when it does. One that runs is not interrupted. */
static int start_cpu(struct cf_cpu *c)
{
	struct cf_stream *stream = c->stream;
	int err;

	if (!c->reserved)
		return 0;
	if (cf_backend->sinks) {
		stream->is_wanted = true;
		err = cf_sink_restart(stream);
		if (err)
			return cf_cpu_fail(c, err, "%s does not start", stream->sink_name);
	}

	if (!xchg(&c->held, CPUFLIGHT_CAUSE_NONE) && cf_cpu_running(c))
		return 0;
	return cf_errands_run(cpumask_of(c->cpu), NULL) ? c->start_error : 0;
}

/* Under the same conditions as cf_recorder_pause() */
void cf_recorder_resume(const struct cpumask *cpus)
{
	unsigned int cpu;

	for_each_cpu_and(cpu, cpus, cpu_online_mask) {
		struct cf_cpu *c = cf_cpu(cpu);
		int err = start_cpu(c);

		if (err && !c->has_complained)
			c->has_complained = cf_cpu_complain(c, err);
	}
}

/* An event restarts the sinks too, so none may take the rings while we do that. */
static void lock_sinks(void)
{
	if (!cf_backend->sinks)
		return;
	cf_spares_lock();
	cf_spares_hold();
}

static void unlock_sinks(void)
{
	if (cf_backend->sinks)
		cf_spares_unlock();
}

/* Hardware that may still run cannot be given up. All then go on, unless we @mean_to_wait. */
static int release_hardware(const struct cpumask *cpus, enum cpuflight_cause cause,
			    bool mean_to_wait)
{
	unsigned int cpu;
	bool answered;

	lock_sinks();
	answered = cf_recorder_pause(cpus, cause);
	if (!answered && !mean_to_wait)
		cf_recorder_resume(cpus);
	unlock_sinks();
	if (!answered)
		return -EBUSY;

	for_each_cpu(cpu, cpus)
		cf_unreserve(cf_cpu(cpu));
	return 0;
}

/* All of the CPUs or none. Nothing starts, and so no trace is lost, unless all are free. */
static int take_hardware(const struct cpumask *cpus)
{
	unsigned int cpu;
	int err = 0;

	for_each_cpu_and(cpu, cpus, cpu_online_mask) {
		if (!err && cf_cpu(cpu)->allocated)
			err = cf_cpu_complain(cf_cpu(cpu), cf_reserve(cf_cpu(cpu)));
	}
	lock_sinks();
	for_each_cpu_and(cpu, cpus, cpu_online_mask) {
		if (!err)
			err = cf_cpu_complain(cf_cpu(cpu), start_cpu(cf_cpu(cpu)));
	}
	unlock_sinks();

	while (err && release_hardware(cpus, CPUFLIGHT_CAUSE_DISABLED, true))
		msleep(20);
	return err;
}

/* A CPU that has just come online may be unable to start for now, and is not given up. */
static void take_late_cpu(struct cf_cpu *c)
{
	if (!c->allocated || (!c->reserved && cf_cpu_complain(c, cf_reserve(c))))
		return;
	lock_sinks();
	cf_recorder_resume(cpumask_of(c->cpu));
	unlock_sinks();
}

static void retry(struct work_struct *work)
{
	unsigned int cpu;

	cf_recorder_lock();
	for_each_recorded_cpu(cpu) {
		if (switched_on && cf_in_service())
			take_late_cpu(cf_cpu(cpu));
	}
	cf_recorder_unlock();
}

static int switch_on(void)
{
	int err;

	lockdep_assert_held(&switch_mutex);
	if (switched_on || asleep || !cf_in_service())
		return 0;
	err = cf_backend->acquire ? cf_backend->acquire() : 0;
	if (err)
		return err;

	cf_recorder_lock();
	err = take_hardware(&cf_params.cpus);
	switched_on = !err;
	cf_recorder_unlock();
	if (err && cf_backend->relinquish)
		cf_backend->relinquish();
	return err;
}

static int switch_off(enum cpuflight_cause cause, bool mean_to_wait)
{
	int err;

	lockdep_assert_held(&switch_mutex);
	if (!switched_on)
		return 0;

	cf_recorder_lock();
	err = release_hardware(&cf_params.cpus, cause, mean_to_wait);
	switched_on = err;
	cf_recorder_unlock();
	if (!err && cf_backend->relinquish)
		cf_backend->relinquish();
	if (err && !mean_to_wait)
		pr_err("cannot stop recording: a CPU does not answer\n");
	return err;
}

static int recorder_enable(bool enable)
{
	int err;

	mutex_lock(&switch_mutex);
	err = enable ? switch_on() : switch_off(CPUFLIGHT_CAUSE_DISABLED, false);
	if (!err)
		WRITE_ONCE(cf_params.enable, enable);
	mutex_unlock(&switch_mutex);
	return err;
}

static int set_enable(const char *text, const struct kernel_param *kp)
{
	bool enable = true;

	if (text && kstrtobool(text, &enable))
		return -EINVAL;
	return recorder_enable(enable);
}

static const struct kernel_param_ops enable_ops = {
	.flags = KERNEL_PARAM_OPS_FL_NOARG,
	.set = set_enable,
	.get = param_get_bool,
};
module_param_cb(enable, &enable_ops, &cf_params.enable, 0644);
MODULE_PARM_DESC(enable, "0 stops recording, keeps the trace and frees the hardware (default: 1)");

/* Gives up the hardware until cf_recorder_wake(), for a sleep that it cannot record through. */
int cf_recorder_sleep(void)
{
	int err;

	mutex_lock(&switch_mutex);
	err = switch_off(CPUFLIGHT_CAUSE_SUSPEND, false);
	asleep = !err;
	mutex_unlock(&switch_mutex);
	return err;
}

void cf_recorder_wake(void)
{
	mutex_lock(&switch_mutex);
	asleep = false;
	if (cf_params.enable)
		switch_on();
	mutex_unlock(&switch_mutex);
}

/* A CPU that we cannot record comes online all the same. */
static int cpu_comes_online(unsigned int cpu)
{
	if (!cpumask_test_cpu(cpu, &cf_params.cpus))
		return 0;

	mutex_lock(&cf_recorder_mutex);
	if (!cf_cpu_complain(cf_cpu(cpu), cf_cpu_alloc_late(cf_cpu(cpu))) && switched_on &&
	    cf_in_service())
		take_late_cpu(cf_cpu(cpu));
	mutex_unlock(&cf_recorder_mutex);
	return 0;
}

/*
 * perf forgets the events of an offline CPU, our reservation among them. The ring stays.
 * This runs on that CPU, which therefore answers.
 */
static int cpu_goes_offline(unsigned int cpu)
{
	mutex_lock(&cf_recorder_mutex);
	release_hardware(cpumask_of(cpu), CPUFLIGHT_CAUSE_OFFLINE, true);
	mutex_unlock(&cf_recorder_mutex);
	return 0;
}

static int follow_hotplug(void)
{
	int state = cpuhp_setup_state_nocalls_cpuslocked(CPUHP_AP_ONLINE_DYN, "cpuflight:online",
							 cpu_comes_online, cpu_goes_offline);

	if (state < 0) {
		pr_err("cannot follow CPU hotplug: %pe\n", ERR_PTR(state));
		return state;
	}
	hotplug_state = state;
	return 0;
}

int cf_recorder_init(void)
{
	int err;

	cf_errands_init();
	cf_update_init(retry);
	/* No hotplug callback can run yet, and the mutex must not nest outside cpuhp's. */
	cpus_read_lock();
	err = cf_cpus_alloc() ?: follow_hotplug();
	cpus_read_unlock();
	if (err)
		cf_cpus_free();
	return err;
}

void cf_recorder_exit(void)
{
	cpuhp_remove_state_nocalls(hotplug_state);
	cf_errands_exit();
	cf_update_exit();
	cf_cpus_free();
}

int cf_recorder_start(void)
{
	int err = 0;

	mutex_lock(&switch_mutex);
	cf_region_open();
	/* The kernel may have begun to die since we loaded. */
	cmpxchg(&cf_anchor.state, CPUFLIGHT_STATE_STARTING, CPUFLIGHT_STATE_RUNNING);
	if (cf_params.enable)
		err = switch_on();
	if (err)
		WRITE_ONCE(cf_anchor.state, CPUFLIGHT_STATE_STOPPING);
	mutex_unlock(&switch_mutex);
	return err;
}

/* The rings are about to be freed, so it waits for every CPU, though with no lock held. */
void cf_recorder_stop(void)
{
	mutex_lock(&switch_mutex);
	/* In this order, a crash in between still finds the hooks in charge. */
	while (switch_off(CPUFLIGHT_CAUSE_SHUTDOWN, true)) {
		mutex_unlock(&switch_mutex);
		msleep(100);
		mutex_lock(&switch_mutex);
	}
	WRITE_ONCE(cf_anchor.state, CPUFLIGHT_STATE_STOPPING);
	cf_region_close();
	mutex_unlock(&switch_mutex);
}
