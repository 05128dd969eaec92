// SPDX-License-Identifier: GPL-2.0-or-later
/* Recognises thunks, and what they make of the branch that entered them. */
#include "code/a64.h"
#include "stack/thunks.h"

/* A retpoline begins by calling over a trap for speculation: INT3, or PAUSE, LFENCE and JMP. */
#define RETPOLINE_TRAP_MAX	7

/* By its code, since an interrupt may come before any of its instructions. */
static bool is_in_bare_jump(const struct cf_stack *stack, const struct cf_flow *flow)
{
	u32 insns[CF_A64_VENEER_INSNS] = {};
	const u8 *byte = (const u8 *)insns;

	if (flow->count > CF_A64_VENEER_INSNS)
		return false;
	cf_versions_read(stack->functions->versions, flow->address, flow->moment.earliest, insns,
			 sizeof(insns));
	if (cf_stack_is_arm64(stack))
		return cf_a64_is_in_veneer(insns);

	/* JMP to a register, which may take a REX prefix */
	byte += (*byte & 0xf0) == 0x40;
	return byte[0] == 0xff && (byte[1] & 0xf8) == 0xe0;
}

/*
 * Thunks made at run time have no names, and nor has any if the symbols are lost.
 * On x86 they are known by their first block, which is a single branch.
 */
static enum cf_role nameless_thunk_at(struct cf_stack *stack, const struct cf_flow *flow)
{
	enum cf_branch branch = flow->kind == CF_FLOW_BLOCK ? flow->branch : CF_BRANCH_NONE;
	struct cf_transfer *pending = &stack->pending;

	if (cf_stack_is_arm64(stack))
		return is_in_bare_jump(stack, flow) ? CF_ROLE_STATIC_CALL : CF_ROLE_FUNCTION;

	if (pending->in_retpoline) {
		pending->in_retpoline = branch != CF_BRANCH_RETURN;
		return CF_ROLE_INDIRECT_THUNK;
	}
	if (flow->kind != CF_FLOW_BLOCK && is_in_bare_jump(stack, flow))
		return CF_ROLE_INDIRECT_THUNK;
	if (!branch || flow->count != 1)
		return CF_ROLE_FUNCTION;

	pending->in_retpoline = branch == CF_BRANCH_CALL && flow->has_target &&
				flow->target - cf_block_end(flow) - 1 < RETPOLINE_TRAP_MAX;
	if (pending->in_retpoline || branch == CF_BRANCH_INDIRECT_JUMP)
		return CF_ROLE_INDIRECT_THUNK;
	if (branch == CF_BRANCH_RETURN && pending->branch == CF_BRANCH_JUMP)
		return CF_ROLE_RETURN_THUNK;
	return CF_ROLE_FUNCTION;
}

static bool is_call(enum cf_branch branch)
{
	return branch == CF_BRANCH_CALL || branch == CF_BRANCH_INDIRECT_CALL;
}

/* Gives the pending branch the meaning that its thunk lends it. */
static void pass_through_thunk(struct cf_transfer *transfer, enum cf_role thunk,
			       const struct cf_flow *flow)
{
	if (!transfer->branch)
		return;
	transfer->thunk = transfer->thunk ?: thunk;

	if (transfer->thunk == CF_ROLE_INDIRECT_THUNK)
		transfer->branch = is_call(transfer->branch) ? CF_BRANCH_INDIRECT_CALL :
							       CF_BRANCH_INDIRECT_JUMP;
	else if (!is_call(transfer->branch) && flow->kind == CF_FLOW_BLOCK &&
		 flow->branch == CF_BRANCH_RETURN)
		transfer->branch = CF_BRANCH_RETURN;
}

bool cf_pass_thunk(struct cf_stack *stack, const struct cf_flow *flow)
{
	enum cf_role thunk = stack->function ? stack->role : nameless_thunk_at(stack, flow);

	if (!cf_is_thunk(thunk))
		return false;
	pass_through_thunk(&stack->pending, thunk, flow);
	return true;
}
