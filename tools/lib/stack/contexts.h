/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Gives each flow its context: task, softirq, IRQ or NMI. Where decoding starts, that shows
 * only in the functions that the CPU later returns to, so flow is held back until then.
 */
#ifndef CF_STACK_CONTEXTS_H
#define CF_STACK_CONTEXTS_H

#include "trace/trace.h"

struct cf_contexts;

/**
 * cf_contexts_new() - make a filter that gives each item of a flow its context
 * @trace: the CPU's trace
 * @sink: gets each item, and may end the work
 * @context: for @sink
 *
 * Return: the filter, or NULL for want of memory.
 */
struct cf_contexts *cf_contexts_new(const struct cf_trace *trace, cf_flow_sink *sink,
				    void *context);

/**
 * cf_contexts_free() - free the filter
 * @contexts: may be NULL
 */
void cf_contexts_free(struct cf_contexts *contexts);

/**
 * cf_contexts_step() - pass an item through the filter, as a cf_flow_sink
 * @context: from cf_contexts_new()
 * @flow: the next item of the flow. It may be a chain if the sink takes those.
 *
 * Return: as the sink or listener does: 0, CF_DONE or -1.
 */
int cf_contexts_step(void *context, const struct cf_flow *flow);

/**
 * cf_contexts_flush() - give the sink what is still held back, at the end of the trace
 * @contexts: from cf_contexts_new()
 *
 * Return: as the sink or listener does: 0, CF_DONE or -1.
 */
int cf_contexts_flush(struct cf_contexts *contexts);

/* Whether any flow is being held back */
bool cf_contexts_are_pending(const struct cf_contexts *contexts);

/* With none held back: the flow goes on somewhere else. */
void cf_contexts_restart(struct cf_contexts *contexts);

#endif
