// SPDX-License-Identifier: GPL-2.0-only
/*
 * The events that trigger_on knows by name, and the hooks by which we learn of them. Those that
 * have only a line of the log are in messages.c, and panics and oopses are always hooked.
 */
#include <linux/kallsyms.h>
#include <linux/string.h>

#include "events/events.h"

/* The slab allocator may end its report with a warning. */
static DEFINE_PER_CPU(struct task_struct *, slab_reporter);

/* WARN() prints its text before it traps. */
static void hook_warn_printk(const struct cf_call *call)
{
	WRITE_ONCE(*cf_warner(), current);
	cf_event_survivable(CPUFLIGHT_CAUSE_WARN, call->caller, "__warn_printk", NULL);
}

static void hook_warn(const struct cf_call *call)
{
	const struct cf_args___warn *args = call->args;

	if (READ_ONCE(*cf_warner()) == current)
		WRITE_ONCE(*cf_warner(), NULL);
	else if (likely(this_cpu_read(slab_reporter) != current) ||
		 !args->file || !strstr(args->file, "mm/slub.c"))
		cf_event_survivable(CPUFLIGHT_CAUSE_WARN, (unsigned long)args->caller, "__warn",
				    NULL);
}

static struct cf_hook warn_hooks[] = {
	CF_HOOK(__warn, hook_warn),
	CF_HOOK(__warn_printk, hook_warn_printk),
	{}
};

static int warn_arm(void)
{
	return cf_hooks_arm(warn_hooks);
}

static void warn_disarm(void)
{
	cf_hooks_disarm(warn_hooks);
}

static void hook_corruption(const struct cf_call *call)
{
	cf_event_survivable(CPUFLIGHT_CAUSE_CORRUPTION, cf_stack_hash(), call->hook->function,
			    NULL);
}

static void hook_slab_bug(const struct cf_call *call)
{
	this_cpu_write(slab_reporter, current);
	hook_corruption(call);
}

/* Where there is this function, slab_bug() calls it too. */
static void hook_slab_err(const struct cf_call *call)
{
	char caller[KSYM_SYMBOL_LEN];

	sprint_symbol_no_offset(caller, call->caller);
	if (!str_has_prefix(caller, "slab_err"))
		return;
	this_cpu_write(slab_reporter, current);
	cf_event_survivable(CPUFLIGHT_CAUSE_CORRUPTION, cf_stack_hash(), "slab_err", NULL);
}

static struct cf_hook corruption_hooks[] = {
	CF_HOOK(slab_bug, hook_slab_bug),
	CF_HOOK(__slab_bug, hook_slab_err),
	CF_HOOK(kfence_report_error, hook_corruption),
	{}
};

static int corruption_arm(void)
{
	return cf_hooks_arm(corruption_hooks);
}

static void corruption_disarm(void)
{
	cf_hooks_disarm(corruption_hooks);
}

/* Of a CPU or a task, in a normal or an expedited grace period */
static void probe_rcu_stall(void *unused, const char *flavour, const char *kind)
{
	cf_event_survivable(CPUFLIGHT_CAUSE_RCU_STALL, get_state_synchronize_rcu(),
			    "rcu_stall_warning", NULL);
}

/* Without the tracepoint, messages.c goes by the report's first line. */
static int rcu_stall_arm(void)
{
	if (!CF_HAS(RCU_STALL_EVENT))
		return 0;
	return cf_tracepoint_hook(rcu_stall_warning, probe_rcu_stall, NULL);
}

static void rcu_stall_disarm(void)
{
	if (CF_HAS(RCU_STALL_EVENT))
		cf_tracepoint_unhook(rcu_stall_warning, probe_rcu_stall, NULL);
}

/* It fires at each scan, even once the kernel has stopped printing them. */
static void probe_hung_task(void *unused, struct task_struct *task)
{
	cf_event_survivable(CPUFLIGHT_CAUSE_HUNG_TASK, task->pid, NULL, task);
}

static int hung_task_arm(void)
{
	return cf_tracepoint_hook(sched_process_hang, probe_hung_task, NULL);
}

static void hung_task_disarm(void)
{
	cf_tracepoint_unhook(sched_process_hang, probe_hung_task, NULL);
}

#define TYPE(name, cause, ...)	{ name, CPUFLIGHT_CAUSE_##cause, __VA_ARGS__ }

const struct cf_event_type cf_event_types[] = {
	TYPE("panic", PANIC, true),
	TYPE("oops", OOPS, true),
	TYPE("warn", WARN, IS_ENABLED(CONFIG_BUG), warn_arm, warn_disarm),
	TYPE("bug", BUG, true),
	TYPE("softlockup", SOFTLOCKUP, IS_ENABLED(CONFIG_SOFTLOCKUP_DETECTOR)),
	TYPE("hardlockup", HARDLOCKUP, IS_ENABLED(CONFIG_HARDLOCKUP_DETECTOR)),
	TYPE("rcu_stall", RCU_STALL, IS_ENABLED(CONFIG_RCU_STALL_COMMON), rcu_stall_arm,
	     rcu_stall_disarm),
	TYPE("hung_task", HUNG_TASK, IS_ENABLED(CONFIG_DETECT_HUNG_TASK), hung_task_arm,
	     hung_task_disarm),
	TYPE("corruption", CORRUPTION, true, corruption_arm, corruption_disarm),
	{}
};
