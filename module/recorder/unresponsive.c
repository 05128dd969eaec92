// SPDX-License-Identifier: GPL-2.0-only
/*
 * A CPU that is offline, is isolated or does not answer does not hand over its ring and its logs.
 * It keeps them, and the event gets copies, in the spares that the CPU has not moved to.
 */
#include <linux/sizes.h>

#include "recorder/recorder.h"

static void unresponsive_copy_span(void *to, struct cf_span span)
{
	const void *records;
	size_t size;

	for (; span.count; to += size) {
		size = cf_span_consume(&span, SZ_1M, &records) * span.record_size;
		memcpy(to, records, size);
		cond_resched();
	}
}

/* Nobody knows where the newest bytes of a ring are that runs, so a small spare gets any part. */
static void unresponsive_copy_ring(struct cf_stream *stream, bool is_still)
{
	u32 id = stream->desc->id;
	struct cf_trace trace = cf_trace_of(&cf_live, id);
	const struct cf_ring *live = &stream->live->ring, *spare = &stream->spare->ring;
	struct cf_span span = trace.newer;

	if (!is_still)
		span = cf_array_span(live->data, min(live->size, spare->size), 1, 0);
	cf_span_keep_newest(&span, spare->size);
	unresponsive_copy_span(spare->data, span);
	if (cf_backend->sinks)
		cf_backend->sinks->sync_for_sink(stream, stream->spare);

	cf_taken.rings[id] = (struct cpuflight_ring) { .head = span.count % spare->size };
	cf_table_publish(&cf_taken.rings[id].segments, spare->segments, spare->nr_segments,
			 sizeof(*spare->segments));
	cf_taken.streams[id].id = id;
	cf_taken.streams[id].ring_size = spare->size;
	/* A reader of memory looks no further until this is set. */
	smp_store_release(&cf_taken.streams[id].state,
			  is_still ? trace.desc.state : CPUFLIGHT_STREAM_RUNNING);
}

/* From the oldest record on, so that a CPU which writes after all does not overtake us */
static void unresponsive_copy_log(const struct cf_log *log, struct cpuflight_cpu_log *taken)
{
	struct cf_span span = cf_cpu_log_span(log->desc);
	u32 count = min_t(u32, span.nr_slots, log->spare.count);
	void *slots = (void *)log->spare.address;
	const void *record;

	cf_span_keep_newest(&span, count - 1);
	taken->log.written = span.first + span.count;
	/* The slots that we leave unfilled do not count. */
	taken->head = span.first ? span.first + count : 0;
	while (span.count) {
		void *to = slots + (span.first & (count - 1)) * span.record_size;

		cf_span_consume(&span, span.record_size, &record);
		memcpy(to, record, span.record_size);
	}
	cf_table_publish(&taken->log.slots, slots, count, span.record_size);
}

static void unresponsive_copy_logs(const struct cf_cpu *c)
{
	unsigned int kind;

	for_each_log_kind(kind)
		unresponsive_copy_log(&c->logs[kind], &cf_taken.logs[c->cpu].of[kind]);
}

/**
 * cf_unresponsive_copy() - copy a CPU's own ring and its logs into its spares
 * @c: the CPU
 *
 * Context: Under cf_spares_lock(). The CPU will not start meanwhile.
 */
void cf_unresponsive_copy(struct cf_cpu *c)
{
	/* Pairs with the releases in cpu.c. */
	bool is_still = !smp_load_acquire(&c->busy) && !cf_cpu_running(c);
	struct cpuflight_cpu desc;

	unresponsive_copy_ring(c->stream, is_still);
	unresponsive_copy_logs(c);

	preempt_disable();
	desc = *c->desc;
	if (!READ_ONCE(c->is_spared))
		cf_cpu_mark_unresponsive(c, &desc);
	preempt_enable();
	cf_taken.cpus[c->cpu] = desc;
}

/**
 * cf_unresponsive_copy_shared() - copy what the taken set lacks of the CPUs that share rings
 *
 * A sink's ring is missing only if a freeze got there first, and has stopped it.
 *
 * Context: Under cf_spares_lock().
 */
void cf_unresponsive_copy_shared(void)
{
	unsigned int cpu;

	for_each_cpu(cpu, &cf_params.cpus) {
		struct cf_cpu *c = cf_cpu(cpu);

		if (!c->allocated)
			continue;
		if (cf_taken.streams[c->desc->stream].state == CPUFLIGHT_STREAM_UNUSED)
			unresponsive_copy_ring(c->stream, !READ_ONCE(c->stream->sink_on));
		if (!cf_taken.logs[cpu].of->log.slots.count)
			unresponsive_copy_logs(c);
		if (!cf_taken.cpus[cpu].protocol)
			cf_taken.cpus[cpu] = *c->desc;
	}
}
