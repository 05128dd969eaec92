// SPDX-License-Identifier: GPL-2.0-only
/*
 * Tracing only some modules. Each has one of the hardware's address ranges, which follows the
 * module as it is loaded and unloaded.
 *
 * Neither the scheduler nor the tick is traced then, and periodic timestamps would soon fill the
 * ring. So each context switch and each tick writes one timestamp. By those, a reader finds each
 * piece of trace in the log of switches.
 */
#include <linux/module.h>
#include <linux/rculist.h>

#include "recorder/recorder.h"

struct filter_text {
	unsigned long address;
	unsigned int size;		/* 0 while the module is not loaded */
};

static DEFINE_MUTEX(filter_mutex);
static struct filter_text texts[CF_MAX_ONLY];

/**
 * cf_filter_range() - find the addresses to trace for one module
 * @index: its place in only=
 *
 * Context: Any.
 * Return: Its text. If it is not loaded, that is some data, since no range would mean no filter.
 */
struct cf_range cf_filter_range(unsigned int index)
{
	/* Pairs with the release in filter_set_text(). */
	unsigned int size = smp_load_acquire(&texts[index].size);
	unsigned long first = size ? READ_ONCE(texts[index].address) : (unsigned long)texts;

	return (struct cf_range) { first, first + (size ?: sizeof(*texts)) - 1 };
}

/**
 * cf_filter_has_module() - check whether one of the modules is loaded
 * @index: its place in only=
 *
 * Context: Any.
 * Return: True if it is.
 */
bool cf_filter_has_module(unsigned int index)
{
	return READ_ONCE(texts[index].size);
}

/**
 * cf_filter_check() - check that a CPU has an address range for each module
 * @c: the CPU
 * @nr_ranges: how many it has for that
 *
 * Context: Any.
 * Return: 0, or -EINVAL with the CPU's error set.
 */
int cf_filter_check(struct cf_cpu *c, unsigned int nr_ranges)
{
	if (cf_params.nr_only <= nr_ranges)
		return 0;
	if (!nr_ranges)
		return cf_cpu_set_error(c, -EINVAL, "it has no address filters (leave out only=)");
	return cf_cpu_set_error(c, -EINVAL,
				"only= names %u modules, and its address filters have room for %u",
				cf_params.nr_only, nr_ranges);
}

/* Returns whether it is one of ours. */
static bool filter_set_text(const struct module *mod, bool is_loaded)
{
	int index = match_string(cf_params.only, cf_params.nr_only, mod->name);

	lockdep_assert_held(&filter_mutex);
	if (index < 0)
		return false;
	WRITE_ONCE(texts[index].address, (unsigned long)cf_module_text(mod));
	/* A CPU that starts now has the whole range, or none of it. */
	smp_store_release(&texts[index].size, is_loaded ? cf_module_text_size(mod) : 0);
	return true;
}

/* Ranges can be set only while the trace is off. No module runs meanwhile, so nothing is lost. */
static void filter_restart_cpu(struct cf_cpu *c)
{
	cf_cpu_pause_local(CPUFLIGHT_CAUSE_FILTER);
	cf_cpu_resume_local(CPUFLIGHT_CAUSE_FILTER);
}

/* A module comes before any of its code runs, and goes after the last has. */
static int filter_module_notify(struct notifier_block *nb, unsigned long state, void *mod)
{
	if (state == MODULE_STATE_LIVE)
		return NOTIFY_DONE;

	mutex_lock(&filter_mutex);
	if (filter_set_text(mod, state == MODULE_STATE_COMING)) {
		cf_recorder_lock();
		cf_xcall_run(&cf_params.cpus, filter_restart_cpu);
		cf_recorder_unlock();
	}
	mutex_unlock(&filter_mutex);
	return NOTIFY_OK;
}

/* After the history of the code has the module, so that the timestamp of the restart is later */
static struct notifier_block module_notifier = { .notifier_call = filter_module_notify,
						 .priority = -2 };

static void filter_find_loaded(void)
{
	const struct module *mod;
	unsigned int i;

	mutex_lock(&filter_mutex);
	rcu_read_lock();
	list_for_each_entry_rcu(mod, (struct list_head *)cf_system.modules.list_head, list) {
		if (mod->state == MODULE_STATE_LIVE || mod->state == MODULE_STATE_COMING)
			filter_set_text(mod, true);
	}
	rcu_read_unlock();
	mutex_unlock(&filter_mutex);

	for (i = 0; i < cf_params.nr_only; i++) {
		if (!cf_filter_has_module(i))
			pr_info("no module %s is loaded, and it will be traced once one is\n",
				cf_params.only[i]);
	}
}

static void hook_tick(const struct cf_call *call)
{
	cf_cpu_timestamp();
}

static struct cf_hook hooks[] = {
	CF_HOOK(update_process_times, hook_tick),
	{}
};

/**
 * cf_filter_init() - find the modules of only=, and follow them from now on
 *
 * Context: Module loading.
 * Return: 0 or a negative errno, which it has logged.
 */
int cf_filter_init(void)
{
	int err;

	if (!cf_params.nr_only)
		return 0;
	err = cf_hooks_arm_if_possible(hooks);
	if (err)
		return err;

	atomic_inc(&cf_switch_watchers);
	register_module_notifier(&module_notifier);
	filter_find_loaded();
	return 0;
}

/**
 * cf_filter_exit() - undo cf_filter_init()
 *
 * Context: Unloading, or a load that fails.
 */
void cf_filter_exit(void)
{
	if (!cf_params.nr_only)
		return;
	unregister_module_notifier(&module_notifier);
	atomic_dec(&cf_switch_watchers);
	cf_hooks_disarm(hooks);
}
