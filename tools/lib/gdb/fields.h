/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads and writes the fields of packets. Want of memory is left for cf_check_memory() to find. */
#ifndef CF_GDB_FIELDS_H
#define CF_GDB_FIELDS_H

#include "base/base.h"

/* Each of these two moves *@text past what it has found. */
bool cf_take(const char **text, const char *prefix);
bool cf_take_number(const char **text, u64 *number);

/* All of @text is pairs of hex digits. Returns how many, or SIZE_MAX if not, or if over @room. */
size_t cf_take_bytes(const char *text, void *bytes, size_t room);

__printf(2, 3) void cf_put(struct cf_bytes *to, const char *format, ...);

/* As pairs of hex digits */
void cf_put_bytes(struct cf_bytes *to, const void *bytes, size_t size);

/* As the text of an XML element or attribute */
void cf_put_xml(struct cf_bytes *to, const char *text);

#endif
