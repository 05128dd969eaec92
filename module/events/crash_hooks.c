// SPDX-License-Identifier: GPL-2.0-only
/* The hooks by which we learn of an oops, a panic, a machine check and the start of kdump. */
#include <linux/string.h>

#include "events/events.h"

static bool triggers_on(enum cpuflight_cause cause)
{
	return READ_ONCE(cf_trigger_causes) & BIT(cause);
}

static void on_oops(const struct cf_call *call)
{
	if (triggers_on(CPUFLIGHT_CAUSE_OOPS))
		cf_event_oops();
}

/* vpanic(format, arguments) */
static void on_vpanic(const struct cf_call *call)
{
	cf_event_blame((const char *)call->args[0]);
	if (triggers_on(CPUFLIGHT_CAUSE_PANIC))
		cf_event_death();
}

/* panic(format, ...), to which an older nmi_panic() gives its message as an argument */
static void on_panic(const struct cf_call *call)
{
	const char *format = (const char *)call->args[0];

	cf_event_blame(strcmp(format, "%s") ? format : (const char *)call->args[1]);
	if (triggers_on(CPUFLIGHT_CAUSE_PANIC))
		cf_event_death();
}

/* The others spin while it prints and writes to firmware. A test may only feign the panic. */
static __maybe_unused void on_machine_check(const struct cf_call *call)
{
	cf_event_blame("");
	if (triggers_on(CPUFLIGHT_CAUSE_PANIC))
		cf_event_freeze(CPUFLIGHT_CAUSE_PANIC, "machine check");
}

/*
 * Whatever trigger_on says, nothing may write into a capture kernel. The first
 * cause stops the sinks, unless it has itself been cut short.
 */
static void on_last_chance(const struct cf_call *call)
{
	cf_event_death();
	cf_sinks_stop();
}

static void on_kdump(const struct cf_call *call)
{
	on_last_chance(call);
	cf_rescue();
}

struct cf_hook cf_crash_hooks[] = {
	{ "oops_enter", on_oops },
	/* These print before they come to oops_enter() or panic(). */
#ifdef CONFIG_X86
	{ "handle_stack_overflow", on_oops, .optional = true },
	{ "mce_gen_pool_prepare_records", on_machine_check, .optional = true },
#else
	{ "die_kernel_fault", on_oops, .optional = true },
	{ "panic_bad_stack", on_oops, .optional = true },
	{ "arm64_serror_panic", on_oops, .optional = true },
#endif
	{ "panic", on_panic },
	/* Where it exists, nmi_panic() calls this and not panic(). */
	{ "vpanic", on_vpanic, .optional = true },
	/* With kdump loaded, a fatal oops never reaches panic(). This precedes the others' halt. */
	{ "machine_crash_shutdown", on_kdump, .optional = true },
	/* Each CPU's last chance: all pass through here on the way to a capture kernel. */
	{ "crash_save_cpu", on_last_chance, .optional = true },
	{}
};

int cf_crash_hooks_init(void)
{
	int err = cf_hooks_arm_if_possible(cf_crash_hooks);

	return err ?: cf_has_ftrace ? 0 : cf_notifiers_init();
}

void cf_crash_hooks_exit(void)
{
	if (!cf_has_ftrace)
		cf_notifiers_exit();
	cf_hooks_disarm(cf_crash_hooks);
}
