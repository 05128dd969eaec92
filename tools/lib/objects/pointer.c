// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Goes back from the fault, an instruction at a time, and knows each register until it meets one
 * that writes it. The bad pointer is followed through copies to the load that fetched it. That
 * load's base is followed in the same way, until it is a register whose value is known.
 */
#include "code/effects.h"
#include "objects/pointer.h"
#include "trace/cursor.h"

#define MAX_INSNS	512

/* Under a filter, so many items may follow the fault. */
#define MAX_TRAILING	4

struct walk {
	const struct cf_trace *trace;
	struct cpuflight_registers registers;	/* before the instruction that was last undone */
	int wanted;		/* the register that is followed, or CF_NO_REGISTER at the end */
	bool has_load;
	u64 offset;		/* from that register to the address of the load */
	struct cf_access *load;
};

static bool is_known(const struct cpuflight_registers *registers, int reg)
{
	return reg >= 0 && (registers->known & BIT(reg));
}

/* All of the sum but its base. Returns whether that is known. */
static bool find_offset(const struct cpuflight_registers *registers, struct cf_sum sum, u64 *offset)
{
	*offset = sum.offset;
	if (sum.index == CF_NO_REGISTER)
		return true;
	*offset += registers->values[sum.index] * sum.scale;
	return is_known(registers, sum.index);
}

static bool is_copy(const struct cf_effect *effect)
{
	return effect->result >= 0 && !effect->has_access && effect->sum.index == CF_NO_REGISTER;
}

static void undo(struct cpuflight_registers *registers, const struct cf_effect *effect)
{
	bool tells_base = is_copy(effect) && effect->result != CPUFLIGHT_REGISTER_PC &&
			  is_known(registers, effect->result);

	registers->known &= ~effect->written;
	if (tells_base && !is_known(registers, effect->sum.base)) {
		registers->values[effect->sum.base] = registers->values[effect->result] -
						      effect->sum.offset;
		registers->known |= BIT(effect->sum.base);
	}
}

/* Returns the register to follow from here on. */
static int follow(struct walk *walk, const struct cf_effect *effect, struct cf_site site)
{
	bool is_second = effect->second_result == walk->wanted;

	if (effect->result != walk->wanted && !is_second) {
		if (walk->wanted == CPUFLIGHT_REGISTER_PC)
			return site.function && cf_is_thunk(site.function->role) ? walk->wanted :
										   CF_NO_REGISTER;
		return effect->written & BIT(walk->wanted) ? CF_NO_REGISTER : walk->wanted;
	}
	if (is_copy(effect)) {
		walk->offset += effect->sum.offset;
		return effect->sum.base;
	}
	if (!effect->has_access || walk->has_load ||
	    !find_offset(&walk->registers, effect->sum, &walk->offset))
		return CF_NO_REGISTER;

	walk->has_load = true;
	walk->offset += is_second * sizeof(u64);
	walk->load->site = site;
	return effect->sum.base;
}

static void undo_insn(struct walk *walk, u64 address, u64 earliest)
{
	struct cf_effect effect = cf_effect_at(walk->trace->versions, address, earliest);
	const struct cf_functions *functions = walk->trace->functions;
	struct cf_site site = { address, cf_function_at(functions, address, earliest) };

	undo(&walk->registers, &effect);
	walk->wanted = follow(walk, &effect, site);
	if (walk->has_load && is_known(&walk->registers, walk->wanted)) {
		walk->load->base_register = walk->wanted;
		walk->load->base = walk->registers.values[walk->wanted];
		walk->load->address = walk->load->base + walk->offset;
		walk->wanted = CF_NO_REGISTER;
	}
}

/* The recorder's code is on the way of each allocation and each free. */
static int walk_back(struct walk *walk, struct cf_cursor *cursor)
{
	size_t count = 0;
	int result = 0;

	while (walk->wanted >= 0 && count < MAX_INSNS && !(result = cf_cursor_previous(cursor))) {
		const struct cf_flow *flow = cursor->flow;
		u64 address;

		if (flow->kind == CF_FLOW_SYNC)
			continue;
		if (flow->kind != CF_FLOW_BLOCK ||
		    cf_in_recorder(walk->trace->capture, flow->address))
			break;
		address = cf_block_end(flow);
		for (size_t i = flow->count; i-- && walk->wanted >= 0; count++) {
			address -= flow->sizes[i];
			undo_insn(walk, address, flow->moment.earliest);
		}
	}
	return result < 0 ? -1 : 0;
}

/* Returns CF_DONE unless the trace ends with the fault that the registers are of. */
static int seek_fault(struct cf_cursor *cursor, const struct cf_history *history, u64 pc)
{
	int result = history->ending.exact ? cf_cursor_seek(cursor, history->ending.place - 1) :
					     CF_DONE;

	for (int i = 0; !result && i < MAX_TRAILING && cursor->flow->kind != CF_FLOW_BLOCK; i++) {
		if (cursor->flow->kind == CF_FLOW_INTERRUPT)
			return cursor->flow->address == pc ? 0 : CF_DONE;
		result = cf_cursor_previous(cursor);
	}
	return result ?: CF_DONE;
}

/* Returns the register that has the bad pointer. */
static int examine_fault(const struct cf_trace *trace, const struct cf_flow *fault,
			 struct cf_access *own)
{
	const struct cpuflight_registers *registers = &trace->cpu->desc.registers;
	u64 pc = fault->address, earliest = fault->moment.earliest, offset;
	struct cf_effect effect = cf_effect_at(trace->versions, pc, earliest);
	const struct cf_function *function = cf_function_at(trace->functions, pc, earliest);
	int base = effect.sum.base;

	if (fault->no_code || (function && cf_is_thunk(function->role) && effect.result < 0))
		return CPUFLIGHT_REGISTER_PC;
	if (!effect.has_access)
		return effect.result == CPUFLIGHT_REGISTER_PC ? base : CF_NO_REGISTER;
	if (!is_known(registers, base) || !find_offset(registers, effect.sum, &offset))
		return CF_NO_REGISTER;

	*own = (struct cf_access) {
		registers->values[base] + offset, registers->values[base], base, { pc, function },
	};
	return effect.sum.index >= 0 && cf_is_kernel_address(own->base) ? effect.sum.index : base;
}

int cf_find_fault_accesses(const struct cf_history *history, struct cf_fault_accesses *accesses)
{
	const struct cf_trace *trace = &history->trace;
	const struct cpuflight_cpu *desc = &trace->cpu->desc;
	struct walk walk = { trace, desc->registers, .load = &accesses->load };
	struct cf_cursor cursor;
	int result;

	*accesses = (struct cf_fault_accesses) {};
	if (!(desc->flags & CPUFLIGHT_CPU_FAULTED))
		return 0;

	result = cf_cursor_open(&cursor, trace) ?:
		 seek_fault(&cursor, history, desc->registers.values[CPUFLIGHT_REGISTER_PC]);
	if (!result) {
		walk.wanted = examine_fault(trace, cursor.flow, &accesses->own);
		result = walk_back(&walk, &cursor);
	}
	cf_cursor_close(&cursor);
	return result < 0 ? -1 : 0;
}
