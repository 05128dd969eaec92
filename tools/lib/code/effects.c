// SPDX-License-Identifier: GPL-2.0-or-later
/* The effects of x86-64's instructions, by Zydis. */
#include <Zydis/Zydis.h>

#include "code/effects.h"

static bool is_whole(ZydisRegister reg)
{
	return reg >= ZYDIS_REGISTER_RAX && reg <= ZYDIS_REGISTER_R15;
}

static int number_of(ZydisRegister reg)
{
	return is_whole(reg) ? (int)(reg - ZYDIS_REGISTER_RAX) : CF_NO_REGISTER;
}

/* A per-CPU address has a base that is in no general register. */
static bool find_sum(const ZydisDecodedOperand *operand, struct cf_sum *sum)
{
	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && is_whole(operand->reg.value)) {
		*sum = (struct cf_sum) { number_of(operand->reg.value), CF_NO_REGISTER };
		return true;
	}
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || !is_whole(operand->mem.base) ||
	    (operand->mem.index && !is_whole(operand->mem.index)) ||
	    operand->mem.segment == ZYDIS_REGISTER_GS || operand->mem.segment == ZYDIS_REGISTER_FS)
		return false;
	*sum = (struct cf_sum) {
		number_of(operand->mem.base), number_of(operand->mem.index), operand->mem.scale,
		operand->mem.disp.value,
	};
	return true;
}

static void find_result(const ZydisDecodedInstruction *insn, const ZydisDecodedOperand *operands,
			struct cf_effect *effect)
{
	int first = operands->type == ZYDIS_OPERAND_TYPE_REGISTER ?
		    number_of(operands->reg.value) : CF_NO_REGISTER;
	u64 constant = operands[1].imm.value.u;

	switch (insn->mnemonic) {
	case ZYDIS_MNEMONIC_CALL:
	case ZYDIS_MNEMONIC_JMP:
		if (find_sum(operands, &effect->sum))
			effect->result = CPUFLIGHT_REGISTER_PC;
		break;
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_LEA:
		if (first >= 0 && find_sum(&operands[1], &effect->sum)) {
			effect->result = first;
		} else if (effect->has_access && operands->mem.base == ZYDIS_REGISTER_RSP &&
			   operands->type == ZYDIS_OPERAND_TYPE_MEMORY && !effect->sum.offset &&
			   find_sum(&operands[1], &effect->sum)) {
			/* As a retpoline says where its return is to go */
			effect->has_access = false;
			effect->result = CPUFLIGHT_REGISTER_PC;
		}
		break;
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
		if (first >= 0 && operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
			effect->result = first;
			effect->sum.base = first;
			effect->sum.offset = insn->mnemonic == ZYDIS_MNEMONIC_ADD ? constant :
										    -constant;
		}
		break;
	default:
		break;
	}
}

static struct cf_effect x86_effect(const u8 *bytes, size_t size)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT] = {};
	struct cf_effect effect = cf_unknown_effect();
	ZydisDecodedInstruction insn;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, bytes, size, &insn, operands)))
		return effect;

	effect.written = 0;
	for (size_t i = 0; i < insn.operand_count; i++) {
		const ZydisDecodedOperand *operand = &operands[i];
		ZydisRegister whole;

		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && !effect.has_access &&
		    operand->mem.type == ZYDIS_MEMOP_TYPE_MEM && i < insn.operand_count_visible &&
		    insn.mnemonic != ZYDIS_MNEMONIC_NOP)
			effect.has_access = find_sum(operand, &effect.sum);
		if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
		    !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;
		whole = ZydisRegisterGetLargestEnclosing(insn.machine_mode, operand->reg.value);
		if (is_whole(whole))
			effect.written |= BIT(number_of(whole));
	}
	find_result(&insn, operands, &effect);
	return effect;
}

struct cf_effect cf_effect_at(const struct cf_versions *versions, u64 address, u64 earliest)
{
	u8 bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
	size_t size = cf_versions_read(versions, address, earliest, bytes, sizeof(bytes));
	u32 word;

	if (versions->capture->system.arch != CPUFLIGHT_ARCH_ARM64)
		return x86_effect(bytes, size);
	if (size < sizeof(word))
		return cf_unknown_effect();
	memcpy(&word, bytes, sizeof(word));
	return cf_a64_effect(word);
}
