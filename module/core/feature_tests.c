// SPDX-License-Identifier: GPL-2.0-only
/* Compile probes: if the section PROBE_X compiles, Kbuild defines HAVE_X for compat.h. */
#include <linux/module.h>

#define ASSERT_TRACEPOINT(name, ...) \
	static_assert(__same_type(register_trace_##name, \
				  int (void (*)(void *, __VA_ARGS__), void *)))

#ifdef PROBE_FTRACE_REGS
#include <linux/ftrace.h>
static_assert(__same_type(ftrace_func_t, void (*)(unsigned long, unsigned long,
						  struct ftrace_ops *, struct ftrace_regs *)));
#endif

#ifdef PROBE_FTRACE_RECURSION_SAFE
#include <linux/ftrace.h>
static_assert(FTRACE_OPS_FL_RECURSION_SAFE);
#endif

#ifdef PROBE_GET_KRETPROBE
#include <linux/kprobes.h>
typeof(get_kretprobe) probe;
#endif

#ifdef PROBE_RB_ADD
#include <linux/rbtree.h>
typeof(rb_add) probe;
#endif

#ifdef PROBE_RCU_STALL_EVENT
#include <trace/events/rcu.h>
typeof(trace_rcu_stall_warning) probe;
#endif

#ifdef PROBE_RCU_START_POLL
#include <linux/rcupdate.h>
typeof(start_poll_synchronize_rcu) probe;
#endif

#ifdef PROBE_KMSG_DUMP_ITER
#include <linux/kmsg_dump.h>
static_assert(sizeof(struct kmsg_dump_iter));
#endif

#ifdef PROBE_DMA_NONCONTIGUOUS
#include <linux/dma-mapping.h>
typeof(dma_alloc_noncontiguous) probe;
#endif

#ifdef PROBE_TASK_STATE
#include <linux/sched.h>
static_assert(sizeof_field(struct task_struct, __state));
#endif

#ifdef PROBE_PANIC_NOTIFIER_H
#include <linux/panic_notifier.h>
#endif

#ifdef PROBE_KFENCE_H
#include <linux/kfence.h>
#endif

#ifdef PROBE_PRINTK_SAFE_BUFFERS
#include <linux/printk.h>
typeof(printk_safe_flush) probe;
#endif

#ifdef PROBE_BTF_DECL_TAG
#include <uapi/linux/btf.h>
static_assert(sizeof(struct btf_decl_tag));
#endif

#ifdef PROBE_KTHREAD_RUN_ON_CPU
#include <linux/kthread.h>
typeof(kthread_run_on_cpu) probe;
#endif

#ifdef PROBE_KTHREAD_COMPLETE_AND_EXIT
#include <linux/kthread.h>
typeof(kthread_complete_and_exit) probe;
#endif

#ifdef PROBE_SWITCH_PREV_STATE
#include <trace/events/sched.h>
ASSERT_TRACEPOINT(sched_switch, bool, struct task_struct *, struct task_struct *, unsigned int);
#endif

#ifdef PROBE_TEXT_POKE_COPY
#include <asm/text-patching.h>
typeof(text_poke_copy) probe;
#endif

#ifdef PROBE_TEXT_POKE_SET
#include <asm/text-patching.h>
typeof(text_poke_set) probe;
#endif

#ifdef PROBE_BTF_ENUM64
#include <uapi/linux/btf.h>
static_assert(sizeof(struct btf_enum64));
#endif

#ifdef PROBE_OLD_GUEST_MSRS
#include <linux/perf_event.h>
static_assert(__same_type(perf_guest_get_msrs, struct perf_guest_switch_msr *(int *)));
#endif

#ifdef PROBE_KMEM_CACHE_EVENTS
#include <linux/slab.h>
#include <trace/events/kmem.h>
ASSERT_TRACEPOINT(kmem_cache_alloc, unsigned long, const void *, struct kmem_cache *, gfp_t, int);
#endif

#ifdef PROBE_KMEM_NODE_EVENTS
#include <linux/slab.h>
#include <trace/events/kmem.h>
ASSERT_TRACEPOINT(kmem_cache_alloc_node, unsigned long, const void *, size_t, size_t, gfp_t, int);
#endif

#ifdef PROBE_MODULE_MEMORY
static_assert(sizeof_field(struct module, mem));
#endif

#ifdef PROBE_CORESIGHT_MODE
#include <linux/coresight.h>
typeof(coresight_get_mode) probe;
#endif

#ifdef PROBE_FTRACE_REGS_ACCESSORS
#include <linux/ftrace.h>
typeof(ftrace_regs_get_argument((struct ftrace_regs *)NULL, 0)) probe(void);
#endif

#ifdef PROBE_CORESIGHT_OUT_CONNS
#include <linux/coresight.h>
static_assert(sizeof_field(struct coresight_platform_data, out_conns));
#endif

#ifdef PROBE_CPUID_API
#include <asm/cpuid/api.h>
#endif

#ifdef PROBE_RDMSRQ
#include <asm/msr.h>
typeof(rdmsrq_safe) probe;
#endif

#ifdef PROBE_EXPORTS_FOR_KVM
#include <linux/kvm_types.h>
#ifndef EXPORT_SYMBOL_FOR_KVM
#error
#endif
#endif

#ifdef PROBE_CT_STATE_USER
#include <linux/context_tracking_state.h>
static_assert(CT_STATE_USER);
#endif

#ifdef PROBE_RCUIDLE_CHECK
#include <linux/tracepoint.h>
#if !defined(RCUIDLE_COND) || !defined(CONFIG_ARCH_WANTS_NO_INSTR)
#error
#endif
#endif

#ifdef PROBE_LOCK_WAIT_LISTS
#include <linux/mutex.h>
#include <linux/rwsem.h>
static_assert(sizeof_field(struct mutex, wait_list) + sizeof_field(struct rw_semaphore, wait_list));
#endif

#ifdef PROBE_RT_MUTEX_BASE
#include <linux/mutex.h>
static_assert(sizeof_field(struct mutex, rtmutex));
#endif

#ifdef PROBE_SYSTEM_DFL_WQ
#include <linux/workqueue.h>
typeof(system_dfl_wq) probe;
#endif
