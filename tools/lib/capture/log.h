/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The logs that each CPU has beside its trace. Only their consumers tell the kinds apart. */
#ifndef CF_CAPTURE_LOG_H
#define CF_CAPTURE_LOG_H

#include <cpuflight/anchor.h>

#include "base/base.h"

/* The newest records of a log, oldest first, and how many came before them */
struct __attribute__((may_alias)) cf_log {
	struct cf_vec records;
	u64 lost;
};

/* The same with its records' type, for the vec_*() macros */
#define DECLARE_LOG(name, type) \
	struct { typeof((type *)NULL) data; size_t count, capacity; u64 lost; } name

/**
 * struct cf_log_kind - all that readers and writers need to know of one kind of log
 * @name: what warnings call its records
 * @chunk_type: the CPUFLIGHT_CHUNK_* that holds them in a capture
 * @record_size: of today's record
 * @min_record_size: of its first version. A shorter one is damaged.
 * @max_records: how many are believed of one CPU
 * @trace_per_record: one record is read for so many bytes of a tail-only trace; 0 for all
 * @time_offset: where a record has its time, as a u64
 * @lead_in: so many records from before a trimmed trace are kept with it
 */
struct cf_log_kind {
	const char *name;
	u16 chunk_type;
	u32 record_size;
	u32 min_record_size;
	u64 max_records;
	u32 trace_per_record;
	u32 time_offset;
	u32 lead_in;
};

extern const struct cf_log_kind cf_log_kinds[CPUFLIGHT_NR_LOG_KINDS];

#define for_each_log_kind(kind) \
	for (int kind = 0; kind < CPUFLIGHT_NR_LOG_KINDS; kind++)

static inline void *cf_log_record(const struct cf_log *log, int kind, size_t index)
{
	return (u8 *)log->records.data + index * cf_log_kinds[kind].record_size;
}

/**
 * cf_log_kind_of_chunk() - find which kind of log a chunk holds
 * @type: a CPUFLIGHT_CHUNK_*
 *
 * Return: the kind, or -1 if it holds no CPU's log.
 */
int cf_log_kind_of_chunk(u16 type);

/**
 * cf_log_copy() - copy a log's newer records to the heap
 * @to: is overwritten
 * @from: the log
 * @kind: a CPUFLIGHT_LOG_*
 * @first: the index of the oldest to keep
 *
 * Return: 0, or -1 for want of memory.
 */
int cf_log_copy(struct cf_log *to, const struct cf_log *from, int kind, size_t first);

/**
 * cf_log_mark_lost() - drop all of a log's records, because its newest are lost
 * @log: the log
 */
void cf_log_mark_lost(struct cf_log *log);

#endif
