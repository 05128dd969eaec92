// SPDX-License-Identifier: GPL-2.0-only
/* Loops for the other CPUs to be in when this one dies. Each action returns once they are. */
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/nmi.h>

#include "crashtest.h"

static struct cpumask stationed;
bool released;

/* Each round is one step longer than the last, so a path spliced from two laps of a ring shows. */
static __always_inline void count_rounds(void)
{
	int round, i;

	for (round = 0; !READ_ONCE(released); round = (round + 1) % LOOPS) {
		for (i = 0; i <= round; i++) {
			crashtest_step_a();
			cpu_relax();
		}
		crashtest_step_b();
		if (round == LOOPS / 2)
			cpumask_set_cpu(raw_smp_processor_id(), &stationed);
	}
}

/* This makes little trace, and leaves a shared ring to the CPU that dies. */
static __always_inline void loiter(void)
{
	int i;

	while (!READ_ONCE(released)) {
		crashtest_step_a();
		for (i = 0; i < LOOPS; i++)
			cpu_relax();
		touch_softlockup_watchdog();
		cpumask_set_cpu(raw_smp_processor_id(), &stationed);
	}
}

static void station_with(int (*function)(void *event), void (*event)(void))
{
	unsigned int cpu, count = 0;

	cpumask_clear(&stationed);
	WRITE_ONCE(released, false);
	for_each_online_cpu(cpu) {
		if (cpu != raw_smp_processor_id() &&
		    !IS_ERR(kthread_run_on_cpu(function, event, cpu, "spinner/%u")))
			count++;
	}
	while (cpumask_weight(&stationed) < count)
		schedule_timeout_uninterruptible(1);
}

static void station(int (*function)(void *unused))
{
	station_with(function, NULL);
}

/* These two may have an event first, and then never leave the CPU on which they had it. */
static int crashtest_bystander(void *event)
{
	preempt_disable();
	if (event)
		((void (*)(void))event)();
	loiter();
	preempt_enable();
	return 0;
}

static int crashtest_masked(void *event)
{
	local_irq_disable();
	if (event)
		((void (*)(void))event)();
	loiter();
	local_irq_enable();
	return 0;
}

void station_bystanders(void)
{
	station(crashtest_bystander);
}

void station_masked(void)
{
	station(crashtest_masked);
}

static void station_accused(void)
{
	station_with(crashtest_bystander, crashtest_request);
}

static void station_accused_masked(void)
{
	station_with(crashtest_masked, crashtest_request);
}

#ifdef CONFIG_X86
static void station_accused_by_nmi(void)
{
	station_with(crashtest_masked, crashtest_nmi_request);
}
#endif

static int crashtest_spinner(void *unused)
{
	local_irq_disable();
	count_rounds();
	local_irq_enable();
	return 0;
}

static void station_spinners(void)
{
	station(crashtest_spinner);
}

static int crashtest_racer(void *unused)
{
	preempt_disable();
	cpumask_set_cpu(raw_smp_processor_id(), &stationed);
	while (!READ_ONCE(released))
		cpu_relax();
	crashtest_null();
	preempt_enable();
	return 0;
}

static void station_racers(void)
{
	station(crashtest_racer);
}

#ifdef CONFIG_X86
static int crashtest_nmi_handler(unsigned int type, struct pt_regs *regs)
{
	count_rounds();
	return NMI_HANDLED;
}

static int crashtest_nmi_sender(void *unused)
{
	send_nmi_to_self();
	while (!READ_ONCE(released))
		cpu_relax();
	return 0;
}

static void station_in_nmi(void)
{
	if (!register_nmi_handler(NMI_LOCAL, crashtest_nmi_handler, 0, KBUILD_MODNAME))
		station(crashtest_nmi_sender);
}

static DEFINE_PER_CPU(bool, expects_nmi);

static int crashtest_hail_handler(unsigned int type, struct pt_regs *regs)
{
	return this_cpu_read(expects_nmi) ? NMI_HANDLED : NMI_DONE;
}

/* Its handler claims its own NMIs, and next to no others. */
static int crashtest_hail(void *unused)
{
	unsigned int round;

	cpumask_set_cpu(raw_smp_processor_id(), &stationed);
	for (round = 0; !READ_ONCE(released); round++) {
		this_cpu_write(expects_nmi, true);
		send_nmi_to_self();
		udelay(1);
		this_cpu_write(expects_nmi, false);
		udelay(round % 8);
		cond_resched();
	}
	return 0;
}

static void station_in_hail(void)
{
	if (!register_nmi_handler(NMI_LOCAL, crashtest_hail_handler, 0, KBUILD_MODNAME))
		station(crashtest_hail);
}
#endif

/* On the calling CPU */
/* A loop's rounds are counted within a timeslice, which PREEMPT_RT would cut short. */
static void crashtest_loiter(void)
{
	preempt_disable();
	loiter();
	preempt_enable();
}

static void crashtest_loiter_masked(void)
{
	local_irq_disable();
	loiter();
	local_irq_enable();
}

static void release(void)
{
	WRITE_ONCE(released, true);
}

const struct action loops[] = {
	{ "release", release },
	{ "loiter", crashtest_loiter },
	{ "loiter-masked", crashtest_loiter_masked },
	{ "bystanders", station_bystanders },
	{ "masked", station_masked },
	{ "accused", station_accused },
	{ "accused-masked", station_accused_masked },
	{ "spinners", station_spinners },
	{ "racers", station_racers },
#ifdef CONFIG_X86
	{ "accused-by-nmi", station_accused_by_nmi },
	{ "in-nmi", station_in_nmi },
	{ "nmi-storm", station_in_hail },
#endif
	{}
};
