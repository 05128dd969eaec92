/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Where a recording lies: rings, logs and their records, in ordinary or in reserved RAM,
 * and the buffers in which captures are built. This layer touches no trace hardware.
 */
#ifndef CPUFLIGHT_MEM_H
#define CPUFLIGHT_MEM_H

#include <linux/mutex.h>
#include <linux/refcount.h>

#include <asm/local64.h>

#include <cpuflight/capture.h>

#include "core/core.h"

/* span.c */

/* @count records of a circular array, from the slot @start on */
struct cf_span {
	const void *slots;
	size_t nr_slots;
	size_t record_size;
	size_t start;
	size_t count;
	u64 first;		/* the number of the record in @start */
};

struct cf_span cf_ring_span(const void *data, size_t size, size_t head, bool is_stopped);
struct cf_span cf_log_span(const struct cpuflight_log *log);
struct cf_span cf_array_span(const void *records, size_t count, size_t record_size, u64 first);
void cf_span_keep_newest(struct cf_span *span, size_t count);
size_t cf_span_consume(struct cf_span *span, size_t limit, const void **records);
struct cf_span cf_cpu_log_span(const struct cpuflight_cpu_log *desc);

/* ring.c */
struct cf_ring {
	void *data;
	size_t size;
	struct cpuflight_segment *segments;
	unsigned int nr_segments;
	bool is_reserved;		/* it lies in reserved RAM */
};

int cf_ring_alloc(struct cf_ring *ring, int node);
int cf_ring_alloc_contiguous(struct cf_ring *ring, int node);
void cf_ring_free(struct cf_ring *ring);

/* log.c */
struct cf_log_type {
	u16 chunk_type;
	u32 record_size;
	u32 trace_per_record;	/* bytes, from a CPU that does little but write such records */
	u32 filtered_per_record;	/* the same under only= */
	u32 console_records;	/* how many of the newest a panic prints */
	bool is_durable;	/* it lies in reserved RAM if its ring does */
};

/* The writers' side of one CPU's log of one kind */
struct cf_log {
	struct cpuflight_cpu_log *desc;	/* in the live set */
	local64_t head;			/* not in @desc: reserved RAM may not allow atomics */
	struct cpuflight_table spare;
};

extern const struct cf_log_type cf_log_types[CPUFLIGHT_NR_LOG_KINDS];

#define for_each_log_kind(kind)	for (kind = 0; kind < CPUFLIGHT_NR_LOG_KINDS; kind++)

void cf_log_limit(enum cpuflight_log_kind kind, size_t size);
size_t cf_log_records(enum cpuflight_log_kind kind, size_t trace_size);
size_t cf_log_size(enum cpuflight_log_kind kind, size_t ring_size);
size_t cf_logs_size(size_t ring_size);
size_t cf_durable_logs_size(size_t ring_size);
bool cf_is_log_chunk(u16 type);
void cf_log_recover(struct cf_log *log);
void cf_log_clear(struct cf_log *log);
void cf_log_swap(struct cf_log *log);

/* The slow paths are inline too: a call would make each probe save its registers. */
static __always_inline bool cf_log_reserve_nested(struct cf_log *log, u64 number)
{
	struct cpuflight_cpu_log *desc = log->desc;
	u64 head;

	/* It would overwrite the record of the writer that it has interrupted. */
	if (number - READ_ONCE(desc->log.written) >= desc->log.slots.count) {
		local64_dec(&log->head);
		return false;
	}

	do {
		head = local64_read(&log->head);
		WRITE_ONCE(desc->head, head);
	} while (head != local64_read(&log->head));
	smp_wmb();	/* a reader gives up the slot's old record before that changes */
	return true;
}

/**
 * cf_log_reserve() - begin a record
 * @log: the calling CPU's own
 * @size: the kind's record_size, as a constant
 * @end: gets what cf_log_commit() is to publish, or 0 in a nested writer
 *
 * Context: Any, even in the midst of another writer. Until it commits, the caller stays on
 * the CPU and keeps it marked as busy, so that the log is not swapped.
 * Return: The record's slot, or NULL if interrupts have filled the log under another writer.
 */
static __always_inline void *cf_log_reserve(struct cf_log *log, size_t size, u64 *end)
{
	const struct cpuflight_log *desc = &log->desc->log;
	u64 number = local64_inc_return(&log->head) - 1;

	/* Readers already distrust the slot of the outermost writer. */
	*end = likely(number == READ_ONCE(desc->written)) ? number + 1 : 0;
	if (unlikely(!*end) && !cf_log_reserve_nested(log, number))
		return NULL;
	return (void *)desc->slots.address + (number & (desc->slots.count - 1)) * size;
}

/**
 * cf_log_commit() - finish a record
 * @log: the calling CPU's own
 * @end: from cf_log_reserve()
 *
 * Context: That of cf_log_reserve().
 */
static __always_inline void cf_log_commit(struct cf_log *log, u64 end)
{
	struct cpuflight_log *desc = &log->desc->log;

	if (unlikely(!end))
		return;
	/* An interrupt publishes for itself once we have caught up, and may then be ahead of us. */
	do {
		/* A dump may be taken at any instant: the records before their count. */
		smp_store_release(&desc->written, end);
		end = local64_read(&log->head);
	} while (unlikely(READ_ONCE(desc->written) < end));
}

/* One past the newest record whose slot may have been written to */
static inline u64 cf_log_head(const struct cpuflight_cpu_log *desc)
{
	return max(READ_ONCE(desc->head), READ_ONCE(desc->log.written) + 1);
}

/* set.c */

/* Only its own CPU writes to one of these. The padding reads as unknown fields. */
struct cf_cpu_logs {
	struct cpuflight_cpu_log of[CPUFLIGHT_NR_LOG_KINDS];
} ____cacheline_aligned;

/* The records of one of the anchor's sets, by the number of a stream or a CPU */
struct cf_set {
	struct cpuflight_trigger trigger;
	struct cpuflight_stream *streams;
	struct cpuflight_ring *rings;
	struct cpuflight_cpu *cpus;
	struct cf_cpu_logs *logs;
};

extern struct cf_set cf_live, cf_taken;

int cf_set_alloc(struct cf_set *set, struct cpuflight_set *tables, bool in_reserved);
void cf_set_free(struct cf_set *set, struct cpuflight_set *tables);
int cf_logs_alloc_spare(struct cf_log *logs, size_t ring_size, bool in_reserved);
void cf_logs_free(struct cf_log *logs);

/* The set that ends at the crash, once there has been one */
static inline const struct cf_set *cf_crash_set(void)
{
	return READ_ONCE(cf_anchor.taken_state) == CPUFLIGHT_TAKEN_CRASH ? &cf_taken : &cf_live;
}

/* capbuf.c */

/* A stretch of a capture that is not all in one place. It ends where the next begins. */
struct cf_extent {
	size_t offset;
	const void *bytes;
};

/* A share of memory, for buffers that outlive the call that made them */
struct cf_quota {
	gfp_t gfp;
	struct mutex mutex;		/* over the rest; it holds no other lock of ours */
	size_t used, cached;
	struct list_head cache;		/* buffers that have been freed, and can be used again */
};

#define CF_DEFINE_QUOTA(name, flags)					\
	struct cf_quota name = {					\
		.gfp	= flags,					\
		.mutex	= __MUTEX_INITIALIZER(name.mutex),		\
		.cache	= LIST_HEAD_INIT(name.cache),			\
	}

struct cf_capbuf {
	refcount_t users;
	bool is_atomic;		/* it is filled in a crash */
	struct cf_quota *quota;
	struct list_head list;	/* in the quota's cache */
	size_t size, capacity;

	/* Of a buffer that only refers to its traces and logs: see scatter.c */
	struct cf_extent *extents;
	size_t nr_extents, borrowed;
	struct cf_capbuf *gathered;

	u8 data[];
};

struct cf_capbuf *cf_capbuf_alloc(size_t capacity);
struct cf_capbuf *cf_capbuf_alloc_small(size_t capacity);
struct cf_capbuf *cf_capbuf_alloc_quota(size_t capacity, struct cf_quota *quota, size_t limit);
void cf_capbuf_put(struct cf_capbuf *buf);
void cf_quota_exit(struct cf_quota *quota);
void cf_capbuf_publish(struct cpuflight_table *table, struct cf_capbuf *buf);

static inline size_t cf_quota_memory(const struct cf_quota *quota)
{
	return READ_ONCE(quota->used) + READ_ONCE(quota->cached);
}

static inline struct cf_capbuf *cf_capbuf_get(struct cf_capbuf *buf)
{
	if (buf)
		refcount_inc(&buf->users);
	return buf;
}

static inline size_t cf_capbuf_length(const struct cf_capbuf *buf)
{
	return buf->size + buf->borrowed;
}

/* writer.c */

/* Roughly where the code has changed. They are in order, and apart. */
struct cf_dirty_ranges {
	u64 count;
	struct cpuflight_area at[128];	/* the last is used only in passing */
};

/* The most chunks that @size bytes of two spans can take. All but four are over half full. */
static inline size_t cf_span_chunks(size_t size)
{
	return 4 + size / (CPUFLIGHT_CHUNK_MAX / 2);
}

static inline size_t cf_span_bound(size_t size)
{
	return size + cf_span_chunks(size) * CPUFLIGHT_CHUNK_LENGTH(8);
}

/* The same two for all of a CPU's logs, if it has a ring of @ring_size */
static inline size_t cf_logs_chunks(size_t ring_size)
{
	return cf_span_chunks(cf_logs_size(ring_size)) +
	       (CPUFLIGHT_NR_LOG_KINDS - 1) * cf_span_chunks(0);
}

static inline size_t cf_logs_bound(size_t ring_size)
{
	return cf_logs_size(ring_size) + cf_logs_chunks(ring_size) * CPUFLIGHT_CHUNK_LENGTH(8);
}

/* An onset of so many bytes, with its record */
static inline size_t cf_onset_bound(size_t size)
{
	if (!size)
		return 0;
	return CPUFLIGHT_CHUNK_LENGTH(sizeof(struct cpuflight_onset)) + cf_span_bound(size);
}

#define CF_PREAMBLE_SIZE	(sizeof(struct cpuflight_capture_header) + \
				 CPUFLIGHT_CHUNK_LENGTH(sizeof(struct cpuflight_system)) + \
				 CPUFLIGHT_CHUNK_LENGTH(sizeof(struct cpuflight_trigger)))
#define CF_POSTAMBLE_SIZE	(CPUFLIGHT_CHUNK_LENGTH(sizeof(struct cf_dirty_ranges)) + \
				 CPUFLIGHT_CHUNK_LENGTH(0))

void cf_write_chunk(struct cf_capbuf *buf, struct cpuflight_chunk chunk, const void *records);
void cf_write_record(struct cf_capbuf *buf, u16 type, const void *record, size_t size);
void cf_write_cpu(struct cf_capbuf *buf, const void *desc, size_t size);
void cf_write_span(struct cf_capbuf *buf, u16 type, u32 id, struct cf_span span);
void cf_write_preamble(struct cf_capbuf *buf, const struct cpuflight_system *system,
		       const struct cpuflight_trigger *trigger);
void cf_write_ranges(struct cf_capbuf *buf, const struct cf_dirty_ranges *areas,
		     const struct cpuflight_table *forgotten);
void cf_write_raw(struct cf_capbuf *buf, struct cf_span span);
void cf_write_end(struct cf_capbuf *buf);

/* scatter.c */
struct cf_capbuf *cf_scattered_alloc(size_t capacity, size_t nr_borrowed);
ssize_t cf_scattered_read(const struct cf_capbuf *buf, char __user *to, size_t count, loff_t *pos);
void cf_scattered_gather(const struct cf_capbuf *buf, struct cf_capbuf *to);

/* reserved_mem.c */
bool cf_has_reserved_mem(void);
bool cf_is_reserved_mem(const void *memory);
size_t cf_reserved_mem_left(void);
size_t cf_reserved_mem_cost(size_t ring_size, size_t logs_size);
void *cf_records_alloc(size_t size, bool in_reserved);
void cf_records_free(void *memory);
int cf_reserved_mem_alloc_ring(struct cf_ring *ring, size_t alignment);

/* mirror.c */
extern struct cf_capbuf *cf_previous;
extern const char *cf_previous_state;

int cf_mirror_init(void);
void cf_mirror_open(void);
void cf_mirror_commit(void);
void cf_mirror_close(void);
void cf_mirror_exit(void);
void cf_mirror_state(void);
void cf_mirror_change(const struct cpuflight_change *change, u64 number);
void cf_mirror_dirty_ranges(const struct cf_dirty_ranges *areas);
size_t cf_previous_memory(void);

#endif
