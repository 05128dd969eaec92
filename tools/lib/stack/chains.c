// SPDX-License-Identifier: GPL-2.0-or-later
#include "stack/chains.h"

int cf_stack_enter_link(struct cf_stack *stack, const struct cf_flow *chain, size_t link,
			u64 place)
{
	/* Where it leads is of no account, since it is known to be no thunk. */
	return cf_stack_step(stack, &(struct cf_flow) {
		.piece = *chain->links[link]->coalesced,
		.time = chain->time,
		.place = place,
		.moment = chain->moment,
		.kind = CF_FLOW_BLOCK,
	});
}

static int step_block(void *stack, const struct cf_flow *block)
{
	return cf_stack_step(stack, block);
}

static int ignore_tail_call(void *stack, const struct cf_function *function)
{
	return 0;
}

int cf_stack_step_chain(struct cf_stack *stack, const struct cf_flow *chain)
{
	static const struct cf_chain_ops quiet = { step_block, .tail_call = ignore_tail_call };
	static const struct cf_chain_ops heard = { step_block };

	return stack->listener ? cf_stack_follow_chain(stack, chain, &heard, stack) :
				 cf_stack_follow_chain(stack, chain, &quiet, stack);
}
