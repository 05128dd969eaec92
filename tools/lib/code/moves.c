// SPDX-License-Identifier: GPL-2.0-or-later
/* Reduces an instruction's operations to moves. What is no move gives an unknown value. */
#include "code/moves.h"
#include "code/semantics.h"

#define NO_BASE		CF_NR_REGISTERS

const struct cf_machine cf_x86_machine = {
	.result = 0,
	.stack_pointer = 4,
	.call_size = 8,
	.own = BIT(4),
	/* RBX, RSP, RBP, and R12 to R15 */
	.preserved = (BIT(6) - BIT(3)) | (BIT(16) - BIT(12)),
};

const struct cf_machine cf_a64_machine = {
	.result = 0,
	.stack_pointer = 31,
	/* Calls, veneers and pointer authentication */
	.own = BIT(31) | BIT(30) | BIT(17) | BIT(16),
	.preserved = (BIT(30) - BIT(19)) | BIT(31),
};

/* An operation's result, in terms of the registers and the memory before the instruction */
struct term {
	struct cf_move move;	/* that would put it somewhere */
	struct cf_operand sum;	/* it is the address of this indexed operand, if that has a kind */
};

static struct term term_of(struct cf_operand from)
{
	return (struct term) { .move.from = from };
}

static struct term constant(u64 value)
{
	return term_of((struct cf_operand) { CF_OPERAND_CONSTANT, .offset = (s64)value });
}

static struct cf_operand operand_of(struct term term)
{
	return term.move.kind == CF_MOVE_COPY ? term.move.from : (struct cf_operand) {};
}

static bool is_constant(struct term term)
{
	return operand_of(term).kind == CF_OPERAND_CONSTANT;
}

static bool is_pointer(struct term term)
{
	return operand_of(term).kind == CF_OPERAND_REGISTER && !term.move.from.width;
}

static struct cf_operand cut_operand(struct cf_operand operand, unsigned int size)
{
	enum cf_width width = size >= 8 ? CF_WIDTH_POINTER : size >= 4 ? CF_WIDTH_INT :
			      CF_WIDTH_NARROW;

	if (operand.kind > CF_OPERAND_CONSTANT)
		operand.width = max_u64(operand.width, width);
	return operand;
}

static struct term cut(struct term whole, unsigned int size)
{
	whole.move.from = cut_operand(whole.move.from, size);
	whole.move.other = cut_operand(whole.move.other, size);
	if (size < 8)
		whole.sum = (struct cf_operand) {};
	return whole;
}

static struct cf_operand memory_at(struct term address, u64 offset, unsigned int size)
{
	struct cf_operand memory = is_constant(address) || is_pointer(address) ? address.move.from :
										 address.sum;

	memory.offset = (s64)(memory.offset + offset);
	if (memory.kind == CF_OPERAND_CONSTANT)
		memory.kind = CF_OPERAND_GLOBAL;
	else if (memory.kind == CF_OPERAND_REGISTER)
		memory.kind = CF_OPERAND_MEMORY;
	else if (!memory.kind || memory.reg == NO_BASE)
		memory = (struct cf_operand) { CF_OPERAND_ELSEWHERE };
	return cut_operand(memory, size);
}

static struct term scale(struct term index, u64 shift)
{
	if (!is_pointer(index) || shift > 4)
		return (struct term) {};
	return (struct term) { .sum = { CF_OPERAND_INDEXED, NO_BASE, index.move.from.reg,
					BIT(shift) } };
}

static struct term add_index(struct term base, struct term index)
{
	index = index.sum.kind ? index : scale(index, 0);
	if (!is_pointer(base) || !index.sum.kind || index.sum.reg != NO_BASE)
		return (struct term) {};
	index.sum.reg = base.move.from.reg;
	return index;
}

static struct term with_constant(const struct cf_op *op, struct term a, u64 b)
{
	switch (op->code) {
	case CF_OP_ADD:
	case CF_OP_SUB:
		if (operand_of(a).kind != CF_OPERAND_REGISTER)
			return (struct term) {};
		b = cf_sign_extend(b, op->size);
		a.move.from.offset = (s64)(a.move.from.offset + (op->code == CF_OP_ADD ? b : -b));
		return a;
	case CF_OP_AND:
		return b == UINT32_MAX ? cut(a, 4) : (struct term) {};
	case CF_OP_SHL:
		return b ? scale(a, b) : a;
	case CF_OP_SHR:
		return b ? (struct term) {} : a;
	default:
		return (struct term) {};
	}
}

static struct term compute(const struct cf_op *ops, const struct cf_op *op,
			   const struct term *terms)
{
	struct term a = terms[op->a], b = terms[op->b];
	const struct cf_op *inner = &ops[op->a];

	if (is_constant(a) && is_constant(b))
		return constant(cf_compute(op->code, op->size, a.move.from.offset,
					   b.move.from.offset));
	if (op->code == CF_OP_ZERO_EXTEND || op->code == CF_OP_SIGN_EXTEND)
		return a;

	/* A64 copies a register by an OR with zero, and extends an int by two shifts. */
	if (op->code == CF_OP_OR && is_constant(a))
		return a.move.from.offset ? (struct term) {} : b;
	if (op->code == CF_OP_SAR && is_constant(b) && b.move.from.offset == 32 &&
	    inner->code == CF_OP_SHL && ops[inner->b].constant == 32)
		return cut(terms[inner->a], 4);

	/* x86 adds a bit's word to the address of its bitmap, which is what a reader follows. */
	if (op->code == CF_OP_ADD && ops[op->b].code == CF_OP_AND &&
	    ops[ops[op->b].a].code == CF_OP_SAR)
		return a;

	if (is_constant(b))
		return with_constant(op, a, b.move.from.offset);
	if (op->code == CF_OP_AND || op->code == CF_OP_OR)
		return (struct term) { { CF_MOVE_MIX, {}, operand_of(a), operand_of(b) } };
	return op->code == CF_OP_ADD ? add_index(a, b) : (struct term) {};
}

static struct term evaluate(const struct cf_op *ops, const struct cf_op *op,
			    const struct term *terms, u32 written)
{
	switch (op->code) {
	case CF_OP_CONSTANT:
		return constant(op->constant);
	case CF_OP_GET:
		if (op->reg >= CF_NR_REGISTERS || (written & BIT(op->reg)))
			break;
		return cut(term_of((struct cf_operand) { CF_OPERAND_REGISTER, op->reg }), op->size);
	case CF_OP_LOAD:
		return term_of(memory_at(terms[op->a], op->constant, op->size));
	case CF_OP_ADD ... CF_OP_COUNT_ONES:
		return cut(compute(ops, op, terms), op->size);
	case CF_OP_SELECT:
		if (ops[op->c].code != CF_OP_CONDITION)
			break;
		return (struct term) {
			{ CF_MOVE_SELECT, {}, operand_of(terms[op->a]), operand_of(terms[op->b]) },
		};
	default:
		break;
	}
	return (struct term) {};
}

static void add_move(struct cf_moves *moves, struct cf_operand to, struct cf_move move)
{
	move.to = to;
	if (moves->count < CF_MAX_MOVES)
		moves->data[moves->count++] = move;
	else
		moves->is_complete = false;
}

/* Returns the registers that it writes. */
static u32 add_effects(struct cf_moves *moves, const struct cf_op *op, const struct term *terms)
{
	bool is_transfer = op->code == CF_OP_LOAD || op->code == CF_OP_STORE;
	u64 registers = op->code == CF_OP_SET ? BIT(op->reg) :
			op->code == CF_OP_FORGET ? op->constant : 0;
	const struct cf_move unknown = {};

	if (is_transfer || op->code == CF_OP_FILL || op->code == CF_OP_COPY) {
		struct cf_operand memory = memory_at(terms[op->a], op->constant, op->size ?: 8);

		if (!moves->access.kind && op->reg != CF_PUSHED)
			moves->access = memory;
		if (op->code != CF_OP_LOAD)
			add_move(moves, memory, is_transfer ? terms[op->b].move : unknown);
	}
	for (u8 reg = 0; reg < CF_NR_REGISTERS; reg++) {
		if (registers & BIT(reg))
			add_move(moves, (struct cf_operand) { CF_OPERAND_REGISTER, reg },
				 op->code == CF_OP_SET ? terms[op->a].move : unknown);
	}
	return registers;
}

/* Whether @operand would be another once a move has been made @to that */
static bool depends_on(struct cf_operand operand, struct cf_operand to)
{
	if (to.kind != CF_OPERAND_REGISTER)
		return operand.kind > CF_OPERAND_REGISTER;
	if (operand.kind == CF_OPERAND_INDEXED && operand.index == to.reg)
		return true;
	return (operand.kind == CF_OPERAND_REGISTER || operand.kind == CF_OPERAND_MEMORY ||
		operand.kind == CF_OPERAND_INDEXED) && operand.reg == to.reg;
}

static bool is_awaited(const struct cf_move *move, const struct cf_move *first, size_t count)
{
	for (const struct cf_move *other = first; other < first + count; other++) {
		if (other != move &&
		    (depends_on(other->from, move->to) || depends_on(other->other, move->to) ||
		     (move->to.kind == CF_OPERAND_REGISTER && other->to.kind != move->to.kind &&
		      depends_on(other->to, move->to))))
			return true;
	}
	return false;
}

/* None may overwrite what a later one reads. Where two exchange values, one of those is lost. */
static void put_in_order(struct cf_moves *moves)
{
	for (size_t done = 0, lost = 0; done < moves->count;) {
		struct cf_move *rest = &moves->data[done], next;
		size_t count = moves->count - done, i = 0;

		while (i < count && is_awaited(&rest[i], rest, count))
			i++;
		if (i == count) {
			rest[lost] = (struct cf_move) { .to = rest[lost].to };
			lost++;
			continue;
		}
		next = rest[i];
		memmove(rest + 1, rest, i * sizeof(*rest));
		*rest = next;
		done++;
		lost = 0;
	}
}

/* A call pushes the address of the next instruction. */
static bool is_branch(const struct cf_insn *insn, const struct cf_op *op, u64 address)
{
	return op->code == CF_OP_BRANCH_TO ||
	       (op->code == CF_OP_STORE && op->reg == CF_PUSHED &&
		insn->ops[op->b].code == CF_OP_CONSTANT &&
		insn->ops[op->b].constant == address + insn->length);
}

void cf_find_moves(struct cf_moves *moves, u32 arch, struct cf_span code, u64 address)
{
	union cf_insn_buffer buffer;
	const struct cf_insn *insn = &buffer.insn;
	struct term terms[CF_MAX_OPS];
	u32 written = 0;

	*moves = (struct cf_moves) {};
	if (!cf_translate(&buffer, arch, code, address))
		return;
	moves->is_complete = true;
	for (size_t i = 0; i < insn->nr_ops; i++) {
		const struct cf_op *op = &insn->ops[i];

		if (is_branch(insn, op, address)) {
			if (op->code == CF_OP_BRANCH_TO && insn->ops[op->a].reg != CF_PUSHED)
				moves->target = operand_of(terms[op->a]);
			moves->count = 0;
			return;
		}
		terms[i] = evaluate(insn->ops, op, terms, written);
		written |= add_effects(moves, op, terms);
	}
	put_in_order(moves);
}
