// SPDX-License-Identifier: GPL-2.0-only
/* The events that freeze the recording: the trigger_on parameter, and cpuflight_trigger(). */
#include <linux/cpuflight.h>
#include <linux/ctype.h>
#include <linux/kallsyms.h>
#include <linux/moduleparam.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "events/events.h"

#define MAX_TEXT	1024
#define CALL_PREFIX	"function:"

/* It is hooked by the first of these three that it has. Panics and oopses are always hooked. */
struct trigger_site {
	const char *event;
	enum cpuflight_cause cause;
	const char *message;	/* how its line in the log begins */
	const char *tracepoint;
	const char *function;
	const char *caller;	/* only if this calls the function */
	bool early;		/* another site will follow, and do the counting */
};

#ifdef CONFIG_PREEMPT_RCU
#define RCU_FLAVOUR	"rcu_preempt"
#else
#define RCU_FLAVOUR	"rcu_sched"
#endif

#define SITE(word, name, ...)	{ word, CPUFLIGHT_CAUSE_##name, __VA_ARGS__ }

/* Every report of each event. It needs at least one of its sites, which differ between kernels. */
static const struct trigger_site trigger_sites[] = {
	SITE("panic", PANIC),
	SITE("oops", OOPS),
	SITE("warn", WARN, .function = CF_FUNCTION_NAME(__warn)),
	SITE("warn", WARN, .function = CF_FUNCTION_NAME(__warn_printk), .early = true),

	/* The lockup detectors report from within functions that run all the time. */
	SITE("softlockup", SOFTLOCKUP, .function = CF_FUNCTION_NAME(print_modules),
	     .caller = "watchdog_timer_fn"),
	SITE("hardlockup", HARDLOCKUP, .function = CF_FUNCTION_NAME(print_modules),
	     .caller = "watchdog_hardlockup_check"),
	SITE("hardlockup", HARDLOCKUP, .function = CF_FUNCTION_NAME(print_modules),
	     .caller = "watchdog_overflow_callback"),

	/* Of a CPU or a task, in a normal or an expedited grace period */
	SITE("rcu_stall", RCU_STALL, .tracepoint = "rcu_stall_warning"),
	/* One whose report is cut short, since a cross call is stuck too */
	SITE("rcu_stall", RCU_STALL, .message = "rcu: INFO: " RCU_FLAVOUR " detected stall, but"),
	SITE("rcu_stall", RCU_STALL, .message = "INFO: rcu_tasks"),

	SITE("corruption", CORRUPTION, .function = CF_FUNCTION_NAME(slab_bug)),
	SITE("corruption", CORRUPTION, .function = CF_FUNCTION_NAME(__slab_bug),
	     .caller = "slab_err"),
	SITE("corruption", CORRUPTION, .message = "SLUB <none>: no slab for object"),
	SITE("corruption", CORRUPTION, .function = CF_FUNCTION_NAME(bad_page)),
	SITE("corruption", CORRUPTION, .message = "BUG: Bad page map in"),
	SITE("corruption", CORRUPTION, .message = "BUG: Bad page cache"),
	SITE("corruption", CORRUPTION, .message = "pagealloc: "),
	SITE("corruption", CORRUPTION, .function = CF_FUNCTION_NAME(kfence_report_error)),
#ifdef CONFIG_KASAN
	/* Its code is built without ftrace. */
	SITE("corruption", CORRUPTION, .message = "BUG: KASAN:", .function = "kasan_report"),
#endif
};

struct trigger {
	struct list_head list;
	struct trigger_site site;
	struct cf_hook hooks[2];	/* the second ends the table */
	struct cf_message_hook message;
	bool has_tracepoint;
};

struct triggers {
	struct list_head list;
	unsigned long causes;
	char words[MAX_TEXT];		/* which the names of functions point into */
};

/* These change under the module's lock for parameters. */
static char trigger_on[MAX_TEXT] = "panic,oops";
static struct triggers *in_force;
unsigned long cf_trigger_causes __read_mostly;

void cpuflight_trigger(const char *reason)
{
	cf_incident_count();
	cf_event_survivable(CPUFLIGHT_CAUSE_REQUEST, reason);
}
EXPORT_SYMBOL_GPL(cpuflight_trigger);

static noinline bool ip_is_in_function(unsigned long ip, const char *function)
{
	char name[KSYM_SYMBOL_LEN];

	sprint_symbol_no_offset(name, ip);
	return str_has_prefix(name, function);
}

/* If the incident is dropped between an early site and the next, that is no new event. */
static void trigger_fire(const struct trigger_site *site)
{
	static struct task_struct *has_fired_early;
	const char *reason = site->caller ?: site->function ?: site->tracepoint ?: site->message;

	if (!site->early)
		cf_incident_count();
	if (site->cause == CPUFLIGHT_CAUSE_WARN && READ_ONCE(has_fired_early) == current) {
		WRITE_ONCE(has_fired_early, NULL);
		return;
	}
	if (cf_event_survivable(site->cause, reason) && site->early)
		WRITE_ONCE(has_fired_early, current);
}

static void hook_trigger_site(const struct cf_call *call)
{
	const struct trigger_site *site = &container_of(call->hook, struct trigger, hooks[0])->site;

	if (!site->caller || ip_is_in_function(call->caller, site->caller))
		trigger_fire(site);
}

/* Its arguments are those of rcu_stall_warning, the only one. */
static void trigger_probe_rcu_stall(void *site, const char *flavour, const char *kind)
{
	trigger_fire(site);
}

static void hook_trigger_message(struct cf_message_hook *hook)
{
	trigger_fire(&container_of(hook, struct trigger, message)->site);
}

/* Returns whether the kernel has the function, or an error. */
static int trigger_arm_site(struct triggers *triggers, const struct trigger_site *site)
{
	struct trigger *trigger;
	int err;

	if (site->cause == CPUFLIGHT_CAUSE_HARDLOCKUP && !IS_ENABLED(CONFIG_HARDLOCKUP_DETECTOR))
		return false;
	triggers->causes |= BIT(site->cause);
	if (!site->message && !site->tracepoint && !site->function)
		return true;

	trigger = kzalloc(sizeof(*trigger), GFP_KERNEL);
	if (!trigger)
		return -ENOMEM;
	trigger->site = *site;
	trigger->hooks[0] = (struct cf_hook) {
		site->function, hook_trigger_site,
		.optional = true, .by_any_name = site->cause == CPUFLIGHT_CAUSE_FUNCTION,
	};
	trigger->message = (struct cf_message_hook) { site->message, hook_trigger_message };
	list_add_tail(&trigger->list, &triggers->list);
	if (site->message)
		return cf_message_hook_arm(&trigger->message) ?: true;
	if (site->tracepoint) {
		err = cf_tracepoint_hook(rcu_stall_warning, trigger_probe_rcu_stall,
					 &trigger->site);
		trigger->has_tracepoint = !err;
		return err ?: true;
	}

	err = cf_hooks_arm(trigger->hooks);
	if (err == -EBUSY)
		pr_err("trigger_on=%s: ftrace is off (set kernel.ftrace_enabled=1)\n", site->event);
	return err ?: trigger->hooks[0].armed;
}

/* ftrace would take anything else for a pattern, an index or a command. */
static bool is_identifier(const char *name)
{
	if (!*name || isdigit(*name))
		return false;
	while (isalnum(*name) || *name == '_' || *name == '.')
		name++;
	return !*name;
}

static int trigger_arm_word(struct triggers *triggers, const char *word)
{
	const char *name = word + str_has_prefix(word, CALL_PREFIX);
	const struct trigger_site call = SITE(word, FUNCTION, .function = name);
	bool known = name != word && is_identifier(name);
	int i, hooked = 0;

	if (known)
		hooked = trigger_arm_site(triggers, &call);

	for (i = 0; i < ARRAY_SIZE(trigger_sites) && hooked >= 0; i++) {
		if (!strcmp(word, trigger_sites[i].event)) {
			int result = trigger_arm_site(triggers, &trigger_sites[i]);

			known = true;
			hooked = result < 0 ? result : hooked + result;
		}
	}

	if (!known)
		pr_err("trigger_on=%s: give panic, oops, warn, softlockup, hardlockup, rcu_stall, corruption or function:NAME\n",
		       word);
	else if (!hooked)
		pr_err("trigger_on=%s: this kernel has no such function that can be hooked\n",
		       word);
	return hooked ? min(hooked, 0) : -EINVAL;
}

static void triggers_disarm(struct triggers *triggers)
{
	struct trigger *trigger, *next;

	if (!triggers)
		return;
	list_for_each_entry_safe(trigger, next, &triggers->list, list) {
		cf_hooks_disarm(trigger->hooks);
		cf_message_hook_disarm(&trigger->message);
		if (trigger->has_tracepoint)
			cf_tracepoint_unhook(rcu_stall_warning, trigger_probe_rcu_stall,
					     &trigger->site);
		kfree(trigger);
	}
	kfree(triggers);
}

/* All of the list or none. The old triggers go only once the new are in force. */
static int triggers_arm(const char *text)
{
	struct triggers *triggers = kzalloc(sizeof(*triggers), GFP_KERNEL);
	char *rest, *word;
	int err = 0;

	if (!triggers)
		return -ENOMEM;
	INIT_LIST_HEAD(&triggers->list);
	strscpy(triggers->words, text, sizeof(triggers->words));

	for (rest = triggers->words; !err && (word = strsep(&rest, ", \t\r\n"));)
		err = *word ? trigger_arm_word(triggers, word) : 0;
	if (!err) {
		WRITE_ONCE(cf_trigger_causes, triggers->causes);
		swap(triggers, in_force);
	}
	triggers_disarm(triggers);
	return err;
}

static int param_set_trigger_on(const char *text, const struct kernel_param *kp)
{
	int err;

	if (strlen(text) >= MAX_TEXT) {
		pr_err("trigger_on: give at most %d characters\n", MAX_TEXT - 1);
		return -EINVAL;
	}

	/* While we load, it waits for cf_triggers_init(). */
	err = in_force ? triggers_arm(text) : 0;
	if (!err) {
		strscpy(trigger_on, text, sizeof(trigger_on));
		strim(trigger_on);
	}
	return err;
}

static int param_get_trigger_on(char *text, const struct kernel_param *kp)
{
	return sysfs_emit(text, "%s\n", trigger_on);
}

static const struct kernel_param_ops trigger_on_ops = {
	.set = param_set_trigger_on,
	.get = param_get_trigger_on,
};
module_param_cb(trigger_on, &trigger_on_ops, NULL, 0644);
MODULE_PARM_DESC(trigger_on, "Events that freeze the recording (default: panic,oops)");

/**
 * cf_triggers_init() - arm the events that trigger_on names
 *
 * Context: Module loading.
 * Return: 0 or a negative errno.
 */
int cf_triggers_init(void)
{
	int err;

	kernel_param_lock(THIS_MODULE);
	err = triggers_arm(trigger_on);
	kernel_param_unlock(THIS_MODULE);
	return err;
}

/**
 * cf_triggers_exit() - undo cf_triggers_init()
 *
 * Context: Unloading, or a load that fails.
 */
void cf_triggers_exit(void)
{
	kernel_param_lock(THIS_MODULE);
	triggers_disarm(in_force);
	in_force = NULL;
	kernel_param_unlock(THIS_MODULE);
}
