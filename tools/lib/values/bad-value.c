// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds which value a crash is about, and where that was when it was used. */
#include "values/hops.h"

/* From the check of a canary to the panic, at most */
#define MAX_CANARY_STEPS	64

bool cf_whereabouts_of(const struct cf_replay *replay, size_t step, struct cf_origin_of_op origin,
		       struct cf_whereabouts *where)
{
	const struct cf_op *op = &cf_code_of(replay, step)->insn->ops[origin.op];
	u32 saved = replay->machine->preserved | BIT(A64_LR);

	*where = (struct cf_whereabouts) { step, op->reg, .size = op->size };
	if (origin.kind != CF_FROM_LOAD)
		return origin.kind == CF_FROM_REGISTER;

	where->reg = -1;
	where->load = cf_access_of_op(replay, step, origin.op);
	where->is_saved = op->reg == CF_PUSHED || (op->reg && (saved & BIT(op->reg - 1)));
	if (where->load) {
		where->address = cf_describe_access(replay, where->load).address;
	} else {
		where->address = cf_value_of_op(replay, step, op->a);
		where->address.bits += where->address.grade ? op->constant : 0;
	}
	return true;
}

static bool start_at(const struct cf_replay *replay, size_t step, unsigned int op,
		     struct cf_trail *trail, struct cf_whereabouts *start)
{
	struct cf_origin_of_op origin = cf_origin_of_op(replay, step, op, (struct cf_value) {});

	if (!cf_whereabouts_of(replay, step, origin, start))
		return false;
	if (origin.is_index)
		trail->bad = CF_BAD_INDEX;
	trail->reg = start->reg;
	trail->value = cf_value_of_op(replay, step, origin.op);
	return true;
}

static bool is_in_thunk(const struct cf_replay *replay, size_t step, enum cf_role *role)
{
	const struct cf_function *function = cf_site_of(replay, step).function;

	*role = function ? function->role : CF_ROLE_FUNCTION;
	return cf_is_thunk(*role);
}

/* A retpoline makes its call by a return. */
static bool start_at_branch(const struct cf_replay *replay, size_t step, bool is_return,
			    struct cf_trail *trail, struct cf_whereabouts *start)
{
	const struct cf_insn *insn = cf_code_of(replay, step)->insn;
	size_t user = step;
	enum cf_role role;

	for (; is_in_thunk(replay, user, &role) && cf_replay_previous(replay, user) != CF_NO_STEP;
	     user = cf_replay_previous(replay, user))
		is_return &= role != CF_ROLE_INDIRECT_THUNK;
	trail->use = cf_site_of(replay, user);
	trail->bad = is_return ? CF_BAD_RETURN_ADDRESS : CF_BAD_CALL_TARGET;

	for (size_t i = 0; insn && i < insn->nr_ops; i++) {
		if (insn->ops[i].code == CF_OP_BRANCH_TO)
			return start_at(replay, step, insn->ops[i].a, trail, start);
	}
	/* It has authenticated its target, which is then not in any register as it is. */
	*start = (struct cf_whereabouts) { step, A64_LR, .size = WORD };
	return is_return && cf_is_arm64(replay);
}

static bool is_good_address(const struct cf_replay *replay, struct cf_value address)
{
	return cf_is_pointer(address) &&
	       (!replay->capture->ram ||
		replay->capture->ram->read(replay->capture->ram, address.bits, &address.bits, 1));
}

/* A string instruction of x86 reads at RSI, if at all, and writes at RDI. */
static bool start_at_string(const struct cf_replay *replay, size_t step, bool copies,
			    struct cf_trail *trail, struct cf_whereabouts *start)
{
	struct cf_value target = cf_replay_register(replay, step, X86_RDI, WORD);

	trail->reg = copies && is_good_address(replay, target) ? X86_RSI : X86_RDI;
	trail->value = cf_replay_register(replay, step, trail->reg, WORD);
	*start = (struct cf_whereabouts) { step, trail->reg, .size = WORD };
	return true;
}

/* An x86 CPU faults at the branch itself if its target is not canonical. */
static bool start_at_fault(const struct cf_replay *replay, size_t step, struct cf_trail *trail,
			   struct cf_whereabouts *start)
{
	const struct cf_insn *insn = cf_code_of(replay, step)->insn;
	const struct cf_op *access = NULL;
	bool branches = false, pops = false;

	for (const struct cf_op *op = insn->ops; op < insn->ops + insn->nr_ops; op++) {
		branches |= op->code == CF_OP_BRANCH_TO;
		pops |= op->code == CF_OP_LOAD && op->reg;
		if (!access && !op->reg &&
		    (op->code == CF_OP_LOAD || (op->code >= CF_OP_STORE && op->code <= CF_OP_COPY)))
			access = op;
	}
	if (branches &&
	    (!access || is_good_address(replay, cf_value_of_op(replay, step, access->a))))
		return start_at_branch(replay, step, pops, trail, start);
	if (!access)
		return false;

	trail->bad = CF_BAD_POINTER;
	trail->use = cf_site_of(replay, step);
	if (access->code >= CF_OP_FILL && access->size && !cf_is_arm64(replay))
		return start_at_string(replay, step, access->code == CF_OP_COPY, trail, start);
	return start_at(replay, step, access->a, trail, start);
}

static bool is_named(const struct cf_replay *replay, size_t step, const char *name)
{
	const struct cf_function *function = cf_site_of(replay, step).function;

	return function && !strcmp(function->name, name);
}

/* The last load from the stack before the call of __stack_chk_fail() was of the canary. */
static bool start_at_canary(const struct cf_replay *replay, size_t step, struct cf_trail *trail,
			    struct cf_whereabouts *start)
{
	bool has_failed = false;

	for (int i = 0; i < MAX_CANARY_STEPS && step != CF_NO_STEP;
	     i++, step = cf_replay_previous(replay, step)) {
		u32 index = replay->steps.data[step].first_access;
		const struct cf_memory_access *load = cf_access_at(replay, index);

		if (is_named(replay, step, "__stack_chk_fail")) {
			has_failed = true;
		} else if (has_failed && index < cf_end_of_accesses(replay, step) &&
			   load->code == CF_OP_LOAD && load->is_on_stack && load->size == WORD) {
			struct cf_data_access data = cf_describe_access(replay, index);

			trail->bad = CF_BAD_CANARY;
			trail->value = data.value;
			trail->use = cf_site_of(replay, step);
			*start = (struct cf_whereabouts) { step, -1, index, data.address, WORD };
			return true;
		}
	}
	return false;
}

static bool is_indirect(enum cf_branch branch)
{
	return branch == CF_BRANCH_INDIRECT_JUMP || branch == CF_BRANCH_INDIRECT_CALL ||
	       branch == CF_BRANCH_RETURN;
}

bool cf_find_bad_value(const struct cf_replay *replay, struct cf_trail *trail,
		       struct cf_whereabouts *start)
{
	const struct cf_lane *lane = replay->lanes;
	size_t step = lane->ending, before;

	if (lane->ending == CF_NONE || !lane->history->ending.exact)
		return false;
	if (replay->capture->trigger.cause == CPUFLIGHT_CAUSE_PANIC)
		return start_at_canary(replay, step, trail, start);
	if (replay->capture->trigger.cause != CPUFLIGHT_CAUSE_OOPS ||
	    replay->steps.data[step].kind != CF_STEP_INTERRUPT)
		return false;
	if (!cf_flow_of(replay, step)->no_code && cf_code_of(replay, step)->insn)
		return start_at_fault(replay, step, trail, start);

	before = cf_replay_previous(replay, step);
	if (before == CF_NO_STEP || replay->steps.data[before].kind != CF_STEP_INSN ||
	    !is_indirect(cf_replay_step(replay, before).branch))
		return false;
	return start_at_branch(replay, before,
			       cf_replay_step(replay, before).branch == CF_BRANCH_RETURN, trail,
			       start);
}
