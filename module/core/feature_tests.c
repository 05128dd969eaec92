// SPDX-License-Identifier: GPL-2.0-only
/* Compile probes: if the section PROBE_X compiles, Kbuild defines HAVE_X for compat.h. */
#include <linux/module.h>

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

#ifdef PROBE_RCUIDLE_CONSOLE
#include <linux/tracepoint.h>
#if !defined(__DECLARE_TRACE_RCU) || defined(RCUIDLE_COND)
#error
#endif
#endif

#ifdef PROBE_LOCK_WAIT_LISTS
#include <linux/mutex.h>
#include <linux/rwsem.h>
static_assert(sizeof_field(struct mutex, wait_list) + sizeof_field(struct rw_semaphore, wait_list));
#endif

#ifdef PROBE_SYSTEM_DFL_WQ
#include <linux/workqueue.h>
typeof(system_dfl_wq) probe;
#endif
