// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Which instruction made the error that a call returns. The call's instructions are replayed, and
 * each register and word of memory carries a note of where its value came from.
 *
 * The trace has no values. So a value is an unknown plus an offset, which is enough to tell one
 * slot of the stack or field of a structure from another. A store through a pointer that looks
 * unrelated, or by an interrupt or another CPU, is missed. That is why the answer is a guess.
 */
#include <sys/mman.h>

#include "code/moves.h"
#include "failure/parts.h"

/* Both tables forget what collides. */
#define MEMORY_BITS	17
#define CACHE_BITS	12

enum { MAYBE_ERROR = 1, SURELY_ERROR = 3 };

struct note {
	enum cf_arising how;
	u64 tick, address;
};

struct value {
	u64 unknown;		/* its number, or 0 for a constant */
	u64 offset;
	bool was_returned;
	bool is_shared;		/* it has been in memory other than the stack */
	struct note made;
	struct note changed;	/* where it may have become another value, unseen */
};

struct word {
	bool is_used;
	u64 unknown, offset;	/* its address */
	struct value value;
};

struct replay {
	struct cf_walk walk;
	const struct cf_machine *machine;
	u64 address;		/* of the instruction at hand */
	u64 unknowns;
	size_t interrupts;	/* that are under way, and not replayed */
	u64 interrupted;	/* where the last one came, until the next instruction */

	struct value registers[CF_NR_REGISTERS];
	struct value at_call[CF_MAX_DEPTH + 1][CF_NR_REGISTERS];
	struct word memory[1 << MEMORY_BITS];
	struct {
		u64 address;
		struct cf_moves moves;
	} cache[1 << CACHE_BITS];
};

static struct note note_here(const struct replay *replay, enum cf_arising how)
{
	return (struct note) { how, replay->walk.tick, replay->address };
}

static struct value new_unknown(struct replay *replay, enum cf_arising how)
{
	return (struct value) { ++replay->unknowns, .made = note_here(replay, how) };
}

/* An int and a long have the same low half. */
static bool is_error(const struct replay *replay, const struct value *value)
{
	return !value->unknown && (u32)value->offset == (u32)-replay->walk.failure->error;
}

/* Makes the operand's word a used one. Returns whether it was. */
static bool claim_word(struct replay *replay, struct cf_operand operand, struct word **word)
{
	u64 unknown = 0, offset = operand.offset;

	if (operand.kind == CF_OPERAND_MEMORY) {
		unknown = replay->registers[operand.reg].unknown;
		offset += replay->registers[operand.reg].offset;
	}
	*word = &replay->memory[cf_hash((unknown << 20) + offset, MEMORY_BITS)];
	if ((*word)->is_used && (*word)->unknown == unknown && (*word)->offset == offset)
		return true;
	**word = (struct word) { true, unknown, offset };
	return false;
}

static struct value read_memory(struct replay *replay, struct cf_operand operand)
{
	const struct value *registers = replay->registers;
	bool is_on_stack = operand.kind == CF_OPERAND_MEMORY &&
			   registers[operand.reg].unknown ==
			   registers[replay->machine->stack_pointer].unknown;
	struct value value;
	struct word *word;

	/* What was on the stack before the trace begins was most likely only saved there. */
	if (!claim_word(replay, operand, &word))
		word->value = new_unknown(replay, is_on_stack && replay->walk.failure->is_partial ?
						  CF_AROSE_UNKNOWN : CF_AROSE_READ);
	value = word->value;
	value.is_shared |= !is_on_stack;
	if (!is_on_stack || !value.changed.how)
		value.changed = note_here(replay, CF_AROSE_READ);
	return value;
}

static struct value read_operand(struct replay *replay, struct cf_operand operand)
{
	struct value value;

	switch (operand.kind) {
	case CF_OPERAND_CONSTANT:
		return (struct value) {
			.offset = operand.offset, .made = note_here(replay, CF_AROSE_CONSTANT),
		};
	case CF_OPERAND_REGISTER:
		if (operand.width == CF_WIDTH_NARROW)
			break;
		value = replay->registers[operand.reg];
		value.offset += operand.offset;
		if (operand.offset)
			value.made = note_here(replay, CF_AROSE_COMPUTED);
		return value;
	case CF_OPERAND_MEMORY:
	case CF_OPERAND_GLOBAL:
		if (operand.width != CF_WIDTH_NARROW)
			return read_memory(replay, operand);
		return new_unknown(replay, CF_AROSE_READ);
	case CF_OPERAND_INDEXED:
	case CF_OPERAND_ELSEWHERE:
		return new_unknown(replay, CF_AROSE_READ);
	default:
		break;
	}
	return new_unknown(replay, CF_AROSE_COMPUTED);
}

static void write_operand(struct replay *replay, struct cf_operand operand, struct value value)
{
	struct word *word;

	if (operand.width == CF_WIDTH_NARROW)
		value = new_unknown(replay, CF_AROSE_COMPUTED);
	if (operand.kind == CF_OPERAND_REGISTER) {
		replay->registers[operand.reg] = value;
	} else if (operand.kind == CF_OPERAND_MEMORY || operand.kind == CF_OPERAND_GLOBAL) {
		claim_word(replay, operand, &word);
		word->value = value;
	}
}

/* Of two values that are alike otherwise, a callee's result is the likelier error. */
static int likelihood_of(const struct replay *replay, const struct value *value)
{
	if (is_error(replay, value))
		return SURELY_ERROR + value->was_returned;
	return value->unknown || value->is_shared ? MAYBE_ERROR + value->was_returned : 0;
}

/* The choice matters only if its result ends up as the error, so it is made to suit that. */
static struct value choose_value(struct replay *replay, const struct cf_move *move)
{
	struct value one = read_operand(replay, move->from);
	struct value other = read_operand(replay, move->other);
	int of_one = likelihood_of(replay, &one), of_other = likelihood_of(replay, &other);

	if (of_one >= SURELY_ERROR || of_other >= SURELY_ERROR ||
	    (move->kind == CF_MOVE_SELECT && of_one != of_other))
		return of_one >= of_other ? one : other;
	return new_unknown(replay, one.made.how && other.made.how ? CF_AROSE_COMPUTED :
								    CF_AROSE_UNKNOWN);
}

static const struct cf_moves *moves_here(struct replay *replay, u64 earliest)
{
	const struct cf_versions *versions = replay->walk.stack->functions->versions;
	typeof(replay->cache + 0) entry = &replay->cache[cf_hash(replay->address, CACHE_BITS)];

	if (entry->address == replay->address)
		return &entry->moves;
	entry->address = cf_has_changed(versions, replay->address) ? 0 : replay->address;
	cf_read_moves(&entry->moves, versions, replay->address, earliest);
	return &entry->moves;
}

/* After a fault, the kernel may put an error in a register that held 0, and go on elsewhere. */
static void note_fixup(struct replay *replay)
{
	replay->address = replay->interrupted;
	for (struct value *value = replay->registers; value < replay->registers + CF_NR_REGISTERS;
	     value++) {
		if (!value->unknown && !value->offset)
			value->changed = note_here(replay, CF_AROSE_FAULT);
	}
}

static int replay_step(struct cf_walk *walk, const struct cf_flow *flow)
{
	struct replay *replay = cf_walk_owner(walk, struct replay);

	if (flow->kind != CF_FLOW_BLOCK || replay->interrupts)
		return 0;
	if (replay->interrupted && replay->interrupted != flow->address)
		note_fixup(replay);
	replay->interrupted = 0;

	/* A thunk stands for a branch, whatever it does to the stack. */
	if (walk->stack->pending.thunk)
		return 0;
	replay->address = flow->address;
	for (size_t i = 0; i < flow->count; replay->address += flow->sizes[i++]) {
		const struct cf_moves *moves = moves_here(replay, flow->moment.earliest);

		vec_for_each(move, moves)
			write_operand(replay, move->to, move->kind == CF_MOVE_COPY ?
				      read_operand(replay, move->from) :
				      choose_value(replay, move));
	}
	return 0;
}

static int replay_enter(struct cf_walk *walk, const struct cf_frame *frame)
{
	struct replay *replay = cf_walk_owner(walk, struct replay);

	replay->interrupts += frame->kind == CF_FRAME_INTERRUPT;
	if (replay->interrupts || frame->kind != CF_FRAME_CALL)
		return 0;
	memcpy(replay->at_call[cf_frame_index(walk, frame)], replay->registers,
	       sizeof(replay->registers));
	replay->registers[replay->machine->stack_pointer].offset -= replay->machine->call_size;
	return 0;
}

/* The calling convention is surer than our replay of the callee, which may have switched stacks. */
static int replay_leave(struct cf_walk *walk, const struct cf_frame *frame)
{
	struct replay *replay = cf_walk_owner(walk, struct replay);

	if (frame->kind == CF_FRAME_INTERRUPT && !--replay->interrupts)
		replay->interrupted = frame->from;
	if (replay->interrupts || (frame->kind != CF_FRAME_CALL && frame->kind != CF_FRAME_OUTER))
		return 0;
	for (int reg = 0; frame->kind == CF_FRAME_CALL && reg < CF_NR_REGISTERS; reg++) {
		if (replay->machine->preserved & BIT(reg))
			replay->registers[reg] = replay->at_call[cf_frame_index(walk, frame)][reg];
	}
	replay->registers[replay->machine->result].was_returned = true;
	return 0;
}

int cf_find_error_origin(struct cf_failure *failure, u64 *address)
{
	struct replay *replay = cf_map_table(sizeof(*replay));
	const struct value *result;
	struct note origin;
	int err;

	if (!replay)
		return -1;
	replay->walk = (struct cf_walk) {
		failure, replay_enter, replay_leave, .step = replay_step,
	};
	replay->machine = cf_machine_of(failure->flow.recording->capture);
	for (int reg = 0; reg < CF_NR_REGISTERS; reg++)
		replay->registers[reg] = new_unknown(replay, CF_AROSE_UNKNOWN);
	err = cf_walk_call(&replay->walk);

	/* Any other constant than the error was changed behind our back. */
	result = &replay->registers[replay->machine->result];
	origin = result->unknown || is_error(replay, result) ? result->made : result->changed;
	failure->arising = origin.how;
	failure->origin_tick = origin.tick;
	*address = origin.address;
	munmap(replay, sizeof(*replay));
	return err;
}
