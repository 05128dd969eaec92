// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Finds where the sequel has written, roughly. It runs each CPU's instructions forwards on plain
 * numbers, and a load gets what the dump has. That is often not what it got then, but the pointers
 * to variables and to lasting structures are right. A wrong address only costs a value.
 */
#include "code/moves.h"
#include "recording/sequel.h"
#include "recording/tasks.h"
#include "values/translations.h"
#include "values/later-stores.h"

#define HASH_BITS	17
#define MAX_BLOCK	512

#define SLOT_BITS	10

struct number {
	u64 bits;
	bool is_known;
};

/* What has been stored last, so that a register comes back from the stack */
struct slot {
	u64 address;
	struct number value;
};

struct emulation {
	const struct cf_recording *recording;
	const struct cf_task_finder *tasks;
	struct cf_ram *ram;
	struct cf_translations *codes;
	struct cf_later_stores *stores;
	u8 stack_pointer;
	u32 cpu;
	struct number regs[CF_NR_REGS];
	struct slot slots[BIT(SLOT_BITS)];
};

struct cf_later_stores {
	size_t count;
	u64 words[BIT(HASH_BITS)];
	u8 bytes[BIT(HASH_BITS)];
};

static size_t index_of(const struct cf_later_stores *stores, u64 word)
{
	size_t i = cf_hash(word, HASH_BITS);

	while (stores->words[i] && stores->words[i] != word)
		i = (i + 1) % BIT(HASH_BITS);
	return i;
}

u8 cf_written_later(const struct cf_later_stores *stores, u64 word)
{
	return stores->bytes[index_of(stores, word)];
}

static void note_store(struct cf_later_stores *stores, u64 address, u64 size)
{
	for (u64 part; size && stores->count < BIT(HASH_BITS - 1); address += part, size -= part) {
		size_t i = index_of(stores, address & -8ULL);

		part = min_u64(size, 8 - address % 8);
		stores->count += !stores->words[i];
		stores->words[i] = address & -8ULL;
		stores->bytes[i] |= (BIT(part) - 1) << address % 8;
	}
}

static struct slot *slot_of(struct emulation *emulation, u64 address)
{
	return &emulation->slots[address / 8 % BIT(SLOT_BITS)];
}

static struct number load(struct emulation *emulation, struct number base, const struct cf_op *op)
{
	u64 address = base.bits + op->constant;
	const struct slot *slot = slot_of(emulation, address);
	struct number value = {};

	if (base.is_known && slot->address == address) {
		value = slot->value;
		value.bits &= cf_size_mask(op->size);
	} else if (base.is_known && cf_is_kernel_address(address)) {
		value.is_known = emulation->ram->read(emulation->ram, address, &value.bits,
						      op->size);
	}
	return value;
}

static void store(struct emulation *emulation, const struct cf_op *op, const struct number *results)
{
	u64 address = results[op->a].bits + op->constant;
	u64 size = op->code == CF_OP_STORE ? op->size : min_u64(results[op->c].bits, MAX_BLOCK);

	if (!results[op->a].is_known)
		return;
	if (op->code == CF_OP_STORE && (results[op->b].is_known || op->reg))
		*slot_of(emulation, address) = (struct slot) { address, results[op->b] };
	if (cf_is_kernel_address(address) && !op->reg)
		note_store(emulation->stores, address, size);
}

static void run_op(struct emulation *emulation, const struct cf_op *op, struct number *results,
		   struct number *result)
{
	const struct number *a = &results[op->a], *b = &results[op->b];

	switch (op->code) {
	case CF_OP_CONSTANT:
	case CF_OP_LIKELY:
		*result = (struct number) { op->constant, true };
		break;
	case CF_OP_GET:
		*result = emulation->regs[op->reg];
		break;
	case CF_OP_LOAD:
		*result = load(emulation, *a, op);
		break;
	case CF_OP_ADD ... CF_OP_COUNT_ONES:
		*result = (struct number) {
			cf_compute(op->code, op->size, a->bits, b->bits),
			a->is_known && b->is_known,
		};
		break;
	case CF_OP_SELECT:
		*result = (results[op->c].is_known ? results[op->c].bits : a->is_known) ? *a : *b;
		break;
	case CF_OP_SIGN_POINTER:
		*result = *a;
		break;
	case CF_OP_SET:
		if (a->is_known || op->reg != emulation->stack_pointer)
			emulation->regs[op->reg] = *a;
		break;
	case CF_OP_FORGET:
		for (unsigned int reg = 0; reg < CF_NR_REGISTERS; reg++)
			emulation->regs[reg].is_known &= !(op->constant & BIT(reg)) ||
							 reg == emulation->stack_pointer;
		break;
	case CF_OP_STORE ... CF_OP_COPY:
		store(emulation, op, results);
		break;
	default:
		*result = (struct number) {};
	}
}

/* A stack pointer that is not known is made up, since it only has to pair pushes with pops. */
static void begin(struct emulation *emulation, u32 cpu)
{
	const struct cf_cpu *before = cf_capture_cpu(emulation->recording->capture, cpu);
	struct number *regs = emulation->regs;

	memset(regs, 0, sizeof(emulation->regs));
	emulation->cpu = cpu;
	regs[emulation->stack_pointer] = (struct number) { BIT(32), true };
	regs[CF_REG_DIRECTION].is_known = true;
	regs[CF_REG_PER_CPU].is_known = cf_find_per_cpu_offset(emulation->tasks, cpu,
							       &regs[CF_REG_PER_CPU].bits);
	regs[CF_REG_PER_CPU_EL2] = regs[CF_REG_PER_CPU];
	if (!before)
		return;
	regs[CF_REG_CURRENT].bits = cf_find_task(emulation->tasks, cpu,
						 before->desc.stop_thread.pid);
	regs[CF_REG_CURRENT].is_known = regs[CF_REG_CURRENT].bits;
}

static int run_block(void *context, u32 cpu, const struct cf_flow *block)
{
	struct emulation *emulation = context;
	struct number results[CF_MAX_OPS] = {};
	u64 address = block->address;

	if (cpu != emulation->cpu)
		begin(emulation, cpu);
	for (size_t i = 0; i < block->count; address += block->sizes[i++]) {
		u32 index = cf_find_translation(emulation->codes, address, block->moment.earliest);
		struct cf_translation *code;

		if (index == CF_NONE)
			return -1;
		code = &emulation->codes->list.data[index];
		code->runs_later = true;
		for (size_t j = 0; code->insn && j < code->insn->nr_ops; j++)
			run_op(emulation, &code->insn->ops[j], results, &results[j]);
	}
	return 0;
}

struct cf_later_stores *cf_find_later_stores(const struct cf_recording *recording,
					     const struct cf_task_finder *tasks,
					     struct cf_translations *codes)
{
	struct emulation emulation = {
		recording, tasks, recording->capture->ram, codes,
		cf_alloc(1, sizeof(*emulation.stores)),
		cf_machine_of(recording->capture)->stack_pointer, CF_UNKNOWN,
	};

	if (emulation.stores && !cf_read_sequel_flow(recording, run_block, &emulation))
		return emulation.stores;
	free(emulation.stores);
	return NULL;
}
