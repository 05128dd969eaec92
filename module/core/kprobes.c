// SPDX-License-Identifier: GPL-2.0-only
/* Hooks by kprobe, for when ftrace is off. */
#include <linux/kprobes.h>
#include <linux/slab.h>

#include "core/core.h"

struct cf_kprobe {
	struct kprobe probe;
	struct cf_hook *hook;
};

static int hook_kprobe_handler(struct kprobe *probe, struct pt_regs *regs)
{
	struct cf_hook *hook = container_of(probe, struct cf_kprobe, probe)->hook;
	unsigned long args[CF_MAX_ARGS];
	const struct cf_call call = { hook, 0, args };
	unsigned int i;

	for (i = 0; i < CF_MAX_ARGS; i++)
		args[i] = regs_get_kernel_argument(regs, i);
	hook->handler(&call);
	return 0;
}

/* A probe that has one is never turned into a jump, which would be a patch to follow. */
static void hook_kprobe_post_handler(struct kprobe *probe, struct pt_regs *regs,
				     unsigned long flags)
{
}

/* On x86 a probe at a function's entry would go through ftrace. Ours is just after that. */
static int hook_kprobe_register(struct kprobe *probe, const char *function)
{
	const struct kprobe blank = { .pre_handler = hook_kprobe_handler,
				      .post_handler = hook_kprobe_post_handler };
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

/**
 * cf_kprobe_arm() - hook a function by a kprobe instead of ftrace
 * @hook: the hook
 *
 * Context: Process context.
 * Return: 0, -ENOMEM, or the errno of register_kprobe().
 */
int cf_kprobe_arm(struct cf_hook *hook)
{
	struct cf_kprobe *kprobe = kzalloc(sizeof(*kprobe), GFP_KERNEL);
	int err = -ENOMEM;

	if (kprobe) {
		kprobe->hook = hook;
		err = hook_kprobe_register(&kprobe->probe, hook->function);
	}
	if (err) {
		kfree(kprobe);
		return err;
	}
	hook->kprobe = kprobe;
	hook->armed = true;
	return 0;
}

/**
 * cf_kprobe_disarm() - undo cf_kprobe_arm()
 * @hook: the hook
 *
 * Context: Process context.
 */
void cf_kprobe_disarm(struct cf_hook *hook)
{
	unregister_kprobe(&hook->kprobe->probe);
	kfree(hook->kprobe);
	hook->kprobe = NULL;
}

/**
 * cf_function_address() - look up a function by any of its names
 * @name: the symbol
 * @address: gets its address
 *
 * Of all that is exported, only a kprobe can look up a name. This one is never armed. On arm64 it
 * is misaligned, so that the kernel works out its address and then refuses it. One that was
 * accepted would leave a page of kprobes' code behind for good, and from Linux 6.10 that lies so
 * far from the modules that "perf record --kcore" fills the disk with what is between.
 *
 * Context: Process context.
 * Return: 0, -ENOENT if there is no such symbol, or another errno of register_kprobe().
 */
int cf_function_address(const char *name, unsigned long *address)
{
	struct kprobe probe = {
		.symbol_name = name,
		.offset = IS_ENABLED(CONFIG_ARM64) ? 1 : 0,
		.flags = KPROBE_FLAG_DISABLED,
	};
	int err = register_kprobe(&probe);

	if (!probe.addr)
		return err;
	*address = (unsigned long)probe.addr - probe.offset;
	if (!err)
		unregister_kprobe(&probe);
	return 0;
}
