/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the readers of the anchor's parts share. */
#ifndef CF_ANCHOR_PARTS_H
#define CF_ANCHOR_PARTS_H

#include "anchor/anchor.h"

/* table.c: @least is the record's size in the first version of the format */
int cf_table_read(struct cf_dump *dump, const struct cpuflight_table *table, u64 index,
		  void *record, size_t size, size_t least);
#define cf_table_read_one(dump, table, index, record) \
	cf_table_read(dump, table, index, record, sizeof(*(record)), sizeof(*(record)))

/*
 * Keeps the @newest records, or those after the last bad one, and fails if there was one.
 * @head is as in struct cpuflight_cpu_log, or 0 for a log with one writer at a time.
 */
int cf_table_read_log(struct cf_dump *dump, const struct cpuflight_log *log, u64 head, u64 limit,
		      u64 newest, struct cf_vec *vec, size_t size, size_t least, u64 *lost);
int cf_table_read_bytes(struct cf_dump *dump, const struct cpuflight_log *log, u64 limit,
			struct cf_code *bytes);

/* changes.c: the log of changes, and the text store, which the anchor calls its attic */
int cf_anchor_read_changes(struct cf_dump *dump, const struct cpuflight_anchor *anchor,
			   struct cf_capture *capture);

/* incidents.c: the one whose trigger has that time; or false */
bool cf_find_incident(struct cf_dump *dump, const struct cpuflight_anchor *anchor, u64 time,
		      struct cf_anchor_incident *incident);

/* orphans.c: returns whether it has found the anchor's table, and made that paging's orphan */
int cf_find_orphan(struct cf_dump *dump);

#endif
