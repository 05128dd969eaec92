// SPDX-License-Identifier: GPL-2.0-only
/*
 * With ftrace off, kprobes tell us of changes to the code. They are slower, and can be turned
 * off behind our back. If they fail us, the recording says that patches have gone unseen.
 */
#include <linux/kprobes.h>
#include <linux/mm.h>
#include <linux/slab.h>

#include "cpuflight.h"

struct cf_kprobe {
	struct kprobe probe;
	struct cf_hook *hook;
};

static void go_blind(void)
{
	cf_system.flags |= CPUFLIGHT_SYSTEM_NO_FTRACE;
	cf_region_note_state();
}

static int on_kprobe(struct kprobe *probe, struct pt_regs *regs)
{
	struct cf_call call = { container_of(probe, struct cf_kprobe, probe)->hook };
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(call.args); i++)
		call.args[i] = regs_get_kernel_argument(regs, i);
	call.hook->handler(&call);
	return 0;
}

/* A probe that has one is never turned into a jump, which would be a patch to follow. */
static void after_kprobe(struct kprobe *probe, struct pt_regs *regs, unsigned long flags)
{
}

/* On x86 a probe at a function's entry would go through ftrace. Ours is just after that. */
static int register_past_ftrace(struct kprobe *probe, const char *function)
{
	const struct kprobe blank = { .pre_handler = on_kprobe, .post_handler = after_kprobe };
	kprobe_opcode_t *address;
	int err;

	*probe = blank;
	probe->symbol_name = function;
	probe->flags = KPROBE_FLAG_DISABLED;
	err = register_kprobe(probe);
	if (err)
		return err;
	address = (void *)probe->addr + (kprobe_ftrace(probe) ? MCOUNT_INSN_SIZE : 0);
	unregister_kprobe(probe);

	*probe = blank;
	probe->addr = address;
	return register_kprobe(probe);
}

static int arm_kprobe(struct cf_hook *hook)
{
	struct cf_kprobe *kprobe = kzalloc(sizeof(*kprobe), GFP_KERNEL);
	int err = -ENOMEM;

	if (kprobe) {
		kprobe->hook = hook;
		err = register_past_ftrace(&kprobe->probe, hook->function);
	}
	if (err) {
		kfree(kprobe);
		return err;
	}
	hook->kprobe = kprobe;
	hook->armed = true;
	return 0;
}

/* It fails only for want of memory. */
int cf_kprobes_arm(struct cf_hook *hooks)
{
	struct cf_hook *hook;
	int err;

	for (hook = hooks; hook->function; hook++) {
		err = arm_kprobe(hook);
		if (err == -ENOMEM) {
			cf_hooks_disarm(hooks);
			return cf_no_memory();
		}
		if (err && !hook->optional)
			go_blind();
	}
	return 0;
}

void cf_kprobe_disarm(struct cf_hook *hook)
{
	unregister_kprobe(&hook->kprobe->probe);
	kfree(hook->kprobe);
	hook->kprobe = NULL;
}

/* Or 0. Of all that is exported, only a kprobe can look up a name. This one is never armed. */
unsigned long cf_function_address(const char *name)
{
	struct kprobe probe = { .symbol_name = name, .flags = KPROBE_FLAG_DISABLED };

	if (register_kprobe(&probe))
		return 0;
	unregister_kprobe(&probe);
	return (unsigned long)probe.addr;
}

/* A write to kprobes/enabled in debugfs */
static void on_switch(const struct cf_call *call)
{
	go_blind();
}

static struct cf_hook switch_hooks[] = {
	{ "write_enabled_file_bool", on_switch, .optional = !IS_ENABLED(CONFIG_DEBUG_FS) },
	{}
};

static bool has_fired;

static void on_trial(const struct cf_call *call)
{
	WRITE_ONCE(has_fired, true);
}

/* Any function would do that we can call to no effect. */
static struct cf_hook trial_hooks[] = {
	{ "si_mem_available", on_trial },
	{}
};

/* Whether they are off already shows only in that none fires. */
int cf_kprobes_watch(void)
{
	int err;

	if (cf_has_ftrace)
		return 0;

	err = cf_kprobes_arm(switch_hooks) ?: cf_kprobes_arm(trial_hooks);
	si_mem_available();
	cf_hooks_disarm(trial_hooks);
	if (err) {
		cf_kprobes_unwatch();
		return err;
	}

	if (!READ_ONCE(has_fired))
		go_blind();
	if (cf_system.flags & CPUFLIGHT_SYSTEM_NO_FTRACE)
		pr_warn("kprobes are off too: patches to the code go unseen, so no trace will be decoded\n");
	return 0;
}

void cf_kprobes_unwatch(void)
{
	cf_hooks_disarm(switch_hooks);
}
