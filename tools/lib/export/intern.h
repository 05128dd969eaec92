/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Numbers strings from 1, so that a file need spell each only once. */
#ifndef CF_EXPORT_INTERN_H
#define CF_EXPORT_INTERN_H

#include "base/base.h"

#define CF_INTERN_BITS	14

struct cf_interned {
	size_t text;		/* an offset in the table's texts */
	u32 scope;
	u32 next;		/* with the same hash, or 0 */
};

/* All zeros is an empty one. */
struct cf_intern_table {
	DECLARE_VEC(entries, struct cf_interned);
	DECLARE_VEC(texts, char);
	u32 heads[1 << CF_INTERN_BITS];
};

/**
 * cf_intern() - find a string's number, or give it the next
 * @table: the strings so far
 * @scope: the same string has another number in each scope
 * @text: the string, which is copied
 * @is_new: gets whether this is the first time
 *
 * Return: the number, or 0 for want of memory.
 */
u32 cf_intern(struct cf_intern_table *table, u32 scope, const char *text, bool *is_new);

void cf_intern_table_free(struct cf_intern_table *table);

#endif
