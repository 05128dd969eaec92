// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each stream's store for the onset of a stall: a piece of its ring, which is copied while the
 * hardware goes on writing. The piece stays through swaps of the ring, and until the next stall.
 *
 * It is copied in ticks. A step takes one CPU's share, so the CPUs of a sink share the work.
 */
#include <linux/sizes.h>
#include <linux/string.h>

#include "recorder/recorder.h"

/* Less might not decode at all. */
#define MIN_SIZE	SZ_16K

static struct cpuflight_onset_store *stores;
static size_t planned_size;	/* for each CPU */
static const char *shortfall;

/* CPUs that are offline keep their claim to a ring and a spare. */
static u64 onset_room_in_reserved(unsigned int offline)
{
	size_t size = cf_params.buffer_size;
	u64 claimed = nr_cpu_ids * sizeof(*stores) + PAGE_SIZE +
		      2ULL * offline * cf_reserved_mem_cost(size, cf_durable_logs_size(size));

	return cf_reserved_mem_left() - min_t(u64, claimed, cf_reserved_mem_left());
}

static u64 onset_room_in_ram(void)
{
	u64 used = 0;
	unsigned int id;

	for_each_stream_id(id)
		used += cf_stream(id)->buffers[0].ring.size + cf_stream(id)->buffers[1].ring.size;
	return min(cf_memory_limit() - min(used, cf_memory_limit()), cf_memory_to_spare());
}

/* Returns whether the stores are to be in reserved RAM, where a reset spares them. */
static bool onset_plan(void)
{
	size_t wanted = cf_params.buffer_size / CF_ONSET_SHARE, share;
	unsigned int cpu, present = 0, online = 0;
	bool in_reserved;

	for_each_cpu_and(cpu, &cf_params.cpus, cpu_present_mask) {
		present++;
		online += cpu_online(cpu);
	}
	share = onset_room_in_reserved(present - online) / max(present, 1U);
	in_reserved = share >= wanted + PAGE_SIZE;
	if (!in_reserved)
		share = onset_room_in_ram() / max(online, 1U);

	planned_size = round_down(min(wanted, share), SZ_1K);
	if (planned_size < wanted)
		shortfall = "memory is short";
	else if (cf_has_reserved_mem() && !in_reserved)
		shortfall = "reserved RAM has no room for it";
	return in_reserved;
}

/**
 * cf_onset_alloc() - give a stream its store, if it has none and there is the memory
 * @stream: one that has its rings
 *
 * Context: Module loading, or under cf_recorder_lock().
 */
void cf_onset_alloc(struct cf_stream *stream)
{
	size_t size = planned_size * (stream->buffers[0].ring.size / cf_params.buffer_size);
	bool in_reserved = cf_is_reserved_mem(stores);
	struct cf_onset *onset = &stream->onset;
	void *bytes = NULL;

	if (!stores || onset->capacity)
		return;
	if (in_reserved || size <= cf_memory_to_spare())
		bytes = cf_records_alloc(size, in_reserved);
	if (!bytes) {
		shortfall = "memory is short";
		return;
	}

	onset->store = &stores[stream->desc->id];
	cf_table_publish(&onset->store->bytes, bytes, size, 1);
	smp_store_release(&onset->capacity, size);	/* after the store */
}

/**
 * cf_onsets_init() - allocate the stores of the streams that there are, or do without
 *
 * Context: Module loading, once the online CPUs have their rings and spares.
 */
void cf_onsets_init(void)
{
	unsigned int id;
	bool in_reserved;

	if (!cf_params.onset)
		return;
	in_reserved = onset_plan();
	if (planned_size >= MIN_SIZE)
		stores = cf_records_alloc(nr_cpu_ids * sizeof(*stores), in_reserved);
	if (!stores) {
		shortfall = "memory is short";
		return;
	}

	cf_table_publish(&cf_anchor.onsets, stores, nr_cpu_ids, sizeof(*stores));
	for_each_stream_id(id) {
		if (cf_stream(id)->allocated)
			cf_onset_alloc(cf_stream(id));
	}
}

/**
 * cf_onsets_exit() - undo cf_onsets_init() and each cf_onset_alloc()
 *
 * Context: Unloading, or a load that fails.
 */
void cf_onsets_exit(void)
{
	unsigned int id;

	if (!stores)
		return;
	cf_table_withdraw(&cf_anchor.onsets);
	for_each_stream_id(id) {
		cf_stream(id)->onset.capacity = 0;
		cf_records_free((void *)stores[id].bytes.address);
	}
	cf_records_free(stores);
}

/**
 * cf_onsets_shortfall() - say why a store is small, missing, or outside reserved RAM
 *
 * Context: Any.
 * Return: The text for the status file, or NULL if none is.
 */
const char *cf_onsets_shortfall(void)
{
	return shortfall;
}

static bool onset_lasts_at(const struct cpuflight_onset *onset, u64 time)
{
	return onset->kept && onset->kept <= time && (!onset->ended || onset->ended > time);
}

/* An incident that is still in the taken set may borrow the bytes. */
static bool onset_is_needed(const struct cpuflight_onset *onset)
{
	return onset_lasts_at(onset, U64_MAX) ||
	       (cf_spares_state() != CF_SPARES_READY &&
		onset_lasts_at(onset, READ_ONCE(cf_taken.trigger.time)));
}

static size_t onset_step_size(void)
{
	return cf_params.buffer_size / CF_ONSET_SHARE;
}

/**
 * cf_onset_begin() - begin to copy a piece of a live ring, which cf_onset_step() goes on with
 * @c: the CPU that has stalled
 * @swap_sequence: that of its stream, as of when the caller chose the piece
 * @start: the piece's offset in the ring
 * @size: at most the store's capacity
 * @stalled: since when the CPU has made no progress
 *
 * Context: A tick.
 * Return: False if the store is in use. Otherwise the caller calls cf_onset_end() in the end.
 */
bool cf_onset_begin(const struct cf_cpu *c, unsigned int swap_sequence, size_t start, size_t size,
		    u64 stalled)
{
	struct cf_onset *onset = &c->stream->onset;
	struct cpuflight_onset *record = &onset->store->onset;
	int steps = DIV_ROUND_UP(size, onset_step_size());

	if (xchg(&onset->is_copying, true))
		return false;
	/* Even one that could not be copied is its CPU's until that goes on. */
	if (onset_is_needed(record) || (record->stalled && !READ_ONCE(record->ended))) {
		WRITE_ONCE(onset->is_copying, false);
		return false;
	}

	smp_store_mb(record->kept, 0);	/* before the bytes change */
	*record = (struct cpuflight_onset) { c->desc->stream, c->cpu, cf_epoch, stalled };
	onset->store->size = size;
	onset->buffer = READ_ONCE(c->stream->live);
	onset->swap_sequence = swap_sequence;
	onset->start = start;
	onset->size = size;
	atomic_set(&onset->steps_unfinished, steps);
	atomic_set_release(&onset->steps_unclaimed, steps);	/* after all of the above */
	return true;
}

/* Gives the ring's bytes for an @offset in the piece, and returns how many lie together. */
static size_t onset_source(const struct cf_stream *stream, size_t offset, size_t end,
			   const void **bytes)
{
	const struct cf_buffer *buffer = stream->onset.buffer;
	size_t at = (stream->onset.start + offset) % buffer->ring.size;
	size_t size = min(end - offset, buffer->ring.size - at);

	if (cf_backend->sinks)
		cf_backend->sinks->sync_part_for_cpu(stream, buffer, at, size);
	*bytes = buffer->ring.data + at;
	return size;
}

/* The hardware would have come to the oldest bytes first. So many include a timestamp. */
static bool onset_was_overtaken(const struct cf_stream *stream)
{
	const struct cf_onset *onset = &stream->onset;
	size_t end = min_t(size_t, onset->size, 2 * cf_params.sync_period), offset, size;
	const void *copy = (void *)onset->store->bytes.address, *bytes;

	for (offset = 0; offset < end; offset += size) {
		size = onset_source(stream, offset, end, &bytes);
		if (memcmp(copy + offset, bytes, size))
			return true;
	}
	smp_rmb();	/* the bytes, before whether they are still the same ring's */
	return READ_ONCE(stream->swap_sequence) != onset->swap_sequence;
}

/**
 * cf_onset_step() - copy the next part of an onset, if any is left
 * @stream: the stream
 *
 * Context: A tick.
 */
void cf_onset_step(struct cf_stream *stream)
{
	struct cf_onset *onset = &stream->onset;
	int left = atomic_dec_if_positive(&onset->steps_unclaimed);
	size_t offset, end, size;
	const void *bytes;

	if (likely(left < 0))
		return;

	offset = (DIV_ROUND_UP(onset->size, onset_step_size()) - 1 - left) * onset_step_size();
	end = min(offset + onset_step_size(), onset->size);
	for (; offset < end; offset += size) {
		size = onset_source(stream, offset, end, &bytes);
		memcpy((void *)onset->store->bytes.address + offset, bytes, size);
	}
	if (!atomic_dec_and_test(&onset->steps_unfinished))
		return;

	if (!onset_was_overtaken(stream))
		smp_store_release(&onset->store->onset.kept, cf_clock()); /* after the bytes */
	smp_store_release(&onset->is_copying, false);	/* after that */
}

/**
 * cf_onset_end() - note that a stall is over, so that another can have the store
 * @stream: the stream
 *
 * Context: A tick.
 */
void cf_onset_end(struct cf_stream *stream)
{
	WRITE_ONCE(stream->onset.store->onset.ended, cf_clock());
}

/**
 * cf_onset_at() - find the onset of a stall that lasts at some time
 * @stream: the stream
 * @time: when a recording ends, or U64_MAX for now
 * @onset: gets its record
 *
 * Context: Any.
 * Return: Its bytes, which are none if there is no such stall. See cf_onset_is_still().
 */
struct cf_span cf_onset_at(const struct cf_stream *stream, u64 time, struct cpuflight_onset *onset)
{
	const struct cpuflight_onset_store *store;
	u64 kept;

	/* Each pairs with the release that sets it. */
	if (!smp_load_acquire(&stream->onset.capacity))
		return (struct cf_span) {};
	store = stream->onset.store;
	kept = smp_load_acquire(&store->onset.kept);	/* likewise */

	*onset = store->onset;
	onset->kept = kept;
	if (!onset_lasts_at(onset, time))
		return (struct cf_span) {};
	return cf_array_span((void *)store->bytes.address, READ_ONCE(store->size), 1, 0);
}

/**
 * cf_onset_is_still() - check, after reading an onset, that no later one has taken its place
 * @stream: the stream
 * @onset: from cf_onset_at()
 *
 * Context: Any.
 * Return: Whether what was read is good.
 */
bool cf_onset_is_still(const struct cf_stream *stream, const struct cpuflight_onset *onset)
{
	smp_rmb();	/* the bytes, before the time that vouches for them */
	return READ_ONCE(stream->onset.store->onset.kept) == onset->kept;
}
