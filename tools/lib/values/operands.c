// SPDX-License-Identifier: GPL-2.0-or-later
/* Follows a value back through the operations of one instruction. */
#include "values/hops.h"

static const struct cf_op *op_of(const struct cf_replay *replay, size_t step, unsigned int op)
{
	return &cf_code_of(replay, step)->insn->ops[op];
}

static bool is_function(const struct cf_op *op)
{
	return op->code >= CF_OP_ADD && op->code <= CF_OP_COUNT_ONES;
}

static bool is_constant(const struct cf_replay *replay, size_t step, unsigned int index)
{
	const struct cf_op *op = op_of(replay, step, index);

	return op->code == CF_OP_CONSTANT ||
	       (is_function(op) && is_constant(replay, step, op->a) &&
		is_constant(replay, step, op->b));
}

u32 cf_access_of_op(const struct cf_replay *replay, size_t step, unsigned int op)
{
	u32 index = replay->steps.data[step].first_access;

	if (replay->steps.data[step].kind != CF_STEP_INSN)
		return 0;
	while (op--) {
		u8 code = op_of(replay, step, op)->code;

		index += code == CF_OP_LOAD || (code >= CF_OP_STORE && code <= CF_OP_COPY);
	}
	return index < cf_end_of_accesses(replay, step) ? index : 0;
}

struct cf_value cf_value_of_op(const struct cf_replay *replay, size_t step, unsigned int index)
{
	const struct cf_op *op = op_of(replay, step, index);
	struct cf_value a, b;

	if (op->code == CF_OP_CONSTANT)
		return (struct cf_value) { op->constant, CF_GRADE_PROVEN };
	if (op->code == CF_OP_GET)
		return cf_replay_register(replay, step, op->reg, op->size ?: WORD);
	if (op->code == CF_OP_LOAD && cf_access_of_op(replay, step, index))
		return cf_describe_access(replay, cf_access_of_op(replay, step, index)).value;
	if (!is_function(op))
		return (struct cf_value) {};

	a = cf_value_of_op(replay, step, op->a);
	b = cf_value_of_op(replay, step, op->b);
	a.grade = min_u64(min_u64(a.grade, b.grade), CF_GRADE_PROVEN);
	a.bits = a.grade ? cf_compute(op->code, op->size, a.bits, b.bits) : 0;
	return a;
}

static struct cf_origin_of_op chosen_by(const struct cf_replay *replay, size_t step,
					unsigned int op, enum cf_grade grade)
{
	struct cf_origin_of_op origin = cf_origin_of_op(replay, step, op, (struct cf_value) {});

	origin.grade = min_u64(origin.grade, grade);
	return origin;
}

/* Of a good pointer and an index, the index is to blame; of a bad one, the pointer. */
static struct cf_origin_of_op origin_of_sum(const struct cf_replay *replay, size_t step,
					    const struct cf_op *op)
{
	struct cf_value a = cf_value_of_op(replay, step, op->a);
	struct cf_value b = cf_value_of_op(replay, step, op->b);
	struct cf_origin_of_op origin = { CF_FROM_SEVERAL, .grade = CF_GRADE_PROVEN };

	if (op_of(replay, step, op->b)->code == CF_OP_GET &&
	    op_of(replay, step, op->b)->reg == CF_REG_PER_CPU)
		return chosen_by(replay, step, op->a, CF_GRADE_PROVEN);
	if (cf_is_pointer(a) != cf_is_pointer(b)) {
		origin = cf_is_pointer(a) ? chosen_by(replay, step, op->b, a.grade) :
					 chosen_by(replay, step, op->a, b.grade);
		origin.is_index = true;
	} else if (a.grade && !cf_is_pointer(a) && op->size == WORD) {
		origin = chosen_by(replay, step, op->a, a.grade);
	}
	return origin;
}

/* The flags are not kept, but the operand that differs from the result was not the one. */
static struct cf_origin_of_op origin_of_choice(const struct cf_replay *replay, size_t step,
					       const struct cf_op *op, struct cf_value result)
{
	const u8 operands[] = { op->a, op->b };

	for (size_t i = 0; i < ARRAY_SIZE(operands) && result.grade; i++) {
		struct cf_value other = cf_value_of_op(replay, step, operands[!i]);

		if (other.grade && (u32)other.bits != (u32)result.bits)
			return chosen_by(replay, step, operands[i],
					 min_u64(other.grade, result.grade));
	}
	return (struct cf_origin_of_op) { CF_FROM_SEVERAL, .grade = CF_GRADE_PROVEN };
}

struct cf_origin_of_op cf_origin_of_op(const struct cf_replay *replay, size_t step,
				       unsigned int index, struct cf_value result)
{
	struct cf_origin_of_op origin = { CF_FROM_SEVERAL, index, .grade = CF_GRADE_PROVEN };
	const struct cf_op *op = op_of(replay, step, index);

	if (is_constant(replay, step, index))
		origin.kind = CF_FROM_CONSTANT;
	else if (op->code == CF_OP_GET && op->reg < CF_NR_REGISTERS)
		origin.kind = CF_FROM_REGISTER;
	else if (op->code == CF_OP_LOAD)
		origin.kind = CF_FROM_LOAD;
	else if (op->code == CF_OP_SELECT)
		return origin_of_choice(replay, step, op, result);
	else if (op->code == CF_OP_ZERO_EXTEND || op->code == CF_OP_SIGN_EXTEND ||
		 op->code == CF_OP_SIGN_POINTER)
		return cf_origin_of_op(replay, step, op->a, result);
	else if (op->code < CF_OP_ADD || op->code > CF_OP_SAR)
		return origin;
	else if (is_constant(replay, step, op->a) || is_constant(replay, step, op->b))
		return chosen_by(replay, step, is_constant(replay, step, op->a) ? op->b : op->a,
				 CF_GRADE_PROVEN);
	else if (op->code == CF_OP_ADD)
		return origin_of_sum(replay, step, op);
	return origin;
}
