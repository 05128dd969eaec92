// SPDX-License-Identifier: GPL-2.0-only
/* Puts a set's rings and logs, or their ends, and the log of changes into a capture. */
#include "events/events.h"

/* A shared ring is cut between two of CoreSight's frames. */
#define FRAME_BYTES	16

/* What an excerpt has of one stream */
struct part {
	struct cf_trace trace;
	size_t per_cpu;		/* each CPU's share, which also limits its logs */
	size_t of_onset;	/* the most bytes of that */
};

/**
 * cf_log_of() - find a CPU's log in a set, or else in the live set
 * @set: the live set or the taken one
 * @cpu: the CPU's number
 * @kind: of log
 *
 * Context: Any.
 * Return: The log's record.
 */
const struct cpuflight_cpu_log *cf_log_of(const struct cf_set *set, unsigned int cpu,
					  enum cpuflight_log_kind kind)
{
	const struct cpuflight_cpu_log *log = &set->logs[cpu].of[kind];

	return READ_ONCE(log->log.slots.count) ? log : &cf_live.logs[cpu].of[kind];
}

/**
 * cf_leads_stream() - check whether a CPU stands for its stream
 * @c: the CPU
 *
 * A capture has all the CPUs of a stream or none.
 *
 * Context: Any.
 * Return: True for the first CPU of a stream that has a ring.
 */
bool cf_leads_stream(const struct cf_cpu *c)
{
	return c->stream && c->stream->allocated && c->cpu == cpumask_first(&c->stream->cpus);
}

/**
 * cf_set_has_event() - check whether a set's trace goes up to an event
 * @set: the taken set, or the live one while it is frozen
 * @trigger: describes the event
 *
 * Context: Any.
 * Return: False if the event came after its CPU had left that ring.
 */
bool cf_set_has_event(const struct cf_set *set, const struct cpuflight_trigger *trigger)
{
	const struct cpuflight_cpu *desc = &set->cpus[trigger->cpu];

	return trigger->time <= max(set->trigger.time, desc->protocol ? desc->stop_time : 0);
}

/* A detector's own CPU has no part in the trouble that it names. */
static bool capture_accuses(const struct cpuflight_trigger *trigger, unsigned int cpu)
{
	unsigned int i;

	for (i = 0; i < trigger->nr_accused_cpus; i++) {
		if (trigger->accused_cpus[i] == cpu)
			return true;
	}
	if (trigger->accused.pid)
		return cpu == trigger->last_cpu;
	return !trigger->nr_accused_cpus && cpu == trigger->cpu;
}

/*
 * Returns false if the stream is left out. Nobody knows where a ring ends that was never stopped,
 * so a piece of one is of use only from a CPU that is stuck.
 */
static bool capture_cut(struct cf_excerpt excerpt, const struct cf_stream *stream,
			struct part *part)
{
	struct cf_trace *trace = &part->trace;
	bool is_accused = false;
	size_t limit = 0;
	unsigned int cpu;

	for_each_cpu(cpu, &stream->cpus) {
		is_accused |= capture_accuses(excerpt.trigger, cpu);
		limit += capture_accuses(excerpt.trigger, cpu) ? excerpt.of_accused :
								 excerpt.of_others;
	}
	part->per_cpu = limit / cpumask_weight(&stream->cpus);
	part->of_onset = is_accused || limit >= stream->onset.capacity ?
			 round_down(limit, FRAME_BYTES) : 0;
	if (!limit)
		return false;

	*trace = cf_trace_of(excerpt.set, stream->desc->id);
	if (trace->earlier.count + trace->newer.count <= limit)
		return true;
	limit = round_down(limit, FRAME_BYTES);
	cf_span_keep_newest(&trace->newer, limit);
	cf_span_keep_newest(&trace->earlier, limit - trace->newer.count);
	trace->earlier.first = 0;
	trace->newer.first = trace->earlier.count;
	return is_accused || trace->desc.state == CPUFLIGHT_STREAM_STOPPED;
}

static struct cf_span capture_cut_log(const struct cpuflight_cpu_log *desc,
				      enum cpuflight_log_kind kind, size_t per_cpu)
{
	struct cf_span span = cf_cpu_log_span(desc);

	cf_span_keep_newest(&span, cf_log_records(kind, per_cpu));
	return span;
}

/* Only a crash cannot wait for a CPU's answer or copy. Any other that is missing came later. */
static bool capture_has_cpu(const struct cf_set *set, const struct cf_cpu *c,
			    const struct cf_capbuf *buf)
{
	return c->allocated && (set->cpus[c->cpu].protocol || buf->is_atomic);
}

/**
 * cf_cpu_bound() - find the most that a CPU's part of any capture takes
 * @c: the CPU
 *
 * Context: Any.
 * Return: The size in bytes.
 */
size_t cf_cpu_bound(const struct cf_cpu *c)
{
	size_t size = CPUFLIGHT_CHUNK_LENGTH(sizeof(*c->desc)) +
		      cf_logs_bound(cf_params.buffer_size);

	if (cf_leads_stream(c))
		size += CPUFLIGHT_CHUNK_LENGTH(sizeof(*c->stream->desc)) +
			cf_span_bound(c->stream->buffers[0].ring.size) +
			cf_onset_bound(c->stream->onset.capacity);
	return c->stream ? size : 0;
}

/* A snapshot has no trigger in the live set, and ends now. */
static u64 capture_end_time(const struct cf_set *set)
{
	return set == &cf_live && !cf_frozen() ? U64_MAX : set->trigger.time;
}

/* One that is still being copied may turn out to have been kept in time. */
static size_t capture_onset_size(const struct cf_set *set, const struct cf_stream *stream)
{
	struct cpuflight_onset onset;

	/* Pairs with the release in cf_onset_step(). */
	if (smp_load_acquire(&stream->onset.is_copying))
		return stream->onset.capacity;
	return cf_onset_at(stream, capture_end_time(set), &onset).count;
}

static size_t capture_part_bound(const struct cf_set *set, const struct cf_stream *stream,
				 const struct part *part)
{
	size_t size = CPUFLIGHT_CHUNK_LENGTH(sizeof(struct cpuflight_stream)) +
		      cf_span_bound(part->trace.earlier.count + part->trace.newer.count) +
		      cf_onset_bound(min(capture_onset_size(set, stream), part->of_onset));
	unsigned int cpu, kind;

	for_each_cpu(cpu, &stream->cpus) {
		if (!cf_cpu(cpu)->allocated)
			continue;
		size += CPUFLIGHT_CHUNK_LENGTH(sizeof(struct cpuflight_cpu));
		for_each_log_kind(kind) {
			struct cf_span span = capture_cut_log(cf_log_of(set, cpu, kind), kind,
							      part->per_cpu);

			size += cf_span_bound(span.count * span.record_size);
		}
	}
	return size;
}

/**
 * cf_excerpt_bound() - find the most that cf_write_excerpt() writes
 * @excerpt: of a set whose rings and logs are not being written
 *
 * Context: Under cf_spares_lock().
 * Return: The size in bytes.
 */
size_t cf_excerpt_bound(struct cf_excerpt excerpt)
{
	size_t size = CF_PREAMBLE_SIZE;
	struct part part;
	unsigned int cpu;

	for_each_cpu(cpu, &cf_params.cpus) {
		const struct cf_cpu *c = cf_cpu(cpu);

		if (cf_leads_stream(c) && excerpt.set->streams[c->desc->stream].state &&
		    capture_cut(excerpt, c->stream, &part))
			size += capture_part_bound(excerpt.set, c->stream, &part);
	}
	return size;
}

/* If the log goes on, it may overtake us. We then try again without its oldest records. */
static void capture_write_log(struct cf_capbuf *buf, const struct cf_set *set, unsigned int cpu,
			      enum cpuflight_log_kind kind, size_t per_cpu)
{
	const struct cpuflight_cpu_log *live = &cf_live.logs[cpu].of[kind];
	const struct cpuflight_cpu_log desc = *cf_log_of(set, cpu, kind);
	struct cf_span span = capture_cut_log(&desc, kind, per_cpu);
	u16 type = cf_log_types[kind].chunk_type;
	size_t size = buf->size;
	u64 head;

	while (span.count) {
		cf_write_span(buf, type, cpu, span);
		smp_rmb();	/* the records, before how many there are by now */
		head = cf_log_head(live);
		if (live->log.slots.address != desc.log.slots.address ||
		    head <= span.first + span.nr_slots)
			return;
		buf->size = size;
		cf_span_keep_newest(&span, span.count - min_t(u64, span.count,
							      2 * (head - cf_log_head(&desc))));
	}
	if (span.first)
		cf_write_chunk(buf, (struct cpuflight_chunk) {
			.type = type, .id = cpu, .first = span.first,
		}, "");
}

/**
 * cf_write_onset() - add to a capture the onset of a stall, if there is one
 * @buf: the capture buffer, which has just got the stream and its CPUs
 * @stream: the stream
 * @time: as for cf_onset_at()
 * @limit: the most bytes to take of it
 *
 * Context: Process context, unless the buffer is marked as atomic.
 */
void cf_write_onset(struct cf_capbuf *buf, const struct cf_stream *stream, u64 time, size_t limit)
{
	struct cpuflight_onset onset;
	struct cf_span bytes = cf_onset_at(stream, time, &onset);
	size_t size = buf->size;

	bytes.count = min(bytes.count, limit);
	if (!bytes.count)
		return;
	cf_write_record(buf, CPUFLIGHT_CHUNK_ONSET, &onset, sizeof(onset));
	cf_write_span(buf, CPUFLIGHT_CHUNK_ONSET_TRACE, onset.stream, bytes);
	/* One that is borrowed has a checksum that would tell. */
	if (!buf->extents && !cf_onset_is_still(stream, &onset))
		buf->size = size;
}

static void capture_write_part(struct cf_capbuf *buf, struct cf_excerpt excerpt,
			       const struct cf_stream *stream)
{
	const struct cf_set *set = excerpt.set;
	unsigned int cpu, kind, id = stream->desc->id;
	struct part part;

	if (!capture_cut(excerpt, stream, &part))
		return;
	cf_write_record(buf, CPUFLIGHT_CHUNK_STREAM, &part.trace.desc, sizeof(part.trace.desc));
	cf_write_span(buf, CPUFLIGHT_CHUNK_TRACE, id, part.trace.earlier);
	cf_write_span(buf, CPUFLIGHT_CHUNK_TRACE, id, part.trace.newer);
	for_each_cpu(cpu, &stream->cpus) {
		const struct cf_cpu *c = cf_cpu(cpu);
		const struct cpuflight_cpu *desc = &set->cpus[cpu];

		if (!capture_has_cpu(set, c, buf))
			continue;
		cf_write_cpu(buf, desc->protocol ? desc : c->desc, sizeof(*desc));
		for_each_log_kind(kind)
			capture_write_log(buf, set, cpu, kind, part.per_cpu);
	}
	cf_write_onset(buf, stream, capture_end_time(set), part.of_onset);
}

/**
 * cf_write_stream() - add a stream to a capture, with its CPUs and their logs
 * @buf: the capture buffer
 * @set: the live set or the taken one
 * @stream: the stream
 *
 * Context: Process context, unless the buffer is marked as atomic.
 */
void cf_write_stream(struct cf_capbuf *buf, const struct cf_set *set,
		     const struct cf_stream *stream)
{
	capture_write_part(buf, cf_whole_set(set, &set->trigger), stream);
}

/**
 * cf_write_excerpt() - begin a capture anew, and add all but the changes
 * @buf: the capture buffer
 * @excerpt: of the live set or the taken one
 *
 * Context: Process context, unless the buffer is marked as atomic.
 */
void cf_write_excerpt(struct cf_capbuf *buf, struct cf_excerpt excerpt)
{
	unsigned int cpu;

	cf_write_preamble(buf, &cf_system, excerpt.trigger);
	for_each_cpu(cpu, &cf_params.cpus) {
		const struct cf_cpu *c = cf_cpu(cpu);

		if (cf_leads_stream(c) &&
		    (excerpt.set->streams[c->desc->stream].state || buf->is_atomic))
			capture_write_part(buf, excerpt, c->stream);
	}
}

/**
 * cf_changes_bound() - find the most that cf_write_changes() writes
 * @newest: how many of the changes, or CF_ALL_CHANGES
 *
 * Context: Any.
 * Return: The size in bytes.
 */
size_t cf_changes_bound(u64 newest)
{
	size_t size = cf_span_bound(min_t(u64, newest, cf_anchor.changes.slots.count) *
				    sizeof(struct cpuflight_change)) + CF_POSTAMBLE_SIZE;

	if (newest == CF_ALL_CHANGES)
		size += CPUFLIGHT_CHUNK_LENGTH(CF_MAX_FORGOTTEN *
					       sizeof(struct cpuflight_forgotten));
	return size;
}

/**
 * cf_write_changes() - add the log of changes to a capture
 * @buf: the capture buffer
 * @newest: how many of the changes, or CF_ALL_CHANGES
 *
 * The log goes on meanwhile. If it overtakes us, the numbers of the records leap.
 *
 * Context: Process context.
 */
void cf_write_changes(struct cf_capbuf *buf, u64 newest)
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
		raw_spin_lock_irq(&cf_text_lock);
		span = cf_log_span(&cf_anchor.changes);
		span.first = clamp(span.first, next, end);
		span.start = span.first % span.nr_slots;
		span.count = end - span.first;
		chunk.first = span.first;
		chunk.count = cf_span_consume(&span, CPUFLIGHT_CHUNK_MAX, &records);
		cf_write_chunk(buf, chunk, records);
		raw_spin_unlock_irq(&cf_text_lock);
		next = span.first;
		cond_resched();
	}

	raw_spin_lock_irq(&cf_text_lock);
	has_lost = first || cf_log_span(&cf_anchor.changes).first;
	cf_write_ranges(buf, has_lost ? &cf_dirty_ranges : NULL,
			has_lost && newest == CF_ALL_CHANGES ? &cf_anchor.forgotten : NULL);
	raw_spin_unlock_irq(&cf_text_lock);
}

/**
 * cf_write_changes_nolock() - add the log of changes to a capture of a crash
 * @buf: the capture buffer
 * @newest: how many of the changes, or CF_ALL_CHANGES
 *
 * The holder of cf_text_lock may have been stopped with the dirty ranges in disorder.
 *
 * Context: Process context, unless the buffer is marked as atomic.
 */
void cf_write_changes_nolock(struct cf_capbuf *buf, u64 newest)
{
	struct cf_span changes = cf_log_span(&cf_anchor.changes);

	cf_span_keep_newest(&changes, newest);
	cf_write_span(buf, CPUFLIGHT_CHUNK_CHANGES, 0, changes);
	cf_write_ranges(buf, changes.first && !raw_spin_is_locked(&cf_text_lock) ?
			    &cf_dirty_ranges : NULL, NULL);
}
