/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Gives each flow its context: task, softirq, IRQ or NMI. Where decoding starts, that shows
 * only in the functions that the CPU later returns to, so flow is held back until then.
 */
#ifndef CF_STACK_CONTEXTS_H
#define CF_STACK_CONTEXTS_H

#include "trace/trace.h"

struct cf_contexts;

struct cf_contexts *cf_contexts_new(const struct cf_trace *trace, cf_flow_sink *sink,
				    void *context);
void cf_contexts_free(struct cf_contexts *contexts);

/* A cf_flow_sink, whose context is the above */
int cf_contexts_step(void *context, const struct cf_flow *flow);

/* At the end of the trace. Returns as the sink does. */
int cf_contexts_flush(struct cf_contexts *contexts);

#endif
