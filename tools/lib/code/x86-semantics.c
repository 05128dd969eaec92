// SPDX-License-Identifier: GPL-2.0-or-later
/* What x86-64 instructions compute, by the SDM. Registers have the numbers of their encodings. */
#include <Zydis/Zydis.h>

#include "code/emit.h"

enum { RAX, RCX, RDX, RSP = 4, RBP, RSI, RDI, NO_REGISTER = 16 };

#define ALL_REGISTERS	0xffff
#define REPEATS		(ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE)
#define STATUS_FLAGS	(ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_ZF | \
			 ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF)

struct x86 {
	struct cf_insn *insn;
	ZydisDecodedInstruction decoded;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	u64 next;			/* the address of the next instruction */
	u8 size;			/* of its first operand */
	const struct form *form;
	bool has_address;
	struct cf_address address;	/* of the operand that is in memory */
};

/* A row of the table. Its function has these to go by. */
struct form {
	void (*translate)(struct x86 *x86);
	u8 code;
	u8 flags;
	bool only_tests;
};

static u8 number_of(ZydisRegister reg)
{
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);

	return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15 ?
	       whole - ZYDIS_REGISTER_RAX : NO_REGISTER;
}

static bool is_high_byte(ZydisRegister reg)
{
	return reg >= ZYDIS_REGISTER_AH && reg <= ZYDIS_REGISTER_BH;
}

/* Only the low @width bytes of the result are wanted. */
static struct cf_address sum_of(struct x86 *x86, const ZydisDecodedOperandMem *memory, u8 width)
{
	u8 base = number_of(memory->base), index = number_of(memory->index);
	struct cf_address address = { .offset = memory->disp.value };
	struct cf_insn *insn = x86->insn;

	if (x86->decoded.address_width != 64 || (memory->index && index == NO_REGISTER))
		return (struct cf_address) { emit_unknown(insn, WORD) };
	if (memory->base == ZYDIS_REGISTER_RIP)
		return (struct cf_address) { emit_constant(insn, x86->next + address.offset) };

	address.base = base == NO_REGISTER ? emit_constant(insn, 0) : emit_get(insn, base, width);
	if (memory->index) {
		index = emit_with(insn, CF_OP_SHL, WORD, emit_get(insn, index, width),
				  __builtin_ctz(memory->scale));
		address.base = emit_binary(insn, CF_OP_ADD, WORD, address.base, index);
	}
	return address;
}

static struct cf_address address_of(struct x86 *x86, const ZydisDecodedOperandMem *memory)
{
	struct cf_insn *insn = x86->insn;

	if (x86->has_address)
		return x86->address;
	x86->has_address = true;
	x86->address = sum_of(x86, memory, WORD);
	if (memory->segment == ZYDIS_REGISTER_GS)
		x86->address.base = emit_binary(insn, CF_OP_ADD, WORD, x86->address.base,
						emit_get(insn, CF_REG_PER_CPU, WORD));
	else if (memory->segment == ZYDIS_REGISTER_FS)
		x86->address.base = emit_unknown(insn, WORD);
	return x86->address;
}

/* Above its size, the result has whatever is there. */
static u8 read_operand(struct x86 *x86, unsigned int number)
{
	const ZydisDecodedOperand *operand = &x86->operands[number];
	struct cf_insn *insn = x86->insn;
	u8 size = operand->size / 8;

	if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return emit_constant(insn, operand->imm.value.u);
	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
		return emit_load(insn, address_of(x86, &operand->mem), size);
	if (is_high_byte(operand->reg.value))
		return emit_with(insn, CF_OP_SHR, 2,
				 emit_get(insn, number_of(operand->reg.value), 2), 8);
	return emit_get(insn, number_of(operand->reg.value), size);
}

/* The whole of a register once @value has been written to a part of it */
static u8 merge(struct cf_insn *insn, u8 reg, u8 size, u8 shift, u8 value)
{
	u8 rest;

	if (size == WORD)
		return value;
	value = emit_unary(insn, CF_OP_ZERO_EXTEND, size, value);
	if (size == 4)
		return value;
	if (shift)
		value = emit_with(insn, CF_OP_SHL, WORD, value, shift);
	rest = emit_with(insn, CF_OP_AND, WORD, emit_get(insn, reg, 0),
			 ~(cf_size_mask(size) << shift));
	return emit_binary(insn, CF_OP_OR, WORD, rest, value);
}

static void write_register(struct cf_insn *insn, u8 reg, u8 size, u8 value)
{
	emit_set(insn, reg, merge(insn, reg, size, 0, value));
}

static u8 merge_operand(struct x86 *x86, unsigned int number, u8 value)
{
	const ZydisDecodedOperand *operand = &x86->operands[number];

	return merge(x86->insn, number_of(operand->reg.value), operand->size / 8,
		     8 * is_high_byte(operand->reg.value), value);
}

static void write_operand(struct x86 *x86, unsigned int number, u8 value)
{
	const ZydisDecodedOperand *operand = &x86->operands[number];

	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
		emit_store(x86->insn, address_of(x86, &operand->mem), operand->size / 8, value);
	else
		emit_set(x86->insn, number_of(operand->reg.value),
			 merge_operand(x86, number, value));
}

static bool has_one_register_twice(const struct x86 *x86)
{
	const ZydisDecodedOperand *operands = x86->operands;

	return operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       operands[0].reg.value == operands[1].reg.value;
}

static void nothing(struct x86 *x86)
{
}

static void move(struct x86 *x86)
{
	u8 value = read_operand(x86, 1);

	if (x86->form->code)
		value = emit_unary(x86->insn, x86->form->code, x86->operands[1].size / 8, value);
	write_operand(x86, 0, value);
}

static void load_address(struct x86 *x86)
{
	struct cf_address sum = sum_of(x86, &x86->operands[1].mem, x86->size);

	write_operand(x86, 0, emit_with(x86->insn, CF_OP_ADD, x86->size, sum.base, sum.offset));
}

static void exchange(struct x86 *x86)
{
	u8 first = read_operand(x86, 0), second = read_operand(x86, 1);

	write_operand(x86, 0, second);
	write_operand(x86, 1, first);
}

static void push_value(struct cf_insn *insn, u8 value)
{
	u8 top = emit_with(insn, CF_OP_ADD, WORD, emit_get(insn, RSP, WORD), -WORD);

	emit_store(insn, (struct cf_address) { top, 0, CF_PUSHED }, WORD, value);
	emit_set(insn, RSP, top);
}

static u8 pop_value(struct cf_insn *insn, u8 top, u64 more)
{
	u8 value = emit_load(insn, (struct cf_address) { top, 0, CF_PUSHED }, WORD);

	emit_set(insn, RSP, emit_with(insn, CF_OP_ADD, WORD, top, WORD + more));
	return value;
}

static void push(struct x86 *x86)
{
	push_value(x86->insn, x86->decoded.operand_count_visible ? read_operand(x86, 0) :
								   emit_unknown(x86->insn, WORD));
}

static void pop(struct x86 *x86)
{
	u8 value = pop_value(x86->insn, emit_get(x86->insn, RSP, WORD), 0);

	if (x86->decoded.operand_count_visible)
		write_operand(x86, 0, value);
	else
		emit_unknown_flags(x86->insn);
}

static void leave(struct x86 *x86)
{
	emit_set(x86->insn, RBP, pop_value(x86->insn, emit_get(x86->insn, RBP, WORD), 0));
}

static void jump(struct x86 *x86)
{
	if (x86->operands[0].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
		emit_unary(x86->insn, CF_OP_BRANCH_TO, WORD, read_operand(x86, 0));
}

static void call(struct x86 *x86)
{
	jump(x86);
	push_value(x86->insn, emit_constant(x86->insn, x86->next));
}

static void return_from_call(struct x86 *x86)
{
	u64 more = x86->decoded.operand_count_visible ? x86->operands[0].imm.value.u : 0;

	emit_unary(x86->insn, CF_OP_BRANCH_TO, WORD,
		   pop_value(x86->insn, emit_get(x86->insn, RSP, WORD), more));
}

/* The frame has RIP, CS, RFLAGS, RSP and SS. */
static void return_from_interrupt(struct x86 *x86)
{
	struct cf_insn *insn = x86->insn;
	struct cf_address slot = { emit_get(insn, RSP, WORD), 0, CF_PUSHED };

	emit_unary(insn, CF_OP_BRANCH_TO, WORD, emit_load(insn, slot, WORD));
	slot.offset = 3ULL * WORD;
	emit_set(insn, RSP, emit_load(insn, slot, WORD));
	emit_unknown_flags(insn);
}

/* Jcc, SETcc and CMOVcc have it in the same bits, and in the order of enum cf_condition. */
static u8 condition_of(struct x86 *x86)
{
	return emit_condition(x86->insn, x86->decoded.opcode & 0xf);
}

static void jump_if(struct x86 *x86)
{
	emit_branch_if(x86->insn, condition_of(x86), x86->next + x86->operands[0].imm.value.u);
}

static void set_if(struct x86 *x86)
{
	write_operand(x86, 0, condition_of(x86));
}

static void move_if(struct x86 *x86)
{
	u8 old = read_operand(x86, 0), value = read_operand(x86, 1);

	write_operand(x86, 0, emit_select(x86->insn, condition_of(x86), value, old));
}

static void finish_arithmetic(struct x86 *x86, u8 a, u8 b)
{
	u8 result = emit_binary(x86->insn, x86->form->code, x86->size, a, b);

	emit_flags(x86->insn, x86->form->flags, x86->size, a, b, result);
	if (!x86->form->only_tests)
		write_operand(x86, 0, result);
}

/* A register less itself, or XORed with itself, does not depend on its value. */
static u8 read_unless_cancelled(struct x86 *x86, unsigned int number)
{
	bool cancels = x86->form->code == CF_OP_SUB || x86->form->code == CF_OP_XOR;

	return cancels && has_one_register_twice(x86) ? emit_constant(x86->insn, 0) :
							read_operand(x86, number);
}

static void arithmetic(struct x86 *x86)
{
	u8 a = read_unless_cancelled(x86, 0);

	finish_arithmetic(x86, a, read_unless_cancelled(x86, 1));
}

static void with_carry(struct x86 *x86)
{
	u8 a = read_unless_cancelled(x86, 0), b = read_unless_cancelled(x86, 1);

	a = emit_binary(x86->insn, x86->form->code, x86->size, a, b);
	finish_arithmetic(x86, a, emit_condition(x86->insn, CF_IF_BELOW));
}

static void step_by_one(struct x86 *x86)
{
	u8 a = read_operand(x86, 0);

	finish_arithmetic(x86, a, emit_constant(x86->insn, 1));
}

static void negate(struct x86 *x86)
{
	u8 b = read_operand(x86, 0);

	finish_arithmetic(x86, emit_constant(x86->insn, 0), b);
}

static void invert(struct x86 *x86)
{
	write_operand(x86, 0, emit_with(x86->insn, CF_OP_XOR, x86->size, read_operand(x86, 0),
					UINT64_MAX));
}

static void swap_bytes(struct x86 *x86)
{
	write_operand(x86, 0, emit_unary(x86->insn, CF_OP_SWAP_BYTES, x86->size,
					 read_operand(x86, 0)));
}

/* By 0 it leaves the flags as they are. */
static void shift(struct x86 *x86)
{
	const ZydisDecodedOperand *count = &x86->operands[1];
	u8 limit = x86->size == WORD ? 63 : 31, a = read_operand(x86, 0), b, result;
	bool is_fixed = count->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && (count->imm.value.u & limit);
	struct cf_insn *insn = x86->insn;

	b = emit_with(insn, CF_OP_AND, 1, read_operand(x86, 1), limit);
	if (x86->decoded.mnemonic == ZYDIS_MNEMONIC_ROL)
		b = emit_binary(insn, CF_OP_SUB, 1, emit_constant(insn, 64), b);
	result = emit_binary(insn, x86->form->code, x86->size, a, b);
	emit_flags(insn, is_fixed ? x86->form->flags : CF_FLAGS_UNKNOWN, x86->size, a, b, result);
	write_operand(x86, 0, result);
}

/* SHLD and SHRD, whose second operand fills the first */
static void shift_pair(struct x86 *x86)
{
	u8 size = x86->size, a = read_operand(x86, 0), b = read_operand(x86, 1), count, rest;
	u8 back = x86->form->code == CF_OP_SHL ? CF_OP_SHR : CF_OP_SHL;
	struct cf_insn *insn = x86->insn;

	count = emit_with(insn, CF_OP_AND, 1, read_operand(x86, 2), 8ULL * size - 1);
	rest = emit_with(insn, CF_OP_XOR, 1, count, 8ULL * size - 1);
	b = emit_binary(insn, back, size, emit_with(insn, back, size, b, 1), rest);
	a = emit_binary(insn, x86->form->code, size, a, count);
	write_operand(x86, 0, emit_binary(insn, CF_OP_OR, size, a, b));
	emit_unknown_flags(insn);
}

static void multiply(struct x86 *x86)
{
	unsigned int count = x86->decoded.operand_count_visible;
	struct cf_insn *insn = x86->insn;
	u8 a = count > 1 ? read_operand(x86, count - 2) : emit_get(insn, RAX, x86->size);
	u8 b = read_operand(x86, count - 1), low = emit_binary(insn, CF_OP_MUL, x86->size, a, b);

	emit_unknown_flags(insn);
	if (count > 1) {
		write_operand(x86, 0, low);
		return;
	}
	write_register(insn, RAX, x86->size, low);
	write_register(insn, RDX, x86->size, emit_binary(insn, x86->form->code, x86->size, a, b));
}

/* Compilers clear the upper half of the dividend. */
static void divide(struct x86 *x86)
{
	struct cf_insn *insn = x86->insn;
	u8 size = x86->size, a = emit_get(insn, RAX, size), b = read_operand(x86, 0);
	u8 is_short = emit_with(insn, CF_OP_EQUAL, size, emit_get(insn, RDX, size), 0);
	u8 quotient = emit_select(insn, is_short, emit_binary(insn, CF_OP_UDIV, size, a, b),
				  emit_unknown(insn, size));

	write_register(insn, RAX, size, quotient);
	write_register(insn, RDX, size, emit_binary(insn, CF_OP_SUB, size, a,
						    emit_binary(insn, CF_OP_MUL, size, quotient,
								b)));
	emit_unknown_flags(insn);
}

/* CBW, CWDE and CDQE */
static void widen(struct x86 *x86)
{
	u8 size = x86->decoded.operand_width / 8, half = emit_get(x86->insn, RAX, size / 2);

	write_register(x86->insn, RAX, size,
		       emit_unary(x86->insn, CF_OP_SIGN_EXTEND, size / 2, half));
}

/* CWD, CDQ and CQO */
static void spread_sign(struct x86 *x86)
{
	u8 size = x86->decoded.operand_width / 8, low = emit_get(x86->insn, RAX, size);

	write_register(x86->insn, RDX, size, emit_with(x86->insn, CF_OP_SAR, size, low, 63));
}

/* In memory, a register's bit number is signed, and reaches beyond the operand. */
static void test_bit(struct x86 *x86)
{
	struct cf_insn *insn = x86->insn;
	u8 size = x86->size, number = read_operand(x86, 1), word, bit;

	if (x86->operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY &&
	    x86->operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER) {
		word = emit_unary(insn, CF_OP_SIGN_EXTEND, size, number);
		word = emit_with(insn, CF_OP_SAR, WORD, word, 3);
		word = emit_with(insn, CF_OP_AND, WORD, word, -(u64)size);
		x86->address.base = emit_binary(insn, CF_OP_ADD, WORD,
						address_of(x86, &x86->operands[0].mem).base, word);
	}
	word = read_operand(x86, 0);
	number = emit_with(insn, CF_OP_AND, 1, number, 8ULL * size - 1);
	bit = emit_with(insn, CF_OP_AND, size, emit_binary(insn, CF_OP_SHR, size, word, number), 1);
	emit_flags(insn, CF_FLAGS_CARRY, size, bit, bit, bit);
	if (x86->form->only_tests)
		return;

	bit = emit_binary(insn, CF_OP_SHL, size, emit_constant(insn, 1), number);
	if (x86->form->code == CF_OP_AND)
		bit = emit_with(insn, CF_OP_XOR, size, bit, UINT64_MAX);
	write_operand(x86, 0, emit_binary(insn, x86->form->code, size, word, bit));
}

/* The result for 0 is undefined, and an old CPU takes TZCNT for BSF. */
static void scan_bits(struct x86 *x86)
{
	struct cf_insn *insn = x86->insn;
	u8 size = x86->size, a = read_operand(x86, 1);
	u8 result = emit_unary(insn, x86->form->code, size, a);

	if (x86->form->code == CF_OP_LEADING_ZEROS)
		result = emit_with(insn, CF_OP_XOR, size, result, 8ULL * size - 1);
	emit_flags(insn, x86->form->flags, size, a, a, a);
	emit_set(insn, number_of(x86->operands[0].reg.value),
		 emit_select(insn, emit_with(insn, CF_OP_EQUAL, size, a, 0),
			     emit_unknown(insn, WORD), merge_operand(x86, 0, result)));
}

static void count_ones(struct x86 *x86)
{
	u8 a = read_operand(x86, 1);

	emit_flags(x86->insn, CF_FLAGS_ZERO, x86->size, a, a, a);
	write_operand(x86, 0, emit_unary(x86->insn, CF_OP_COUNT_ONES, x86->size, a));
}

static void exchange_and_add(struct x86 *x86)
{
	u8 a = read_operand(x86, 0), b = read_operand(x86, 1);

	write_operand(x86, 1, a);
	finish_arithmetic(x86, a, b);
}

static void compare_and_exchange(struct x86 *x86)
{
	struct cf_insn *insn = x86->insn;
	u8 size = x86->size, rax = emit_get(insn, RAX, size), old = read_operand(x86, 0);
	u8 value = read_operand(x86, 1), is_equal = emit_binary(insn, CF_OP_EQUAL, size, rax, old);

	emit_flags(insn, CF_FLAGS_SUB, size, rax, old,
		   emit_binary(insn, CF_OP_SUB, size, rax, old));
	write_operand(x86, 0, emit_select(insn, is_equal, value, old));
	emit_set(insn, RAX, emit_select(insn, is_equal, rax, merge(insn, RAX, size, 0, old)));
}

/* Moves a string's pointer on, and gives the lowest address of the string. */
static u8 pass_string(struct x86 *x86, u8 reg, u8 bytes)
{
	struct cf_insn *insn = x86->insn;
	u8 is_down = emit_get(insn, CF_REG_DIRECTION, 1), start = emit_get(insn, reg, WORD);
	u8 below = emit_binary(insn, CF_OP_SUB, WORD, start, bytes);

	emit_set(insn, reg, emit_select(insn, is_down, below,
					emit_binary(insn, CF_OP_ADD, WORD, start, bytes)));
	return emit_select(insn, is_down, emit_with(insn, CF_OP_ADD, WORD, below, x86->size),
			   start);
}

static void string(struct x86 *x86)
{
	struct cf_insn *insn = x86->insn;
	u8 bytes = insn->is_piecemeal ? emit_get(insn, RCX, WORD) : emit_constant(insn, 1), from;

	bytes = emit_with(insn, CF_OP_SHL, WORD, bytes, __builtin_ctz(x86->size));
	from = x86->form->code == CF_OP_COPY ? pass_string(x86, RSI, bytes) :
					       emit_get(insn, RAX, x86->size);
	emit(insn, (struct cf_op) {
		x86->form->code, x86->size, pass_string(x86, RDI, bytes), from, bytes,
	});
	if (insn->is_piecemeal)
		emit_set(insn, RCX, emit_constant(insn, 0));
}

static void set_direction(struct x86 *x86)
{
	emit_set(x86->insn, CF_REG_DIRECTION,
		 emit_constant(x86->insn, x86->decoded.mnemonic == ZYDIS_MNEMONIC_STD));
}

#define FORM(mnemonic, ...) \
	[ZYDIS_MNEMONIC_##mnemonic] = { __VA_ARGS__ }

static const struct form forms[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
	FORM(NOP, nothing), FORM(ENDBR64, nothing), FORM(PAUSE, nothing),
	FORM(LFENCE, nothing), FORM(SFENCE, nothing), FORM(MFENCE, nothing),
	FORM(CLI, nothing), FORM(STI, nothing), FORM(CLAC, nothing), FORM(STAC, nothing),
	FORM(MOV, move), FORM(MOVNTI, move), FORM(MOVZX, move, CF_OP_ZERO_EXTEND),
	FORM(MOVSX, move, CF_OP_SIGN_EXTEND), FORM(MOVSXD, move, CF_OP_SIGN_EXTEND),
	FORM(LEA, load_address), FORM(XCHG, exchange),
	FORM(PUSH, push), FORM(PUSHFQ, push), FORM(POP, pop), FORM(POPFQ, pop), FORM(LEAVE, leave),
	FORM(JMP, jump), FORM(CALL, call), FORM(RET, return_from_call),
	FORM(IRETQ, return_from_interrupt),
	FORM(JO, jump_if), FORM(SETO, set_if), FORM(CMOVO, move_if),
	FORM(JNO, jump_if), FORM(SETNO, set_if), FORM(CMOVNO, move_if),
	FORM(JB, jump_if), FORM(SETB, set_if), FORM(CMOVB, move_if),
	FORM(JNB, jump_if), FORM(SETNB, set_if), FORM(CMOVNB, move_if),
	FORM(JZ, jump_if), FORM(SETZ, set_if), FORM(CMOVZ, move_if),
	FORM(JNZ, jump_if), FORM(SETNZ, set_if), FORM(CMOVNZ, move_if),
	FORM(JBE, jump_if), FORM(SETBE, set_if), FORM(CMOVBE, move_if),
	FORM(JNBE, jump_if), FORM(SETNBE, set_if), FORM(CMOVNBE, move_if),
	FORM(JS, jump_if), FORM(SETS, set_if), FORM(CMOVS, move_if),
	FORM(JNS, jump_if), FORM(SETNS, set_if), FORM(CMOVNS, move_if),
	FORM(JP, jump_if), FORM(SETP, set_if), FORM(CMOVP, move_if),
	FORM(JNP, jump_if), FORM(SETNP, set_if), FORM(CMOVNP, move_if),
	FORM(JL, jump_if), FORM(SETL, set_if), FORM(CMOVL, move_if),
	FORM(JNL, jump_if), FORM(SETNL, set_if), FORM(CMOVNL, move_if),
	FORM(JLE, jump_if), FORM(SETLE, set_if), FORM(CMOVLE, move_if),
	FORM(JNLE, jump_if), FORM(SETNLE, set_if), FORM(CMOVNLE, move_if),
	FORM(ADD, arithmetic, CF_OP_ADD, CF_FLAGS_ADD),
	FORM(SUB, arithmetic, CF_OP_SUB, CF_FLAGS_SUB),
	FORM(CMP, arithmetic, CF_OP_SUB, CF_FLAGS_SUB, true),
	FORM(AND, arithmetic, CF_OP_AND, CF_FLAGS_LOGIC),
	FORM(TEST, arithmetic, CF_OP_AND, CF_FLAGS_LOGIC, true),
	FORM(OR, arithmetic, CF_OP_OR, CF_FLAGS_LOGIC),
	FORM(XOR, arithmetic, CF_OP_XOR, CF_FLAGS_LOGIC),
	FORM(ADC, with_carry, CF_OP_ADD, CF_FLAGS_RESULT),
	FORM(SBB, with_carry, CF_OP_SUB, CF_FLAGS_RESULT),
	FORM(INC, step_by_one, CF_OP_ADD, CF_FLAGS_RESULT),
	FORM(DEC, step_by_one, CF_OP_SUB, CF_FLAGS_RESULT),
	FORM(NEG, negate, CF_OP_SUB, CF_FLAGS_SUB), FORM(NOT, invert), FORM(BSWAP, swap_bytes),
	FORM(SHL, shift, CF_OP_SHL, CF_FLAGS_RESULT), FORM(SHR, shift, CF_OP_SHR, CF_FLAGS_RESULT),
	FORM(SAR, shift, CF_OP_SAR, CF_FLAGS_RESULT),
	FORM(ROL, shift, CF_OP_ROR), FORM(ROR, shift, CF_OP_ROR),
	FORM(SHLD, shift_pair, CF_OP_SHL), FORM(SHRD, shift_pair, CF_OP_SHR),
	FORM(MUL, multiply, CF_OP_UMULH), FORM(IMUL, multiply, CF_OP_SMULH), FORM(DIV, divide),
	FORM(CBW, widen), FORM(CWDE, widen), FORM(CDQE, widen),
	FORM(CWD, spread_sign), FORM(CDQ, spread_sign), FORM(CQO, spread_sign),
	FORM(BT, test_bit, .only_tests = true), FORM(BTS, test_bit, CF_OP_OR),
	FORM(BTR, test_bit, CF_OP_AND), FORM(BTC, test_bit, CF_OP_XOR),
	FORM(BSF, scan_bits, CF_OP_TRAILING_ZEROS, CF_FLAGS_ZERO),
	FORM(BSR, scan_bits, CF_OP_LEADING_ZEROS, CF_FLAGS_ZERO),
	FORM(TZCNT, scan_bits, CF_OP_TRAILING_ZEROS), FORM(POPCNT, count_ones),
	FORM(XADD, exchange_and_add, CF_OP_ADD, CF_FLAGS_ADD), FORM(CMPXCHG, compare_and_exchange),
	FORM(MOVSB, string, CF_OP_COPY), FORM(MOVSW, string, CF_OP_COPY),
	FORM(MOVSD, string, CF_OP_COPY), FORM(MOVSQ, string, CF_OP_COPY),
	FORM(STOSB, string, CF_OP_FILL), FORM(STOSW, string, CF_OP_FILL),
	FORM(STOSD, string, CF_OP_FILL), FORM(STOSQ, string, CF_OP_FILL),
	FORM(CLD, set_direction), FORM(STD, set_direction),
};

/* Each mnemonic has variants that compilers do not use, and that its row does not describe. */
static bool is_ordinary(const struct x86 *x86)
{
	const ZydisDecodedInstruction *decoded = &x86->decoded;
	void (*translate)(struct x86 *x86) = x86->form->translate;

	for (size_t i = 0; i < decoded->operand_count_visible; i++) {
		if (x86->operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    number_of(x86->operands[i].reg.value) == NO_REGISTER)
			return false;
	}
	if (translate == push || translate == pop || translate == leave || translate == jump ||
	    translate == call || translate == return_from_call)
		return decoded->operand_width == 64 &&
		       decoded->meta.branch_type != ZYDIS_BRANCH_TYPE_FAR;
	if (translate == multiply || translate == divide || translate == swap_bytes ||
	    translate == shift_pair)
		return x86->size >= 4;
	if (translate == compare_and_exchange)
		return x86->operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY;
	if (translate == string)
		return decoded->address_width == 64 &&
		       !(decoded->attributes & (ZYDIS_ATTRIB_HAS_SEGMENT | ZYDIS_ATTRIB_HAS_REPNE));
	return translate;
}

/* A hypervisor, a guest or firmware may run, and leave what it likes in these registers. */
static u32 registers_of_others(const ZydisDecodedInstruction *decoded)
{
	switch (decoded->meta.isa_ext) {
	case ZYDIS_ISA_EXT_VTX:
	case ZYDIS_ISA_EXT_VMFUNC:
	case ZYDIS_ISA_EXT_SVM:
	case ZYDIS_ISA_EXT_SNP:
	case ZYDIS_ISA_EXT_SGX:
	case ZYDIS_ISA_EXT_SMX:
	case ZYDIS_ISA_EXT_TDX:
		return ALL_REGISTERS;
	default:
		/* The calls that go by an I/O port, to SMM or to VMware, were made for 32 bits. */
		return decoded->meta.category == ZYDIS_CATEGORY_IO ||
		       decoded->meta.category == ZYDIS_CATEGORY_IOSTRINGOP ? BIT(RDI + 1) - 1 : 0;
	}
}

/* For a string or the stack, Zydis says neither where a store begins nor how far it goes. */
static struct cf_address anywhere(struct cf_insn *insn)
{
	return (struct cf_address) { emit_unknown(insn, WORD) };
}

static void forget_outputs(struct x86 *x86)
{
	const ZydisDecodedInstruction *decoded = &x86->decoded;
	const ZydisAccessedFlags *flags = decoded->cpu_flags;
	u32 written = registers_of_others(decoded) & ~BIT(RSP);

	if (written ||
	    (STATUS_FLAGS & (flags->modified | flags->set_0 | flags->set_1 | flags->undefined)))
		emit_unknown_flags(x86->insn);

	for (size_t i = 0; i < decoded->operand_count; i++) {
		const ZydisDecodedOperand *operand = &x86->operands[i];
		bool is_hidden = i >= decoded->operand_count_visible;

		/* Zydis does not always say that a string's pointer moves. */
		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && is_hidden)
			written |= BIT(number_of(operand->mem.base));
		if (!(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;
		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
			written |= BIT(number_of(operand->reg.value));
		else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
			emit_unknown_store(x86->insn, is_hidden ? anywhere(x86->insn) :
					   address_of(x86, &operand->mem), operand->size / 8);
	}
	if (written & ALL_REGISTERS)
		emit_unknown_registers(x86->insn, written & ALL_REGISTERS);
}

bool cf_translate_x86(struct cf_insn *insn, struct cf_span code, u64 address)
{
	struct x86 x86 = { insn };
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code.data, code.size, &x86.decoded,
					       x86.operands)))
		return false;
	x86.next = address + x86.decoded.length;
	x86.size = x86.operands[0].size / 8;
	x86.form = &forms[x86.decoded.mnemonic];

	insn->length = x86.decoded.length;
	insn->is_piecemeal = x86.decoded.attributes & REPEATS;
	insn->is_modelled = is_ordinary(&x86);
	(insn->is_modelled ? x86.form->translate : forget_outputs)(&x86);
	return true;
}
