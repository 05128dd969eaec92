/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The loops that make bench compares. Each counts one CPU's instructions, and returns 0 or -1. */
#ifndef CF_BENCH_H
#define CF_BENCH_H

#include "trace/trace.h"

struct tally {
	u64 insns;
	u64 last_time;
};

int count_by_libipt(const struct cf_trace *trace, struct tally *tally);
int count_by_opencsd(const struct cf_trace *trace, struct tally *tally);

#endif
