/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What stack.c and filtered.c ask of each other. Each returns as a sink does. */
#ifndef CF_STACK_FILTERED_H
#define CF_STACK_FILTERED_H

#include "stack/stack.h"

int cf_stack_push(struct cf_stack *stack, const struct cf_flow *flow, struct cf_frame frame);
int cf_stack_pop_to(struct cf_stack *stack, size_t depth);
int cf_stack_return_to(struct cf_stack *stack, const struct cf_flow *flow, size_t depth);
int cf_stack_report_stray(struct cf_stack *stack, const struct cf_flow *flow,
			  const struct cf_transfer *transfer, const struct cf_frame *expected);

int cf_enter_filter(struct cf_stack *stack, const struct cf_flow *flow);
int cf_leave_filter(struct cf_stack *stack, const struct cf_flow *flow);

#endif
