// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sideband: where and when the kernel's code changed. A dump holds only the
 * last version, and trace decoded against the wrong one tells a wrong story.
 *
 * A record is made after the old code can last have run. For a patch that holds
 * because x86 puts a breakpoint on the site first, and synchronises all CPUs.
 */
#include <linux/module.h>
#include <linux/spinlock.h>

#include "cpuflight.h"

#define NR_CHANGES	4096

DEFINE_RAW_SPINLOCK(cf_changes_lock);
static struct cpuflight_change changes[NR_CHANGES];

static void note_change(enum cpuflight_change_kind kind, unsigned long address, u32 size)
{
	struct cpuflight_log *log = &cf_anchor.changes;
	unsigned long flags;

	if (!size)
		return;

	raw_spin_lock_irqsave(&cf_changes_lock, flags);
	changes[log->written % NR_CHANGES] = (struct cpuflight_change) {
		.time		= cf_clock(),
		.address	= address,
		.size		= size,
		.kind		= kind,
	};
	cf_log_commit(log);
	raw_spin_unlock_irqrestore(&cf_changes_lock, flags);
}

/* perf_event_text_poke(address, old_bytes, old_len, new_bytes, new_len) */
static void on_text_poke(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			 struct ftrace_regs *fregs)
{
	note_change(CPUFLIGHT_CHANGE_PATCHED, ftrace_regs_get_argument(fregs, 0),
		    max(ftrace_regs_get_argument(fregs, 2), ftrace_regs_get_argument(fregs, 4)));
}

/* text_poke_copy(address, bytes, len): BPF programs, those without a symbol included */
static void on_text_copy(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			 struct ftrace_regs *fregs)
{
	note_change(CPUFLIGHT_CHANGE_LOADED, ftrace_regs_get_argument(fregs, 0),
		    ftrace_regs_get_argument(fregs, 2));
}

/* text_poke_set(address, byte, len): the same, being wiped */
static void on_text_set(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			struct ftrace_regs *fregs)
{
	note_change(CPUFLIGHT_CHANGE_FREED, ftrace_regs_get_argument(fregs, 0),
		    ftrace_regs_get_argument(fregs, 2));
}

/* perf_event_ksymbol(type, address, len, unregister, name): trampolines and the like */
static void on_ksymbol(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
		       struct ftrace_regs *fregs)
{
	bool unregister = (u8)ftrace_regs_get_argument(fregs, 3);

	note_change(unregister ? CPUFLIGHT_CHANGE_FREED : CPUFLIGHT_CHANGE_LOADED,
		    ftrace_regs_get_argument(fregs, 1), ftrace_regs_get_argument(fregs, 2));
}

struct cf_hook cf_change_hooks[] = {
	{ "perf_event_text_poke", on_text_poke },
	{ "text_poke_copy", on_text_copy },
	{ "text_poke_set", on_text_set },
	{ "perf_event_ksymbol", on_ksymbol },
	{}
};

static int module_event(struct notifier_block *nb, unsigned long state, void *data)
{
	const struct module *mod = data;
	enum cpuflight_change_kind kind =
		state == MODULE_STATE_COMING ? CPUFLIGHT_CHANGE_LOADED : CPUFLIGHT_CHANGE_FREED;

	if (state != MODULE_STATE_LIVE)
		note_change(kind, (unsigned long)cf_module_text(mod), cf_module_text_size(mod));
	note_change(kind, (unsigned long)cf_module_init(mod), cf_module_init_size(mod));
	return NOTIFY_OK;
}

static struct notifier_block module_notifier = { .notifier_call = module_event };

int cf_changes_init(void)
{
	int err;

	cf_table_publish(&cf_anchor.changes.slots, changes, NR_CHANGES, sizeof(*changes));
	err = cf_hooks_arm(cf_change_hooks);
	if (!err)
		register_module_notifier(&module_notifier);
	return err;
}

void cf_changes_exit(void)
{
	unregister_module_notifier(&module_notifier);
	cf_hooks_disarm(cf_change_hooks);
}
