// SPDX-License-Identifier: GPL-2.0-only
/* Loading this gives each of the debug kernel's checkers something to report. */
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/rcupdate.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>
#include <linux/workqueue.h>

#define SIZE	100

static DEFINE_MUTEX(first);
static DEFINE_MUTEX(second);
static int __rcu *guarded;
static char *bytes;
static int sink;

/* Several, since a stale pointer on some stack would hide one. */
static noinline void misdeed_leak(void)
{
	int i;

	for (i = 0; i < 8; i++)
		WRITE_ONCE(bytes, kmalloc(SIZE, GFP_KERNEL));
	WRITE_ONCE(sink, !alloc_page(GFP_KERNEL));
}

static noinline void misdeed_in_context(void)
{
	WRITE_ONCE(sink, !rcu_dereference(guarded));
	WRITE_ONCE(sink, smp_processor_id());
	preempt_disable();
	might_sleep();
	preempt_enable();
}

static void do_nothing(struct work_struct *work)
{
}

static noinline void misdeed_stray_work(void)
{
	struct work_struct work;

	INIT_WORK(&work, do_nothing);
	destroy_work_on_stack(&work);
}

static noinline void misdeed_lock_both(struct mutex *outer, struct mutex *inner)
{
	mutex_lock(outer);
	mutex_lock(inner);
	mutex_unlock(inner);
	mutex_unlock(outer);
}

static noinline void misdeed_read_past(char *block)
{
	WRITE_ONCE(bytes, block);
	if (block)
		WRITE_ONCE(sink, READ_ONCE(bytes)[SIZE]);
	kvfree(block);
}

/* In this order: the first report of lockdep's or KASAN's turns lockdep off. */
static int checker_faults_init(void)
{
	misdeed_leak();
	misdeed_in_context();
	misdeed_stray_work();
	misdeed_lock_both(&first, &second);
	misdeed_lock_both(&second, &first);
	misdeed_read_past(kzalloc(SIZE, GFP_KERNEL));
	misdeed_read_past(vzalloc(SIZE));
	return 0;
}

static void checker_faults_exit(void)
{
}

module_init(checker_faults_init);
module_exit(checker_faults_exit);

MODULE_DESCRIPTION("Provokes the kernel's checkers, for cpuflight's tests");
MODULE_LICENSE("GPL");
