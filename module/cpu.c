// SPDX-License-Identifier: GPL-2.0-only
/* One CPU's recorder: its memory, and starting and stopping its hardware. */
#include <linux/smp.h>
#include <linux/topology.h>

#include "cpuflight.h"

DEFINE_PER_CPU(struct cf_cpu, cf_cpus);

static void describe_here(void *result)
{
	*(int *)result = cf_backend.describe(this_cpu_ptr(&cf_cpus));
}

int cf_cpu_allocate(struct cf_cpu *c)
{
	int err = -ENODEV;

	smp_call_function_single(c->cpu, describe_here, &err, true);
	if (err)
		return err;

	if (cf_ring_alloc(&c->ring, cf_params.buffer_size, cpu_to_mem(c->cpu)) ||
	    cf_switches_alloc(c) || cf_backend.allocate(c)) {
		cf_cpu_free(c);
		return cf_cpu_fail(c, -ENOMEM, "out of memory (try a smaller buffer_size)");
	}

	c->stream->ring_size = c->ring.size;
	cf_table_publish(&c->ring_desc->segments, c->ring.segments, c->ring.nr_segments,
			 sizeof(*c->ring.segments));
	/* A reader of memory looks no further while the stream is unused. */
	smp_store_release(&c->stream->state, CPUFLIGHT_STREAM_STOPPED);
	c->allocated = true;
	return 0;
}

void cf_cpu_free(struct cf_cpu *c)
{
	c->allocated = false;
	/* As above, before the memory goes. */
	smp_store_mb(c->stream->state, CPUFLIGHT_STREAM_UNUSED);
	cf_backend.free(c);
	cf_switches_free(c);
	cf_ring_free(&c->ring);
}

size_t cf_cpu_memory(const struct cf_cpu *c)
{
	return c->ring.size + c->ring.size / PAGE_SIZE * sizeof(*c->ring.segments) +
	       c->switch_log->slots.count * sizeof(*c->switches);
}

/*
 * Starts the calling CPU, with interrupts off. A freeze can still arrive, by
 * NMI, between any two of these lines.
 */
int cf_cpu_start(void)
{
	struct cf_cpu *c = this_cpu_ptr(&cf_cpus);
	int err;

	if (!c->reserved || c->stream->state != CPUFLIGHT_STREAM_STOPPED ||
	    cf_state() != CPUFLIGHT_STATE_RUNNING)
		return 0;

	err = cf_backend.prepare(c);
	if (err)
		return err;
	cf_switches_note_pause(c);
	c->problem = NULL;

	/*
	 * The stream is marked before the hardware runs, so that no dump has a
	 * stale head that looks valid, and a freeze sees it or we see the freeze.
	 */
	smp_store_mb(c->stream->state, CPUFLIGHT_STREAM_RUNNING);
	err = cf_backend.start(c);
	if (err) {
		WRITE_ONCE(c->stream->state, CPUFLIGHT_STREAM_STOPPED);
		return err;
	}

	/* A freeze just before the hardware started has marked it stopped, wrongly. */
	if (!cf_cpu_running(c) || cf_frozen()) {
		WRITE_ONCE(c->stream->state, CPUFLIGHT_STREAM_RUNNING);
		cf_cpu_stop(READ_ONCE(cf_trigger.cause));
	}
	return 0;
}

/* Stops the calling CPU, with interrupts off. Safe in an NMI, also one that interrupts it. */
void cf_cpu_stop(enum cpuflight_cause cause)
{
	struct cf_cpu *c = this_cpu_ptr(&cf_cpus);
	int err;

	if (!cf_cpu_running(c))
		return;

	err = cf_backend.stop(c, &c->ring_desc->head);
	c->desc->stop_cause = cause;
	c->desc->stop_time = cf_clock();
	cf_describe_thread(&c->desc->stop_thread, current);
	/* The state vouches for the head and for all of the above. */
	smp_store_release(&c->stream->state,
			  err ? CPUFLIGHT_STREAM_LOST : CPUFLIGHT_STREAM_STOPPED);
}
