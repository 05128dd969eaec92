// SPDX-License-Identifier: GPL-2.0-only
/*
 * How x86 changes its code. It puts a breakpoint on the site, interrupts every CPU,
 * writes the other bytes, reports the patch, interrupts every CPU again, and only then
 * writes the first byte. So on each CPU the old code ends before one interrupt and the
 * new begins after the next. Timestamps are too coarse to tell those two apart, so in
 * each the CPU spells the time in branches, which the trace records.
 */
#include <linux/string.h>
#include <linux/uaccess.h>

#include <asm/text-patching.h>

#include "text/text.h"

enum { HOOK_SYNC };

static DEFINE_PER_CPU(u64, last_mark);

/* do_sync_core(unused): the interrupt */
static void on_sync(const struct cf_call *call)
{
	this_cpu_write(last_mark, cf_mark());
}

/* After all CPUs were done with the interrupt before the last, and before any mark of the last */
static u64 start_of_last_sync(void)
{
	u64 time = U64_MAX;
	unsigned int cpu;

	for_each_online_cpu(cpu)
		time = min(time, per_cpu(last_mark, cpu));
	return time;
}

static void note_breakpoint(const u8 *site, const u8 *old)
{
	cf_note_change(CF_CHANGE(PATCHED, site, 1, CPUFLIGHT_CHANGE_BREAKPOINT), old, NULL);
}

static void note_patch(const u8 *site, u32 size, const u8 *old, const u8 *new)
{
	struct cpuflight_change change = CF_CHANGE(PATCHED, site, size, 0);

	if (cf_patch_hooks[HOOK_SYNC].armed) {
		change.flags = CPUFLIGHT_CHANGE_MARKED;
		/* A kprobe's jump that goes back to a breakpoint is reported after both. */
		if (*new == INT3_INSN_OPCODE)
			change.time = start_of_last_sync();
	}
	cf_change_set_new(&change, new);
	cf_note_change(change, old, NULL);
}

/* perf_event_text_poke(address, old_bytes, old_len, new_bytes, new_len) */
static void on_report(const struct cf_call *call)
{
	const u8 *site = (void *)call->args[0];
	const u8 *old = (void *)call->args[1];
	const u8 *new = (void *)call->args[3];
	u32 old_size = call->args[2];
	u32 new_size = call->args[4];

	if (!old_size)
		cf_note_loaded(site, new_size);
	else if (!new_size)
		cf_note_freed(site, old_size, 0, NULL);
	else if (old_size > 1)
		note_patch(site, old_size, old, new);
	else if (*new == INT3_INSN_OPCODE)
		note_breakpoint(site, old);
}

/*
 * __text_poke(how, address, bytes, len). A kernel with a stuck CPU often dies waiting
 * for the first interrupt, with breakpoints in its code that it has yet to report.
 */
static void on_write(const struct cf_call *call)
{
	const u8 *site = (void *)call->args[1];
	const u8 *bytes = (void *)call->args[2];
	u8 old, new;

	if (call->args[3] == 1 && !copy_from_kernel_nofault(&old, site, 1) &&
	    !copy_from_kernel_nofault(&new, bytes, 1) && new == INT3_INSN_OPCODE && old != new)
		note_breakpoint(site, &old);
}

/* text_poke_copy(address, bytes, len): BPF's code, which may take the place of other */
static void on_copy(const struct cf_call *call)
{
	const void *code = (void *)call->args[0];
	u32 size = call->args[2];

	if (memchr_inv(code, INT3_INSN_OPCODE, size))
		cf_note_freed(code, size, 0, NULL);
	cf_note_loaded(code, size);
}

/* text_poke_set(address, byte, len): the same, being wiped */
static void on_set(const struct cf_call *call)
{
	cf_note_freed((void *)call->args[0], call->args[2], CPUFLIGHT_CHANGE_WIPED, NULL);
}

struct cf_hook cf_patch_hooks[] = {
	[HOOK_SYNC] = { "do_sync_core", on_sync, .optional = true },
	{ "perf_event_text_poke", on_report },
	{ "__text_poke", on_write, .optional = true },
	{ "text_poke_copy", on_copy },
	{ "text_poke_set", on_set },
	{}
};

int cf_patches_init(void)
{
	cf_marks_init();
	return cf_hooks_arm_for_changes(cf_patch_hooks);
}
