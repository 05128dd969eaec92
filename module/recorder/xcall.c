// SPDX-License-Identifier: GPL-2.0-only
/*
 * Has other CPUs call cf_cpu_update(), by an ordinary interrupt. smp_call_function() would wait
 * for ever for one that is locked up, which is just when a snapshot is wanted. So the request
 * is left with the CPU, and nobody waits for it longer than a second.
 */
#include <linux/delay.h>
#include <linux/smp.h>
#include <linux/timekeeping.h>

#include "recorder/recorder.h"

/* Not in jiffies, which may stand still if it is their keeper that is locked up */
#define SPIN_US		1000
#define PATIENCE_US	USEC_PER_SEC

struct errand {
	call_single_data_t csd;
	u32 is_sent;			/* whoever sets this sends the csd */

	/* Only its CPU writes @done. The rest change under cf_recorder_lock(). */
	void (*job)(struct cf_cpu *c);
	unsigned int given, done;
	bool late;
};

static DEFINE_PER_CPU(struct errand, errands);

static void run_errand(void *info)
{
	struct errand *errand = info;
	void (*job)(struct cf_cpu *c);
	unsigned int given;

	/* Our csd is free again: a newer request is sent with it, or we see that request. */
	smp_store_mb(errand->is_sent, false);
	given = smp_load_acquire(&errand->given);	/* and its job */
	job = READ_ONCE(errand->job);

	cf_cpu_update();
	if (job && given != errand->done)
		job(this_cpu_ptr(&cf_cpus));
	smp_store_release(&errand->done, given);	/* after all of the above */
}

/* Safe in any context. It does not wait, and does nothing to a CPU that is offline. */
void cf_cpu_poke(struct cf_cpu *c)
{
	struct errand *errand = per_cpu_ptr(&errands, c->cpu);

	preempt_disable();
	if (cpu_online(c->cpu) && !xchg(&errand->is_sent, true))
		smp_call_function_single_async(c->cpu, &errand->csd);
	preempt_enable();
}

static void give(unsigned int cpu, void (*job)(struct cf_cpu *c))
{
	struct errand *errand = per_cpu_ptr(&errands, cpu);

	if (!cf_errand_pending(cpu))
		errand->late = false;
	WRITE_ONCE(errand->job, job);
	smp_store_release(&errand->given, errand->given + 1);	/* see run_errand() */
	cf_cpu_poke(cf_cpu(cpu));
}

bool cf_errand_pending(unsigned int cpu)
{
	const struct errand *errand = per_cpu_ptr(&errands, cpu);

	/* Pairs with the release in run_errand(). */
	return smp_load_acquire(&errand->done) != READ_ONCE(errand->given);
}

/* Each wake-up costs this CPU's ring some history. But a sink needs looking after. */
static void nap(s64 waited)
{
	unsigned long us = cf_backend->sinks ? SPIN_US : max_t(s64, SPIN_US, waited / 8);

	usleep_range(us, 2 * us);
}

/* One that has been late all along is not waited for again. */
static bool wait_for(unsigned int cpu, ktime_t start)
{
	struct errand *errand = per_cpu_ptr(&errands, cpu);

	while (cf_errand_pending(cpu)) {
		s64 waited = ktime_us_delta(ktime_get(), start);

		errand->late |= waited > PATIENCE_US;
		if (errand->late)
			return false;
		if (waited > SPIN_US) {
			cf_sinks_check();
			nap(waited);
		} else {
			cpu_relax();
		}
	}
	return true;
}

/*
 * Under cf_recorder_lock(): has those of the @cpus that are online update themselves, the caller's
 * last, and then run the optional @job. Returns whether all did so in time. One that is late may
 * run the job at any time, until it has been given another errand.
 */
bool cf_errands_run(const struct cpumask *cpus, void (*job)(struct cf_cpu *c))
{
	unsigned int cpu, self = get_cpu();
	ktime_t start = ktime_get();
	bool answered = true;

	for_each_cpu_and(cpu, cpus, cpu_online_mask) {
		if (cpu != self)
			give(cpu, job);
	}
	if (cpumask_test_cpu(self, cpus))
		give(self, job);
	put_cpu();

	for_each_cpu_and(cpu, cpus, cpu_online_mask)
		answered &= wait_for(cpu, start);
	return answered;
}

static bool is_any_awaited(bool (*is_awaited)(const struct cf_cpu *c))
{
	unsigned int cpu;

	for_each_online_cpu(cpu) {
		if (is_awaited(cf_cpu(cpu)))
			return true;
	}
	return false;
}

/* Spins until no CPU is awaited, or for so long. It looks after the sinks that are guarded. */
void cf_wait_for_cpus(bool (*is_awaited)(const struct cf_cpu *c), unsigned int ms)
{
	u64 start = cf_clock();

	while (is_any_awaited(is_awaited) && cf_clock() - start < cf_ms_to_ticks(ms)) {
		cf_sinks_check();
		cpu_relax();
	}
}

void cf_errands_init(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		struct errand *errand = per_cpu_ptr(&errands, cpu);

		INIT_CSD(&errand->csd, run_errand, errand);
	}
}

void cf_errands_exit(void)
{
	/* A CPU takes its calls in order, so no request of ours outlives this. */
	kick_all_cpus_sync();
}
