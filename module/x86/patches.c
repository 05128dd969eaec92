// SPDX-License-Identifier: GPL-2.0-only
/*
 * How x86 changes its code. When a patch is reported the old code has run for the
 * last time: a breakpoint went on the site first, and all CPUs were synchronised.
 */
#include "cpuflight.h"

/* perf_event_text_poke(address, old_bytes, old_len, new_bytes, new_len) */
static void on_text_poke(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			 struct ftrace_regs *fregs)
{
	cf_note_change(CPUFLIGHT_CHANGE_PATCHED, ftrace_regs_get_argument(fregs, 0),
		       max(ftrace_regs_get_argument(fregs, 2), ftrace_regs_get_argument(fregs, 4)));
}

/* text_poke_copy(address, bytes, len): BPF programs, those without a symbol included */
static void on_text_copy(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			 struct ftrace_regs *fregs)
{
	cf_note_change(CPUFLIGHT_CHANGE_LOADED, ftrace_regs_get_argument(fregs, 0),
		       ftrace_regs_get_argument(fregs, 2));
}

/* text_poke_set(address, byte, len): the same, being wiped */
static void on_text_set(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			struct ftrace_regs *fregs)
{
	cf_note_change(CPUFLIGHT_CHANGE_FREED, ftrace_regs_get_argument(fregs, 0),
		       ftrace_regs_get_argument(fregs, 2));
}

struct cf_hook cf_patch_hooks[] = {
	{ "perf_event_text_poke", on_text_poke },
	{ "text_poke_copy", on_text_copy },
	{ "text_poke_set", on_text_set },
	{}
};
