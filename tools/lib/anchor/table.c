// SPDX-License-Identifier: GPL-2.0-or-later
/* The anchor's tables and logs. */
#include <string.h>

#include "anchor/parts.h"

#define MAX_RECORD_SIZE	4096

static int check_table(const struct cpuflight_table *table, u64 index, size_t least)
{
	if (index >= table->count || table->record_size < least ||
	    table->record_size > MAX_RECORD_SIZE)
		return cf_fail("damaged: its table makes no sense");
	return 0;
}

/* A dump filter may leave out pages of zeros, as much of a table can be. */
int cf_table_read(struct cf_dump *dump, const struct cpuflight_table *table, u64 index,
		  void *record, size_t size, size_t least)
{
	memset(record, 0, size);
	return check_table(table, index, least) ?:
	       cf_dump_read_sparse(dump, table->address + index * table->record_size, record,
				   min_u64(size, table->record_size));
}

static void reverse_records(struct cf_vec *vec, size_t size)
{
	u8 *records = vec->data, spare[MAX_RECORD_SIZE];

	for (size_t i = 0, j = vec->count - 1; i < vec->count / 2; i++, j--) {
		memcpy(spare, records + i * size, size);
		memcpy(records + i * size, records + j * size, size);
		memcpy(records + j * size, spare, size);
	}
}

/* How many records are whole. Those from @written up to @head may have begun to overwrite some. */
static u64 count_good_records(const struct cpuflight_log *log, u64 head)
{
	u64 begun = head > log->written ? head - log->written : 1;

	return min_u64(log->written, log->slots.count - min_u64(log->slots.count, begun));
}

/* From the newest back, so that a count which is damaged costs nothing. */
int cf_table_read_log(struct cf_dump *dump, const struct cpuflight_log *log, u64 head, u64 limit,
		      u64 newest, struct cf_vec *vec, size_t size, size_t least, u64 *lost)
{
	u64 count = count_good_records(log, head);
	u8 record[MAX_RECORD_SIZE];
	int err = 0;

	if (count > limit)
		return cf_fail("damaged: the log is past the limit of %llu records", limit);
	if (max_u64(log->written, head) > INT64_MAX || (log->written && log->slots.count < 2))
		return cf_fail("damaged: the log's length makes no sense");

	for (*lost = log->written; vec->count < min_u64(count, newest); --*lost) {
		err = cf_table_read(dump, &log->slots, (*lost - 1) % log->slots.count, record, size,
				    least);
		if (!err && cf_is_zeros(record, size))
			err = cf_fail("damaged: record %llu is blank", *lost - 1);
		err = err ?: cf_vec_append(vec, size, record, 1);
		if (err)
			break;
	}
	reverse_records(vec, size);
	return err;
}

/* A log of bytes. What cannot be read is left out, and what is half written has its checksum. */
int cf_table_read_bytes(struct cf_dump *dump, const struct cpuflight_log *log, u64 limit,
			struct cf_code *bytes)
{
	u64 size = log->slots.count, part;
	u8 page[CF_PAGE_SIZE];
	int err = 0;

	if (size > limit || log->written > INT64_MAX || (size && log->slots.record_size != 1))
		return cf_fail("damaged: its table makes no sense");

	for (u64 at = log->written - min_u64(log->written, size); at < log->written; at += part) {
		part = min_u64(min_u64(log->written - at, size - at % size),
			       sizeof(page) - at % size % sizeof(page));
		err |= cf_dump_read_sparse(dump, log->slots.address + at % size, page, part) ?:
		       cf_code_add(bytes, at, page, part);
	}
	return err;
}
