// SPDX-License-Identifier: GPL-2.0-only
/*
 * The events that are known by a line of the kernel log. We see each line as it is stored, and so
 * before a slow console has printed it and pushed the history out of the rings. That is by the
 * console tracepoint, or by a hook on a kernel where that is not safe.
 */
#include <linux/ctype.h>
#include <linux/glob.h>
#include <linux/jhash.h>
#include <linux/stacktrace.h>
#include <linux/tracepoint.h>

#include "events/events.h"

/* No record of the log is longer. */
#define MAX_LINE	1024

/* Those of printk(), and a few that lead to it */
#define NR_FRAMES	14

struct site {
	const char *prefix;
	enum cpuflight_cause cause;
	const char *reason;
	const char *infix;
	bool is_hooked;		/* the line follows a hook on a function, if ftrace is on */
	bool has_tracepoint;	/* or one that detectors.c probes */
};

#ifdef CONFIG_PREEMPT_RCU
#define RCU_FLAVOUR	"rcu_preempt"
#else
#define RCU_FLAVOUR	"rcu_sched"
#endif

#define SITE(prefix, name, ...)	{ prefix, CPUFLIGHT_CAUSE_##name, __VA_ARGS__ }

/* A line belongs to the first of these whose event trigger_on has. */
static const struct site sites[] = {
	SITE("watchdog: BUG: soft lockup", SOFTLOCKUP, "watchdog_timer_fn"),
	SITE("watchdog: ", HARDLOCKUP, "watchdog_hardlockup_check", "hard LOCKUP"),
	SITE("NMI watchdog: ", HARDLOCKUP, "watchdog_overflow_callback", "hard LOCKUP"),

	/* One whose report is cut short, since a cross call is stuck too */
	SITE("rcu: INFO: " RCU_FLAVOUR " detected stall, but", RCU_STALL),
	SITE("rcu: INFO: " RCU_FLAVOUR " ", RCU_STALL, "rcu_stall_warning", "detected",
	     .has_tracepoint = CF_HAS(RCU_STALL_EVENT)),
	SITE("INFO: rcu_tasks", RCU_STALL),

	SITE("BUG: Bad page map in", BUG, ""),
	SITE("BUG: Bad page map in", CORRUPTION),
	SITE("BUG: Bad page state in", CORRUPTION, "bad_page"),
	SITE("BUG: Bad page cache", CORRUPTION),
	SITE("BUG: KASAN:", CORRUPTION, "kasan_report"),
	SITE("BUG: KFENCE:", CORRUPTION, "kfence_report_error", .is_hooked = true),
	SITE("SLUB <none>: no slab for object", CORRUPTION),
	SITE("pagealloc: ", CORRUPTION),

	SITE("BUG: ", BUG, ""),
};

struct scratch {
	char lines[2][MAX_LINE];	/* the second is for NMIs */
};

unsigned long cf_trigger_causes __read_mostly;
struct task_struct *cf_warners[1 << CF_WARNER_BITS];

static u8 is_initial[U8_MAX + 1] __ro_after_init;
static struct cf_glob *globs;
static struct scratch __percpu *scratch;

/**
 * cf_stack_hash() - tell the callers of a function that reports all kinds of trouble apart
 *
 * Context: Any.
 * Return: A hash of the innermost frames.
 */
u32 cf_stack_hash(void)
{
	unsigned long frames[NR_FRAMES];

	return jhash(frames, stack_trace_save(frames, NR_FRAMES, 1) * sizeof(*frames), 0);
}

/* A lockup is the same one until its task leaves the CPU, and a stall until RCU goes on. */
static u64 message_place(const struct site *site, const char *text, size_t length)
{
	size_t words = 0;

	switch (site->cause) {
	case CPUFLIGHT_CAUSE_SOFTLOCKUP:
		return jhash_3words(current->pid, current->nvcsw + current->nivcsw,
				    raw_smp_processor_id(), 0);
	case CPUFLIGHT_CAUSE_HARDLOCKUP:
		return jhash(text, length, 0);
	case CPUFLIGHT_CAUSE_RCU_STALL:
		if (*text == 'r')
			return get_state_synchronize_rcu();
		break;
	default:
		if (in_task())
			return cf_stack_hash();
	}

	/* An interrupt's stack leads to whatever it has interrupted. */
	while (words < length && !isdigit(text[words]))
		words++;
	return jhash(text, words, 0);
}

static bool message_is_of(const struct site *site, const char *text, size_t length)
{
	return (READ_ONCE(cf_trigger_causes) & BIT(site->cause)) &&
	       length >= strlen(site->prefix) && str_has_prefix(text, site->prefix) &&
	       (!site->infix || strnstr(text, site->infix, length));
}

static void message_match_sites(const char *text, size_t length)
{
	const struct site *site = sites;

	while (!message_is_of(site, text, length)) {
		if (++site == sites + ARRAY_SIZE(sites))
			return;
	}
	/* An oops and a warning may say "BUG: " too. */
	if ((site->is_hooked && cf_has_ftrace) || site->has_tracepoint ||
	    (site->cause == CPUFLIGHT_CAUSE_BUG &&
	     (oops_in_progress || READ_ONCE(*cf_warner()) == current)))
		return;
	cf_event_survivable(site->cause, message_place(site, text, length),
			    site->reason ?: site->prefix, NULL);
}

static void message_match_globs(const struct cf_glob *glob, const char *text, size_t length)
{
	char *line = this_cpu_ptr(scratch)->lines[!!in_nmi()];

	length = min_t(size_t, length, MAX_LINE - 1);
	memmove(line, text, length);
	line[length] = '\0';
	/* Or else keeping an incident could bring the next. */
	if (str_has_prefix(line, KBUILD_MODNAME ": "))
		return;

	while (glob && !glob_match(glob->pattern, line))
		glob = glob->next;
	if (glob)
		cf_event_survivable(CPUFLIGHT_CAUSE_MESSAGE, glob->hash, glob->word, NULL);
}

static noinline void message_examine(const char *text, size_t length)
{
	/* Pairs with the xchg() in cf_messages_set_globs(). */
	const struct cf_glob *list = smp_load_acquire(&globs);

	if (is_initial[(u8)*text])
		message_match_sites(text, length);
	if (list)
		message_match_globs(list, text, length);
	cf_listeners_hear(text, length);
}

/* It runs for every line, with interrupts off. */
static void cf_probe_console(void *unused, const char *text, size_t length)
{
	if (!CF_CONSOLE_IS_NMI_SAFE)
		text = cf_console_line(text, &length);
	if (unlikely(is_initial[(u8)*text] | atomic_read(&cf_line_watchers)))
		message_examine(text, length);
}

/* As the tracepoint would have it: with neither its level nor its newline */
static noinline __printf(1, 0) void message_format(const char *format, va_list *values)
{
	unsigned long flags;
	size_t length;
	va_list copy;
	char *line;

	raw_local_irq_save(flags);
	line = this_cpu_ptr(scratch)->lines[!!in_nmi()];
	va_copy(copy, *values);
	length = vscnprintf(line, MAX_LINE, format, copy);
	va_end(copy);

	length -= printk_skip_headers(line) - line;
	memmove(line, printk_skip_headers(line), length + 1);
	message_examine(line, length - (length && line[length - 1] == '\n'));
	raw_local_irq_restore(flags);
}

/* The first letter of each site's line is in the format itself. */
static __printf(1, 0) void message_consider(const char *format, va_list *values)
{
	if (unlikely(is_initial[(u8)*printk_skip_headers(format)] | atomic_read(&cf_line_watchers)))
		message_format(format, values);
}

static void hook_vprintk_store(const struct cf_call *call)
{
	const struct cf_args_vprintk_store *args = call->args;

	message_consider(args->format, args->values);
}

/* We have seen an NMI's lines when they were printed. This is how they are stored, later. */
static void hook_vprintk_emit(const struct cf_call *call)
{
	const struct cf_args_vprintk_emit *args = call->args;

	if (args->level != LOGLEVEL_SCHED || strcmp(args->format, "%.*s"))
		message_consider(args->format, args->values);
}

static void hook_vprintk_in_nmi(const struct cf_call *call)
{
	const struct cf_args_vprintk *args = call->args;

	if (in_nmi())
		message_consider(args->format, args->values);
}

static struct cf_hook hooks[] = {
	CF_HOOK_IF(!CF_DEFERS_NMI_LINES, vprintk_store, hook_vprintk_store),
	CF_HOOK_IF(CF_DEFERS_NMI_LINES, vprintk_emit, hook_vprintk_emit),
	CF_HOOK_IF(CF_DEFERS_NMI_LINES && !CF_HAS_VPRINTK_FUNC, vprintk, hook_vprintk_in_nmi),
	CF_HOOK_IF(CF_DEFERS_NMI_LINES && CF_HAS_VPRINTK_FUNC, vprintk_func, hook_vprintk_in_nmi),
	{}
};

static bool uses_tracepoint(void)
{
	return CF_CONSOLE_IS_NMI_SAFE || !cf_has_ftrace;
}

/**
 * cf_messages_set_globs() - change the patterns that each line is matched against
 * @list: the new ones, or NULL. On return the old ones are no longer in use.
 *
 * Context: Under the module's lock for parameters.
 * Return: 0 or -ENOMEM.
 */
int cf_messages_set_globs(struct cf_glob *list)
{
	struct cf_glob *old;

	if (list && !scratch)
		scratch = alloc_percpu(struct scratch);
	if (list && !scratch)
		return -ENOMEM;

	old = xchg(&globs, list);
	atomic_add(!!list - !!old, &cf_line_watchers);
	if (old)
		tracepoint_synchronize_unregister();
	return 0;
}

/**
 * cf_messages_init() - begin to watch the kernel log
 *
 * Context: Module loading.
 * Return: 0 or a negative errno, which it has logged.
 */
int cf_messages_init(void)
{
	size_t i;
	int err;

	for (i = 0; i < ARRAY_SIZE(sites); i++)
		is_initial[(u8)*sites[i].prefix] = true;
	if (uses_tracepoint())
		return cf_tracepoint_hook(console, cf_probe_console, NULL);

	scratch = alloc_percpu(struct scratch);
	err = scratch ? cf_hooks_arm(hooks) : cf_no_memory();
	if (err)
		free_percpu(scratch);
	return err;
}

/**
 * cf_messages_exit() - undo cf_messages_init()
 *
 * Context: Unloading, or a load that fails.
 */
void cf_messages_exit(void)
{
	if (uses_tracepoint())
		cf_tracepoint_unhook(console, cf_probe_console, NULL);
	else
		cf_hooks_disarm(hooks);
	free_percpu(scratch);
}
