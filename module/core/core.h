/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The lowest layer, which knows nothing of trace: the parameters, the anchor and its state,
 * the limits on memory, hooks, and what differs between architectures and kernels.
 */
#ifndef CPUFLIGHT_CORE_H
#define CPUFLIGHT_CORE_H

#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/cpumask.h>
#include <linux/ftrace.h>
#include <linux/gfp.h>
#include <linux/irq_work.h>
#include <linux/percpu.h>
#include <linux/sched.h>
#include <linux/sizes.h>
#include <linux/workqueue.h>

#include <cpuflight/anchor.h>

#include "core/compat.h"

#if !defined(CONFIG_DYNAMIC_FTRACE_WITH_ARGS) && !defined(CONFIG_DYNAMIC_FTRACE_WITH_REGS)
#error "cpuflight needs a kernel with DYNAMIC_FTRACE"
#endif
#if !defined(CONFIG_KALLSYMS) || !defined(CONFIG_PERF_EVENTS)
#error "cpuflight needs a kernel with KALLSYMS and PERF_EVENTS"
#endif

#if defined(CONFIG_X86_64)
#include "core/arch_x86.h"
#elif defined(CONFIG_ARM64)
#include "core/arch_arm64.h"
#else
#error "cpuflight has no back end for this architecture"
#endif

/* Our buffers are not worth an OOM kill, and we explain a failure ourselves. */
#define CF_GFP	(GFP_KERNEL | __GFP_ZERO | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

static inline int cf_no_memory(void)
{
	pr_err("cannot record: out of memory\n");
	return -ENOMEM;
}

static __always_inline void cf_describe_thread(struct cpuflight_thread *thread,
					       const struct task_struct *task)
{
	thread->pid = task->pid;
	thread->tgid = task->tgid;
	memcpy(thread->comm, task->comm, sizeof(thread->comm));
}

/* arch_x86.c and arch_arm64.c */
bool cf_firmware_has_ram(u64 address, u64 size);
void cf_copy_registers(struct cpuflight_registers *to, const struct pt_regs *regs);
void cf_unwind_task(struct task_struct *task, u64 *frames, size_t count);

/* params.c */
#define CF_TIMING_AUTO	CPUFLIGHT_TIMING_UNKNOWN
#define CF_MIN_BUFFER_SIZE	SZ_64K
#define CF_MAX_INCIDENTS	16
#define CF_MAX_ONLY		(CPUFLIGHT_ONLY_SIZE / 2)

enum cf_sink {
	CF_SINK_AUTO,
	CF_SINK_TRBE,
	CF_SINK_ETR,
};

/* A hardware event, as perf_event_attr has it */
struct cf_counter_param {
	char name[CPUFLIGHT_COUNTER_NAME_SIZE];
	u32 type;
	u64 config;
};

struct cf_params {
	size_t buffer_size;		/* a default one may shrink while the module loads */
	bool has_default_size;
	enum cf_sink sink;
	size_t history_size;
	u64 reserved_address, reserved_size;
	unsigned int incidents;
	unsigned int console_bytes;
	unsigned int sync_period;
	enum cpuflight_timing timing;
	struct cpumask cpus;
	const char *only[CF_MAX_ONLY];	/* modules */
	unsigned int nr_only;		/* 0 if all of the kernel is traced */
	struct cf_counter_param counters[CPUFLIGHT_MAX_COUNTERS];
	unsigned int nr_counters;
	bool enable;
	bool onset;
	bool objects;
};

extern struct cf_params cf_params;
extern const char * const cf_timing_names[];

int cf_params_parse(void);

/* counter_param.c */
int cf_counter_param_parse(const char *list, struct cf_params *params);

/* anchor.c */
extern struct cpuflight_anchor cf_anchor;
extern struct cpuflight_system cf_system;
extern bool cf_is_shut_down;
extern u64 cf_epoch;		/* how often sleep has set the clock back */

int cf_anchor_init(void);
void cf_anchor_exit(void);

static inline void cf_table_publish(struct cpuflight_table *table, void *records, u32 count,
				    u32 record_size)
{
	table->address = (unsigned long)records;
	table->record_size = record_size;
	/* A dump may be taken at any instant: an empty table, or a whole one. */
	smp_store_release(&table->count, count);
}

static inline void cf_table_withdraw(struct cpuflight_table *table)
{
	/* Before the caller frees the records, for the same reason. */
	smp_store_mb(table->count, 0);
}

static inline enum cpuflight_state cf_state(void)
{
	return READ_ONCE(cf_anchor.state);
}

static inline bool cf_frozen(void)
{
	return cf_state() >= CPUFLIGHT_STATE_FROZEN;
}

static inline u64 cf_ms_to_ticks(unsigned int ms)
{
	return cf_clock_hz() / MSEC_PER_SEC * ms;
}

static inline u64 cf_ms_since(u64 time)
{
	/* Another CPU's clock may be a little ahead. */
	return max_t(s64, cf_clock() - time, 0) / cf_ms_to_ticks(1);
}

/* memory.c */
bool cf_peek(void *to, const void *from, size_t size);
bool cf_memory_can_hold(u64 size);
u64 cf_memory_to_spare(void);
u64 cf_memory_limit(void);

/* deferred_work.c */
struct cf_deferred_work {
	struct irq_work irq_work;
	struct work_struct work;
};

void cf_deferred_work_init(struct cf_deferred_work *work, work_func_t function);
void cf_deferred_work_queue(struct cf_deferred_work *work);
void cf_deferred_work_cancel(struct cf_deferred_work *work);

/* hooks.c */

/* Each argument comes in a register, and is in the low bytes of that. */
#define CF_ARG(type, name)	type name __aligned(sizeof(long))
#define CF_VA_ARG		CF_ARG
#define CF_FUNCTION(name, need, ...) \
	struct cf_args_##name { __VA_ARGS__; }; \
	enum { CF_NEED_##name = need }
#define CF_TRACEPOINT(name, ...) \
	typedef void cf_probe_##name##_t(void *data, __VA_ARGS__)

enum cf_need { CF_REQUIRED, CF_OPTIONAL, CF_BY_ANY_MEANS, CF_UNWANTED };

#define CF_REQUIRED_IF(feature)	(CF_HAS(feature) ? CF_REQUIRED : CF_OPTIONAL)

#include "core/hook_table.h"

#define CF_HOOK(name, function)	{ #name, function, .need = (int)CF_NEED_##name }
#define CF_HOOK_IF(is_wanted, name, function) \
	{ #name, function, .need = (is_wanted) ? (int)CF_NEED_##name : (int)CF_UNWANTED }

#define cf_tracepoint_hook(name, probe, data) \
	cf_tracepoint_register(#name, (cf_probe_##name##_t *) { probe }, data)
#define cf_tracepoint_unhook(name, probe, data)	cf_tracepoint_unregister(#name, probe, data)

#define CF_MAX_ARGS	5

struct cf_hook;

/* A call of a function that is hooked */
struct cf_call {
	struct cf_hook *hook;
	unsigned long caller;		/* 0 where a kprobe stands in for ftrace */
	const void *args;		/* the function's struct cf_args_NAME */
};

/* A table of these ends with an empty entry. */
struct cf_hook {
	const char *function;
	void (*handler)(const struct cf_call *call);
	enum cf_need need;
	bool by_any_name;		/* an alias will do, and all of that name are meant */

	/* The rest is zero while it is not armed. */
	bool armed;
	unsigned long entry;		/* of the function, unless ftrace has found it by name */
	struct ftrace_ops ops;
	struct cf_hook *sharer;		/* the next that the same ftrace_ops serves */
	struct cf_kprobe *kprobe;
};

extern bool cf_has_ftrace;

int cf_hooks_arm(struct cf_hook *hooks);
int cf_hooks_arm_if_possible(struct cf_hook *hooks);
void cf_hooks_disarm(struct cf_hook *hooks);
int cf_tracepoint_register(const char *name, void *probe, void *data);
void cf_tracepoint_unregister(const char *name, void *probe, void *data);
int cf_user_boundary_hook(cf_probe_user_exit_t *on_entry, cf_probe_user_enter_t *on_exit);
void cf_user_boundary_unhook(cf_probe_user_exit_t *on_entry, cf_probe_user_enter_t *on_exit);

/* btf.c */
enum cf_result {
	CF_RESULT_UNKNOWN,
	CF_RESULT_INT,
	CF_RESULT_LONG,		/* or a pointer */
	CF_RESULT_OTHER,	/* none, or one that is not for errors */
};

enum cf_result cf_function_result(const char *module, const char *function);

/* kprobes.c */
int cf_kprobe_arm(struct cf_hook *hook);
void cf_kprobe_disarm(struct cf_hook *hook);
int cf_function_address(const char *name, unsigned long *address);

#endif
