// SPDX-License-Identifier: GPL-2.0-only
/* The hooks by which we learn of an oops, a panic, a machine check and the start of kdump. */
#include <linux/string.h>

#include "events/events.h"

static bool triggers_on(enum cpuflight_cause cause)
{
	return READ_ONCE(cf_trigger_causes) & BIT(cause);
}

static void hook_oops(const struct cf_call *call)
{
	if (triggers_on(CPUFLIGHT_CAUSE_OOPS))
		cf_event_oops();
}

/* The first line of arm64's report of a stack overflow */
static __maybe_unused void hook_printk(const struct cf_call *call)
{
	const struct cf_args_vprintk *args = call->args;

	if (in_nmi() && str_has_prefix(printk_skip_headers(args->format), "Insufficient stack"))
		hook_oops(call);
}

static void hook_any_panic(const char *message)
{
	cf_event_attribute_panic(message);
	if (!triggers_on(CPUFLIGHT_CAUSE_PANIC))
		return;
	cf_event_panic();
	cf_sleepers_keep_for_crash();
}

static void hook_vpanic(const struct cf_call *call)
{
	const struct cf_args_vpanic *args = call->args;

	hook_any_panic(args->format);
}

/* An older nmi_panic() gives its message as an argument. */
static void hook_panic(const struct cf_call *call)
{
	const struct cf_args_panic *args = call->args;

	hook_any_panic(strcmp(args->format, "%s") ? args->format : args->message);
}

/* The others spin while it prints and writes to firmware. A test may only feign the panic. */
static __maybe_unused void hook_machine_check(const struct cf_call *call)
{
	cf_event_attribute_panic("");
	if (triggers_on(CPUFLIGHT_CAUSE_PANIC))
		cf_event_freeze(CPUFLIGHT_CAUSE_PANIC, "machine check");
}

/*
 * Whatever trigger_on says, nothing may write into a capture kernel. The first
 * cause stops the sinks, unless it has itself been cut short.
 */
static void hook_crash_save_cpu(const struct cf_call *call)
{
	cf_event_panic();
	cf_sinks_stop();
}

static void hook_crash_shutdown(const struct cf_call *call)
{
	hook_crash_save_cpu(call);
	cf_kdump_copy();
}

struct cf_hook cf_crash_hooks[] = {
	CF_HOOK(oops_enter, hook_oops),
	/* These print before they come to oops_enter() or panic(). */
#ifdef CONFIG_X86
	CF_HOOK(handle_stack_overflow, hook_oops),
	CF_HOOK(mce_gen_pool_prepare_records, hook_machine_check),
#else
	CF_HOOK(die_kernel_fault, hook_oops),
	CF_HOOK(panic_bad_stack, hook_oops),
	CF_HOOK_IF(CF_OVERFLOW_IS_ONLY_PRINTED && !CF_HAS_VPRINTK_FUNC, vprintk, hook_printk),
	CF_HOOK_IF(CF_OVERFLOW_IS_ONLY_PRINTED && CF_HAS_VPRINTK_FUNC, vprintk_func, hook_printk),
	CF_HOOK(arm64_serror_panic, hook_oops),
#endif
	CF_HOOK(panic, hook_panic),
	/* Where it exists, nmi_panic() calls this and not panic(). */
	CF_HOOK(vpanic, hook_vpanic),
	/* With kdump loaded, a fatal oops never reaches panic(). This precedes the others' halt. */
	CF_HOOK(machine_crash_shutdown, hook_crash_shutdown),
	/* Each CPU's last chance: all pass through here on the way to a capture kernel. */
	CF_HOOK(crash_save_cpu, hook_crash_save_cpu),
	{}
};

/**
 * cf_crash_hooks_init() - hook oopses, panics and kdump, by notifiers if ftrace is off
 *
 * Context: Module loading.
 * Return: 0 or a negative errno, which it has logged.
 */
int cf_crash_hooks_init(void)
{
	return cf_hooks_arm_if_possible(cf_crash_hooks) ?: cf_notifiers_init();
}

/**
 * cf_crash_hooks_exit() - undo cf_crash_hooks_init()
 *
 * Context: Unloading, or a load that fails.
 */
void cf_crash_hooks_exit(void)
{
	cf_notifiers_exit();
	cf_hooks_disarm(cf_crash_hooks);
}
