// SPDX-License-Identifier: GPL-2.0-only
/*
 * Does, on request, what the tests need a kernel to do:
 *
 *	echo ACTION... > /sys/module/crashtest/parameters/run
 */
#include <linux/kprobes.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/sched.h>
#include <linux/string.h>

#include "crashtest.h"

static unsigned long sink;
static LIST_HEAD(hoard);

noinline void crashtest_step_a(void)
{
	WRITE_ONCE(sink, sink + 1);
}

noinline void crashtest_step_b(void)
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

/* It writes more trace each time. */
static int crashtest_dawdler(struct kprobe *probe, struct pt_regs *regs)
{
	static unsigned int times;
	unsigned int i;

	times++;
	for (i = 0; i < times * LOOPS; i++) {
		crashtest_step_a();
		crashtest_step_b();
	}
	return 0;
}

static struct kprobe dawdler = {
	.symbol_name = "cpuflight:cf_live_copy_finish",
	.pre_handler = crashtest_dawdler,
};

/* Holds up each snapshot, after the moment that it is of and before its ring is copied. */
static void crashtest_dawdle(void)
{
	WARN_ON(register_kprobe(&dawdler));
}

static void crashtest_hurry(void)
{
	unregister_kprobe(&dawdler);
}

/*
 * Takes all free memory, the reserves too, and gives back every other page. It does not wake
 * kswapd, which would have kcompactd make large blocks again.
 */
static void crashtest_fragment(void)
{
	struct page *page, *next;

	while ((page = alloc_page(__GFP_NOWARN | __GFP_MEMALLOC)))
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

	ambush_exit();
	list_for_each_entry_safe(page, next, &hoard, lru)
		__free_page(page);
}

static const struct action workloads[] = {
	{ "loop", crashtest_loop },
	{ "dawdle", crashtest_dawdle },
	{ "hurry", crashtest_hurry },
	{ "fragment", crashtest_fragment },
	{}
};

static const struct action *find_action(const char *name, size_t length, bool *is_death)
{
	static const struct action * const tables[] = {
		workloads, crashes, loops, events, changes, resets, methods, hangs, errands,
	};
	const struct action *action;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(tables); i++) {
		*is_death = tables[i] == crashes;
		for (action = tables[i]; action->name; action++) {
			if (str_has_prefix(name, action->name) == length)
				return action;
		}
	}
	return NULL;
}

/* An action may never return, so it runs without the lock on our parameters. */
static int crashtest_run(const char *text, const struct kernel_param *kp)
{
	const struct action *action;
	size_t length;
	bool is_death;

	for (; *text; text = skip_spaces(text + length)) {
		length = strcspn(text, "\n ");
		action = length ? find_action(text, length, &is_death) : NULL;
		if (!action)
			return -EINVAL;
		/* Or a fault's handler might let another thread run before the oops. */
		if (is_death)
			sched_set_fifo(current);
		kernel_param_unlock(THIS_MODULE);
		action->run();
		kernel_param_lock(THIS_MODULE);
	}
	return 0;
}

static const struct kernel_param_ops run_ops = { .set = crashtest_run };
module_param_cb(run, &run_ops, NULL, 0200);

static int crashtest_init(void)
{
	return ambush_init();
}

module_init(crashtest_init);
module_exit(crashtest_exit);

MODULE_DESCRIPTION("Crashes and workloads for cpuflight's tests");
MODULE_LICENSE("GPL");
