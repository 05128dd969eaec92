// SPDX-License-Identifier: GPL-2.0-only
/*
 * Keeps perf off the hardware, and us off hardware that perf has. Trace PMUs
 * allow one event a CPU, so we hold one that is never enabled.
 */
#include <linux/device.h>
#include <linux/perf_event.h>
#include <linux/slab.h>
#include <linux/wait.h>

#include "recorder/recorder.h"

/*
 * perf may wait for RCU as it frees an event, as it does with PREEMPT_RT, and so for any CPU that
 * is locked up. Each event is therefore left to a worker, which is awaited only so long.
 */
#define RELEASE_TIMEOUT	HZ

struct cf_reservation {
	struct perf_event *event;
	struct work_struct release;
};

static struct workqueue_struct *release_queue;
static atomic_t nr_releasing;
static DECLARE_WAIT_QUEUE_HEAD(all_released);

/* Negative if perf has no driver for the hardware, and so cannot compete. */
static int pmu_type = -1;

static struct perf_event *claim_create_event(u32 type, u64 config, unsigned int cpu)
{
	struct perf_event_attr attr = {
		.type = type,
		.size = sizeof(attr),
		.config = config,
		.disabled = 1,
		.pinned = 1,
	};

	return perf_event_create_kernel_counter(&attr, cpu, NULL, NULL, NULL);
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
	struct perf_event *event;
	struct device *dev;

	event = claim_create_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, raw_smp_processor_id());
	if (IS_ERR(event)) {
		pr_err("cannot record: perf refuses to create an event: %pe\n", event);
		return PTR_ERR(event);
	}

	dev = bus_find_device_by_name(event->pmu->dev->bus, NULL, cf_backend->pmu);
	if (dev) {
		pmu_type = ((struct pmu *)dev_get_drvdata(dev))->type;
		put_device(dev);
	}
	perf_event_release_kernel(event);

	release_queue = alloc_workqueue(KBUILD_MODNAME "_release", WQ_UNBOUND, 0);
	return release_queue ? 0 : cf_no_memory();
}

/**
 * cf_claim_exit() - undo cf_claim_init(), and wait until perf has freed all of our events
 *
 * Context: Unloading, or a load that fails.
 */
void cf_claim_exit(void)
{
	destroy_workqueue(release_queue);
}

static void claim_release_fn(struct work_struct *work)
{
	struct cf_reservation *reservation = container_of(work, struct cf_reservation, release);

	perf_event_release_kernel(reservation->event);
	kfree(reservation);
	if (atomic_dec_and_test(&nr_releasing))
		wake_up_all(&all_released);
}

static int claim_reserve(struct cf_cpu *c)
{
	struct cf_reservation *reservation = kzalloc(sizeof(*reservation), CF_GFP);
	struct perf_event *event = reservation ? claim_create_event(pmu_type, 0, c->cpu) :
						 ERR_PTR(-ENOMEM);

	if (!IS_ERR(event)) {
		reservation->event = event;
		INIT_WORK(&reservation->release, claim_release_fn);
		c->reservation = reservation;
		return 0;
	}

	kfree(reservation);
	if (event == ERR_PTR(-EBUSY))
		return cf_cpu_set_error(c, -EBUSY,
					"perf is using the trace hardware%s (stop it first)",
					cf_backend->pmu_conflicts ?: "");
	return cf_cpu_set_error(c, PTR_ERR(event), "perf will not reserve the trace hardware");
}

static void claim_unreserve(struct cf_cpu *c)
{
	if (!c->reservation)
		return;
	atomic_inc(&nr_releasing);
	queue_work(release_queue, &c->reservation->release);
	c->reservation = NULL;
}

/**
 * cf_claim_wait_for_perf() - wait until perf can have what has been released, but not for long
 *
 * Context: Process context.
 */
void cf_claim_wait_for_perf(void)
{
	wait_event_timeout(all_released, !atomic_read(&nr_releasing), RELEASE_TIMEOUT);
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
		cf_claim_wait_for_perf();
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
 * Call cf_claim_wait_for_perf() after the last CPU.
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
