// SPDX-License-Identifier: GPL-2.0-only
/* Puts a set's rings and logs, and the log of changes, into a capture. */
#include "events/events.h"

const struct cpuflight_log *cf_log_of(const struct cf_set *set, unsigned int cpu)
{
	return READ_ONCE(set->logs[cpu].log.slots.count) ? &set->logs[cpu].log :
							   &cf_live.logs[cpu].log;
}

/* A capture has all the CPUs of a stream or none, and the first stands for it. */
bool cf_leads_stream(const struct cf_cpu *c)
{
	return c->stream && c->stream->allocated && c->cpu == cpumask_first(&c->stream->cpus);
}

/* Only a crash cannot wait for a CPU's answer or copy. Any other that is missing came later. */
static bool has_cpu(const struct cf_set *set, const struct cf_cpu *c, const struct cf_blob *blob)
{
	return c->allocated && (set->cpus[c->cpu].protocol || blob->is_atomic);
}

static size_t bound(const struct cf_cpu *c, size_t trace_size, size_t log_size)
{
	size_t size = CPUFLIGHT_CHUNK_LENGTH(sizeof(*c->desc)) + cf_span_bound(log_size);

	if (cf_leads_stream(c))
		size += CPUFLIGHT_CHUNK_LENGTH(sizeof(*c->stream->desc)) +
			cf_span_bound(trace_size);
	return size;
}

/* The most that the CPU's part of any capture takes */
size_t cf_cpu_bound(const struct cf_cpu *c)
{
	if (!c->stream)
		return 0;
	return bound(c, c->stream->buffers[0].ring.size, cf_switches_size(cf_params.buffer_size));
}

/* The same for cf_put_set(), as far as its rings and logs are filled. They are not live. */
size_t cf_set_bound(const struct cf_set *set)
{
	size_t size = CF_PREAMBLE_SIZE;
	unsigned int cpu;

	for_each_cpu(cpu, &cf_params.cpus) {
		const struct cf_cpu *c = cf_cpu(cpu);
		struct cf_trace trace = {};

		if (!c->allocated)
			continue;
		if (cf_leads_stream(c) && set->streams[c->desc->stream].state)
			trace = cf_trace_of(set, c->desc->stream);
		size += bound(c, trace.earlier.count + trace.newer.count,
			      cf_log_span(cf_log_of(set, cpu)).count * sizeof(*c->switches));
	}
	return size;
}

/* If the log goes on, it may overtake us. We then try again without its oldest records. */
static void put_switches(struct cf_blob *blob, unsigned int cpu, struct cpuflight_log log)
{
	const struct cpuflight_log *live = cf_cpu(cpu)->switch_log;
	struct cf_span span = cf_log_span(&log);
	size_t size = blob->size;
	u64 written;

	while (span.count) {
		cf_put_span(blob, CPUFLIGHT_CHUNK_SWITCHES, cpu, span);
		smp_rmb();	/* the records, before how many there are by now */
		written = READ_ONCE(live->written);
		if (live->slots.address != log.slots.address ||
		    written < span.first + span.nr_slots)
			return;
		blob->size = size;
		cf_span_keep_newest(&span, span.count - min_t(u64, span.count,
							      2 * (written - log.written)));
	}
	if (span.first)
		cf_put_chunk(blob, (struct cpuflight_chunk) {
			.type = CPUFLIGHT_CHUNK_SWITCHES, .id = cpu, .first = span.first,
		}, "");
}

/* With its CPUs */
void cf_put_stream(struct cf_blob *blob, const struct cf_set *set, const struct cf_stream *stream)
{
	struct cf_trace trace = cf_trace_of(set, stream->desc->id);
	unsigned int cpu;

	cf_put_record(blob, CPUFLIGHT_CHUNK_STREAM, &trace.desc, sizeof(trace.desc));
	cf_put_span(blob, CPUFLIGHT_CHUNK_TRACE, trace.desc.id, trace.earlier);
	cf_put_span(blob, CPUFLIGHT_CHUNK_TRACE, trace.desc.id, trace.newer);
	for_each_cpu(cpu, &stream->cpus) {
		const struct cf_cpu *c = cf_cpu(cpu);
		const struct cpuflight_cpu *desc = &set->cpus[cpu];

		if (!has_cpu(set, c, blob))
			continue;
		cf_put_record(blob, CPUFLIGHT_CHUNK_CPU, desc->protocol ? desc : c->desc,
			      sizeof(*desc));
		put_switches(blob, cpu, *cf_log_of(set, cpu));
	}
}

/* It begins the blob anew, and leaves out only the changes. */
void cf_put_set(struct cf_blob *blob, const struct cf_set *set)
{
	unsigned int cpu;

	cf_put_preamble(blob, &cf_system, &set->trigger);
	for_each_cpu(cpu, &cf_params.cpus) {
		const struct cf_cpu *c = cf_cpu(cpu);

		if (cf_leads_stream(c) && (set->streams[c->desc->stream].state || blob->is_atomic))
			cf_put_stream(blob, set, c->stream);
	}
}

size_t cf_changes_bound(u64 newest)
{
	size_t size = cf_span_bound(min_t(u64, newest, cf_anchor.changes.slots.count) *
				    sizeof(struct cpuflight_change)) + CF_POSTAMBLE_SIZE;

	if (newest == CF_ALL_CHANGES)
		size += CPUFLIGHT_CHUNK_LENGTH(CF_MAX_FORGOTTEN *
					       sizeof(struct cpuflight_forgotten));
	return size;
}

/* The @newest, and the capture's end. The log goes on. If it overtakes us, the numbers leap. */
void cf_put_changes(struct cf_blob *blob, u64 newest)
{
	struct cpuflight_chunk chunk = {
		.type = CPUFLIGHT_CHUNK_CHANGES, .record_size = sizeof(struct cpuflight_change),
	};
	u64 end = READ_ONCE(cf_anchor.changes.written);
	u64 first = end - min(end, newest), next = first;
	const void *records;
	struct cf_span span;
	bool has_lost;

	while (next < end) {
		raw_spin_lock_irq(&cf_changes_lock);
		span = cf_log_span(&cf_anchor.changes);
		span.first = clamp(span.first, next, end);
		span.start = span.first % span.nr_slots;
		span.count = end - span.first;
		chunk.first = span.first;
		chunk.count = cf_span_take(&span, CPUFLIGHT_CHUNK_MAX, &records);
		cf_put_chunk(blob, chunk, records);
		raw_spin_unlock_irq(&cf_changes_lock);
		next = span.first;
		cond_resched();
	}

	raw_spin_lock_irq(&cf_changes_lock);
	has_lost = first || cf_log_span(&cf_anchor.changes).first;
	cf_put_postamble(blob, has_lost ? &cf_areas : NULL,
			 has_lost && newest == CF_ALL_CHANGES ? &cf_anchor.forgotten : NULL);
	raw_spin_unlock_irq(&cf_changes_lock);
}

/* The same with no lock, whose holder may have been stopped with the areas in disorder. */
void cf_put_changes_in_crash(struct cf_blob *blob, u64 newest)
{
	struct cf_span changes = cf_log_span(&cf_anchor.changes);

	cf_span_keep_newest(&changes, newest);
	cf_put_span(blob, CPUFLIGHT_CHUNK_CHANGES, 0, changes);
	cf_put_postamble(blob, changes.first && !raw_spin_is_locked(&cf_changes_lock) ?
			       &cf_areas : NULL, NULL);
}
