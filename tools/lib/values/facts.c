// SPDX-License-Identifier: GPL-2.0-or-later
/* What the recording has of values, besides its trace. */
#include "recording/object-calls.h"
#include "recording/printed-registers.h"
#include "types/types.h"
#include "values/parts.h"

/* Under a filter a history has no ending of its own, and so many steps may follow its fault. */
#define MAX_TRAILING	2

static void find_filtered_fault(const struct cf_replay *replay, struct cf_lane *lane)
{
	u32 step = lane->ending;

	for (int i = 0; i < MAX_TRAILING && step != CF_NONE; i++) {
		if (replay->steps.data[step].kind == CF_STEP_INTERRUPT)
			lane->ending = step;
		step = replay->steps.data[step].previous;
	}
}

/* Returns false if they contradict the trace. */
static bool add_registers(struct cf_replay *replay, size_t step,
			  const struct cpuflight_registers *registers)
{
	u32 known = registers->known & (BIT(cf_nr_registers(replay)) - 1);
	struct cf_graph *graph = &replay->graph;

	cf_graph_begin(graph, 0);
	for (u32 regs = known; regs; regs &= regs - 1)
		cf_graph_learn(graph, cf_node_of_register(replay, step, __builtin_ctz(regs)),
			       registers->values[__builtin_ctz(regs)], CF_ALL_BITS);
	if (!cf_graph_settle(graph))
		return false;

	for (u32 regs = known; regs; regs &= regs - 1) {
		cf_node_id id = cf_node_of_register(replay, step, __builtin_ctz(regs));

		cf_node(graph, id)->is_recorded = cf_node(graph, id)->code != CF_OP_CONSTANT;
	}
	return true;
}

/* The recorder's are of the interrupt at the ending only if that is what stopped the trace. */
static void add_last_registers(struct cf_replay *replay, const struct cf_lane *lane)
{
	const struct cf_cpu *cpu = lane->history->trace.cpu;
	struct cpuflight_registers registers = cpu->desc.registers;
	struct cf_step step = cf_replay_step(replay, lane->ending);

	if (!lane->history->ending.exact || step.kind != CF_STEP_INTERRUPT)
		return;
	if (!replay->capture->trigger.late_mark && (registers.known & BIT(CPUFLIGHT_REGISTER_PC)) &&
	    cf_is_traced_pc(replay->capture, step.address, registers.values[CPUFLIGHT_REGISTER_PC]))
		replay->is_doubted |= !add_registers(replay, lane->ending, &registers);
	else if (cf_is_culprit(replay->capture, cpu) &&
		 cf_find_printed_registers(lane->history, step.address, step.earliest, &registers))
		add_registers(replay, lane->ending, &registers);
}

/* The writer's arguments are the kind, the caller, the address and the size. */
static int add_objects(struct cf_replay *replay, const struct cf_lane *lane)
{
	const struct cf_convention *convention = cf_convention_of(replay->capture->system.arch);
	const struct cf_trace *trace = &lane->history->trace;
	struct cf_object_calls calls = {};
	int err = cf_list_object_calls(trace, replay->common->object_writer,
				       cf_flow_sync(vec_last(&lane->flows)),
				       cf_flow_sync(lane->flows.data), &calls);

	vec_for_each(call, &calls) {
		const struct cpuflight_object *record = &trace->cpu->objects.data[call->index];
		size_t step = cf_replay_find(replay, lane->history, call->place, 0);
		u8 caller = convention->arguments[1], address = convention->arguments[2];
		struct cpuflight_registers registers = { BIT(caller) | BIT(address) };

		registers.values[caller] = record->caller;
		registers.values[address] = record->address;
		if (step != CF_NO_STEP)
			replay->is_doubted |= !add_registers(replay, step, &registers);
	}
	free(calls.data);
	return err;
}

static void add_per_cpu_offset(struct cf_replay *replay, const struct cf_lane *lane)
{
	u32 cpu = lane->history->trace.cpu->desc.cpu;
	u64 offset;

	if (cf_find_per_cpu_offset(&replay->common->tasks, cpu, &offset))
		cf_expect_same(replay, lane->per_cpu, cf_graph_constant(&replay->graph, offset));
}

int cf_add_facts(struct cf_replay *replay)
{
	for (struct cf_lane *lane = replay->lanes; lane < cf_end_of_lanes(replay); lane++) {
		if (lane->last == CF_NONE)
			continue;
		if (cf_is_filtered(replay->capture))
			find_filtered_fault(replay, lane);
		if (lane->ending != CF_NONE)
			add_last_registers(replay, lane);
		add_per_cpu_offset(replay, lane);
		if (replay->common->object_writer && lane->history->trace.cpu->objects.count &&
		    add_objects(replay, lane))
			return -1;
	}
	return -replay->graph.lacks_memory;
}
