// SPDX-License-Identifier: GPL-2.0-only
/* Hooks on the entry of kernel functions, and on tracepoints. */
#include <linux/ftrace.h>
#include <linux/tick.h>
#include <linux/tracepoint.h>

#include "core/core.h"

/* From a function's entry to its call of ftrace, and what ENDBR or BTI may add to that */
#define SITE_OFFSET	(IS_ENABLED(CONFIG_ARM64) ? 4 : 0)
#define LANDING_PAD	4

/* At loading it was on, and our hooks keep it so. */
bool cf_has_ftrace = true;

/* By the sysctl, or by ftrace itself after a fault of its own */
static bool is_ftrace_off_error(int err)
{
	return err == -EBUSY || err == -ENODEV;
}

/*
 * Short of memory for the function's entry, ftrace_set_filter() succeeds and leaves
 * the filter empty, which means every function. All empty filters are one object.
 */
static int hook_filter_by_name(struct cf_hook *hook)
{
	struct ftrace_ops *ops = &hook->ops;
	const void *empty;
	int err = ftrace_set_filter(ops, NULL, 0, true);

	if (err)
		return err;
	empty = rcu_access_pointer(ops->func_hash->filter_hash);
	err = ftrace_set_filter(ops, (unsigned char *)hook->function, strlen(hook->function),
				false);
	return err ?: rcu_access_pointer(ops->func_hash->filter_hash) == empty ? -ENOMEM : 0;
}

/*
 * It names the exact site. Given the start of a function, ftrace may pick the stale site of a weak
 * function that lies after it.
 */
static int hook_filter_by_address(struct cf_hook *hook, struct ftrace_ops *ops)
{
	unsigned long entry;
	int err = cf_function_address(hook->function, &entry);

	if (err)
		return err;
	err = ftrace_set_filter_ip(ops, entry + SITE_OFFSET, false, false);
	if (err == -EINVAL)
		err = ftrace_set_filter_ip(ops, entry + SITE_OFFSET + LANDING_PAD, false, false);
	if (!err)
		hook->entry = entry;
	return err;
}

/* By name is far slower, but it also works in a kernel that is built without kprobes. */
static int hook_set_filter(struct cf_hook *hook, struct ftrace_ops *shared)
{
	int err;

	if (hook->by_any_name) {
		err = hook_filter_by_name(hook);
		if (err != -EINVAL)
			return err;
	}
	err = hook_filter_by_address(hook, shared ?: &hook->ops);
	if (!err || err == -ENOMEM)
		return err;
	return err == -ENOENT || hook->by_any_name ? -EINVAL : hook_filter_by_name(hook);
}

/* Of those that share an ftrace_ops, it is the one whose entry is nearest below @ip. */
static struct cf_hook *hook_at(struct ftrace_ops *ops, unsigned long ip)
{
	struct cf_hook *nearest = container_of(ops, struct cf_hook, ops), *hook;

	for (hook = nearest->sharer; hook; hook = hook->sharer) {
		if (ip - hook->entry < ip - nearest->entry)
			nearest = hook;
	}
	return nearest;
}

static void hook_ftrace_handler(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
				struct ftrace_regs *fregs)
{
	const unsigned long args[CF_MAX_ARGS] = {
		ftrace_regs_get_argument(fregs, 0), ftrace_regs_get_argument(fregs, 1),
		ftrace_regs_get_argument(fregs, 2), ftrace_regs_get_argument(fregs, 3),
		ftrace_regs_get_argument(fregs, 4),
	};
	const struct cf_call call = { hook_at(ops, ip), parent_ip, args };

	call.hook->handler(&call);
}

static int hook_refuse(const struct cf_hook *hook, int err)
{
	if (is_ftrace_off_error(err))
		return -EBUSY;
	pr_err("cannot hook %s(): ftrace says %pe\n", hook->function, ERR_PTR(err));
	return err;
}

/*
 * The hooks whose addresses are known share the ftrace_ops of the first. For each ftrace_ops, the
 * kernel goes through all its functions, interrupts every CPU, and at the end waits for Tasks RCU.
 * Each hook whose own ftrace_ops is to be registered gets a callback in that.
 */
static int hooks_set_filters(struct cf_hook *hooks)
{
	struct cf_hook *hook, *first = NULL;

	for (hook = hooks; hook->function; hook++) {
		int err;

		if (hook->need == CF_UNWANTED)
			continue;
		err = hook_set_filter(hook, first ? &first->ops : NULL);
		if (err == -EINVAL && hook->need != CF_REQUIRED)
			continue;
		if (err)
			return hook_refuse(hook, err);

		if (hook->entry && first) {
			hook->sharer = first->sharer;
			first->sharer = hook;
		} else {
			hook->ops.func = hook_ftrace_handler;
			first = hook->entry ? hook : first;
		}
	}
	return 0;
}

static int hooks_register(struct cf_hook *hooks)
{
	struct cf_hook *hook, *sharer;
	int err;

	for (hook = hooks; hook->function; hook++) {
		if (!hook->ops.func)
			continue;
		/* Or kernel.ftrace_enabled=0 would silently disarm us; this way it is refused. */
		hook->ops.flags |= FTRACE_OPS_FL_PERMANENT | CF_FTRACE_ARGUMENTS |
				   CF_FTRACE_MAY_NEST;
		err = register_ftrace_function(&hook->ops);
		if (err)
			return hook_refuse(hook, err);
		for (sharer = hook; sharer; sharer = sharer->sharer)
			sharer->armed = true;
	}
	return 0;
}

/**
 * cf_hooks_arm() - hook each function of a table by ftrace, or none of them
 * @hooks: a table that ends with an empty entry
 *
 * Context: Process context.
 * Return: 0, -EBUSY without a message if ftrace is off, or another errno, which it has logged.
 */
int cf_hooks_arm(struct cf_hook *hooks)
{
	int err = hooks_set_filters(hooks) ?: hooks_register(hooks);

	if (err)
		cf_hooks_disarm(hooks);
	return err;
}

/**
 * cf_hooks_arm_if_possible() - arm a table of hooks, or go on without ftrace
 * @hooks: a table that ends with an empty entry
 *
 * If ftrace is off, it clears cf_has_ftrace. Once one hook is armed, ftrace cannot be turned off.
 *
 * Context: Module loading.
 * Return: 0 or a negative errno, which it has logged.
 */
int cf_hooks_arm_if_possible(struct cf_hook *hooks)
{
	int err = cf_has_ftrace ? cf_hooks_arm(hooks) : 0;

	if (err != -EBUSY)
		return err;
	if (CF_CONSOLE_IS_UNUSABLE) {
		pr_err("cannot record: ftrace is off, and this kernel has nothing to stand in for it (set kernel.ftrace_enabled=1)\n");
		return err;
	}
	cf_has_ftrace = false;
	pr_warn("ftrace is off: a crash freezes the rings only once the kernel prints (set kernel.ftrace_enabled=1 and reload)\n");
	return 0;
}

/**
 * cf_hooks_disarm() - remove those hooks of a table that are armed
 * @hooks: a table that ends with an empty entry
 *
 * Context: Process context.
 */
void cf_hooks_disarm(struct cf_hook *hooks)
{
	struct cf_hook *hook;

	for (hook = hooks; hook->function; hook++) {
		if (hook->kprobe)
			cf_kprobe_disarm(hook);
		else if (hook->armed && hook->ops.func)
			unregister_ftrace_function(&hook->ops);
		ftrace_free_filter(&hook->ops);
		memset_after(hook, 0, by_any_name);
	}
}

struct search {
	const char *name;
	struct tracepoint *found;
};

static void tracepoint_match_name(struct tracepoint *tracepoint, void *data)
{
	struct search *search = data;

	if (!strcmp(tracepoint->name, search->name))
		search->found = tracepoint;
}

/* Few tracepoints are exported by name. */
static struct tracepoint *tracepoint_find(const char *name)
{
	struct search search = { name };

	for_each_kernel_tracepoint(tracepoint_match_name, &search);
	return search.found;
}

/**
 * cf_tracepoint_register() - attach a probe, for cf_tracepoint_hook()
 * @name: a tracepoint of the kernel's own
 * @probe: has the tracepoint's prototype
 * @data: the probe's first argument
 *
 * Context: Process context.
 * Return: 0 or a negative errno, which it has logged.
 */
int cf_tracepoint_register(const char *name, void *probe, void *data)
{
	struct tracepoint *tracepoint = tracepoint_find(name);
	int err = tracepoint ? tracepoint_probe_register(tracepoint, probe, data) : -ENOENT;

	if (err)
		pr_err("cannot hook the %s tracepoint: %pe\n", name, ERR_PTR(err));
	return err;
}

/**
 * cf_tracepoint_unregister() - detach a probe, and wait until it no longer runs
 * @name: the tracepoint
 * @probe: has the tracepoint's prototype
 * @data: the probe's first argument
 *
 * Context: Process context.
 */
void cf_tracepoint_unregister(const char *name, void *probe, void *data)
{
	tracepoint_probe_unregister(tracepoint_find(name), probe, data);
	tracepoint_synchronize_unregister();
}

/**
 * cf_user_boundary_hook() - hook the entries to the kernel and the exits of any isolated cores
 * @on_entry: the probe on user_exit
 * @on_exit: the probe on user_enter
 *
 * Context: Module loading.
 * Return: 0 or a negative errno, which it has logged.
 */
int cf_user_boundary_hook(cf_probe_user_exit_t *on_entry, cf_probe_user_enter_t *on_exit)
{
	int err;

	if (!tick_nohz_full_enabled())
		return 0;

	err = cf_tracepoint_hook(user_exit, on_entry, NULL);
	if (err)
		return err;
	err = cf_tracepoint_hook(user_enter, on_exit, NULL);
	if (err)
		cf_tracepoint_unhook(user_exit, on_entry, NULL);
	return err;
}

/**
 * cf_user_boundary_unhook() - undo cf_user_boundary_hook()
 * @on_entry: the probe on user_exit
 * @on_exit: the probe on user_enter
 *
 * Context: Unloading, or a load that fails.
 */
void cf_user_boundary_unhook(cf_probe_user_exit_t *on_entry, cf_probe_user_enter_t *on_exit)
{
	if (!tick_nohz_full_enabled())
		return;
	cf_tracepoint_unhook(user_enter, on_exit, NULL);
	cf_tracepoint_unhook(user_exit, on_entry, NULL);
}
