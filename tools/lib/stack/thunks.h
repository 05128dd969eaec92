/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef CF_STACK_THUNKS_H
#define CF_STACK_THUNKS_H

#include "stack/stack.h"

/* Whether @flow is in a thunk. If so, the stack's pending branch takes on the thunk's meaning. */
bool cf_pass_thunk(struct cf_stack *stack, const struct cf_flow *flow);

#endif
