/* SPDX-License-Identifier: GPL-2.0-only */
/* What the recorder needs to know of x86. */
#ifndef CPUFLIGHT_CORE_ARCH_X86_H
#define CPUFLIGHT_CORE_ARCH_X86_H

#include <linux/irqflags.h>
#include <linux/perf_event.h>
#include <linux/pgtable.h>
#include <linux/preempt.h>

#include <asm/irq_regs.h>
#include <asm/msr.h>
#include <asm/tsc.h>

#define CF_ARCH	CPUFLIGHT_ARCH_X86_64

/* Whether other CPUs may go on running an instruction that has been patched */
#define CF_PATCHES_LAZILY	false

/* The counter that the trace's timestamps come from */
static __always_inline u64 cf_clock(void)
{
	return rdtsc_ordered();
}

static inline u64 cf_clock_hz(void)
{
	return tsc_khz * 1000ULL;
}

/* Not by way of paravirt's calls, which cost registers. Xen's PV guests have no trace hardware. */
static __always_inline unsigned long cf_irq_save(void)
{
	unsigned long flags = native_save_fl();

	native_irq_disable();
	return flags;
}

static __always_inline void cf_irq_restore(unsigned long flags)
{
	if (flags & X86_EFLAGS_IF)
		native_irq_enable();
}

static inline bool cf_in_kernel_image(const void *address)
{
	return (unsigned long)address >= __START_KERNEL_map &&
	       (unsigned long)address < MODULES_VADDR;
}

/* Whether it is mapped, and not to a device, for which even a read may do harm */
static inline bool cf_is_normal_memory(const void *address)
{
	unsigned int level;
	pte_t *pte = lookup_address((unsigned long)address, &level);

	return pte && (pte_flags(*pte) & (_PAGE_PRESENT | _PAGE_PWT | _PAGE_PCD)) == _PAGE_PRESENT;
}

/* Of a task that is not on a CPU */
static inline unsigned long cf_task_sp(const struct task_struct *task)
{
	return READ_ONCE(task->thread.sp);
}

DECLARE_PER_CPU(unsigned long, cf_last_nmi_ip);

/* In an NMI: where it has interrupted the CPU */
static inline unsigned long cf_nmi_ip(void)
{
	return this_cpu_read(cf_last_nmi_ip);
}

DECLARE_PER_CPU(struct pt_regs *, cf_nmi_regs);		/* while our handler runs */

/* Of what the interrupt that we are in has interrupted, or NULL */
static inline struct pt_regs *cf_interrupted_regs(void)
{
	return in_nmi() ? this_cpu_read(cf_nmi_regs) : get_irq_regs();
}

/* The lowest address of the kernel's half */
#define CF_KERNEL_START	(-1UL << __VIRTUAL_MASK_SHIFT)

static inline bool cf_would_trace_guests(void)
{
	return true;
}

/* For perf_event_attr, to get counters that are as wide as can be */
#define CF_COUNTER_CONFIG1	0

/* The bits that an event's counter has. To be called on its CPU. */
static inline u64 cf_counter_mask(const struct perf_event *event)
{
	union cpuid10_eax eax = { .full = cpuid_eax(10) };

	return GENMASK_ULL(eax.split.bit_width - 1, 0);
}

/* What the counter of an event that is running on this CPU holds */
static __always_inline u64 cf_counter_peek(struct perf_event *event)
{
	return native_read_pmc(event->hw.event_base_rdpmc);
}

/* A reset may drop what is only in a cache. */
#define CF_DURABLE_MAPPING	MEMREMAP_WT
#define CF_HOW_TO_RESERVE	"boot with memmap=SIZE$ADDRESS"

#endif
