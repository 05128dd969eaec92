/* SPDX-License-Identifier: GPL-2.0-only */
/* What older kernels lack. The rest of the module is written for the newest. */
#ifndef CPUFLIGHT_COMPAT_H
#define CPUFLIGHT_COMPAT_H

#include <linux/cpumask.h>
#include <linux/ftrace.h>
#include <linux/irq_work.h>
#include <linux/kmsg_dump.h>
#include <linux/module.h>
#include <linux/rbtree.h>
#include <linux/sched.h>
#include <linux/smp.h>
#include <linux/string.h>

#include "probed.h"

#ifdef CONFIG_ARM64
#include "core/compat_arm64.h"
#endif

/* For use in C, as IS_ENABLED() is */
#define CF_HAS(feature)	__is_defined(HAVE_##feature)

/* Linux 5.11 gives ftrace's callbacks a struct of their own, */
#ifndef HAVE_FTRACE_REGS
#define ftrace_regs				pt_regs
#define ftrace_regs_get_argument(regs, n)	regs_get_kernel_argument(regs, n)
#elif !defined(HAVE_FTRACE_REGS_ACCESSORS)
/* and 6.2 the means to read it. */
#define ftrace_regs_get_argument(fregs, n)	regs_get_kernel_argument(&(fregs)->regs, n)
#endif

/* Before Linux 5.11, ftrace drops a call that nests in a callback unless it is told not to. */
#ifdef HAVE_FTRACE_RECURSION_SAFE
#define CF_FTRACE_MAY_NEST	FTRACE_OPS_FL_RECURSION_SAFE
#else
#define CF_FTRACE_MAY_NEST	0
#endif

/* Linux 5.11 */
#ifndef INIT_CSD
#define INIT_CSD(csd, function, data) \
	(*(csd) = (call_single_data_t) { .func = (function), .info = (data) })
#endif
#ifndef IRQ_WORK_INIT_HARD
#define IRQ_WORK_INIT_HARD(function) \
	((struct irq_work) { .flags = ATOMIC_INIT(IRQ_WORK_HARD_IRQ), .func = (function) })
#endif
#ifndef in_hardirq
#define in_hardirq()	in_irq()
#endif
#ifndef HAVE_GET_KRETPROBE
#define get_kretprobe(instance)	((instance)->rp)
#endif

/* Linux 5.12 */
#ifndef HAVE_RB_ADD
void rb_add(struct rb_node *node, struct rb_root *tree,
	    bool (*less)(struct rb_node *, const struct rb_node *));
#endif

/*
 * Before Linux 5.13 the log has a lock, which an event may find taken for good. So a position in
 * the log is a time there, and only cf_kmsg_sequence() looks at the log.
 */
#ifdef HAVE_KMSG_DUMP_ITER
#define CF_KMSG_ITER_INIT		{}
#define cf_kmsg_sequence(position)	(position)

static inline u64 cf_kmsg_position(void)
{
	struct kmsg_dump_iter iter = {};

	kmsg_dump_rewind(&iter);
	return iter.next_seq;
}
#else
#define kmsg_dump_iter			kmsg_dumper
#define CF_KMSG_ITER_INIT		{ .active = true }

u64 cf_kmsg_position(void);
u64 cf_kmsg_sequence(u64 position);
#endif

/* Linux 5.14 */
#ifdef HAVE_TASK_STATE
#define cf_task_state(task)	READ_ONCE((task)->__state)
#else
#define cf_task_state(task)	((unsigned int)READ_ONCE((task)->state))
#endif
#ifdef HAVE_PANIC_NOTIFIER_H
#include <linux/panic_notifier.h>
#endif

/*
 * Before Linux 5.15 an NMI's lines are stored only later, and all lines under the log's lock.
 * The function that an NMI's printk() does call has another name before 5.13.
 */
#define CF_DEFERS_NMI_LINES	CF_HAS(PRINTK_SAFE_BUFFERS)
#define CF_HAS_VPRINTK_FUNC	(!CF_HAS(KMSG_DUMP_ITER))

/* Nor can anything be hooked there that arm64 does about a stack overflow, but for its printing. */
#define CF_OVERFLOW_IS_ONLY_PRINTED	CF_DEFERS_NMI_LINES

/* Linux 5.16 */
#ifndef memset_after
#define memset_after(object, byte, member) \
	memset((u8 *)(object) + offsetofend(typeof(*(object)), member), byte, \
	       sizeof(*(object)) - offsetofend(typeof(*(object)), member))
#endif

/* Linux 5.16 and 6.0 have added to BTF. Its format is fixed, whatever the headers know of it. */
#ifndef HAVE_BTF_DECL_TAG
#define BTF_KIND_DECL_TAG	17
struct btf_decl_tag { s32 component; };
#endif
#ifndef HAVE_BTF_ENUM64
#define BTF_KIND_ENUM64		19
struct btf_enum64 { u32 name, low, high; };
#endif

/* Linux 5.18 has given sched_switch a last argument. */
#ifdef HAVE_SWITCH_PREV_STATE
#define CF_SWITCH_ARGS(...)	__VA_ARGS__, unsigned int prev_state
#else
#define CF_SWITCH_ARGS(...)	__VA_ARGS__
#endif

/* The tracepoints of allocations have changed in Linux 6.0, and again in 6.1. */
#define CF_KNOWS_KMEM_EVENTS	(CF_HAS(KMEM_CACHE_EVENTS) || CF_HAS(KMEM_NODE_EVENTS))

/*
 * A table of the slab allocator's tracepoints with their forms, and then of any others. Before
 * Linux 6.0 that of a cache's free may come after the object has been allocated again.
 */
#ifdef HAVE_KMEM_NODE_EVENTS
#define CF_SLAB_EVENTS(event, ...) { \
	event(kmalloc, nodeless), event(kmalloc_node, kmalloc), \
	event(kmem_cache_alloc, nodeless), event(kmem_cache_alloc_node, kmalloc), __VA_ARGS__ }
#else
#define CF_SLAB_EVENTS(event, ...) { \
	event(kmalloc, kmalloc), event(kmem_cache_alloc, cache_alloc), \
	event(kmem_cache_free, cache_free), __VA_ARGS__ }
#endif
#define CF_CACHE_FREE_EVENT_IS_LATE	CF_HAS(KMEM_NODE_EVENTS)

/* Linux 6.1 */
#ifndef for_each_cpu_andnot
#define for_each_cpu_andnot(cpu, cpus, others) \
	for ((cpu) = -1; ((cpu) = cf_next_cpu_andnot(cpu, cpus, others)) < nr_cpu_ids;)

static inline unsigned int cf_next_cpu_andnot(int cpu, const struct cpumask *cpus,
					      const struct cpumask *others)
{
	do
		cpu = cpumask_next(cpu, cpus);
	while (cpu < nr_cpu_ids && cpumask_test_cpu(cpu, others));
	return cpu;
}
#endif

/* Linux 6.2 exports this. An empty filter takes no memory either. */
#ifndef EXPORTS_ftrace_free_filter
#define ftrace_free_filter(ops)	ftrace_set_filter(ops, NULL, 0, true)
#endif

/* Linux 6.4, "module: replace module_layout with module_memory" */
#ifdef HAVE_MODULE_MEMORY
#define cf_module_text(mod)		((mod)->mem[MOD_TEXT].base)
#define cf_module_text_size(mod)	((mod)->mem[MOD_TEXT].size)
#define cf_module_init(mod)		((mod)->mem[MOD_INIT_TEXT].base)
#define cf_module_init_size(mod)	((mod)->mem[MOD_INIT_TEXT].size)
#define CF_MODULE_RODATA		mem[MOD_RODATA].base
#define CF_MODULE_RODATA_SIZE		mem[MOD_RODATA].size
#else
#define cf_module_text(mod)		((mod)->core_layout.base)
#define cf_module_text_size(mod)	((mod)->core_layout.text_size)
#define cf_module_init(mod)		((mod)->init_layout.base)
#define cf_module_init_size(mod)	((mod)->init_layout.text_size)
#define CF_MODULE_RODATA		core_layout.base
#define CF_MODULE_RODATA_SIZE		core_layout.ro_size
#endif

/* Linux 6.2, "ftrace: arm64: move from REGS to ARGS" */
#ifdef CONFIG_DYNAMIC_FTRACE_WITH_ARGS
#define CF_FTRACE_ARGUMENTS	0
#else
#define CF_FTRACE_ARGUMENTS	FTRACE_OPS_FL_SAVE_REGS
#endif

/*
 * Linux 6.3, "printk: Remove trace_.*_rcuidle() usage". Until then, any probe on the console
 * tracepoint makes a printk() in an NMI warn. On arm64's overflow stack, that hangs the CPU.
 * No header tells of that change, but the tracepoint has been exported since the next release.
 */
#define CF_CONSOLE_IS_NMI_SAFE	__is_defined(EXPORTS___tracepoint_console)

/* Before Linux 5.19 that tracepoint has a line as a console gets it. */
const char *cf_console_line(const char *text, size_t *length);

/* RHEL 9.4 has a later check without that change, and so warns at any printk(). */
#define CF_CONSOLE_IS_UNUSABLE	(CF_HAS(RCUIDLE_CHECK) && !CF_CONSOLE_IS_NMI_SAFE)

/* Linux 6.12, "treewide: context_tracking: Rename CONTEXT_* into CT_STATE_*" */
#ifndef HAVE_CT_STATE_USER
#define CT_STATE_USER	CONTEXT_USER
#endif

/* Linux 6.16 has a header for CPUID's helpers, which <asm/processor.h> no longer brings. */
#ifdef HAVE_CPUID_API
#include <asm/cpuid/api.h>
#endif

/* Linux 6.16, "x86/msr: Rename 'rdmsrl_safe()' to 'rdmsrq_safe()'" and its like */
#if defined(CONFIG_X86) && !defined(HAVE_RDMSRQ)
#define rdmsrq_safe	rdmsrl_safe
#define wrmsrq_safe	wrmsrl_safe
#endif

/* PREEMPT_RT has had its present locks since Linux 5.15. The newest others have no list_head. */
#define CF_FINDS_LOCKS	(CF_HAS(LOCK_WAIT_LISTS) || CF_HAS(RT_MUTEX_BASE))

/* Linux 6.17 has a new name for this queue, and later kernels warn of the old one. */
#ifndef HAVE_SYSTEM_DFL_WQ
#define system_dfl_wq	system_unbound_wq
#endif

/* Linux 6.18, "kcfi: Rename CONFIG_CFI_CLANG to CONFIG_CFI" */
#define CF_HAS_CFI	(IS_ENABLED(CONFIG_CFI) || IS_ENABLED(CONFIG_CFI_CLANG))

/*
 * Since Linux 6.19 only KVM may read firmware's map of memory. In the kernel's own map, the RAM
 * that memmap= has set aside can be told from a hole, but not from what firmware reserves.
 */
#ifdef HAVE_EXPORTS_FOR_KVM
#define cf_e820_has_spare_ram(start, end)	e820__mapped_any(start, end, E820_TYPE_RESERVED)
#else
#define cf_e820_has_spare_ram(start, end)	e820__mapped_raw_any(start, end, E820_TYPE_RAM)
#endif

#endif
