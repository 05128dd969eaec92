/* SPDX-License-Identifier: GPL-2.0-only */
/* A capture, or a raw trace, as it is built up in memory. */
#ifndef CPUFLIGHT_BLOB_H
#define CPUFLIGHT_BLOB_H

#include <cpuflight/capture.h>

#include "cpuflight.h"

/* A stretch of a capture that is not all in one place. It ends where the next begins. */
struct cf_extent {
	size_t offset;
	const void *bytes;
};

/* A share of memory, for blobs that outlive the call that made them */
struct cf_quota {
	atomic_long_t used;
	gfp_t gfp;
};

struct cf_blob {
	refcount_t users;
	bool is_atomic;		/* it is filled in a crash */
	struct cf_quota *quota;
	size_t size, room;

	/* Of a blob that only refers to its traces and logs: see scatter.c */
	struct cf_extent *extents;
	size_t nr_extents, borrowed;
	struct cf_blob *gathered;

	u8 data[];
};

/* @count records of a circular array, from the slot @start on */
struct cf_span {
	const void *slots;
	size_t nr_slots;
	size_t record_size;
	size_t start;
	size_t count;
	u64 first;		/* the number of the record in @start */
};

/* A stream's trace, in two parts */
struct cf_trace {
	struct cpuflight_stream desc;
	struct cf_span earlier, newer;
};

struct cf_span cf_ring_span(const void *data, size_t size, size_t head, bool is_stopped);
struct cf_span cf_log_span(const struct cpuflight_log *log);
struct cf_span cf_array_span(const void *records, size_t count, size_t record_size, u64 first);
void cf_span_keep_newest(struct cf_span *span, size_t count);
size_t cf_span_take(struct cf_span *span, size_t limit, const void **records);

/* The most chunks that @size bytes of two spans can take. All but four are over half full. */
static inline size_t cf_span_chunks(size_t size)
{
	return 4 + size / (CPUFLIGHT_CHUNK_MAX / 2);
}

static inline size_t cf_span_bound(size_t size)
{
	return size + cf_span_chunks(size) * CPUFLIGHT_CHUNK_LENGTH(8);
}

#define CF_PREAMBLE_SIZE	(sizeof(struct cpuflight_capture_header) + \
				 CPUFLIGHT_CHUNK_LENGTH(sizeof(struct cpuflight_system)) + \
				 CPUFLIGHT_CHUNK_LENGTH(sizeof(struct cpuflight_trigger)))
#define CF_POSTAMBLE_SIZE	(CPUFLIGHT_CHUNK_LENGTH(sizeof(struct cf_areas)) + \
				 CPUFLIGHT_CHUNK_LENGTH(0))

struct cf_blob *cf_blob_alloc(size_t room);
struct cf_blob *cf_blob_alloc_within(size_t room, struct cf_quota *quota, size_t limit);

/* A chunk that there is no room for is left out. */
void cf_put_preamble(struct cf_blob *blob, const struct cpuflight_system *system,
		     const struct cpuflight_trigger *trigger);
void cf_put_chunk(struct cf_blob *blob, struct cpuflight_chunk chunk, const void *records);
void cf_put_record(struct cf_blob *blob, u16 type, const void *record, size_t size);
void cf_put_span(struct cf_blob *blob, u16 type, u32 id, struct cf_span span);
void cf_put_postamble(struct cf_blob *blob, const struct cf_areas *areas,
		      const struct cpuflight_table *forgotten);
void cf_put_raw(struct cf_blob *blob, struct cf_span span);

/* Adds the checksums. */
void cf_blob_seal(struct cf_blob *blob);
void cf_blob_publish(struct cpuflight_table *table, struct cf_blob *blob);

/* scatter.c */
struct cf_blob *cf_scattered_alloc(size_t room, size_t nr_borrowed);
void cf_scattered_borrow(struct cf_blob *blob, const void *bytes, size_t size);
ssize_t cf_scattered_read(const struct cf_blob *blob, char __user *to, size_t count, loff_t *pos);
void cf_scattered_gather(const struct cf_blob *blob, struct cf_blob *to);

static inline size_t cf_blob_length(const struct cf_blob *blob)
{
	return blob->size + blob->borrowed;
}

/* capture.c: what the taken set lacks comes from the live set */
#define CF_ALL_CHANGES	U64_MAX

struct cf_trace cf_trace_of(const struct cf_set *set, u32 id);
const struct cpuflight_log *cf_log_of(const struct cf_set *set, unsigned int cpu);
bool cf_leads_stream(const struct cf_cpu *c);
size_t cf_cpu_bound(const struct cf_cpu *c);
size_t cf_set_bound(const struct cf_set *set);
size_t cf_changes_bound(u64 newest);
void cf_put_stream(struct cf_blob *blob, const struct cf_set *set, const struct cf_stream *stream);
void cf_put_set(struct cf_blob *blob, const struct cf_set *set);
void cf_put_changes(struct cf_blob *blob, u64 newest);
void cf_put_changes_in_crash(struct cf_blob *blob, u64 newest);

#endif
