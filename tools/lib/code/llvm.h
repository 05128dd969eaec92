/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What we use of LLVM's stable C interface, whose headers come only with hundreds of megabytes. */
#ifndef CF_CODE_LLVM_H
#define CF_CODE_LLVM_H

#include "base/base.h"

void LLVMInitializeAArch64TargetInfo(void);
void LLVMInitializeAArch64TargetMC(void);
void LLVMInitializeAArch64Disassembler(void);
void *LLVMCreateDisasmCPUFeatures(const char *triple, const char *cpu, const char *features,
				  void *info, int tag_type, void *get_operand, void *get_symbol);
int LLVMSetDisasmOptions(void *context, u64 options);
size_t LLVMDisasmInstruction(void *context, void *bytes, u64 size, u64 address, char *text,
			     size_t text_size);

#define PRINT_IMMEDIATES_IN_HEX	2

#endif
