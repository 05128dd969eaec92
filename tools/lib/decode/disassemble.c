// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>

#include <Zydis/Zydis.h>

#include "decode/disassemble.h"

void cf_disassemble(const struct cf_code *code, u64 address, char text[CF_INSN_TEXT_SIZE])
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	u8 bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
	const struct cf_code_range *range = NULL;
	ZydisDecodedInstruction insn;
	ZydisFormatter formatter;
	ZydisDecoder decoder;
	size_t size;

	/* An instruction may straddle two imported images. */
	for (size = 0; size < sizeof(bytes); size++) {
		if (!range || address + size == cf_code_range_end(range))
			range = cf_code_find(code, address + size);
		if (!range)
			break;
		bytes[size] = range->bytes.at[address + size - range->address];
	}

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_ATT);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, false);
	if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, bytes, size, &insn, operands)) ||
	    ZYAN_FAILED(ZydisFormatterFormatInstruction(&formatter, &insn, operands,
							insn.operand_count_visible, text,
							CF_INSN_TEXT_SIZE, address, NULL)))
		snprintf(text, CF_INSN_TEXT_SIZE, "(bad)");
}
