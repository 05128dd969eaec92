/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where in a CPU's flow a record of its object log was written. */
#ifndef CF_OBJECTS_PLACE_H
#define CF_OBJECTS_PLACE_H

#include "trace/trace.h"

#define CF_MAX_PLACES	32

/* The record was written by the call that begins at one of these. With none, it is not known. */
struct cf_places {
	u64 at[CF_MAX_PLACES];
	size_t count;
};

/**
 * cf_place_object() - find a record's call of the recorder
 * @trace: the CPU's trace
 * @writer: the function that writes each record
 * @index: of the record in the CPU's log
 * @places: gets the calls that the trace's times leave possible, in order
 *
 * Return: 0, or -1 if decoding fails or memory is lacking.
 */
int cf_place_object(const struct cf_trace *trace, const struct cf_function *writer, size_t index,
		    struct cf_places *places);

#endif
