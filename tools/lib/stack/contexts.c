// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "flow/superblock.h"
#include "stack/contexts.h"
#include "stack/stack.h"
#include "stack/threads.h"

#define MAX_HELD	(128 * KIB)

struct cf_contexts {
	cf_flow_sink *sink;
	void *context;
	struct cf_stack *stack;
	u8 *of_function;		/* one more than its context, once that was needed */
	DECLARE_VEC(held, struct cf_flow);
	size_t resolved;		/* nothing more will be learnt of so many of them */

	/* Outside all frames, and in each. Unknown is that of the frame before. */
	struct_group_tagged(cf_nesting, nesting,	/* so that it can be put back */
		u8 base;
		u8 nested[CF_MAX_DEPTH];
		size_t depth;
	);
	u8 seen;			/* a bit for each context in the chain at hand */
	struct cf_stack *before;	/* that chain */
};

static enum cf_context current_context(const struct cf_contexts *contexts)
{
	return (contexts->depth ? contexts->nested[contexts->depth - 1] : 0) ?: contexts->base;
}

/* After each change. With no base, there is more to learn from each block. */
static int note_context(struct cf_contexts *contexts)
{
	contexts->seen |= BIT(contexts->base ? current_context(contexts) : CF_CONTEXT_UNKNOWN);
	return 0;
}

static enum cf_context context_of(struct cf_contexts *contexts, const struct cf_frame *frame)
{
	u8 *known;

	if (frame->exception == CF_EXCEPTION_IRQ || frame->exception == CF_EXCEPTION_FIQ)
		return CF_CONTEXT_IRQ;
	if (frame->exception == CF_EXCEPTION_SERROR)
		return CF_CONTEXT_NMI;
	if (!frame->function)
		return CF_CONTEXT_UNKNOWN;

	known = &contexts->of_function[frame->function - contexts->stack->functions->list.data];
	*known = *known ?: 1 + cf_context_of(frame->function->name);
	return *known - 1;
}

/* All that has run outside any frame with a context of its own was in this one. */
static void learn_base(struct cf_contexts *contexts, enum cf_context base)
{
	for (; contexts->resolved < contexts->held.count; contexts->resolved++) {
		struct cf_flow *flow = &contexts->held.data[contexts->resolved];

		flow->context = flow->context ?: base;
	}
	contexts->base = base;
}

static int on_enter(void *context, const struct cf_frame *frame)
{
	struct cf_contexts *contexts = context;
	enum cf_context own = context_of(contexts, frame);

	/* A thread that was preempted returns through its interrupt's frames as a task. */
	if (frame->kind == CF_FRAME_OUTER) {
		if (own && !contexts->base)
			learn_base(contexts, own);
		own = CF_CONTEXT_UNKNOWN;
	} else if (!contexts->depth && !frame->from) {
		learn_base(contexts, CF_CONTEXT_TASK);
	}

	contexts->nested[contexts->depth] = own ?:
		contexts->depth ? contexts->nested[contexts->depth - 1] : CF_CONTEXT_UNKNOWN;
	contexts->depth++;
	return note_context(contexts);
}

static int on_leave(void *context, const struct cf_frame *frame)
{
	struct cf_contexts *contexts = context;

	contexts->depth--;
	if (frame->kind == CF_FRAME_OUTER && contexts->base && contexts->base != CF_CONTEXT_TASK)
		learn_base(contexts, CF_CONTEXT_UNKNOWN);
	return note_context(contexts);
}

static int on_reset(void *context)
{
	struct cf_contexts *contexts = context;

	contexts->depth = 0;
	learn_base(contexts, CF_CONTEXT_UNKNOWN);
	return note_context(contexts);
}

struct cf_contexts *cf_contexts_new(const struct cf_trace *trace, cf_flow_sink *sink, void *context)
{
	static const struct cf_stack_listener listener = { on_enter, on_leave, NULL, on_reset };
	struct cf_contexts *contexts = cf_alloc(1, sizeof(*contexts));

	if (!contexts)
		return NULL;
	contexts->sink = sink;
	contexts->context = context;
	contexts->stack = cf_stack_new(trace->functions, &listener, contexts);
	contexts->before = cf_alloc(1, sizeof(*contexts->before));
	contexts->of_function = cf_alloc(trace->functions->list.count + 1, 1);
	if (contexts->stack && contexts->before && contexts->of_function)
		return contexts;
	cf_contexts_free(contexts);
	return NULL;
}

void cf_contexts_free(struct cf_contexts *contexts)
{
	if (!contexts)
		return;
	free(contexts->held.data);
	free(contexts->of_function);
	free(contexts->before);
	free(contexts->stack);
	free(contexts);
}

int cf_contexts_flush(struct cf_contexts *contexts)
{
	int result = 0;

	for (size_t i = 0; i < contexts->held.count && !result; i++)
		result = contexts->sink(contexts->context, &contexts->held.data[i]);
	contexts->held.count = 0;
	contexts->resolved = 0;
	return result;
}

bool cf_contexts_are_pending(const struct cf_contexts *contexts)
{
	return contexts->held.count;
}

void cf_contexts_restart(struct cf_contexts *contexts)
{
	cf_stack_step(contexts->stack, &(struct cf_flow) { .kind = CF_FLOW_GAP });
}

/* Few chains change the context. One that does is taken back, and followed block by block. */
static int step_chain(struct cf_contexts *contexts, const struct cf_flow *chain)
{
	size_t size = offsetof(struct cf_stack, frames[contexts->stack->depth]);
	struct cf_nesting nesting = contexts->nesting;
	struct cf_flow placed = *chain;

	if (contexts->base && !contexts->held.count) {
		placed.context = current_context(contexts);
		contexts->seen = BIT(placed.context);
		memcpy(contexts->before, contexts->stack, size);
		cf_stack_step(contexts->stack, chain);
		if (contexts->seen == BIT(placed.context))
			return contexts->sink(contexts->context, &placed);
		memcpy(contexts->stack, contexts->before, size);
		contexts->nesting = nesting;
	}
	return cf_chain_expand(chain, true, cf_contexts_step, contexts);
}

int cf_contexts_step(void *context, const struct cf_flow *flow)
{
	struct cf_contexts *contexts = context;
	struct cf_stack *stack = contexts->stack;
	struct cf_flow placed = *flow;
	bool switches = cf_is_switch(stack->capture, flow);
	bool is_task = switches || (flow->kind == CF_FLOW_LEAVE && !flow->comes_back);
	int result = 0;

	/* Only the kernel's names tell an interrupt from the rest. */
	if (!stack->functions->present || cf_is_imported(stack->capture) ||
	    cf_is_filtered(stack->capture))
		return contexts->sink(contexts->context, flow);

	if (flow->kind == CF_FLOW_CHAIN)
		return step_chain(contexts, flow);
	if (is_task && !contexts->base)
		learn_base(contexts, CF_CONTEXT_TASK);
	if (switches)
		cf_stack_reset(stack);
	cf_stack_step(stack, flow);
	/* So is a new thread, whose stack starts afresh. */
	if (is_task || (!contexts->base && stack->role == CF_ROLE_THREAD_START))
		learn_base(contexts, CF_CONTEXT_TASK);

	placed.context = current_context(contexts);
	if (contexts->resolved == contexts->held.count || contexts->held.count == MAX_HELD)
		result = cf_contexts_flush(contexts);
	if (result)
		return result;
	if (placed.context && !contexts->held.count)
		return contexts->sink(contexts->context, &placed);
	return vec_append(&contexts->held, &placed, 1);
}
