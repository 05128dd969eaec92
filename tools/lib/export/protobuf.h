/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes the fields of Protocol Buffers' wire format into a buffer that has room for them. */
#ifndef CF_EXPORT_PROTOBUF_H
#define CF_EXPORT_PROTOBUF_H

#include "base/base.h"

/* The most that a field takes, apart from the bytes or the fields in it */
#define CF_PB_FIELD_SIZE	15

enum cf_pb_wire_type {
	CF_PB_VARINT	= 0,
	CF_PB_LENGTH	= 2,
};

static inline void cf_pb_varint(struct cf_bytes *to, u64 value)
{
	u8 *at = to->data + to->count;

	for (; value > 0x7f; value >>= 7)
		*at++ = value | 0x80;
	*at++ = value;
	to->count = at - to->data;
}

static inline void cf_pb_number(struct cf_bytes *to, u32 field, u64 value)
{
	cf_pb_varint(to, field << 3 | CF_PB_VARINT);
	cf_pb_varint(to, value);
}

/* Begins a field of bytes or of other fields. The result is for cf_pb_close(). */
static inline size_t cf_pb_open(struct cf_bytes *to, u32 field)
{
	cf_pb_varint(to, field << 3 | CF_PB_LENGTH);
	return ++to->count;
}

/* One byte was left for the length, which is enough for most. */
static inline void cf_pb_close(struct cf_bytes *to, size_t start)
{
	size_t length = to->count - start, more = 0;

	while (length >> 7 * (more + 1))
		more++;
	if (more)
		memmove(to->data + start + more, to->data + start, length);
	to->count = start - 1;
	cf_pb_varint(to, length);
	to->count += length;
}

static inline void cf_pb_string(struct cf_bytes *to, u32 field, const char *text)
{
	size_t start = cf_pb_open(to, field), length = strlen(text);

	memcpy(to->data + start, text, length);
	to->count += length;
	cf_pb_close(to, start);
}

#endif
