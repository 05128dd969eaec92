// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Version 2 of architectural performance monitoring, by the "Performance
 * Monitoring" chapter of the Intel SDM, volume 3.
 *
 * The counters lag behind the CPU's tally. They catch up when software looks at
 * them, when the CPU goes between user and kernel mode, and at an alarm, which is
 * set for the earliest step at which one could overflow.
 */
#include "qemu/osdep.h"
#include "qemu/main-loop.h"
#include "cpu.h"
#include "exec/exec-all.h"
#include "exec/helper-proto.h"
#include "migration/vmstate.h"
#include "sysemu/reset.h"
#include "sysemu/sysemu.h"
#include "tcg/helper-tcg.h"
#include "lab-pmu.h"

#define VERSION			2
#define MAX_GENERAL		4
#define NR_FIXED		3
#define MAX_CPUS		288

/* Counters are numbered by their bits in the global MSRs. */
#define FIRST_FIXED		32
#define NR_NUMBERS		(FIRST_FIXED + NR_FIXED)

/* The SDM sets so many MSRs aside, whether or not the counters exist. */
#define GENERAL_MSRS		8
#define MSR_A_PMC0		0x4c1
#define CAP_FULL_WIDTH_WRITE	BIT(13)

#define SELECT_USR		BIT(16)
#define SELECT_OS		BIT(17)
#define SELECT_EDGE		BIT(18)
#define SELECT_INT		BIT(20)
#define SELECT_ANY_THREAD	BIT(21)	/* of version 3 */
#define SELECT_EN		BIT(22)
#define SELECT_CMASK		MAKE_64BIT_MASK(24, 8)
#define SELECT_VALID		(UINT32_MAX & ~SELECT_ANY_THREAD)

/* Each fixed counter has four bits of IA32_FIXED_CTR_CTRL. */
#define FIXED_OS		BIT(0)
#define FIXED_USR		BIT(1)
#define FIXED_PMI		BIT(3)
#define FIXED_VALID		(0x111 * (FIXED_OS | FIXED_USR | FIXED_PMI))

#define STATUS_OVF_BUFFER	BIT_ULL(62)
#define STATUS_COND_CHANGED	BIT_ULL(63)

#define RDPMC_FIXED		BIT(30)

/* The unit mask and the event select */
#define EVENT_CYCLES		0x003c
#define EVENT_REF_CYCLES	0x013c
#define EVENT_INSNS		0x00c0
#define EVENT_BRANCHES		0x00c4

/* Of the seven in CPUID: references to the last cache, its misses, and mispredictions */
#define NR_EVENTS		7
#define UNAVAILABLE_EVENTS	(BIT(3) | BIT(4) | BIT(6))

struct pmu {
	CPUX86State *env;
	uint64_t counts[NR_NUMBERS];
	uint64_t selects[MAX_GENERAL];
	uint64_t fixed_ctrl, global_ctrl, global_status;
	struct lab_tally counted;	/* how much of the tally is in the counts */
	bool user;			/* the mode in which the rest ran */
};

static struct pmu pmus[MAX_CPUS];
static unsigned int nr_general, width;

static uint64_t all_counters(void)
{
	return MAKE_64BIT_MASK(0, nr_general) | MAKE_64BIT_MASK(FIRST_FIXED, NR_FIXED);
}

static uint64_t max_count(void)
{
	return MAKE_64BIT_MASK(0, width);
}

/* A fixed counter's settings are given as a general one's would be. */
static uint64_t select_of(const struct pmu *pmu, unsigned int n)
{
	static const uint16_t events[NR_FIXED] = { EVENT_INSNS, EVENT_CYCLES, EVENT_REF_CYCLES };
	uint64_t ctrl;

	if (n < FIRST_FIXED)
		return pmu->selects[n];

	ctrl = pmu->fixed_ctrl >> 4 * (n - FIRST_FIXED);
	return events[n - FIRST_FIXED] | SELECT_EN | (ctrl & FIXED_OS ? SELECT_OS : 0) |
	       (ctrl & FIXED_USR ? SELECT_USR : 0) | (ctrl & FIXED_PMI ? SELECT_INT : 0);
}

/* How often the selected event has happened, as of that tally */
static uint64_t occurrences(uint64_t select, const struct lab_tally *tally)
{
	switch (select & (UINT16_MAX | SELECT_EDGE | SELECT_CMASK)) {
	case EVENT_CYCLES:
	case EVENT_REF_CYCLES:
		return tally->steps * LAB_CYCLES_PER_STEP;
	case EVENT_INSNS:
		return tally->steps - tally->stalls;
	case EVENT_BRANCHES:
		return tally->branches;
	default:
		return 0;
	}
}

static uint64_t running_counters(const struct pmu *pmu)
{
	uint64_t needed = SELECT_EN | (pmu->user ? SELECT_USR : SELECT_OS), running = 0;

	for (uint64_t left = pmu->global_ctrl; left; left &= left - 1) {
		if (!(needed & ~select_of(pmu, ctz64(left))))
			running |= BIT_ULL(ctz64(left));
	}
	return running;
}

static void interrupt(struct pmu *pmu)
{
	bool locked = qemu_mutex_iothread_locked();

	if (!locked)
		qemu_mutex_lock_iothread();
	lab_pmu_apic_deliver(env_archcpu(pmu->env)->apic_state);
	if (!locked)
		qemu_mutex_unlock_iothread();
}

static void catch_up(struct pmu *pmu)
{
	const struct lab_tally *now = &pmu->env->lab_tally;
	bool interrupts = false;

	for (uint64_t left = running_counters(pmu); left; left &= left - 1) {
		unsigned int n = ctz64(left);
		uint64_t select = select_of(pmu, n);

		pmu->counts[n] += occurrences(select, now) - occurrences(select, &pmu->counted);
		if (pmu->counts[n] > max_count()) {
			pmu->counts[n] &= max_count();
			pmu->global_status |= BIT_ULL(n);
			interrupts |= !!(select & SELECT_INT);
		}
	}
	pmu->counted = *now;
	pmu->user = pmu->env->hflags & HF_CPL_MASK;
	if (interrupts)
		interrupt(pmu);
}

static void set_alarms(struct pmu *pmu)
{
	static const struct lab_tally busiest_step = { .steps = 1, .branches = 1 };
	uint64_t steps = max_count();

	for (uint64_t left = running_counters(pmu); left; left &= left - 1) {
		unsigned int n = ctz64(left);
		uint64_t rate = occurrences(select_of(pmu, n), &busiest_step);

		if (rate)
			steps = MIN(steps, (max_count() - pmu->counts[n]) / rate + 1);
	}
	pmu->env->lab_pmu_alarms[pmu->user] = pmu->counted.steps + steps;
	pmu->env->lab_pmu_alarms[!pmu->user] = 0;
}

static struct pmu *updated_pmu(CPUX86State *env)
{
	struct pmu *pmu = &pmus[env_cpu(env)->cpu_index];

	catch_up(pmu);
	return pmu;
}

void helper_lab_pmu_alarm(CPUX86State *env)
{
	set_alarms(updated_pmu(env));
}

void lab_pmu_cpuid(uint32_t leaf, uint32_t *eax, uint32_t *ebx, uint32_t *ecx, uint32_t *edx)
{
	if (!lab_tally_wanted())
		return;

	if (leaf == 1) {
		*ecx |= CPUID_EXT_PDCM;
	} else if (leaf == 0xa) {
		*eax = NR_EVENTS << 24 | width << 16 | nr_general << 8 | VERSION;
		*ebx = UNAVAILABLE_EVENTS;
		*edx = width << 5 | NR_FIXED;
	}
}

static void give_result(CPUX86State *env, uint64_t val)
{
	env->regs[R_EAX] = (uint32_t)val;
	env->regs[R_EDX] = val >> 32;
}

void helper_lab_pmu_rdpmc(CPUX86State *env)
{
	uint32_t ecx = env->regs[R_ECX], n = ecx & ~RDPMC_FIXED;

	if (((env->hflags & HF_CPL_MASK) && !(env->cr[4] & CR4_PCE_MASK)) ||
	    n >= (ecx & RDPMC_FIXED ? NR_FIXED : nr_general))
		raise_exception_err_ra(env, EXCP0D_GPF, 0, GETPC());

	give_result(env, updated_pmu(env)->counts[ecx & RDPMC_FIXED ? FIRST_FIXED + n : n]);
}

static bool is_pmu_msr(uint32_t msr)
{
	return lab_tally_wanted() &&
	       (msr - MSR_P6_PERFCTR0 < GENERAL_MSRS || msr - MSR_A_PMC0 < GENERAL_MSRS ||
		msr - MSR_P6_EVNTSEL0 < GENERAL_MSRS ||
		msr - MSR_CORE_PERF_FIXED_CTR0 <= NR_FIXED || msr == MSR_IA32_PERF_CAPABILITIES ||
		(msr >= MSR_CORE_PERF_FIXED_CTR_CTRL && msr <= MSR_CORE_PERF_GLOBAL_OVF_CTRL));
}

/* For an MSR that reads as it was written: where it is kept, and its bits. Otherwise NULL. */
static uint64_t *plain_msr(struct pmu *pmu, uint32_t msr, uint64_t *valid)
{
	*valid = max_count();
	if (msr - MSR_P6_PERFCTR0 < nr_general)
		return &pmu->counts[msr - MSR_P6_PERFCTR0];
	if (msr - MSR_A_PMC0 < nr_general)
		return &pmu->counts[msr - MSR_A_PMC0];
	if (msr - MSR_CORE_PERF_FIXED_CTR0 < NR_FIXED)
		return &pmu->counts[FIRST_FIXED + msr - MSR_CORE_PERF_FIXED_CTR0];

	if (msr - MSR_P6_EVNTSEL0 < nr_general) {
		*valid = SELECT_VALID;
		return &pmu->selects[msr - MSR_P6_EVNTSEL0];
	}
	if (msr == MSR_CORE_PERF_FIXED_CTR_CTRL) {
		*valid = FIXED_VALID;
		return &pmu->fixed_ctrl;
	}
	if (msr == MSR_CORE_PERF_GLOBAL_CTRL) {
		*valid = all_counters();
		return &pmu->global_ctrl;
	}
	return NULL;
}

bool lab_pmu_rdmsr(CPUX86State *env, uintptr_t retaddr)
{
	uint32_t msr = env->regs[R_ECX];
	uint64_t valid, *kept;
	struct pmu *pmu;

	if (!is_pmu_msr(msr))
		return false;

	pmu = updated_pmu(env);
	kept = plain_msr(pmu, msr, &valid);
	if (kept)
		give_result(env, *kept);
	else if (msr == MSR_IA32_PERF_CAPABILITIES)
		give_result(env, CAP_FULL_WIDTH_WRITE);
	else if (msr == MSR_CORE_PERF_GLOBAL_STATUS)
		give_result(env, pmu->global_status);
	else if (msr == MSR_CORE_PERF_GLOBAL_OVF_CTRL)
		give_result(env, 0);
	else
		raise_exception_err_ra(env, EXCP0D_GPF, 0, retaddr);
	return true;
}

bool lab_pmu_wrmsr(CPUX86State *env, uint64_t val, uintptr_t retaddr)
{
	uint32_t msr = env->regs[R_ECX];
	uint64_t valid, *kept;
	struct pmu *pmu;

	if (!is_pmu_msr(msr))
		return false;

	/* Only a counter's alias takes all of its bits. */
	if (msr - MSR_P6_PERFCTR0 < nr_general)
		val = sextract64(val, 0, 32) & max_count();

	pmu = updated_pmu(env);
	kept = plain_msr(pmu, msr, &valid);
	if (kept && !(val & ~valid))
		*kept = val;
	else if (msr == MSR_CORE_PERF_GLOBAL_OVF_CTRL &&
		 !(val & ~(all_counters() | STATUS_OVF_BUFFER | STATUS_COND_CHANGED)))
		pmu->global_status &= ~val;
	else
		raise_exception_err_ra(env, EXCP0D_GPF, 0, retaddr);
	set_alarms(pmu);
	return true;
}

/* Waking from suspend is a reset too. INIT leaves the counters alone. */
static void on_reset(void *opaque)
{
	struct pmu *pmu = opaque;

	*pmu = (struct pmu) {
		.env = pmu->env,
		.global_ctrl = MAKE_64BIT_MASK(0, nr_general),
		.counted = pmu->env->lab_tally,
	};
	set_alarms(pmu);
}

static const VMStateDescription saved_tally = {
	.name = "lab-tally",
	.fields = (VMStateField[]) {
		VMSTATE_UINT64(steps, struct lab_tally),
		VMSTATE_UINT64(stalls, struct lab_tally),
		VMSTATE_UINT64(branches, struct lab_tally),
		VMSTATE_END_OF_LIST()
	},
};

static const VMStateDescription saved_cpu = {
	.name = "lab-pmu-cpu",
	.fields = (VMStateField[]) {
		VMSTATE_STRUCT(lab_tally, CPUX86State, 0, saved_tally, struct lab_tally),
		VMSTATE_UINT64_ARRAY(lab_pmu_alarms, CPUX86State, 2),
		VMSTATE_END_OF_LIST()
	},
};

static const VMStateDescription saved_pmu = {
	.name = "lab-pmu",
	.fields = (VMStateField[]) {
		VMSTATE_UINT64_ARRAY(counts, struct pmu, NR_NUMBERS),
		VMSTATE_UINT64_ARRAY(selects, struct pmu, MAX_GENERAL),
		VMSTATE_UINT64(fixed_ctrl, struct pmu),
		VMSTATE_UINT64(global_ctrl, struct pmu),
		VMSTATE_UINT64(global_status, struct pmu),
		VMSTATE_STRUCT(counted, struct pmu, 0, saved_tally, struct lab_tally),
		VMSTATE_BOOL(user, struct pmu),
		VMSTATE_END_OF_LIST()
	},
};

static void create(Notifier *notifier, void *unused)
{
	g_auto(GStrv) list = g_strsplit(getenv("LAB_HARDWARE"), ",", 0);
	const char * const *words = (const char * const *)list;
	CPUState *cpu;

	nr_general = g_strv_contains(words, "few-counters") ? 2 : MAX_GENERAL;
	width = g_strv_contains(words, "narrow-counters") ? 24 : 48;

	CPU_FOREACH(cpu) {
		struct pmu *pmu = &pmus[cpu->cpu_index];

		pmu->env = cpu->env_ptr;
		qemu_register_reset(on_reset, pmu);
		vmstate_register(NULL, cpu->cpu_index, &saved_cpu, pmu->env);
		vmstate_register(NULL, cpu->cpu_index, &saved_pmu, pmu);
	}
}

static void __attribute__((constructor)) wait_for_machine(void)
{
	static Notifier machine_done = { .notify = create };

	if (lab_tally_wanted())
		qemu_add_machine_init_done_notifier(&machine_done);
}
