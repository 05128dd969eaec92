// SPDX-License-Identifier: GPL-2.0-or-later
/* x86 instructions as moves. Registers have the numbers of their encodings. */
#include <Zydis/Zydis.h>

#include "code/moves.h"

enum { RAX, RBX = 3, RSP, RBP, R12 = 12, R13, R14, R15, NO_REGISTER };

#define WORD	8

static u8 number_of(ZydisRegister reg)
{
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);

	return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15 ?
	       whole - ZYDIS_REGISTER_RAX : NO_REGISTER;
}

static struct cf_operand memory_of(const ZydisDecodedOperandMem *memory, u64 next)
{
	bool is_plain = !memory->index && memory->segment != ZYDIS_REGISTER_GS;

	if (is_plain && memory->base == ZYDIS_REGISTER_RIP)
		return (struct cf_operand) {
			CF_OPERAND_GLOBAL, .offset = (s64)(next + memory->disp.value),
		};
	if (is_plain && number_of(memory->base) != NO_REGISTER)
		return cf_memory_at(number_of(memory->base), memory->disp.value);
	if (memory->segment != ZYDIS_REGISTER_GS && number_of(memory->base) != NO_REGISTER &&
	    number_of(memory->index) != NO_REGISTER)
		return (struct cf_operand) {
			CF_OPERAND_INDEXED, number_of(memory->base), number_of(memory->index),
			memory->scale, .offset = memory->disp.value,
		};
	return (struct cf_operand) { CF_OPERAND_ELSEWHERE };
}

/* @next is the address of the following instruction. */
static struct cf_operand operand_of(const ZydisDecodedOperand *given, u64 next)
{
	struct cf_operand operand = {};

	if (given->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return cf_constant(given->imm.value.s);
	if (given->type == ZYDIS_OPERAND_TYPE_MEMORY)
		operand = memory_of(&given->mem, next);
	else if (given->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		 number_of(given->reg.value) != NO_REGISTER)
		operand = cf_register_plus(number_of(given->reg.value), 0);
	return cf_with_width(operand, given->size < 32 ? CF_WIDTH_NARROW :
				      given->size < 64 ? CF_WIDTH_INT : CF_WIDTH_POINTER);
}

static void add_pop(struct cf_moves *moves, struct cf_operand to)
{
	cf_add_copy(moves, to, cf_memory_at(RSP, 0));
	cf_add_step(moves, RSP, WORD);
}

/* This and the next return whether they know the instruction. */
static bool add_transfer(struct cf_moves *moves, ZydisMnemonic mnemonic, struct cf_operand first,
			 struct cf_operand second)
{
	switch (mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVSX:
	case ZYDIS_MNEMONIC_MOVSXD:
		cf_add_copy(moves, first, second);
		return true;
	case ZYDIS_MNEMONIC_XCHG:
		if (first.kind == CF_OPERAND_REGISTER)
			return false;
		cf_add_copy(moves, second, first);
		cf_add_unknown(moves, first);
		return true;
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_PUSHFQ:
		cf_add_copy(moves, cf_memory_at(RSP, -WORD), first);
		cf_add_step(moves, RSP, -WORD);
		return true;
	case ZYDIS_MNEMONIC_POP:
	case ZYDIS_MNEMONIC_POPFQ:
		add_pop(moves, first);
		return true;
	case ZYDIS_MNEMONIC_LEAVE:
		cf_add_copy(moves, cf_register_plus(RSP, 0), cf_register_plus(RBP, 0));
		add_pop(moves, cf_register_plus(RBP, 0));
		return true;
	case ZYDIS_MNEMONIC_CDQE:
		cf_add_copy(moves, cf_register_plus(RAX, 0),
			    cf_with_width(cf_register_plus(RAX, 0), CF_WIDTH_INT));
		return true;
	default:
		return false;
	}
}

static bool add_arithmetic(struct cf_moves *moves, ZydisMnemonic mnemonic,
			   struct cf_operand first, struct cf_operand second)
{
	if (first.kind != CF_OPERAND_REGISTER || first.width == CF_WIDTH_NARROW)
		return false;

	if (mnemonic == ZYDIS_MNEMONIC_LEA && second.kind == CF_OPERAND_MEMORY)
		cf_add_copy(moves, first, cf_register_plus(second.reg, second.offset));
	else if (mnemonic == ZYDIS_MNEMONIC_ADD && second.kind == CF_OPERAND_CONSTANT)
		cf_add_copy(moves, first, cf_register_plus(first.reg, second.offset));
	else if (mnemonic == ZYDIS_MNEMONIC_SUB && second.kind == CF_OPERAND_CONSTANT)
		cf_add_copy(moves, first, cf_register_plus(first.reg, -second.offset));
	else if (mnemonic == ZYDIS_MNEMONIC_XOR && second.kind == CF_OPERAND_REGISTER &&
		 second.reg == first.reg)
		cf_add_copy(moves, first, cf_constant(0));
	else if ((mnemonic == ZYDIS_MNEMONIC_AND || mnemonic == ZYDIS_MNEMONIC_OR) &&
		 second.kind != CF_OPERAND_CONSTANT)
		cf_add_move(moves, (struct cf_move) { CF_MOVE_MIX, first, first, second });
	return moves->count;
}

static void x86_decode(struct cf_moves *moves, const u8 *bytes, size_t size, u64 address)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	struct cf_operand first = {}, second = {};
	ZydisDecodedInstruction insn;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, bytes, size, &insn, operands)))
		return;
	address += insn.length;
	if (insn.operand_count_visible > 0)
		first = operand_of(&operands[0], address);
	if (insn.operand_count_visible > 1)
		second = operand_of(&operands[1], address);

	for (size_t i = 0; i < insn.operand_count_visible; i++) {
		if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    operands[i].mem.type == ZYDIS_MEMOP_TYPE_MEM &&
		    insn.mnemonic != ZYDIS_MNEMONIC_NOP)
			moves->access = operand_of(&operands[i], address);
	}

	moves->is_complete = true;
	if (insn.meta.category == ZYDIS_CATEGORY_CALL || insn.mnemonic == ZYDIS_MNEMONIC_JMP) {
		if (first.kind != CF_OPERAND_CONSTANT)
			moves->target = first;
	} else if (insn.meta.category == ZYDIS_CATEGORY_CMOV) {
		cf_add_move(moves, (struct cf_move) { CF_MOVE_SELECT, first, first, second });
	} else if (insn.meta.category != ZYDIS_CATEGORY_RET &&
		   !add_transfer(moves, insn.mnemonic, first, second) &&
		   !add_arithmetic(moves, insn.mnemonic, first, second)) {
		for (size_t i = 0; i < insn.operand_count; i++) {
			if (operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
				cf_add_unknown(moves, operand_of(&operands[i], address));
		}
	}
}

const struct cf_machine cf_x86_machine = {
	.result = RAX,
	.stack_pointer = RSP,
	.call_size = WORD,
	.own = BIT(RSP),
	.preserved = BIT(RBX) | BIT(RSP) | BIT(RBP) | BIT(R12) | BIT(R13) | BIT(R14) | BIT(R15),
	.decode = x86_decode,
};
