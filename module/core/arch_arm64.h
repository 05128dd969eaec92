/* SPDX-License-Identifier: GPL-2.0-only */
/* What the recorder needs to know of arm64. */
#ifndef CPUFLIGHT_CORE_ARCH_ARM64_H
#define CPUFLIGHT_CORE_ARCH_ARM64_H

#include <linux/irqflags.h>
#include <linux/perf/arm_pmu.h>
#include <linux/sizes.h>

#include <asm/arch_timer.h>
#include <asm/fixmap.h>
#include <asm/irq_regs.h>
#include <asm/memory.h>
#include <asm/sysreg.h>
#include <asm/virt.h>

#define CF_ARCH	CPUFLIGHT_ARCH_ARM64

/* Whether other CPUs may go on running an instruction that has been patched */
#define CF_PATCHES_LAZILY	true

/*
 * The counter that the trace's timestamps come from. Not the virtual one: without
 * VHE, KVM leaves a guest's offset in that for as long as its thread is on the CPU.
 */
static __always_inline u64 cf_clock(void)
{
	return __arch_counter_get_cntpct();
}

static inline u64 cf_clock_hz(void)
{
	return arch_timer_get_cntfrq();
}

#define cf_irq_save	arch_local_irq_save
#define cf_irq_restore	arch_local_irq_restore

#define PAR_FAULT	BIT_ULL(0)
#define PAR_ADDRESS	GENMASK_ULL(51, 12)
#define PAR_NOT_DEVICE	GENMASK_ULL(63, 60)

/* Asks the MMU, which answers for any address. */
static inline u64 cf_translate(unsigned long address)
{
	unsigned long flags;
	u64 answer;

	raw_local_irq_save(flags);
	asm volatile("at s1e1r, %0" :: "r" (address));
	isb();
	answer = read_sysreg_par();
	raw_local_irq_restore(flags);
	return answer;
}

/* Gives all ones for an address that is not mapped. */
static inline phys_addr_t cf_phys_of(unsigned long address)
{
	u64 answer = cf_translate(address);

	return answer & PAR_FAULT ? PHYS_ADDR_MAX : (answer & PAR_ADDRESS) | address % SZ_4K;
}

/* Whether it is mapped, and not to a device, for which even a read may do harm */
static inline bool cf_is_normal_memory(const void *address)
{
	u64 answer = cf_translate((unsigned long)address);

	return !(answer & PAR_FAULT) && (answer & PAR_NOT_DEVICE);
}

/* Of a task that is not on a CPU */
static inline unsigned long cf_task_sp(const struct task_struct *task)
{
	return READ_ONCE(task->thread.cpu_context.sp);
}

/* The image lies among the modules, but it alone at this distance from its pages. */
static inline bool cf_in_kernel_image(const void *address)
{
	return cf_phys_of((unsigned long)address) == (unsigned long)address - kimage_voffset;
}

/* In a pseudo-NMI: where it has interrupted the CPU */
static inline unsigned long cf_nmi_ip(void)
{
	return get_irq_regs() ? get_irq_regs()->pc : 0;
}

/* Of what the interrupt that we are in has interrupted, or NULL */
static inline struct pt_regs *cf_interrupted_regs(void)
{
	return get_irq_regs();
}

/* The lowest address of the kernel's half */
#define CF_KERNEL_START	_PAGE_OFFSET(vabits_actual)

/* We trace one exception level, and with VHE no guest shares it. */
static inline bool cf_would_trace_guests(void)
{
	return !is_kernel_in_hyp_mode();
}

/*
 * For perf_event_attr: the PMUv3 driver's "long". A counter of 32 bits would interrupt its CPU
 * about once a second, and lose count while interrupts are off.
 */
#define CF_COUNTER_CONFIG1	BIT_ULL(0)

#ifdef CONFIG_ARM_PMU
/* The bits that an event's counter has */
static inline u64 cf_counter_mask(const struct perf_event *event)
{
	return event->hw.flags & ARMPMU_EVT_64BIT ? U64_MAX : U32_MAX;
}

/* What the counter of an event that is running on this CPU holds */
static __always_inline u64 cf_counter_peek(struct perf_event *event)
{
	return container_of(event->pmu, struct arm_pmu, pmu)->read_counter(event);
}
#else
/* Then perf has no hardware event to give. */
static inline u64 cf_counter_mask(const struct perf_event *event)
{
	return 0;
}

static inline u64 cf_counter_peek(struct perf_event *event)
{
	return 0;
}
#endif

/* A reset may drop what is only in a cache. */
#define CF_DURABLE_MAPPING	MEMREMAP_WC
#define CF_HOW_TO_RESERVE	"boot with mem=, or with a no-map node under reserved-memory"

#endif
