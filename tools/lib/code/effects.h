/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What an instruction does to the general registers, as far as it takes to follow a pointer. */
#ifndef CF_CODE_EFFECTS_H
#define CF_CODE_EFFECTS_H

#include "code/versions.h"

/* Registers have the numbers of struct cpuflight_registers. */
#define CF_NO_REGISTER		(-1)
#define CF_A64_LINK_REGISTER	30

/* The value of @base, plus that of @index times @scale, plus @offset */
struct cf_sum {
	int base, index;
	u64 scale, offset;
};

struct cf_effect {
	u64 written;		/* a bit for each register that may have changed */
	bool has_access;	/* to memory, at @sum */
	struct cf_sum sum;
	/*
	 * Without an access, @result is all of @sum. With one, it is the word there, and
	 * @second_result the word after that. Each may be CF_NO_REGISTER. The result of an
	 * indirect branch is the program counter.
	 */
	int result, second_result;
};

static inline struct cf_effect cf_unknown_effect(void)
{
	return (struct cf_effect) {
		.written = UINT64_MAX,
		.sum = { CF_NO_REGISTER, CF_NO_REGISTER },
		.result = CF_NO_REGISTER, .second_result = CF_NO_REGISTER,
	};
}

/**
 * cf_effect_at() - find what an instruction does
 * @versions: the versions of the capture's code
 * @address: a virtual address
 * @earliest: the moment.earliest of the flow that came there
 *
 * Return: its effect. One that is not known writes every register.
 */
struct cf_effect cf_effect_at(const struct cf_versions *versions, u64 address, u64 earliest);

/* The same for one A64 instruction */
struct cf_effect cf_a64_effect(u32 insn);

#endif
