// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Where arguments go, by the System V ABI for x86-64 and by AAPCS64. Neither BTF nor we know a
 * type's alignment, so what depends on that has no place, and nor has what follows it.
 */
#include "types/graph.h"

#define SLOT	8ULL

/* The next of each that is free, unless track of it has been lost */
struct placer {
	const struct cf_convention *convention;
	bool is_arm64;
	u32 reg, offset;
	bool has_lost_registers, has_lost_stack;
};

const struct cf_convention *cf_convention_of(u32 arch)
{
	static const struct cf_convention x86 = { { 7, 6, 2, 1, 8, 9 }, 6, 0, 4 };
	static const struct cf_convention arm64 = { { 0, 1, 2, 3, 4, 5, 6, 7 }, 8, 0, 31 };

	return arch == CPUFLIGHT_ARCH_ARM64 ? &arm64 : &x86;
}

static void place_in_one_slot(struct placer *placer, struct cf_parameter *parameter)
{
	if (placer->reg < placer->convention->nr_arguments) {
		parameter->passing = CF_PASSED_IN_REGISTER;
		parameter->where = placer->convention->arguments[placer->reg++];
	} else if (!placer->has_lost_stack) {
		parameter->passing = CF_PASSED_ON_STACK;
		parameter->where = placer->offset;
		placer->offset += SLOT;
	}
}

/* On x86, a later argument gets the register that was too few for this one. */
static void skip_two_slots(struct placer *placer)
{
	if (placer->reg + 2 > placer->convention->nr_arguments) {
		placer->has_lost_stack = true;
		if (placer->is_arm64)
			placer->reg = placer->convention->nr_arguments;
		return;
	}
	placer->has_lost_registers = placer->is_arm64 && placer->reg % 2;
	placer->reg += 2;
}

static bool is_in_x86_memory(const struct cf_type *type)
{
	return type->size > 2 * SLOT || type->is_unaligned;
}

static void place(struct placer *placer, struct cf_parameter *parameter)
{
	const struct cf_type *type = &parameter->type;
	struct cf_parameter address_of_copy;

	if (type->kind <= CF_TYPE_VOID)
		placer->has_lost_registers = true;
	else if (!placer->is_arm64 && is_in_x86_memory(type))
		placer->has_lost_stack = true;
	else if (type->size > 2 * SLOT)
		place_in_one_slot(placer, &address_of_copy);
	else if (type->size > SLOT)
		skip_two_slots(placer);
	else if (type->size)
		place_in_one_slot(placer, parameter);
}

void cf_place_parameters(struct cf_prototype *prototype, u32 arch)
{
	struct placer placer = { cf_convention_of(arch), arch == CPUFLIGHT_ARCH_ARM64 };
	struct cf_parameter *result = &prototype->result;

	/* x86 has the return address on the stack, and room for a result is its first argument. */
	if (!placer.is_arm64) {
		placer.offset = SLOT;
		placer.reg = is_in_x86_memory(&result->type);
		placer.has_lost_registers = result->type.kind == CF_TYPE_UNKNOWN;
	}
	if (result->type.kind > CF_TYPE_VOID && result->type.size && result->type.size <= SLOT &&
	    !placer.reg) {
		result->passing = CF_PASSED_IN_REGISTER;
		result->where = placer.convention->result;
	}

	vec_for_each(parameter, &prototype->parameters) {
		if (!placer.has_lost_registers)
			place(&placer, parameter);
	}
	if (placer.has_lost_registers || prototype->is_variadic || prototype->is_clone)
		return;
	while (placer.reg < placer.convention->nr_arguments)
		prototype->unused_registers |= BIT(placer.convention->arguments[placer.reg++]);
}
