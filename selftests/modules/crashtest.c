// SPDX-License-Identifier: GPL-2.0-only
/*
 * Does, on request, what the tests need a kernel to do:
 *
 *	echo ACTION > /sys/module/crashtest/parameters/run
 */
#include <linux/cpuflight.h>
#include <linux/delay.h>
#include <linux/jump_label.h>
#include <linux/kthread.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/string.h>

#ifdef CONFIG_X86
#include <asm/apic.h>
#include <asm/nmi.h>
#endif

#define LOOPS	1000

static int *bad_pointer;
static void (*bad_function)(void);
static unsigned long sink;
static DEFINE_STATIC_KEY_FALSE(detour);
static LIST_HEAD(hoard);
static struct cpumask spinning;
static bool released;		/* never, but objtool dislikes a function with no end */

static noinline void crashtest_null(void)
{
	WRITE_ONCE(*READ_ONCE(bad_pointer), 1);
}

static noinline void crashtest_call(void)
{
	READ_ONCE(bad_function)();
	WRITE_ONCE(sink, 0);
}

static noinline void crashtest_panic(void)
{
	panic("crashtest");
}

static noinline void crashtest_step_a(void)
{
	WRITE_ONCE(sink, sink + 1);
}

static noinline void crashtest_step_b(void)
{
	WRITE_ONCE(sink, sink + 2);
}

/* Exactly 2 * LOOPS calls, with no interrupt among them. */
static noinline void crashtest_loop(void)
{
	int i;

	local_irq_disable();
	for (i = 0; i < LOOPS; i++) {
		crashtest_step_a();
		crashtest_step_b();
	}
	local_irq_enable();
}

/* The two ways round this branch leave the same packets: only the code tells them apart. */
static noinline void crashtest_branch(void)
{
	if (static_branch_unlikely(&detour))
		crashtest_step_a();
	else
		crashtest_step_b();
	WRITE_ONCE(sink, 0);
}

static void crashtest_flip(void)
{
	if (static_key_enabled(&detour))
		static_branch_disable(&detour);
	else
		static_branch_enable(&detour);
}

/* Each round is one step longer than the last, so a path spliced from two laps of a ring shows. */
static __always_inline void spin_for_ever(void)
{
	int round, i;

	for (round = 0; !READ_ONCE(released); round = (round + 1) % LOOPS) {
		for (i = 0; i <= round; i++)
			crashtest_step_a();
		crashtest_step_b();
		if (round == LOOPS / 2)
			cpumask_set_cpu(raw_smp_processor_id(), &spinning);
	}
}

static int crashtest_spinner(void *unused)
{
	local_irq_disable();
	spin_for_ever();
	local_irq_enable();
	return 0;
}

/* Panics once every other CPU is spinning in the function. */
static void panic_among(int (*function)(void *unused))
{
	unsigned int cpu, spinners = 0;

	for_each_online_cpu(cpu) {
		if (cpu != raw_smp_processor_id() &&
		    !IS_ERR(kthread_run_on_cpu(function, NULL, cpu, "spinner/%u")))
			spinners++;
	}
	while (cpumask_weight(&spinning) < spinners)
		schedule_timeout_uninterruptible(1);
	crashtest_panic();
}

static noinline void crashtest_spin(void)
{
	panic_among(crashtest_spinner);
}

#ifdef CONFIG_X86
static int crashtest_nmi_handler(unsigned int type, struct pt_regs *regs)
{
	spin_for_ever();
	return NMI_HANDLED;
}

static int crashtest_nmi_sender(void *unused)
{
	apic->send_IPI_mask(cpumask_of(raw_smp_processor_id()), NMI_VECTOR);
	while (!READ_ONCE(released))
		cpu_relax();
	return 0;
}

static noinline void crashtest_nmi(void)
{
	if (!register_nmi_handler(NMI_LOCAL, crashtest_nmi_handler, 0, KBUILD_MODNAME))
		panic_among(crashtest_nmi_sender);
}
#endif

static noinline void crashtest_warn(void)
{
	WARN(true, "crashtest");
}

static noinline void crashtest_request(void)
{
	typeof(cpuflight_trigger) *trigger = symbol_get(cpuflight_trigger);

	if (trigger) {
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

#ifdef CONFIG_X86
static typeof(cpuflight_trigger) *trigger_in_nmi;

static int crashtest_nmi_requester(unsigned int type, struct pt_regs *regs)
{
	static atomic_t calls;

	if (atomic_inc_return(&calls) > 1)
		return NMI_DONE;
	READ_ONCE(trigger_in_nmi)("in an NMI");
	return NMI_HANDLED;
}

static noinline void crashtest_nmi_request(void)
{
	trigger_in_nmi = symbol_get(cpuflight_trigger);
	if (!trigger_in_nmi)
		return;
	if (!register_nmi_handler(NMI_LOCAL, crashtest_nmi_requester, 0, KBUILD_MODNAME)) {
		apic->send_IPI_mask(cpumask_of(raw_smp_processor_id()), NMI_VECTOR);
		msleep(100);
		unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
	}
	symbol_put(cpuflight_trigger);
}
#endif

/* Takes all free memory, the reserves too, and gives back every other page. */
static void crashtest_fragment(void)
{
	struct page *page, *next;

	while ((page = alloc_page(GFP_NOWAIT | __GFP_NOWARN | __GFP_MEMALLOC)))
		list_add(&page->lru, &hoard);
	list_for_each_entry_safe(page, next, &hoard, lru) {
		if (page_to_pfn(page) & 1) {
			list_del(&page->lru);
			__free_page(page);
		}
	}
}

static void crashtest_exit(void)
{
	struct page *page, *next;

	list_for_each_entry_safe(page, next, &hoard, lru)
		__free_page(page);
}

static const struct {
	const char *name;
	void (*run)(void);
} actions[] = {
	{ "null", crashtest_null },
	{ "call", crashtest_call },
	{ "panic", crashtest_panic },
	{ "spin", crashtest_spin },
#ifdef CONFIG_X86
	{ "nmi", crashtest_nmi },
	{ "nmi-request", crashtest_nmi_request },
#endif
	{ "warn", crashtest_warn },
	{ "request", crashtest_request },
	{ "hog", crashtest_hog },
	{ "corrupt", crashtest_corrupt },
	{ "loop", crashtest_loop },
	{ "branch", crashtest_branch },
	{ "flip", crashtest_flip },
	{ "fragment", crashtest_fragment },
};

static int crashtest_run(const char *text, const struct kernel_param *kp)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(actions); i++) {
		if (sysfs_streq(text, actions[i].name)) {
			actions[i].run();
			return 0;
		}
	}
	return -EINVAL;
}

static const struct kernel_param_ops run_ops = { .set = crashtest_run };
module_param_cb(run, &run_ops, NULL, 0200);

static int crashtest_init(void)
{
	return 0;
}

module_init(crashtest_init);
module_exit(crashtest_exit);

MODULE_DESCRIPTION("Crashes and workloads for cpuflight's tests");
MODULE_LICENSE("GPL");
