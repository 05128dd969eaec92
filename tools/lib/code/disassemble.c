// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>
#include <string.h>

#include <Zydis/Zydis.h>

#include "code/a64-text.h"
#include "code/disassemble.h"

#define MAX_ENDLESS_LOOP	64	/* instructions */

/* A branch's target, an address from the IP or with no register, or a constant that may be one */
static u64 x86_referent(const ZydisDecodedInstruction *insn, const ZydisDecodedOperand *operands,
			u64 address)
{
	for (size_t i = 0; i < insn->operand_count_visible; i++) {
		const ZydisDecodedOperand *operand = &operands[i];
		ZyanU64 referent = 0;

		if (ZYAN_FAILED(ZydisCalcAbsoluteAddress(insn, operand, address, &referent)) &&
		    operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && insn->operand_width == 64 &&
		    cf_is_kernel_address(operand->imm.value.u))
			referent = operand->imm.value.u;
		if (referent)
			return referent;
	}
	return 0;
}

static bool disassemble_x86(const u8 *bytes, size_t size, u64 address, char *text, u64 *referent)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction insn;
	ZydisFormatter formatter;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_ATT);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, false);
	if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, bytes, size, &insn, operands)))
		return false;
	*referent = x86_referent(&insn, operands, address);
	return ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, &insn, operands,
							    insn.operand_count_visible, text,
							    CF_INSN_TEXT_SIZE, address, NULL));
}

/* Zydis 4.0 is older than these, and takes the first two for CLAC. */
static bool name_recent_x86(const u8 *bytes, size_t size, char *text)
{
	u64 target;

	if (size >= 4 && (*bytes | 1) == 0xf3 && !memcmp(bytes + 1, "\x0f\x01\xca", 3))
		return snprintf(text, CF_INSN_TEXT_SIZE, *bytes == 0xf2 ? "erets" : "eretu");
	if (size < 3 + sizeof(target) || memcmp(bytes, "\xd5\x00\xa1", 3) != 0)
		return false;
	memcpy(&target, bytes + 3, sizeof(target));
	return snprintf(text, CF_INSN_TEXT_SIZE, "jmpabs $0x%llx", target);
}

int cf_disassembly_prepare(const struct cf_capture *capture)
{
	return capture->system.arch == CPUFLIGHT_ARCH_ARM64 ? cf_a64_text_prepare() : 0;
}

u64 cf_disassemble(const struct cf_versions *versions, u64 address, u64 earliest,
		   char text[CF_INSN_TEXT_SIZE])
{
	u8 bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
	size_t size = cf_versions_read(versions, address, earliest, bytes, sizeof(bytes));
	bool is_arm64 = versions->capture->system.arch == CPUFLIGHT_ARCH_ARM64;
	u64 referent = 0;
	u32 word;

	if (is_arm64 && size >= sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		referent = cf_a64_text(word, address, text, CF_INSN_TEXT_SIZE);
	} else if (is_arm64 || (!name_recent_x86(bytes, size, text) &&
				!disassemble_x86(bytes, size, address, text, &referent))) {
		snprintf(text, CF_INSN_TEXT_SIZE, "(bad)");
	}
	return referent;
}

/* Where the instruction is sure to lead, or 0 */
static u64 x86_successor(const ZydisDecodedInstruction *insn, u64 address)
{
	address += insn->length;
	switch (insn->meta.category) {
	case ZYDIS_CATEGORY_UNCOND_BR:
		return insn->raw.imm[0].is_relative ? address + insn->raw.imm[0].value.s : 0;
	case ZYDIS_CATEGORY_COND_BR:
	case ZYDIS_CATEGORY_CALL:
	case ZYDIS_CATEGORY_RET:
	case ZYDIS_CATEGORY_INTERRUPT:
	case ZYDIS_CATEGORY_SYSCALL:
	case ZYDIS_CATEGORY_SYSRET:
		return 0;
	default:
		return insn->mnemonic == ZYDIS_MNEMONIC_UD2 ? 0 : address;
	}
}

bool cf_is_endless_loop(const struct cf_versions *versions, u64 address, u64 earliest, u64 *first,
			u64 *last)
{
	u8 bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
	char text[CF_INSN_TEXT_SIZE];
	ZydisDecodedInstruction insn;
	ZydisDecoder decoder;
	u64 at = address;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	*first = at;
	*last = at;
	for (int i = 0; i < MAX_ENDLESS_LOOP && at; i++) {
		size_t size = cf_versions_read(versions, at, earliest, bytes, sizeof(bytes));

		if (name_recent_x86(bytes, size, text) ||
		    ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, size, &insn)))
			return false;
		*first = min_u64(*first, at);
		*last = max_u64(*last, at);
		at = x86_successor(&insn, at);
		if (at == address)
			return true;
	}
	return false;
}
