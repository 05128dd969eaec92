// SPDX-License-Identifier: GPL-2.0-only
/*
 * How arm64 changes its code. It reports no patches, and the functions that make
 * them cannot be hooked. But under one lock, with interrupts off, they all look
 * up the code's page unless it is the kernel's own, map it at FIX_TEXT_POKE0,
 * write, and unmap it. So we compare the page before and after.
 */
#include <asm/debug-monitors.h>
#include <asm/insn.h>

#include "text/text.h"

static DEFINE_PER_CPU(unsigned long, last_lookup);
static const u32 *page_at_hand;
static u64 mapped_at;
static u32 before[PAGE_SIZE / sizeof(u32)];

static void hook_vmalloc_to_page(const struct cf_call *call)
{
	const struct cf_args_vmalloc_to_page *args = call->args;

	this_cpu_write(last_lookup, (unsigned long)args->address);
}

static void patch_save_page(phys_addr_t phys)
{
	unsigned long address = phys + kimage_voffset;

	if (cf_phys_of(address) != phys)
		address = this_cpu_read(last_lookup) & PAGE_MASK;
	if (cf_phys_of(address) != phys)
		return;

	page_at_hand = (const u32 *)address;
	mapped_at = cf_clock();
	memcpy(before, page_at_hand, PAGE_SIZE);
}

/* BPF fills its unused memory with these. */
static bool is_bpf_filler(const u32 *words, size_t count)
{
	while (count && words[count - 1] == AARCH64_BREAK_FAULT)
		count--;
	return !count;
}

static void patch_log(const u32 *site, const u32 *old, size_t count)
{
	struct cpuflight_change change = CF_CHANGE(PATCHED, site, count * sizeof(*site), 0);

	if (is_bpf_filler(old, count)) {
		change.kind = CPUFLIGHT_CHANGE_LOADED;
		old = NULL;
	} else if (is_bpf_filler(site, count)) {
		change.kind = CPUFLIGHT_CHANGE_FREED;
		change.flags = CPUFLIGHT_CHANGE_WIPED;
	} else if (count == 1 && *site == BRK64_OPCODE_KPROBES) {
		change.flags = CPUFLIGHT_CHANGE_BREAKPOINT;
	} else {
		/* Other CPUs will see it when they please. */
		change.time = CPUFLIGHT_CHANGE_UNDATED;
		cf_change_set_new(&change, site);
	}
	change.since = mapped_at;
	cf_text_log_change(change, old, NULL);
}

static void patch_compare_page(void)
{
	size_t first = 0, end = ARRAY_SIZE(before);

	while (first < end && page_at_hand[first] == before[first])
		first++;
	while (first < end && page_at_hand[end - 1] == before[end - 1])
		end--;
	patch_log(&page_at_hand[first], &before[first], end - first);
	page_at_hand = NULL;
}

static void hook_set_fixmap(const struct cf_call *call)
{
	const struct cf_args___set_fixmap *args = call->args;

	if (args->index != FIX_TEXT_POKE0)
		return;

	if (pgprot_val(args->protection))
		patch_save_page(args->phys & PAGE_MASK);
	else if (page_at_hand)
		patch_compare_page();
}

struct cf_hook cf_patch_hooks[] = {
	CF_HOOK(vmalloc_to_page, hook_vmalloc_to_page),
	CF_HOOK(__set_fixmap, hook_set_fixmap),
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
	return cf_text_hooks_arm(cf_patch_hooks);
}
