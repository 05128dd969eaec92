// SPDX-License-Identifier: GPL-2.0-or-later
/* Whatever Zydis and we both take for an x86 instruction has one length, and one kind of branch. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <Zydis/Zydis.h>

#include "decode/pt/insn.h"

#include <cmocka.h>

#define TRIALS	2000000

static void make_bytes(u8 bytes[CF_X86_MAX_SIZE], unsigned int *seed)
{
	static const u8 leads[] = {
		0x0f, 0x0f, 0x0f, 0x38, 0x3a, 0x66, 0x67, 0xf2, 0xf3, 0x48, 0x41, 0xc4, 0xc5, 0x62,
	};

	for (int i = 0, led = rand_r(seed) % 4; i < CF_X86_MAX_SIZE; i++)
		bytes[i] = i < led ? leads[rand_r(seed) % sizeof(leads)] : rand_r(seed) >> 8;
}

static bool is_branch(const ZydisDecodedInstruction *insn)
{
	return insn->meta.branch_type != ZYDIS_BRANCH_TYPE_NONE &&
	       insn->mnemonic != ZYDIS_MNEMONIC_XBEGIN && insn->mnemonic != ZYDIS_MNEMONIC_XABORT &&
	       insn->mnemonic != ZYDIS_MNEMONIC_XEND;
}

static void compare(ZydisMachineMode machine, ZydisStackWidth width, enum cf_x86_mode mode)
{
	size_t known = 0, unknown = 0;
	ZydisDecodedInstruction theirs;
	u8 bytes[CF_X86_MAX_SIZE];
	unsigned int seed = 1;
	struct cf_pt_insn ours;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, machine, width);
	for (int i = 0; i < TRIALS; i++) {
		make_bytes(bytes, &seed);
		if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, sizeof(bytes),
							      &theirs)))
			continue;
		if (cf_x86_decode(&ours, 0, (struct cf_span) { bytes, sizeof(bytes) }, mode)) {
			unknown++;
			continue;
		}
		if (ours.size != theirs.length || (is_branch(&theirs) && !ours.branch))
			fail_msg("%s: %02x %02x %02x %02x %02x: size %u, not %u",
				 ZydisMnemonicGetString(theirs.mnemonic), bytes[0], bytes[1],
				 bytes[2], bytes[3], bytes[4], ours.size, theirs.length);
		known++;
	}

	/* Those are 16-bit branches, or of AMD, VIA and the Xeon Phi, which have no Intel PT. */
	assert_in_range(unknown, 0, known / 100);
}

static void in_64_bit_mode(void **state)
{
	compare(ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64, CF_X86_64_BIT);
}

static void in_32_bit_mode(void **state)
{
	compare(ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32, CF_X86_32_BIT);
}

int main(void)
{
	const struct CMUnitTest lengths[] = {
		cmocka_unit_test(in_64_bit_mode), cmocka_unit_test(in_32_bit_mode),
	};

	return cmocka_run_group_tests(lengths, NULL, NULL);
}
