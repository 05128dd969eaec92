/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where in a CPU's flow a record of its object log was written. */
#ifndef CF_RECORDING_OBJECT_CALLS_H
#define CF_RECORDING_OBJECT_CALLS_H

#include "recording/recording.h"

#define CF_MAX_PLACES	32

/* The record was written by the call that begins at one of these. With none, it is not known. */
struct cf_places {
	u64 at[CF_MAX_PLACES];
	size_t count;
};

/* A call, and the index of the record that it wrote */
struct cf_object_call {
	u64 place;
	size_t index;
};

struct cf_object_calls {
	struct cf_object_call *data;
	size_t count, capacity;
};

/* The function of the recorder's that writes each record, or NULL */
const struct cf_function *cf_find_object_writer(const struct cf_recording *recording);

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

/**
 * cf_list_object_calls() - find the records of all calls in some segments, as far as that is sure
 * @trace: the CPU's trace
 * @writer: the function that writes each record
 * @first: the first segment
 * @last: the last
 * @calls: gets them, in order. The caller frees it.
 *
 * Return: as cf_place_object().
 */
int cf_list_object_calls(const struct cf_trace *trace, const struct cf_function *writer,
			 size_t first, size_t last, struct cf_object_calls *calls);

#endif
