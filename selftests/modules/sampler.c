// SPDX-License-Identifier: GPL-2.0-only
/*
 * Switches threads a great deal, and notes now and then what the kernel itself has to say
 * of the thread, the context and the stack. Each sample is one call of sampler_take().
 *
 *	echo ROUNDS > /sys/module/sampler/parameters/run; cat /proc/samples
 */
#include <linux/delay.h>
#include <linux/kallsyms.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/stacktrace.h>
#include <linux/tracepoint.h>
#include <linux/workqueue.h>

#include "crashtest/crashtest.h"

#define MAX_SAMPLES	1100
/* An interrupt in a softirq in a page fault in a system call must fit, whole. */
#define MAX_FRAMES	128
#define RUNNERS		3
#define SPIN_SAMPLES	50

static struct sample {
	unsigned int cpu, pid, count;
	const char *context;
	unsigned long frames[MAX_FRAMES];
} samples[MAX_SAMPLES];

static atomic_t taken;
static unsigned int rounds;
static bool running;
static struct task_struct *spinner;
static struct completion batons[RUNNERS], done;

static struct event {
	const char *name;
	int period;
	atomic_t count;
} watched[] = {
	{ "sched_waking", 19 }, { "kmem_cache_free", 17 }, { "softirq_entry", 13 },
	{ "hrtimer_expire_entry", 31 },
};

static noinline void sampler_take(void)
{
	int number = atomic_fetch_inc(&taken);
	struct sample *sample = &samples[min(number, MAX_SAMPLES - 1)];

	if (number >= MAX_SAMPLES)
		return;
	sample->cpu = smp_processor_id();
	sample->pid = current->pid;
	sample->context = in_nmi() ? "nmi" : in_hardirq() ? "irq" :
			  in_serving_softirq() ? "softirq" : "task";
	sample->count = stack_trace_save(sample->frames, MAX_FRAMES, 0);
}

/* With interrupts off from before the call, samples are numbered in the order of the calls. */
static noinline void sample_here(void)
{
	unsigned long flags;

	local_irq_save(flags);
	sampler_take();
	local_irq_restore(flags);
}

static void on_event(void *data)
{
	struct event *event = data;

	if (current == READ_ONCE(spinner) ||
	    (READ_ONCE(running) && atomic_inc_return(&event->count) % event->period == 0))
		sample_here();
}

static void sampler_callee(void)
{
}

static void (*callee)(void) = sampler_callee;

static void sample_spinner(void *unused)
{
	if (current == READ_ONCE(spinner))
		sample_here();
}

/* Between ticks alone, the spinner would fill its ring. */
static void interrupt_spinner(struct work_struct *work)
{
	while (atomic_read(&taken) < SPIN_SAMPLES) {
		udelay(100 + atomic_read(&taken));
		smp_call_function(sample_spinner, NULL, true);
	}
}

/* Elsewhere an interrupt seldom finds a call half made: in a thunk, or before it has a frame. */
static noinline void sampler_spin(void)
{
	static DECLARE_WORK(interrupter, interrupt_spinner);

	schedule_work_on(!raw_smp_processor_id(), &interrupter);
	WRITE_ONCE(spinner, current);
	while (atomic_read(&taken) < SPIN_SAMPLES)
		READ_ONCE(callee)();
	WRITE_ONCE(spinner, NULL);
	flush_work(&interrupter);
}

#ifdef CONFIG_X86
static bool nmi_is_ours;

static int on_nmi(unsigned int type, struct pt_regs *regs)
{
	if (!READ_ONCE(nmi_is_ours))
		return NMI_DONE;
	sample_here();
	WRITE_ONCE(nmi_is_ours, false);
	return NMI_HANDLED;
}

static void sample_an_nmi(void)
{
	if (register_nmi_handler(NMI_LOCAL, on_nmi, 0, KBUILD_MODNAME))
		return;
	local_irq_disable();
	WRITE_ONCE(nmi_is_ours, true);
	send_nmi_to_self();
	while (READ_ONCE(nmi_is_ours))
		cpu_relax();
	local_irq_enable();
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
}
#else
static void sample_an_nmi(void)
{
}
#endif

/* Its callers are from an earlier turn, which may have been on the other CPU. */
static noinline void sampler_wait(long number, unsigned int round, unsigned int depth)
{
	if (depth) {
		sampler_wait(number, round, depth - 1);
		barrier();
		return;
	}
	if (round % 211 == 70 * number)
		set_cpus_allowed_ptr(current, cpumask_of(!raw_smp_processor_id()));
	wait_for_completion(&batons[number]);
	if (round % 10 == number)
		sample_here();
}

static int sampler_run(void *data)
{
	long number = (long)data;
	unsigned int round;

	for (round = 0; round < rounds; round++) {
		sampler_wait(number, round, round % 5);
		complete(&batons[(number + 1) % RUNNERS]);
	}
	kthread_complete_and_exit(&done, 0);
}

/* This patches code, so it is done before recording starts, and the module then stays. */
static void watch_event(struct tracepoint *tracepoint, void *unused)
{
	struct event *event;

	for (event = watched; event < watched + ARRAY_SIZE(watched); event++) {
		if (!strcmp(event->name, tracepoint->name))
			tracepoint_probe_register(tracepoint, on_event, event);
	}
}

static int sampler_write(const char *text, const struct kernel_param *kp)
{
	long i;

	if (kstrtouint(text, 0, &rounds))
		return -EINVAL;
	init_completion(&done);
	for (i = 0; i < RUNNERS; i++)
		init_completion(&batons[i]);

	sample_an_nmi();
	sampler_spin();
	WRITE_ONCE(running, true);
	for (i = 0; i < RUNNERS; i++)
		kthread_run(sampler_run, (void *)i, "runner%ld", i);
	complete(&batons[0]);
	for (i = 0; i < RUNNERS; i++)
		wait_for_completion(&done);
	WRITE_ONCE(running, false);
	tracepoint_synchronize_unregister();
	return 0;
}

static const struct kernel_param_ops run_ops = { .set = sampler_write };
module_param_cb(run, &run_ops, NULL, 0200);

/* irq_exit() lowers the preempt count first, and may then wake a thread to run the softirqs. */
static const char *context_of(const struct sample *sample)
{
	char name[KSYM_SYMBOL_LEN];
	unsigned int i;

	for (i = 0; i < sample->count && !strcmp(sample->context, "task"); i++) {
		sprint_symbol_no_offset(name, sample->frames[i] - 1);
		if (strstr(name, "irq_exit"))
			return "irq";
	}
	return sample->context;
}

static int show_samples(struct seq_file *m, void *unused)
{
	const struct sample *sample;
	unsigned int i;

	for (sample = samples; sample < samples + min(atomic_read(&taken), MAX_SAMPLES); sample++) {
		seq_printf(m, "%u %u %s", sample->cpu, sample->pid, context_of(sample));
		for (i = 0; i < sample->count; i++)
			seq_printf(m, " %lx", sample->frames[i]);
		seq_putc(m, '\n');
	}
	return 0;
}

static int __init sampler_init(void)
{
	if (!proc_create_single("samples", 0400, NULL, show_samples))
		return -ENOMEM;
	for_each_kernel_tracepoint(watch_event, NULL);
	return 0;
}
module_init(sampler_init);

MODULE_DESCRIPTION("Samples the kernel's own unwinder, for cpuflight's tests");
MODULE_LICENSE("GPL");
