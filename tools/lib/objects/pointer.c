// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Goes back from the fault, an instruction at a time, and knows each register until it meets one
 * that writes it. The bad pointer is followed through copies to the load that fetched it. That
 * load's base is followed in the same way, until it is a register whose value is known.
 */
#include "code/moves.h"
#include "objects/pointer.h"
#include "recording/printed-registers.h"
#include "trace/cursor.h"

#define MAX_INSNS	512

/* Under a filter, so many items may follow the fault. */
#define MAX_TRAILING	4

#define NO_REGISTER	(-1)

struct walk {
	const struct cf_trace *trace;
	const struct cf_machine *machine;
	struct cpuflight_registers registers;	/* before the instruction that was last undone */
	int wanted;		/* the register that is followed, or NO_REGISTER at the end */
	bool has_load;
	u64 offset;		/* from that register to the address of the load */
	struct cf_access *load;
};

static bool is_known(const struct walk *walk, int reg)
{
	return reg >= 0 && (walk->registers.known & ~(u64)walk->machine->own & BIT(reg));
}

/* All of an address but its base. Returns whether that is known. */
static bool find_offset(const struct walk *walk, struct cf_operand memory, u64 *offset)
{
	*offset = memory.offset;
	if (memory.kind != CF_OPERAND_INDEXED)
		return memory.kind == CF_OPERAND_MEMORY;
	*offset += walk->registers.values[memory.index] * memory.scale;
	return is_known(walk, memory.index);
}

static void undo(struct walk *walk, const struct cf_move *move)
{
	struct cpuflight_registers *registers = &walk->registers;
	bool tells_source = cf_moves_pointer(move) && move->from.kind == CF_OPERAND_REGISTER &&
			    is_known(walk, move->to.reg);

	if (move->to.kind != CF_OPERAND_REGISTER)
		return;
	registers->known &= ~BIT(move->to.reg);
	if (tells_source && !is_known(walk, move->from.reg)) {
		registers->values[move->from.reg] = registers->values[move->to.reg] -
						    move->from.offset;
		registers->known |= BIT(move->from.reg);
	}
}

/* What is wanted has come from @source. Returns the register to follow from here on. */
static int follow(struct walk *walk, struct cf_operand source, struct cf_site site)
{
	if (source.kind == CF_OPERAND_REGISTER) {
		walk->offset += source.offset;
	} else if (!walk->has_load && source.kind == CF_OPERAND_GLOBAL) {
		*walk->load = (struct cf_access) {
			source.offset, source.offset, NO_REGISTER, site,
		};
		return NO_REGISTER;
	} else if (!walk->has_load && find_offset(walk, source, &walk->offset)) {
		walk->has_load = true;
		walk->load->site = site;
	} else {
		return NO_REGISTER;
	}
	return walk->machine->own & BIT(source.reg) ? NO_REGISTER : source.reg;
}

/* A retpoline puts the target where its return will take it from. */
static int follow_branch(struct walk *walk, const struct cf_moves *moves, struct cf_site site)
{
	const struct cf_move *move = moves->data;

	if (moves->target.kind)
		return follow(walk, moves->target, site);
	if (!site.function || !cf_is_thunk(site.function->role))
		return NO_REGISTER;
	if (move->to.kind == CF_OPERAND_MEMORY && move->to.reg == walk->machine->stack_pointer)
		return follow(walk, move->from, site);
	return CPUFLIGHT_REGISTER_PC;
}

static void look_for_base(struct walk *walk)
{
	if (!walk->has_load || !is_known(walk, walk->wanted))
		return;
	walk->load->base_register = walk->wanted;
	walk->load->base = walk->registers.values[walk->wanted];
	walk->load->address = walk->load->base + walk->offset;
	walk->wanted = NO_REGISTER;
}

static void undo_insn(struct walk *walk, u64 address, u64 earliest)
{
	const struct cf_functions *functions = walk->trace->functions;
	struct cf_site site = { address, cf_function_at(functions, address, earliest) };
	struct cf_moves moves;

	cf_read_moves(&moves, walk->trace->versions, address, earliest);
	if (!moves.is_complete)
		walk->wanted = NO_REGISTER;
	for (size_t i = moves.count; i-- && walk->wanted >= 0;) {
		const struct cf_move *move = &moves.data[i];

		undo(walk, move);
		if (cf_is_register(move->to, walk->wanted))
			walk->wanted = cf_moves_pointer(move) ? follow(walk, move->from, site) :
								NO_REGISTER;
		look_for_base(walk);
	}
	if (walk->wanted == CPUFLIGHT_REGISTER_PC)
		walk->wanted = follow_branch(walk, &moves, site);
	look_for_base(walk);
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
			return cf_is_traced_pc(history->trace.capture, cursor->flow->address, pc) ?
			       0 : CF_DONE;
		result = cf_cursor_previous(cursor);
	}
	return result ?: CF_DONE;
}

/* Returns the register that has the bad pointer. */
static int examine_fault(struct walk *walk, const struct cf_flow *fault, struct cf_access *own)
{
	u64 pc = fault->address, earliest = fault->moment.earliest, offset, base;
	struct cf_site site = { pc, cf_function_at(walk->trace->functions, pc, earliest) };
	struct cf_operand access;
	struct cf_moves moves;

	if (fault->no_code)
		return CPUFLIGHT_REGISTER_PC;
	cf_read_moves(&moves, walk->trace->versions, pc, earliest);
	access = moves.access;
	if (!access.kind)
		return follow_branch(walk, &moves, site);
	if (!find_offset(walk, access, &offset) || !is_known(walk, access.reg))
		return NO_REGISTER;

	base = walk->registers.values[access.reg];
	*own = (struct cf_access) { base + offset, base, access.reg, site };
	return access.kind == CF_OPERAND_INDEXED && cf_is_kernel_address(base) ? access.index :
										 access.reg;
}

int cf_find_fault_accesses(const struct cf_history *history, struct cf_fault_accesses *accesses)
{
	const struct cf_trace *trace = &history->trace;
	const struct cpuflight_cpu *desc = &trace->cpu->desc;
	struct walk walk = {
		trace, cf_machine_of(trace->capture), desc->registers, .load = &accesses->load,
	};
	struct cf_cursor cursor;
	int result;

	*accesses = (struct cf_fault_accesses) {};
	if (!(desc->flags & CPUFLIGHT_CPU_FAULTED))
		return 0;

	result = cf_cursor_open(&cursor, trace) ?:
		 seek_fault(&cursor, history, desc->registers.values[CPUFLIGHT_REGISTER_PC]);
	if (!result) {
		walk.wanted = examine_fault(&walk, cursor.flow, &accesses->own);
		result = walk_back(&walk, &cursor);
	}
	cf_cursor_close(&cursor);
	return result < 0 ? -1 : 0;
}
