/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A question about the last moments needs only the tail of each stream. Such a tail is what a
 * smaller ring would have held, so it is decoded like any other.
 */
#ifndef CF_CAPTURE_TAIL_ONLY_H
#define CF_CAPTURE_TAIL_ONLY_H

#include "capture/capture.h"

/* For a capture's @tail_budget */
#define CF_TAIL_BUDGET	(64 * MIB)

/* How many bytes are read at each end of a long stream */
struct cf_tail_limits {
	u64 oldest, newest;
};

/* How many of a log's newest records go with such a stream */
static inline u64 cf_tail_limits_records(const struct cf_tail_limits *limits, int kind)
{
	u32 each = cf_log_kinds[kind].trace_per_record;

	return each ? limits->newest / each : UINT64_MAX;
}

/**
 * cf_tail_limits_for() - share a budget among the streams
 * @budget: in bytes, or 0 to read everything
 * @streams: how many there are
 *
 * Return: the limits for each.
 */
struct cf_tail_limits cf_tail_limits_for(u64 budget, size_t streams);

/**
 * cf_tail_limits_skip() - find where a stream's tail begins
 * @limits: from cf_tail_limits_for()
 * @desc: the stream's record
 * @size: of its trace
 *
 * Return: how many bytes precede the tail, or 0 if the stream is to be read whole.
 */
u64 cf_tail_limits_skip(const struct cf_tail_limits *limits, const struct cpuflight_stream *desc,
			u64 size);

/* How long the arrays in a capture file are, by the number of their stream or CPU */
struct cf_lengths {
	size_t streams;
	u64 trace[CF_MAX_CPUS];
	u64 logs[CPUFLIGHT_NR_LOG_KINDS][CF_MAX_CPUS];
};

/* From the chunks' headers alone. False for a pipe, and for a file that is not in order. */
bool cf_find_lengths(int fd, struct cf_lengths *lengths);

#endif
