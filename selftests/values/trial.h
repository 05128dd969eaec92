/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A trial is one instruction with the state that it starts in. programs/run-trials.c runs each in a
 * guest, and replaces that state by the one that it leaves.
 */
#ifndef TRIAL_H
#define TRIAL_H

#include <stdint.h>

/* A page of instructions that fault, and the trial's among them */
#define TRIAL_CODE_PAGE		0x43210000ULL
#define TRIAL_ADDRESS		(TRIAL_CODE_PAGE + 0x7a4)
/* A page of zeros, and the trial's memory among them */
#define TRIAL_DATA_PAGE		0x43212000ULL
#define TRIAL_MEMORY		(TRIAL_DATA_PAGE + 0x800)
#define TRIAL_MEMORY_SIZE	512
#define TRIAL_PAGE_SIZE		4096
#define TRIAL_GS_BASE		0x12340ULL

struct trial {
	uint8_t code[16];
	uint32_t length;
	uint32_t prelude;	/* an A64 instruction to run first, or 0 */
	uint32_t form;
	/* The fault that ended it, which is the next instruction's if this one has completed */
	int32_t signal, signal_code;
	uint32_t has_strayed;	/* it wrote to the rest of the data's page */

	uint64_t registers[32], pc, flags;
	uint8_t memory[TRIAL_MEMORY_SIZE];
};

#endif
