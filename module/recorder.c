// SPDX-License-Identifier: GPL-2.0-only
/*
 * The recorder's life cycle, outside crashes: loading, the enable switch, CPU
 * hotplug, sleep and reboot. All of it runs under cf_recorder_lock().
 */
#include <linux/cpu.h>
#include <linux/cpuhotplug.h>
#include <linux/mm.h>
#include <linux/mutex.h>
#include <linux/reboot.h>
#include <linux/smp.h>
#include <linux/suspend.h>

#include "cpuflight.h"

#define for_each_recorded_cpu(cpu)	for_each_cpu_and(cpu, &cf_params.cpus, cpu_online_mask)

static DEFINE_MUTEX(recorder_mutex);
static enum cpuhp_state hotplug_state;
static unsigned int nr_rings;
static bool asleep;

void cf_recorder_lock(void)
{
	cpus_read_lock();
	mutex_lock(&recorder_mutex);
}

void cf_recorder_unlock(void)
{
	mutex_unlock(&recorder_mutex);
	cpus_read_unlock();
}

/* Between cf_recorder_start() and cf_recorder_stop() */
static bool in_service(void)
{
	return cf_state() == CPUFLIGHT_STATE_RUNNING || cf_frozen();
}

static int complain(const struct cf_cpu *c, int err)
{
	if (err)
		pr_err("cannot record CPU %u: %s\n", c->cpu, c->problem);
	return err;
}

static void stop_here(void *cause)
{
	cf_cpu_stop(*(enum cpuflight_cause *)cause);
}

void cf_recorder_pause(const struct cpumask *cpus, enum cpuflight_cause cause)
{
	on_each_cpu_mask(cpus, stop_here, &cause, true);
}

static void start_here(void *result)
{
	*(int *)result = cf_cpu_start();
}

static int start_cpu(struct cf_cpu *c)
{
	int err = 0;

	if (!asleep)
		smp_call_function_single(c->cpu, start_here, &err, true);
	return complain(c, err);
}

void cf_recorder_resume(const struct cpumask *cpus)
{
	unsigned int cpu;

	for_each_cpu_and(cpu, cpus, cpu_online_mask)
		start_cpu(cf_cpu(cpu));
}

static void release_hardware(const struct cpumask *cpus, enum cpuflight_cause cause)
{
	unsigned int cpu;

	cf_recorder_pause(cpus, cause);
	for_each_cpu(cpu, cpus)
		cf_unreserve(cf_cpu(cpu));
}

/* All of the CPUs or none. Nothing starts, and so no trace is lost, unless all are free. */
static int take_hardware(const struct cpumask *cpus)
{
	unsigned int cpu;
	int err = 0;

	for_each_cpu_and(cpu, cpus, cpu_online_mask) {
		if (!err && cf_cpu(cpu)->allocated)
			err = complain(cf_cpu(cpu), cf_reserve(cf_cpu(cpu)));
	}
	for_each_cpu_and(cpu, cpus, cpu_online_mask) {
		if (!err)
			err = start_cpu(cf_cpu(cpu));
	}
	if (err)
		release_hardware(cpus, CPUFLIGHT_CAUSE_DISABLED);
	return err;
}

int cf_recorder_enable(bool enable)
{
	int err = 0;

	cf_recorder_lock();
	if (in_service() && enable != cf_params.enable) {
		if (enable)
			err = take_hardware(&cf_params.cpus);
		else
			release_hardware(&cf_params.cpus, CPUFLIGHT_CAUSE_DISABLED);
	}
	if (!err)
		cf_params.enable = enable;
	cf_recorder_unlock();
	return err;
}

static bool over_memory_limit(unsigned int rings)
{
	return (u64)rings * (cf_params.buffer_size / PAGE_SIZE) > totalram_pages() / 4;
}

static int allocate_cpu(struct cf_cpu *c)
{
	int err;

	if (c->allocated)
		return 0;

	if (over_memory_limit(nr_rings + 1))
		err = cf_cpu_fail(c, -ENOMEM, "the rings would take more than a quarter of RAM");
	else
		err = cf_cpu_allocate(c);
	if (!err)
		nr_rings++;
	return complain(c, err);
}

/* A CPU that we cannot record comes online all the same. */
static int cpu_comes_online(unsigned int cpu)
{
	if (!cpumask_test_cpu(cpu, &cf_params.cpus))
		return 0;

	mutex_lock(&recorder_mutex);
	if (!allocate_cpu(cf_cpu(cpu)) && in_service() && cf_params.enable)
		take_hardware(cpumask_of(cpu));
	mutex_unlock(&recorder_mutex);
	return 0;
}

/* perf forgets the events of an offline CPU, our reservation among them. The ring stays. */
static int cpu_goes_offline(unsigned int cpu)
{
	mutex_lock(&recorder_mutex);
	release_hardware(cpumask_of(cpu), CPUFLIGHT_CAUSE_OFFLINE);
	mutex_unlock(&recorder_mutex);
	return 0;
}

/*
 * Sleep loses the hardware's registers, and while a hibernation image is being
 * restored the rings' pages belong to another kernel.
 */
static int sleep_event(struct notifier_block *nb, unsigned long event, void *unused)
{
	cf_recorder_lock();
	asleep = event == PM_SUSPEND_PREPARE || event == PM_HIBERNATION_PREPARE ||
		 event == PM_RESTORE_PREPARE;
	if (asleep)
		cf_recorder_pause(&cf_params.cpus, CPUFLIGHT_CAUSE_SUSPEND);
	else
		cf_recorder_resume(&cf_params.cpus);
	cf_recorder_unlock();
	return NOTIFY_OK;
}

static struct notifier_block sleep_notifier = { .notifier_call = sleep_event };

/* After a kexec, hardware left running would write into the new kernel's memory. */
static int reboot_event(struct notifier_block *nb, unsigned long event, void *unused)
{
	cf_recorder_stop();
	return NOTIFY_OK;
}

static struct notifier_block reboot_notifier = { .notifier_call = reboot_event };

static int allocate_online_cpus(void)
{
	unsigned int cpu, count = 0;
	int err;

	for_each_recorded_cpu(cpu)
		count++;
	if (over_memory_limit(count)) {
		pr_err("cannot record: %u rings of %zuK are more than a quarter of RAM (%luK)\n",
		       count, cf_params.buffer_size / SZ_1K,
		       totalram_pages() * (PAGE_SIZE / SZ_1K));
		return -ENOMEM;
	}

	for_each_recorded_cpu(cpu) {
		err = allocate_cpu(cf_cpu(cpu));
		if (err)
			return err;
	}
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

static void free_cpus(void)
{
	unsigned int cpu;

	for_each_cpu(cpu, &cf_params.cpus)
		cf_cpu_free(cf_cpu(cpu));
}

int cf_recorder_init(void)
{
	int err;

	/* No hotplug callback can run yet, and the mutex must not nest outside cpuhp's. */
	cpus_read_lock();
	err = allocate_online_cpus() ?: follow_hotplug();
	cpus_read_unlock();
	if (err) {
		free_cpus();
		return err;
	}

	register_pm_notifier(&sleep_notifier);
	register_reboot_notifier(&reboot_notifier);
	return 0;
}

void cf_recorder_exit(void)
{
	unregister_reboot_notifier(&reboot_notifier);
	unregister_pm_notifier(&sleep_notifier);
	cpuhp_remove_state_nocalls(hotplug_state);
	free_cpus();
}

int cf_recorder_start(void)
{
	int err = 0;

	cf_recorder_lock();
	/* A reboot may have begun since we loaded. */
	if (cf_state() == CPUFLIGHT_STATE_STARTING) {
		WRITE_ONCE(cf_anchor.state, CPUFLIGHT_STATE_RUNNING);
		if (cf_params.enable)
			err = take_hardware(&cf_params.cpus);
	}
	if (err)
		WRITE_ONCE(cf_anchor.state, CPUFLIGHT_STATE_STOPPING);
	cf_recorder_unlock();
	return err;
}

void cf_recorder_stop(void)
{
	cf_recorder_lock();
	/* In this order, a crash in between still finds the hooks in charge. */
	release_hardware(&cf_params.cpus, CPUFLIGHT_CAUSE_SHUTDOWN);
	WRITE_ONCE(cf_anchor.state, CPUFLIGHT_STATE_STOPPING);
	cf_recorder_unlock();
}
