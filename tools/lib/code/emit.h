/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How the tables of semantics add operations to an instruction. Each gives the new one's index. */
#ifndef CF_CODE_EMIT_H
#define CF_CODE_EMIT_H

#include "code/semantics.h"

#define WORD	8

bool cf_translate_x86(struct cf_insn *insn, struct cf_span code, u64 address);
bool cf_translate_a64(struct cf_insn *insn, struct cf_span code, u64 address);

/* No instruction needs all of the room. */
static inline u8 emit(struct cf_insn *insn, struct cf_op op)
{
	if (insn->nr_ops == CF_MAX_OPS)
		abort();
	insn->ops[insn->nr_ops] = op;
	return insn->nr_ops++;
}

static inline u8 emit_unknown(struct cf_insn *insn, u8 size)
{
	return emit(insn, (struct cf_op) { CF_OP_UNKNOWN, size });
}

static inline u8 emit_constant(struct cf_insn *insn, u64 value)
{
	return emit(insn, (struct cf_op) { CF_OP_CONSTANT, WORD, .constant = value });
}

/* With no @size, it only keeps the part that it does not write. */
static inline u8 emit_get(struct cf_insn *insn, u8 reg, u8 size)
{
	if (reg < ARRAY_SIZE(insn->reads) && !(insn->writes & BIT(reg)) && size > insn->reads[reg])
		insn->reads[reg] = size;
	return emit(insn, (struct cf_op) { CF_OP_GET, size, .reg = reg });
}

static inline void emit_set(struct cf_insn *insn, u8 reg, u8 value)
{
	if (reg < ARRAY_SIZE(insn->reads))
		insn->writes |= BIT(reg);
	emit(insn, (struct cf_op) { CF_OP_SET, WORD, value, .reg = reg });
}

static inline u8 emit_binary(struct cf_insn *insn, enum cf_opcode code, u8 size, u8 a, u8 b)
{
	return emit(insn, (struct cf_op) { code, size, a, b });
}

static inline u8 emit_unary(struct cf_insn *insn, enum cf_opcode code, u8 size, u8 a)
{
	return emit_binary(insn, code, size, a, a);
}

static inline u8 emit_with(struct cf_insn *insn, enum cf_opcode code, u8 size, u8 a, u64 constant)
{
	return emit_binary(insn, code, size, a, emit_constant(insn, constant));
}

static inline u8 emit_condition(struct cf_insn *insn, enum cf_condition condition)
{
	return emit(insn, (struct cf_op) { CF_OP_CONDITION, 1, .reg = condition });
}

static inline u8 emit_select(struct cf_insn *insn, u8 condition, u8 a, u8 b)
{
	return emit(insn, (struct cf_op) { CF_OP_SELECT, WORD, a, b, condition });
}

static inline void emit_flags(struct cf_insn *insn, enum cf_flags kind, u8 size, u8 a, u8 b,
			      u8 result)
{
	emit(insn, (struct cf_op) { CF_OP_FLAGS, size, a, b, result, kind });
}

static inline void emit_unknown_flags(struct cf_insn *insn)
{
	emit_flags(insn, CF_FLAGS_UNKNOWN, WORD, 0, 0, 0);
}

static inline void emit_branch_if(struct cf_insn *insn, u8 condition, u64 target)
{
	emit(insn, (struct cf_op) { CF_OP_BRANCH_IF, 1, condition, .constant = target });
}

/* The result of an operation, plus a constant */
struct cf_address {
	u8 base;
	u64 offset;
	u8 saves;	/* as struct cf_op's @reg */
};

static inline u8 emit_load(struct cf_insn *insn, struct cf_address from, u8 size)
{
	return emit(insn, (struct cf_op) {
		CF_OP_LOAD, size, from.base, .reg = from.saves, .constant = from.offset,
	});
}

static inline void emit_store(struct cf_insn *insn, struct cf_address to, u8 size, u8 value)
{
	emit(insn, (struct cf_op) {
		CF_OP_STORE, size, to.base, value, .reg = to.saves, .constant = to.offset,
	});
}

static inline void emit_unknown_store(struct cf_insn *insn, struct cf_address to, u64 bytes)
{
	u8 start = emit_with(insn, CF_OP_ADD, WORD, to.base, to.offset);

	emit(insn, (struct cf_op) { CF_OP_FILL, 0, start, start, emit_constant(insn, bytes) });
}

static inline void emit_unknown_registers(struct cf_insn *insn, u32 registers)
{
	emit(insn, (struct cf_op) { CF_OP_FORGET, .constant = registers });
	insn->writes |= registers;
}

#endif
