// SPDX-License-Identifier: GPL-2.0-only
/*
 * How arm64 changes its code. It reports no patches, and the functions that make
 * them cannot be hooked. But under one lock, with interrupts off, they all look
 * up the code's page unless it is the kernel's own, map it at FIX_TEXT_POKE0,
 * write, and unmap it. So we compare the page before and after.
 */
#include <linux/filter.h>

#include <asm/fixmap.h>

#include "cpuflight.h"

static DEFINE_PER_CPU(unsigned long, last_lookup);
static const u32 *page_at_hand;
static u32 before[PAGE_SIZE / sizeof(u32)];

/* vmalloc_to_page(address) */
static void on_lookup(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
		      struct ftrace_regs *fregs)
{
	this_cpu_write(last_lookup, ftrace_regs_get_argument(fregs, 0));
}

static void before_patch(phys_addr_t phys)
{
	unsigned long address = phys + kimage_voffset;

	if (cf_phys_of(address) != phys)
		address = this_cpu_read(last_lookup) & PAGE_MASK;
	if (cf_phys_of(address) != phys)
		return;

	page_at_hand = (const u32 *)address;
	memcpy(before, page_at_hand, PAGE_SIZE);
}

static void after_patch(void)
{
	size_t first = 0, end = ARRAY_SIZE(before);

	while (first < end && page_at_hand[first] == before[first])
		first++;
	while (first < end && page_at_hand[end - 1] == before[end - 1])
		end--;
	cf_note_unsynchronised_patch((unsigned long)&page_at_hand[first],
				     (end - first) * sizeof(u32));
	page_at_hand = NULL;
}

/* __set_fixmap(index, phys, protection) */
static void on_fixmap(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
		      struct ftrace_regs *fregs)
{
	if ((u32)ftrace_regs_get_argument(fregs, 0) != FIX_TEXT_POKE0)
		return;

	if (ftrace_regs_get_argument(fregs, 2))
		before_patch(ftrace_regs_get_argument(fregs, 1) & PAGE_MASK);
	else if (page_at_hand)
		after_patch();
}

/* bpf_jit_free(program): a seccomp filter has no symbol to report its going */
static void on_bpf_free(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			struct ftrace_regs *fregs)
{
	const struct bpf_prog *program = (void *)ftrace_regs_get_argument(fregs, 0);

	if (program->jited)
		cf_note_change(CPUFLIGHT_CHANGE_FREED, (unsigned long)program->bpf_func,
			       program->jited_len);
}

struct cf_hook cf_patch_hooks[] = {
	{ "vmalloc_to_page", on_lookup },
	{ "__set_fixmap", on_fixmap },
	{ "bpf_jit_free", on_bpf_free, .optional = true },
	{}
};
