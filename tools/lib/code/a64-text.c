// SPDX-License-Identifier: GPL-2.0-or-later
/* By LLVM's disassembler. Debian 12's Capstone knows little that is newer than Armv8.0. */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/library.h"
#include "code/a64-text.h"
#include "code/a64.h"
#include "code/llvm.h"
#include "code/moves.h"

#define OLDEST_VERSION	14
#define NEWEST_VERSION	40

/* Later versions take "+all". */
#define ALL_OF_OLDEST	"+v9.3a,+aes,+sha2,+sha3,+sm4,+fullfp16,+sve2,+sme,+mte,+rand,+spe,+tme," \
			"+trbe,+ete,+ls64,+brbe,+rme"

static void *llvm, *context;
static typeof(LLVMDisasmInstruction) *disassemble;

/* Several versions can be installed side by side. Returns the newest, or 0 if there is none. */
static int load_newest(void)
{
	char file[32];

	for (int version = NEWEST_VERSION; version >= OLDEST_VERSION; version--) {
		snprintf(file, sizeof(file), version < 18 ? "libLLVM-%d.so.1" : "libLLVM.so.%d.1",
			 version);
		if (!cf_load_library(file, &llvm))
			return version;
		if (!strstr(cf_error(), strerror(ENOENT)))
			return -1;
	}
	return 0;
}

int cf_a64_text_prepare(void)
{
	const char *features;
	int version;

	if (context)
		return 0;
	version = load_newest();
	if (!version)
		cf_warn("going on without the names of instructions: LLVM's library is not installed");
	if (version <= 0)
		return version;

	cf_lookup(llvm, LLVMInitializeAArch64TargetInfo)();
	cf_lookup(llvm, LLVMInitializeAArch64TargetMC)();
	cf_lookup(llvm, LLVMInitializeAArch64Disassembler)();
	features = version == OLDEST_VERSION ? ALL_OF_OLDEST : "+all";
	disassemble = cf_lookup(llvm, LLVMDisasmInstruction);
	context = cf_lookup(llvm, LLVMCreateDisasmCPUFeatures)("aarch64-linux-gnu", "generic",
							       features, NULL, 0, NULL, NULL);
	if (!context)
		return cf_fail("LLVM %d cannot disassemble arm64", version);
	cf_lookup(llvm, LLVMSetDisasmOptions)(context, PRINT_IMMEDIATES_IN_HEX);
	return 0;
}

static s64 signed_field(u32 word, unsigned int low, unsigned int bits)
{
	return (s64)((u64)word << (64 - low - bits)) >> (64 - bits);
}

/* It gives only a page, and a later instruction the rest. */
static bool is_adrp(u32 word)
{
	return (word & 0x9f000000) == 0x90000000;
}

/* LLVM would give the distance, where a reader wants the address. */
static bool find_target(u32 word, u64 address, u64 *target)
{
	s64 place = signed_field(word, 5, 19) * 4;

	if ((word & 0x7c000000) == 0x14000000)		/* B, BL */
		*target = address + signed_field(word, 0, 26) * 4;
	else if ((word & 0x7e000000) == 0x36000000)	/* TBZ, TBNZ */
		*target = address + signed_field(word, 5, 14) * 4;
	else if ((word & 0x7e000000) == 0x74000000)	/* CB<cc> */
		*target = address + signed_field(word, 5, 9) * 4;
	else if ((word & 0x7e000000) == 0x34000000 ||	/* CBZ, CBNZ */
		 (word & 0xff000000) == 0x54000000 ||	/* B.cond */
		 (word & 0x3b000000) == 0x18000000)	/* LDR and PRFM of a literal */
		*target = address + place;
	else if ((word & 0x9f000000) == 0x10000000)	/* ADR */
		*target = address + place + (word >> 29 & 3);
	else if (is_adrp(word))
		*target = (address & -4096ULL) + (place + (word >> 29 & 3)) * 4096;
	else
		return false;
	return true;
}

/* A context is for one thread at a time. */
static bool ask_llvm(u32 word, u64 address, char *text, size_t size)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	bool is_known;

	pthread_mutex_lock(&lock);
	is_known = context && disassemble(context, &word, sizeof(word), address, text, size);
	pthread_mutex_unlock(&lock);
	return is_known;
}

u64 cf_a64_text(u32 word, u64 address, char *text, size_t size)
{
	char *operand;
	u64 target;

	if (!ask_llvm(word, address, text, size)) {
		snprintf(text, size, ".inst 0x%08x", word);
		return 0;
	}

	/* A tab comes before the mnemonic, and one after it. A comment may follow. */
	memmove(text, text + 1, strlen(text));
	*strchrnul(text, '\n') = '\0';
	operand = strchr(text, '\t');
	if (operand)
		*operand = ' ';

	operand = strrchr(text, '#');
	if (!operand || !find_target(word, address, &target))
		return 0;
	snprintf(operand, text + size - operand, "#0x%llx", target);
	return is_adrp(word) ? 0 : target;
}

u64 cf_a64_complete_address(struct cf_a64_pages *pages, u32 word, u64 address)
{
	bool is_add = (word & 0xff800000) == 0x91000000;
	struct cf_moves moves;
	struct cf_operand sum;
	u64 whole = 0;
	s64 words;

	if (address != pages->next)
		pages->known = 0;
	pages->next = address + sizeof(word);
	if (!pages->known && !is_adrp(word))
		return 0;

	cf_find_moves(&moves, CPUFLIGHT_ARCH_ARM64,
		      (struct cf_span) { (const u8 *)&word, sizeof(word) }, address);
	sum = is_add ? moves.data->from : moves.access;
	if ((is_add || sum.kind == CF_OPERAND_MEMORY) && (pages->known & BIT(sum.reg)))
		whole = pages->at[sum.reg] + sum.offset;

	/* A call's instructions may not be among those that we are given. */
	if (!moves.is_complete || cf_a64_branch(word, &words) > CF_BRANCH_JUMP)
		pages->known = 0;
	vec_for_each(move, &moves)
		pages->known &= ~(move->to.kind == CF_OPERAND_REGISTER ? BIT(move->to.reg) : 0);
	if (is_adrp(word) && find_target(word, address, &pages->at[word & 0x1f]))
		pages->known |= BIT(word & 0x1f);
	return whole;
}
