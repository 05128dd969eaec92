// SPDX-License-Identifier: GPL-2.0-only
/*
 * While it is loaded, triggers come from every context, on CPUs that are in the
 * midst of anything. Each is a call of storm_target(), for trigger_on=function:,
 * or with request=1 it may be one of cpuflight_trigger(), which pins cpuflight.
 */
#include <linux/cpuflight.h>
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/prandom.h>
#include <linux/smp.h>

#ifdef CONFIG_X86
#include <asm/apic.h>
#include <asm/nmi.h>
#endif

#define MAX_PAUSE_MS	100

static bool request;
module_param(request, bool, 0600);

static struct task_struct *thread;
static struct rnd_state dice;
static void (*trigger)(const char *reason);
static atomic_long_t in_tasks, in_interrupts, in_nmis;

static noinline void storm_target(void)
{
	barrier();
}

static void fire(void *unused)
{
	atomic_long_inc(in_nmi() ? &in_nmis : in_task() ? &in_tasks : &in_interrupts);
	if (trigger)
		trigger("storm");
	else
		storm_target();
}

static void fire_here(unsigned int cpu)
{
	fire(NULL);
}

static void fire_there(unsigned int cpu)
{
	smp_call_function_single(cpu, fire, NULL, true);
}

static void fire_everywhere(unsigned int cpu)
{
	on_each_cpu(fire, NULL, true);
}

#ifdef CONFIG_X86
static int nmi_cpu = -1;

static int storm_nmi_handler(unsigned int type, struct pt_regs *regs)
{
	if (READ_ONCE(nmi_cpu) != smp_processor_id())
		return NMI_DONE;
	fire(NULL);
	return NMI_HANDLED;
}

static void do_nothing(void *unused)
{
}

static void fire_in_nmi(unsigned int cpu)
{
	/* Before the NMI */
	smp_store_mb(nmi_cpu, cpu);
	apic->send_IPI_mask(cpumask_of(cpu), NMI_VECTOR);
	/* The first NMI there may be somebody else's, but this comes after ours. */
	smp_call_function_single(cpu, do_nothing, NULL, true);
	WRITE_ONCE(nmi_cpu, -1);
}

static int nmi_init(void)
{
	return register_nmi_handler(NMI_LOCAL, storm_nmi_handler, 0, KBUILD_MODNAME);
}

static void nmi_end(void)
{
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
}
#else
#define nmi_init()	0
#define nmi_end()	do { } while (0)
#endif

/* Each is given another CPU, which stays online since preemption is off. */
static void (* const ways[])(unsigned int cpu) = {
	fire_here,
	fire_there,
	fire_everywhere,
#ifdef CONFIG_X86
	fire_in_nmi,
#endif
};

static unsigned int roll(unsigned int sides)
{
	return prandom_u32_state(&dice) % sides;
}

static int storm(void *unused)
{
	unsigned int cpu;

	while (!kthread_should_stop()) {
		trigger = READ_ONCE(request) && roll(2) ? symbol_get(cpuflight_trigger) : NULL;
		cpu = roll(nr_cpu_ids);
		if (cpu != get_cpu() && cpu_online(cpu))
			ways[roll(ARRAY_SIZE(ways))](cpu);
		put_cpu();
		if (trigger)
			symbol_put(cpuflight_trigger);
		msleep(roll(MAX_PAUSE_MS));
	}
	return 0;
}

static int get_fired(char *text, const struct kernel_param *kp)
{
	return sysfs_emit(text,
			  "%ld trigger-in-task\n%ld trigger-in-interrupt\n%ld trigger-in-nmi\n",
			  atomic_long_read(&in_tasks), atomic_long_read(&in_interrupts),
			  atomic_long_read(&in_nmis));
}

static const struct kernel_param_ops fired_ops = { .get = get_fired };
module_param_cb(fired, &fired_ops, NULL, 0400);

static int storm_init(void)
{
	int err = nmi_init();

	if (err)
		return err;
	prandom_seed_state(&dice, 1);
	thread = kthread_run(storm, NULL, KBUILD_MODNAME);
	if (IS_ERR(thread))
		nmi_end();
	return PTR_ERR_OR_ZERO(thread);
}

static void storm_exit(void)
{
	kthread_stop(thread);
	nmi_end();
}

module_init(storm_init);
module_exit(storm_exit);

MODULE_DESCRIPTION("A storm of triggers, for cpuflight's tests");
MODULE_LICENSE("GPL");
