// SPDX-License-Identifier: GPL-2.0-only
/*
 * How x86 changes its code. It puts a breakpoint on the site, interrupts every CPU,
 * writes the other bytes, reports the patch, interrupts every CPU again, and only then
 * writes the first byte. So on each CPU the old code ends before one interrupt and the
 * new begins after the next. Timestamps are too coarse to tell those two apart, so in
 * each the CPU emits a software timestamp.
 */
#include <linux/string.h>
#include <linux/uaccess.h>

#include <asm/text-patching.h>

#include "text/text.h"

enum { HOOK_SYNC };

static DEFINE_PER_CPU(u64, last_timestamp);

/* The interrupt */
static void hook_sync_core(const struct cf_call *call)
{
	this_cpu_write(last_timestamp, cf_emit_timestamp());
}

/* A time after every CPU's last interrupt but one, and before any timestamp of the last */
static u64 start_of_last_sync(void)
{
	u64 time = U64_MAX;
	unsigned int cpu;

	for_each_online_cpu(cpu)
		time = min(time, per_cpu(last_timestamp, cpu));
	return time;
}

static void patch_log_breakpoint(const u8 *site, const u8 *old)
{
	cf_text_log_change(CF_CHANGE(PATCHED, site, 1, CPUFLIGHT_CHANGE_BREAKPOINT), old, NULL);
}

static void patch_log(const u8 *site, u32 size, const u8 *old, const u8 *new)
{
	struct cpuflight_change change = CF_CHANGE(PATCHED, site, size, 0);

	if (cf_patch_hooks[HOOK_SYNC].armed) {
		change.flags = CPUFLIGHT_CHANGE_MARKED;
		/* A kprobe's jump that goes back to a breakpoint is reported after both. */
		if (*new == INT3_INSN_OPCODE)
			change.time = start_of_last_sync();
	}
	cf_change_set_new(&change, new);
	cf_text_log_change(change, old, NULL);
}

/* The report */
static void hook_perf_text_poke(const struct cf_call *call)
{
	const struct cf_args_perf_event_text_poke *args = call->args;

	if (!args->old_size)
		cf_text_log_load(args->site, args->new_size);
	else if (!args->new_size)
		cf_text_log_free(args->site, args->old_size, 0, NULL);
	else if (args->old_size > 1)
		patch_log(args->site, args->old_size, args->old, args->new);
	else if (*(const u8 *)args->new == INT3_INSN_OPCODE)
		patch_log_breakpoint(args->site, args->old);
}

/*
 * A kernel with a stuck CPU often dies waiting for the first interrupt, with breakpoints
 * in its code that it has yet to report.
 */
static void hook_text_poke(const struct cf_call *call)
{
	const struct cf_args___text_poke *args = call->args;
	u8 old, new;

	if (args->size == 1 && !copy_from_kernel_nofault(&old, args->site, 1) &&
	    !copy_from_kernel_nofault(&new, args->bytes, 1) && new == INT3_INSN_OPCODE &&
	    old != new)
		patch_log_breakpoint(args->site, &old);
}

/* BPF's code, which may take the place of other code */
static void hook_text_poke_copy(const struct cf_call *call)
{
	const struct cf_args_text_poke_copy *args = call->args;

	if (memchr_inv(args->code, INT3_INSN_OPCODE, args->size))
		cf_text_log_free(args->code, args->size, 0, NULL);
	cf_text_log_load(args->code, args->size);
}

/* BPF's code, being wiped */
static void hook_text_poke_set(const struct cf_call *call)
{
	const struct cf_args_text_poke_set *args = call->args;

	cf_text_log_free(args->code, args->size, CPUFLIGHT_CHANGE_WIPED, NULL);
}

struct cf_hook cf_patch_hooks[] = {
	[HOOK_SYNC] = CF_HOOK(do_sync_core, hook_sync_core),
	CF_HOOK(perf_event_text_poke, hook_perf_text_poke),
	CF_HOOK(__text_poke, hook_text_poke),
	CF_HOOK(text_poke_copy, hook_text_poke_copy),
	CF_HOOK(text_poke_set, hook_text_poke_set),
	{}
};

/**
 * cf_patches_init() - arm cf_patch_hooks
 *
 * Context: Module loading.
 * Return: 0 or a negative errno, which it has logged.
 */
int cf_patches_init(void)
{
	cf_timestamp_init();
	return cf_text_hooks_arm(cf_patch_hooks);
}
