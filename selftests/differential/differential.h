/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef DIFFERENTIAL_H
#define DIFFERENTIAL_H

#include "trace/trace.h"

/* One segment, as each decoder has it */
struct match {
	const struct cf_trace *trace;
	size_t sync;
	bool is_usual;		/* else the reference has not been asked */
	bool reads_further;	/* the reference does, so its deadlines and cycles come later */
	bool counts_further;	/* and cycles make its times, which then need only overlap ours */
	struct cf_flows fast, reference;
};

/* Adds them to a struct cf_flows, block by block. */
cf_flows_sink keep_flows;

/*
 * If @result is 0, the two must agree. Frees both, and returns @result. The caller then decodes
 * again for its own sink, which is to get the chains as they are.
 */
int judge(struct match *match, int result);

#endif
