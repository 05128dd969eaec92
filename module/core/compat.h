/* SPDX-License-Identifier: GPL-2.0-only */
/* What older kernels lack. The rest of the module is written for the newest. */
#ifndef CPUFLIGHT_COMPAT_H
#define CPUFLIGHT_COMPAT_H

#include <linux/ftrace.h>
#include <linux/module.h>

#include "probed.h"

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

/* Linux 6.2, "ftrace: abstract DYNAMIC_FTRACE_WITH_ARGS accesses" */
#ifndef HAVE_FTRACE_REGS_ACCESSORS
#define ftrace_regs_get_argument(fregs, n)	regs_get_kernel_argument(&(fregs)->regs, n)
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
 */
#ifdef HAVE_RCUIDLE_CONSOLE
#define CF_CONSOLE_IS_NMI_SAFE	false
#else
#define CF_CONSOLE_IS_NMI_SAFE	true
#endif

/* Linux 6.5, "coresight: Store pointers to connections rather than an array of them" */
#ifdef HAVE_CORESIGHT_OUT_CONNS
#define cf_cs_nr_outputs(pdata)		((pdata)->nr_outconns)
#define cf_cs_output(pdata, i)		((pdata)->out_conns[i])
#define cf_cs_source_port(conn)		((conn)->src_port)
#define cf_cs_destination(conn)		((conn)->dest_fwnode)
#define cf_cs_link_input(conn)		(conn)
#define cf_cs_link_output(conn)		(conn)
#else
#define cf_cs_nr_outputs(pdata)		((pdata)->nr_outport)
#define cf_cs_output(pdata, i)		(&(pdata)->conns[i])
#define cf_cs_source_port(conn)		((conn)->outport)
#define cf_cs_destination(conn)		((conn)->child_fwnode)
#define cf_cs_link_input(conn)		((conn)->child_port)
#define cf_cs_link_output(conn)		((conn)->outport)
#endif

/* Linux 6.9, "coresight: Move mode to struct coresight_device" */
#ifdef HAVE_CORESIGHT_MODE
#define cf_cs_is_enabled(csdev)		(coresight_get_mode(csdev) != CS_MODE_DISABLED)
#else
#define cf_cs_is_enabled(csdev)		((csdev)->enable)
#endif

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
