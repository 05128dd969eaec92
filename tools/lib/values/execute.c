// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs one instruction's operations on nodes. */
#include "values/runner.h"

/* Without a dump, any bit above the smallest address space may be part of a signature. */
#define ANY_SIGNATURE	(-BIT(36))

/* Of a branch's target, Arm's trace lacks a tag in the top byte, and the two lowest bits. */
#define A64_TRACED_BITS	(BIT(56) - BIT(2))

void cf_set_register(struct cf_runner *runner, unsigned int reg, cf_node_id value)
{
	const struct cf_write write = { reg, value };

	runner->cpu->regs[reg] = value;
	if (reg < CF_NR_REGISTERS)
		runner->graph->lacks_memory |= vec_append(&runner->replay->writes, &write, 1);
}

void cf_forget_registers(struct cf_runner *runner, u32 registers)
{
	for (registers &= BIT(cf_nr_registers(runner->replay)) - 1; registers;
	     registers &= registers - 1)
		cf_set_register(runner, __builtin_ctz(registers),
				cf_graph_unknown(runner->graph, WORD));
}

void cf_add_access(struct cf_runner *runner, struct cf_memory_access access)
{
	struct cf_replay *replay = runner->replay;

	access.step = cf_current_step(runner);
	access.epoch = replay->epoch;
	if (vec_append(&replay->accesses, &access, 1))
		runner->graph->lacks_memory = true;
	else
		cf_match_access(runner, replay->accesses.count - 1);
}

static cf_node_id load(struct cf_runner *runner, const struct cf_op *op, cf_node_id base)
{
	struct cf_ram *ram = runner->replay->capture->ram;
	u64 address = cf_node(runner->graph, base)->bits + op->constant, bits = 0;
	bool is_constant = ram && cf_is_known(runner->graph, base) && !(address % op->size) &&
			   ram->is_constant(ram, address) &&
			   ram->read(ram, address, &bits, op->size);
	cf_node_id value = is_constant ? cf_graph_constant(runner->graph, bits) :
			   cf_is_current_slot(runner, base, op) ?
			   cf_by_convention(runner, runner->cpu->regs[CF_REG_CURRENT]) :
			   cf_graph_unknown(runner->graph, op->size);

	cf_add_access(runner, (struct cf_memory_access) {
		op->constant, .base = base, .value = value, .code = op->code, .size = op->size,
		.saves = op->reg,
	});
	return value;
}

static cf_node_id guess(struct cf_runner *runner, u64 value)
{
	cf_node_id likely = cf_graph_constant(runner->graph, value);
	const struct cf_pair pair = { cf_graph_unknown(runner->graph, WORD), likely };

	runner->graph->lacks_memory |= vec_append(&runner->replay->guesses, &pair, 1);
	return pair.a;
}

static void prove(struct cf_runner *runner, cf_node_id node, u64 bits, u64 mask)
{
	cf_graph_begin(runner->graph, 0);
	cf_graph_learn(runner->graph, node, bits, mask);
	runner->replay->is_doubted |= !cf_graph_settle(runner->graph);
}

/* A branch to the next instruction goes there either way. */
static void prove_taken(struct cf_runner *runner, cf_node_id condition, const struct cf_op *op,
			const struct cf_flow *block)
{
	if (block && block->has_target && op->constant != cf_block_end(block))
		prove(runner, condition, block->target != cf_block_end(block), 1);
}

static bool runs_target(const struct cf_runner *runner)
{
	const struct cf_flow *flows = runner->cpu->lane->flows.data;
	size_t next = runner->cpu->left;

	while (next && flows[next - 1].kind == CF_FLOW_SYNC)
		next--;
	return next && flows[next - 1].kind == CF_FLOW_BLOCK;
}

/* Only a wild pointer has any of the other bits, and then the next thing is a fault. */
static void prove_target(struct cf_runner *runner, cf_node_id target, const struct cf_flow *block)
{
	bool is_partial = cf_is_arm64(runner->replay) && !runs_target(runner);

	if (block && block->has_target)
		prove(runner, target, block->target, is_partial ? A64_TRACED_BITS : CF_ALL_BITS);
}

static cf_node_id evaluate(struct cf_runner *runner, const struct cf_op *op,
			   const cf_node_id *results)
{
	const struct cf_ram *ram = runner->replay->capture->ram;
	struct cf_processor *cpu = runner->cpu;
	struct cf_graph *graph = runner->graph;

	switch (op->code) {
	case CF_OP_UNKNOWN:
		return cf_graph_unknown(graph, op->size);
	case CF_OP_CONSTANT:
		return cf_graph_constant(graph, op->constant);
	case CF_OP_LIKELY:
		return guess(runner, op->constant);
	case CF_OP_GET:
		if (op->reg == CF_REG_PER_CPU_EL2)
			cpu->lane->per_cpu = cpu->regs[op->reg];
		return cpu->regs[op->reg];
	case CF_OP_LOAD:
		return load(runner, op, results[op->a]);
	case CF_OP_CONDITION:
		return cf_test_flags(graph, &cpu->flags, op->reg, cf_is_arm64(runner->replay));
	case CF_OP_SELECT:
		return cf_graph_select(graph, results[op->c], results[op->a], results[op->b]);
	case CF_OP_SIGN_POINTER:
		return cf_graph_with(graph, op->code, WORD, results[op->a],
				     ram ? ram->signature_mask : ANY_SIGNATURE);
	default:
		return cf_graph_apply(graph, op->code, op->size, results[op->a], results[op->b]);
	}
}

static void carry_out(struct cf_runner *runner, const struct cf_op *op, const cf_node_id *results,
		      const struct cf_flow *block)
{
	struct cf_lazy_flags *flags = &runner->cpu->flags;
	cf_node_id a = results[op->a], b = results[op->b], c = results[op->c];

	switch (op->code) {
	case CF_OP_SET:
		return cf_set_register(runner, op->reg, a);
	case CF_OP_FORGET:
		return cf_forget_registers(runner, op->constant);
	case CF_OP_FLAGS:
		return cf_set_flags(flags, op->reg, op->size, a, b, c);
	case CF_OP_FLAGS_UNLESS:
		flags->has_fallback = true;
		flags->holds = a;
		flags->nzcv = op->constant;
		return;
	case CF_OP_BRANCH_IF:
		return prove_taken(runner, a, op, block);
	case CF_OP_BRANCH_TO:
		return prove_target(runner, a, block);
	default:
		if (op->code == CF_OP_STORE && cf_is_current_slot(runner, a, op))
			runner->cpu->regs[CF_REG_CURRENT] = b;
		cf_add_access(runner, (struct cf_memory_access) {
			op->constant, .base = a, .value = b, .length = c, .code = op->code,
			.size = op->size, .saves = op->reg,
		});
	}
}

void cf_execute(struct cf_runner *runner, const struct cf_insn *insn, const struct cf_flow *block)
{
	cf_node_id results[CF_MAX_OPS], *direction = &runner->cpu->regs[CF_REG_DIRECTION];

	/* The kernel sets this flag only just before a string instruction. */
	if (*direction == CF_NONE)
		*direction = insn->is_piecemeal ? cf_by_convention(runner, 0) : 0;
	results[0] = 0;
	runner->graph->trail.count = 0;
	for (size_t i = 0; i < insn->nr_ops; i++) {
		if (insn->ops[i].code < CF_OP_SET)
			results[i] = evaluate(runner, &insn->ops[i], results);
		else
			carry_out(runner, &insn->ops[i], results, block);
	}
}
