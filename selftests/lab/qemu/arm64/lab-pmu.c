// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * QEMU has the registers of PMUv3, with their filters and their interrupt. But it
 * takes events from the clock that all CPUs share, and finds overflows with a
 * timer. With the variant "pmu", hooks put the CPU's tally and an alarm in their place.
 */
#include "qemu/osdep.h"
#include "qemu/main-loop.h"
#include "cpu.h"
#include "exec/helper-proto.h"
#include "internals.h"
#include "lab-pmu.h"

#define FEW_COUNTERS	2

/* QEMU knows an overflow by the fall of a counter's top bit, so it must have seen that set. */
#define MOST_EVENTS_UNSEEN	BIT(30)

void lab_pmu_init(ARMCPU *cpu)
{
	g_auto(GStrv) words = g_strsplit(getenv("LAB_HARDWARE") ?: "", ",", 0);

	if (g_strv_contains((const char * const *)words, "few-counters")) {
		cpu->isar.reset_pmcr_el0 &= ~PMCRN_MASK;
		cpu->isar.reset_pmcr_el0 |= FEW_COUNTERS << PMCRN_SHIFT;
	}
}

bool lab_pmu_has_branches(CPUARMState *env)
{
	return lab_tally_wanted();
}

uint64_t lab_pmu_branches(CPUARMState *env)
{
	return env->lab_tally.branches;
}

/* No event is more frequent than a cycle. An alarm that comes too early sets another. */
void lab_pmu_expect_overflow(CPUARMState *env, uint64_t events)
{
	uint64_t steps = MAX(MIN(events, MOST_EVENTS_UNSEEN) / LAB_CYCLES_PER_STEP, 1);

	env->lab_pmu_alarm = MIN(env->lab_pmu_alarm, env->lab_tally.steps + steps);
}

void helper_lab_pmu_alarm(CPUARMState *env)
{
	env->lab_pmu_alarm = UINT64_MAX;
	qemu_mutex_lock_iothread();
	arm_pmu_timer_cb(env_archcpu(env));
	qemu_mutex_unlock_iothread();
}
