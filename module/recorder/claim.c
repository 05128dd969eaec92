// SPDX-License-Identifier: GPL-2.0-only
/*
 * Keeps perf off the hardware, and us off hardware that perf has. Trace PMUs
 * allow one event a CPU, so we hold one that is never enabled.
 */
#include <linux/device.h>
#include <linux/perf_event.h>

#include "recorder/recorder.h"

/* Negative if perf has no driver for the hardware, and so cannot compete. */
static int pmu_type = -1;

static struct cf_held_event *claim_hold_event(u32 type, u64 config, unsigned int cpu)
{
	struct perf_event_attr attr = { .type = type, .config = config, .disabled = 1 };

	return cf_perf_hold(&attr, cpu);
}

/**
 * cf_claim_init() - find perf's PMU for the same hardware, if there is one
 *
 * A PMU's type is given out at boot. Its bus is not exported, but any event leads there.
 *
 * Context: Module loading.
 * Return: 0 or a negative errno, which it has logged.
 */
int cf_claim_init(void)
{
	struct cf_held_event *held;
	struct device *dev;

	held = claim_hold_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, raw_smp_processor_id());
	if (IS_ERR(held)) {
		pr_err("cannot record: perf refuses to create an event: %pe\n", held);
		return PTR_ERR(held);
	}

	dev = bus_find_device_by_name(held->event->pmu->dev->bus, NULL, cf_backend->pmu);
	if (dev) {
		pmu_type = ((struct pmu *)dev_get_drvdata(dev))->type;
		put_device(dev);
	}
	cf_perf_drop(held);
	return 0;
}

static int claim_reserve(struct cf_cpu *c)
{
	struct cf_held_event *held = claim_hold_event(pmu_type, 0, c->cpu);

	if (!IS_ERR(held)) {
		c->reservation = held;
		return 0;
	}

	if (held == ERR_PTR(-EBUSY))
		return cf_cpu_set_error(c, -EBUSY,
					"perf is using the trace hardware%s (stop it first)",
					cf_backend->pmu_conflicts ?: "");
	return cf_cpu_set_error(c, PTR_ERR(held), "perf will not reserve the trace hardware");
}

static void claim_unreserve(struct cf_cpu *c)
{
	cf_perf_drop(c->reservation);
	c->reservation = NULL;
}

static int claim_backend(struct cf_cpu *c)
{
	int err = cf_backend->claim ? cf_backend->claim(c) : 0;

	if (err)
		return err;
	WRITE_ONCE(c->has_claim, true);
	err = cf_cpu_call(c, cf_backend->claim_local);
	if (err)
		cf_cpu_release_shared(c);
	WRITE_ONCE(c->has_local_claim, !err);
	return err;
}

/**
 * cf_cpu_claim() - take a CPU's trace hardware, and keep perf off it
 * @c: the CPU
 *
 * Context: Under cf_recorder_lock().
 * Return: 0 or a negative errno, with the CPU's error set.
 */
int cf_cpu_claim(struct cf_cpu *c)
{
	int err;

	lockdep_assert_held(&cf_recorder_mutex);
	if (c->claimed)
		return 0;

	err = pmu_type >= 0 ? claim_reserve(c) : 0;
	if (err)
		return err;
	err = claim_backend(c);
	if (err) {
		claim_unreserve(c);
		cf_perf_wait();
		return err;
	}

	c->claimed = true;
	return 0;
}

/**
 * cf_cpu_release_shared() - give up what a CPU has claimed besides its own hardware
 * @c: the CPU
 *
 * Context: Any but an NMI. It does not sleep.
 */
void cf_cpu_release_shared(struct cf_cpu *c)
{
	if (xchg(&c->has_claim, false) && cf_backend->release)
		cf_backend->release(c);
}

/**
 * cf_cpu_release() - undo cf_cpu_claim(), for a CPU that is stopped
 * @c: the CPU
 *
 * The registers are put back before perf can come: it skips writes that it thinks needless.
 * Call cf_perf_wait() after the last CPU.
 *
 * Context: Under cf_recorder_lock().
 */
void cf_cpu_release(struct cf_cpu *c)
{
	lockdep_assert_held(&cf_recorder_mutex);
	if (xchg(&c->has_local_claim, false))
		cf_cpu_call(c, cf_backend->release_local);
	cf_cpu_release_shared(c);
	claim_unreserve(c);
	c->claimed = false;
	c->start_error = 0;
	c->error_is_logged = false;
}
