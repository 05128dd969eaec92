// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs an instruction's operations forwards, by what code/semantics.h says of each. */
#include "trials.h"

#define ALL_FLAGS	(2 * FLAG_PARITY - 1)
#define NZCV_SHIFT	28
#define ADDRESS_BITS	48

struct interpreter {
	struct prediction *state;
	bool is_arm64, coin;
	struct partial results[CF_MAX_OPS];
};

static struct partial exactly(u64 bits)
{
	return (struct partial) { bits, UINT64_MAX };
}

static struct partial anything(unsigned int size)
{
	return (struct partial) { 0, ~cf_size_mask(size) };
}

static bool is_known(struct partial value, unsigned int size)
{
	return !(~value.known & cf_size_mask(size));
}

static u64 flag_if(bool condition, u64 flag)
{
	return condition ? flag : 0;
}

static u64 from_nzcv(u64 nzcv)
{
	return flag_if(nzcv & 8, FLAG_NEGATIVE) | flag_if(nzcv & 4, FLAG_EQUAL) |
	       flag_if(!(nzcv & 2), FLAG_BELOW) | flag_if(nzcv & 1, FLAG_OVERFLOW);
}

u64 flags_of(u32 arch, const struct trial *trial)
{
	u64 flags = trial->flags;

	if (arch == CPUFLIGHT_ARCH_ARM64)
		return from_nzcv(flags >> NZCV_SHIFT);
	return flag_if(flags & BIT(0), FLAG_BELOW) | flag_if(flags & BIT(2), FLAG_PARITY) |
	       flag_if(flags & BIT(6), FLAG_EQUAL) | flag_if(flags & BIT(7), FLAG_NEGATIVE) |
	       flag_if(flags & BIT(11), FLAG_OVERFLOW);
}

bool direction_of(const struct trial *trial)
{
	return trial->flags & BIT(10);
}

static struct partial meets(struct partial flags, enum cf_condition condition)
{
	bool is_less = !(flags.bits & FLAG_NEGATIVE) != !(flags.bits & FLAG_OVERFLOW);
	const bool holds[] = {
		[CF_IF_OVERFLOW] = flags.bits & FLAG_OVERFLOW,
		[CF_IF_BELOW] = flags.bits & FLAG_BELOW,
		[CF_IF_EQUAL] = flags.bits & FLAG_EQUAL,
		[CF_IF_NOT_ABOVE] = flags.bits & (FLAG_BELOW | FLAG_EQUAL),
		[CF_IF_NEGATIVE] = flags.bits & FLAG_NEGATIVE,
		[CF_IF_PARITY] = flags.bits & FLAG_PARITY,
		[CF_IF_LESS] = is_less,
		[CF_IF_NOT_GREATER] = is_less || (flags.bits & FLAG_EQUAL),
	};

	if (~flags.known & ALL_FLAGS)
		return anything(1);
	return exactly(holds[condition & ~1U] ^ (condition & 1));
}

static struct partial flags_after(const struct interpreter *run, const struct cf_op *op)
{
	struct partial a = run->results[op->a], b = run->results[op->b], c = run->results[op->c];
	u64 sign = BIT(8 * op->size - 1);
	u64 bits = flag_if(!(c.bits & cf_size_mask(op->size)), FLAG_EQUAL) |
		   flag_if(c.bits & sign, FLAG_NEGATIVE) |
		   flag_if(!run->is_arm64 && !__builtin_parity((u8)c.bits), FLAG_PARITY);
	bool is_below, overflows;

	if (!is_known(a, op->size) || !is_known(b, op->size) || !is_known(c, op->size))
		return (struct partial) {};

	switch (op->reg) {
	case CF_FLAGS_SUB:
		is_below = cf_compute(CF_OP_BELOW, op->size, a.bits, b.bits);
		overflows = cf_compute(CF_OP_LESS, op->size, a.bits, b.bits) != !!(c.bits & sign);
		break;
	case CF_FLAGS_ADD:
		is_below = cf_compute(CF_OP_BELOW, op->size, c.bits, a.bits) != run->is_arm64;
		overflows = (a.bits ^ c.bits) & (b.bits ^ c.bits) & sign;
		break;
	case CF_FLAGS_LOGIC:
		is_below = run->is_arm64;
		overflows = false;
		break;
	case CF_FLAGS_RESULT:
		return (struct partial) { bits, FLAG_EQUAL | FLAG_NEGATIVE };
	case CF_FLAGS_ZERO:
		return (struct partial) { bits, FLAG_EQUAL };
	case CF_FLAGS_CARRY:
		return (struct partial) { flag_if(c.bits, FLAG_BELOW), FLAG_BELOW };
	default:
		return (struct partial) {};
	}
	return exactly(bits | flag_if(is_below, FLAG_BELOW) | flag_if(overflows, FLAG_OVERFLOW));
}

/* Returns NULL unless all of it is known to be in the trial's memory. */
static struct partial *reach(struct interpreter *run, struct partial base, u64 offset,
			     struct partial size, bool is_store)
{
	struct prediction *state = run->state;
	u64 start = base.bits + offset - TRIAL_MEMORY;

	if (!is_known(base, 8) || !is_known(size, 8)) {
		*(is_store ? &state->stores_anywhere : &state->loads_anywhere) = true;
		return NULL;
	}
	if (!state->nr_accesses++)
		state->first_address = base.bits + offset;
	if (start <= TRIAL_MEMORY_SIZE && size.bits <= TRIAL_MEMORY_SIZE - start)
		return &state->memory[start];
	state->is_outside = true;
	return NULL;
}

static struct partial load(struct interpreter *run, const struct cf_op *op)
{
	const struct partial *from = reach(run, run->results[op->a], op->constant,
					   exactly(op->size), false);
	struct partial value = anything(op->size);

	for (unsigned int i = 0; from && i < op->size; i++) {
		value.bits |= (from[i].bits & 0xff) << 8 * i;
		value.known |= (from[i].known & 0xff) << 8 * i;
	}
	return value;
}

/* With no @op->size, the bytes become unknown. */
static void fill(struct interpreter *run, const struct cf_op *op, struct partial bytes)
{
	struct partial *to = reach(run, run->results[op->a], op->constant, bytes, true);
	struct partial value = op->size ? run->results[op->b] : anything(8);

	for (u64 i = 0; to && i < bytes.bits; i++) {
		unsigned int shift = op->size ? 8 * (i % op->size) : 0;

		to[i] = (struct partial) { value.bits >> shift, value.known >> shift };
	}
}

/* The operation does not say in which order it copies, so an overlap is unknown. */
static void copy(struct interpreter *run, const struct cf_op *op)
{
	struct partial bytes = run->results[op->c];
	struct partial *to = reach(run, run->results[op->a], 0, bytes, true);
	const struct partial *from = reach(run, run->results[op->b], 0, bytes, false);

	for (u64 i = 0; to && from && i < bytes.bits; i++)
		to[i] = (u64)labs(to - from) < bytes.bits ? anything(1) : from[i];
}

static struct partial compute(const struct interpreter *run, const struct cf_op *op)
{
	struct partial a = run->results[op->a];
	struct partial b = op->code < CF_OP_ZERO_EXTEND ? run->results[op->b] : a;

	if (is_known(a, op->size) && is_known(b, op->size))
		return exactly(cf_compute(op->code, op->size, a.bits, b.bits));
	if (op->code == CF_OP_AND && is_known(b, 8) && b.bits == 1)
		return exactly(run->coin);
	return anything(op->code == CF_OP_SIGN_EXTEND ? 8 : op->size);
}

static struct partial result_of(struct interpreter *run, const struct cf_op *op)
{
	struct partial a = run->results[op->a], c = run->results[op->c];

	switch (op->code) {
	case CF_OP_UNKNOWN:
		return anything(op->size);
	case CF_OP_CONSTANT:
		return exactly(op->constant);
	case CF_OP_GET:
		return run->state->registers[op->reg];
	case CF_OP_LOAD:
		return load(run, op);
	case CF_OP_CONDITION:
		return meets(run->state->flags, op->reg);
	case CF_OP_SELECT:
		return is_known(c, 8) && c.bits <= 1 ? run->results[c.bits ? op->a : op->b] :
						       anything(8);
	case CF_OP_SIGN_POINTER:
		return (struct partial) { a.bits, a.known & (BIT(ADDRESS_BITS) - 1) };
	default:
		return compute(run, op);
	}
}

static void take_effect(struct interpreter *run, const struct cf_op *op)
{
	struct prediction *state = run->state;
	struct partial a = run->results[op->a];

	switch (op->code) {
	case CF_OP_SET:
		state->registers[op->reg] = a;
		break;
	case CF_OP_FORGET:
		for (u64 left = op->constant; left; left &= left - 1)
			state->registers[__builtin_ctzll(left)] = anything(8);
		break;
	case CF_OP_STORE:
		fill(run, op, exactly(op->size));
		break;
	case CF_OP_FILL:
		fill(run, op, run->results[op->c]);
		break;
	case CF_OP_COPY:
		copy(run, op);
		break;
	case CF_OP_FLAGS:
		state->flags = flags_after(run, op);
		break;
	case CF_OP_FLAGS_UNLESS:
		if (a.bits != 1)
			state->flags = exactly(from_nzcv(op->constant));
		break;
	case CF_OP_BRANCH_IF:
		if (is_known(a, 8))
			state->target = exactly(a.bits == 1 ? op->constant :
						TRIAL_ADDRESS + state->buffer.insn.length);
		break;
	case CF_OP_BRANCH_TO:
		state->target = a;
		break;
	default:
		abort();
	}
}

bool predict(struct prediction *state, u32 arch, const struct trial *trial, bool coin)
{
	struct interpreter run = { state, arch == CPUFLIGHT_ARCH_ARM64, coin };
	const struct cf_insn *insn = &state->buffer.insn;

	*state = (struct prediction) { .flags = exactly(flags_of(arch, trial)) };
	if (!cf_translate(&state->buffer, arch, (struct cf_span) { trial->code, trial->length },
			  TRIAL_ADDRESS))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(trial->registers); i++)
		state->registers[i] = exactly(trial->registers[i]);
	for (size_t i = 0; i < TRIAL_MEMORY_SIZE; i++)
		state->memory[i] = exactly(trial->memory[i]);
	if (!run.is_arm64) {
		state->registers[CF_REG_PER_CPU] = exactly(TRIAL_GS_BASE);
		state->registers[CF_REG_DIRECTION] = exactly(direction_of(trial));
	}

	for (size_t i = 0; i < insn->nr_ops; i++) {
		if (insn->ops[i].code < CF_OP_SET)
			run.results[i] = result_of(&run, &insn->ops[i]);
		else
			take_effect(&run, &insn->ops[i]);
	}
	return true;
}
