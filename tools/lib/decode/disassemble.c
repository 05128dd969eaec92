// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>

#include <Zydis/Zydis.h>
#include <capstone/capstone.h>

#include "decode/disassemble.h"

static bool disassemble_x86(const struct cf_code *code, u64 address, char *text)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	u8 bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
	size_t size = cf_code_read(code, address, bytes, sizeof(bytes));
	ZydisDecodedInstruction insn;
	ZydisFormatter formatter;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_ATT);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, false);
	return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, size, &insn, operands)) &&
	       ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, &insn, operands,
							    insn.operand_count_visible, text,
							    CF_INSN_TEXT_SIZE, address, NULL));
}

static bool disassemble_arm64(const struct cf_code *code, u64 address, char *text)
{
	/* Opening one builds tables, which takes far longer than an instruction does. */
	static _Thread_local csh capstone;
	cs_insn *insn;
	u32 word;

	if (cf_code_read(code, address, &word, sizeof(word)) < sizeof(word) ||
	    (!capstone && cs_open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &capstone)))
		return false;

	/* Capstone 4 knows little that is newer than Armv8.0. */
	if (!cs_disasm(capstone, (const u8 *)&word, sizeof(word), address, 1, &insn)) {
		snprintf(text, CF_INSN_TEXT_SIZE, ".inst 0x%08x", word);
		return true;
	}
	snprintf(text, CF_INSN_TEXT_SIZE, "%s%s%.90s", insn->mnemonic, *insn->op_str ? " " : "",
		 insn->op_str);
	cs_free(insn, 1);
	return true;
}

void cf_disassemble(const struct cf_capture *capture, u64 address, char text[CF_INSN_TEXT_SIZE])
{
	if (capture->system.arch == CPUFLIGHT_ARCH_ARM64 ?
	    !disassemble_arm64(&capture->code, address, text) :
	    !disassemble_x86(&capture->code, address, text))
		snprintf(text, CF_INSN_TEXT_SIZE, "(bad)");
}
