// SPDX-License-Identifier: GPL-2.0-only
/* What the kernel survives. */
#include <linux/cpuflight.h>
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/refcount.h>
#include <linux/slab.h>

#include "crashtest.h"

#ifdef CONFIG_X86
#include <linux/perf_event.h>
#endif

static noinline void crashtest_warn(void)
{
	WARN(true, "crashtest");
}

static noinline void crashtest_warn_on(void)
{
	WARN_ON(true);
}

static unsigned int storm = 1000;
module_param(storm, uint, 0644);

static void crashtest_storm(void)
{
	unsigned int i;

	for (i = 0; i < storm; i++) {
		crashtest_warn();
		cond_resched();
	}
}

static noinline void crashtest_underflow(void)
{
	refcount_t count = REFCOUNT_INIT(0);

	if (refcount_dec_and_test(&count))
		crashtest_step_b();
}

/* The scheduler puts the count right. Not every kernel counts preempt_disable(). */
static noinline void crashtest_atomic(void)
{
	__preempt_count_add(SOFTIRQ_DISABLE_OFFSET);
	schedule_timeout_uninterruptible(1);
	crashtest_step_a();
}

static noinline void crashtest_complain(void)
{
	pr_err("nvme nvme0: I/O 12 QID 3 timeout, aborting\n");
	crashtest_step_a();
}

static DECLARE_COMPLETION(never);

static noinline int crashtest_sleeper(void *unused)
{
	wait_for_completion(&never);
	crashtest_step_a();
	return 0;
}

static void crashtest_sleep(void)
{
	kthread_run(crashtest_sleeper, NULL, "sleeper");
}

noinline void crashtest_request(void)
{
	void (*trigger)(const char *reason) = symbol_get(cpuflight_trigger);

	if (trigger) {
		crashtest_step_a();
		trigger("asked by \033crashtest");
		symbol_put(cpuflight_trigger);
	}
}

/* Long enough for the detector of soft lockups, at its keenest */
static noinline void crashtest_hog(void)
{
	preempt_disable();
	mdelay(4500);
	preempt_enable();
}

/* The same, for that of RCU stalls, which needs a grace period to wait for */
static noinline void crashtest_stall(void)
{
	synchronize_rcu();
	rcu_read_lock();
	start_poll_synchronize_rcu();
	crashtest_hog();
	rcu_read_unlock();
}

static int crashtest_expediter(void *unused)
{
	msleep(500);
	synchronize_rcu_expedited();
	return 0;
}

/* CPU 0 finds that this one holds up an expedited grace period. */
static noinline void crashtest_stall_expedited(void)
{
	kthread_run_on_cpu(crashtest_expediter, NULL, 0, "expediter/%u");
	rcu_read_lock();
	start_poll_synchronize_rcu();
	crashtest_hog();
	rcu_read_unlock();
}

/* Once a reader has been preempted, it is the task that RCU waits for, and no CPU. */
static noinline void crashtest_stall_preempted(void)
{
	unsigned long end = jiffies + 5 * HZ;

	synchronize_rcu();
	rcu_read_lock();
	start_poll_synchronize_rcu();
	while (time_before(jiffies, end)) {
		set_tsk_need_resched(current);
		preempt_fold_need_resched();
		cond_resched();
		mdelay(1);
	}
	rcu_read_unlock();
}

/* The allocator reports a page that comes back still mapped, and keeps it. */
static noinline void crashtest_corrupt(void)
{
	const unsigned int order = PAGE_ALLOC_COSTLY_ORDER + 1;	/* past the per-CPU lists */
	struct page *page = alloc_pages(GFP_KERNEL, order);

	if (page) {
		atomic_inc(&page->_mapcount);
		__free_pages(page, order);
	}
}

/* Given slub_debug=FZ,crashtest the slab allocator reports a write past an object's end. */
static noinline void crashtest_overrun(void)
{
	struct kmem_cache *cache = kmem_cache_create(KBUILD_MODNAME, 64, 0, 0, NULL);
	u8 *object = cache ? kmem_cache_alloc(cache, GFP_KERNEL) : NULL;

	if (object) {
		WRITE_ONCE(object[64], 0);
		kmem_cache_free(cache, object);
	}
}

/* KFENCE reports the use of a freed object, once it has chosen to guard one of ours. */
static noinline void crashtest_reuse(void)
{
	int tries;

	for (tries = 0; tries < LOOPS; tries++) {
		char *object = kmalloc(32, GFP_KERNEL);
		bool guarded = is_kfence_address(object);

		kfree(object);
		if (guarded) {
			OPTIMIZER_HIDE_VAR(object);
			READ_ONCE(*object);
			return;
		}
		msleep(20);
	}
}

#ifdef CONFIG_X86
static void (*trigger_in_nmi)(const char *reason);
static atomic_t nmi_requests;

static int crashtest_nmi_requester(unsigned int type, struct pt_regs *regs)
{
	if (atomic_inc_return(&nmi_requests) > 1)
		return NMI_DONE;
	READ_ONCE(trigger_in_nmi)("in an NMI");
	return NMI_HANDLED;
}

/* It works once, and with interrupts off too. */
noinline void crashtest_nmi_request(void)
{
	trigger_in_nmi = symbol_get(cpuflight_trigger);
	if (!trigger_in_nmi)
		return;
	if (!register_nmi_handler(NMI_LOCAL, crashtest_nmi_requester, 0, KBUILD_MODNAME)) {
		send_nmi_to_self();
		while (!atomic_read(&nmi_requests))
			cpu_relax();
	}
	symbol_put(cpuflight_trigger);
}

/* What KVM says before VMXON and after VMXOFF, which the lab cannot execute */
static void announce_vmx(bool on)
{
	void (*handle)(int on) = symbol_get(intel_pt_handle_vmx);

	/* The newest kernels do not export it. */
	if (WARN_ON(!handle))
		return;
	handle(on);
	symbol_put(intel_pt_handle_vmx);
}

static void crashtest_vmxon(void)
{
	announce_vmx(true);
}

static void crashtest_vmxoff(void)
{
	announce_vmx(false);
}
#endif

static noinline void crashtest_intruder(void *unused)
{
	mdelay(30);
}

static void crashtest_intrude(void)
{
	smp_call_function_single(1, crashtest_intruder, NULL, true);
}

const struct action events[] = {
	{ "intrude", crashtest_intrude },
	{ "warn", crashtest_warn },
	{ "warn-on", crashtest_warn_on },
	{ "storm", crashtest_storm },
	{ "underflow", crashtest_underflow },
	{ "atomic", crashtest_atomic },
	{ "complain", crashtest_complain },
	{ "sleep", crashtest_sleep },
	{ "request", crashtest_request },
	{ "hog", crashtest_hog },
	{ "stall", crashtest_stall },
	{ "stall-expedited", crashtest_stall_expedited },
	{ "stall-preempted", crashtest_stall_preempted },
	{ "corrupt", crashtest_corrupt },
	{ "overrun", crashtest_overrun },
	{ "reuse", crashtest_reuse },
#ifdef CONFIG_X86
	{ "nmi-request", crashtest_nmi_request },
	{ "vmxon", crashtest_vmxon },
	{ "vmxoff", crashtest_vmxoff },
#endif
	{}
};
