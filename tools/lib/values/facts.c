// SPDX-License-Identifier: GPL-2.0-or-later
/* What the recording has of values, besides its trace. */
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

/* They are those of the interrupt at the ending only if that is what stopped the trace. */
static void add_registers(struct cf_replay *replay, const struct cf_lane *lane)
{
	const struct cpuflight_registers *registers = &lane->history->trace.cpu->desc.registers;
	struct cf_graph *graph = &replay->graph;
	struct cf_step step = cf_replay_step(replay, lane->ending);

	if (!lane->history->ending.exact || replay->capture->trigger.late_mark ||
	    step.kind != CF_STEP_INTERRUPT || !(registers->known & BIT(CPUFLIGHT_REGISTER_PC)) ||
	    step.address != registers->values[CPUFLIGHT_REGISTER_PC])
		return;

	cf_graph_begin(graph, 0);
	for (u32 regs = registers->known; regs; regs &= regs - 1) {
		unsigned int reg = __builtin_ctz(regs);

		cf_graph_learn(graph, cf_node_of_register(replay, lane->ending, reg),
			       registers->values[reg], CF_ALL_BITS);
	}
	if (!cf_graph_settle(graph)) {
		replay->is_doubted = true;
		return;
	}
	for (u32 regs = registers->known; regs; regs &= regs - 1) {
		struct cf_node *node = cf_node(graph, cf_node_of_register(replay, lane->ending,
									  __builtin_ctz(regs)));

		node->is_recorded = node->code != CF_OP_CONSTANT;
	}
}

static void add_per_cpu_offset(struct cf_replay *replay, const struct cf_lane *lane)
{
	u64 offset;

	if (cf_find_per_cpu_offset(&replay->common->tasks, lane->history->trace.cpu->desc.cpu, &offset))
		cf_expect_same(replay, lane->per_cpu, cf_graph_constant(&replay->graph, offset));
}

int cf_add_facts(struct cf_replay *replay)
{
	const struct cf_capture *capture = replay->capture;

	for (struct cf_lane *lane = replay->lanes; lane < cf_end_of_lanes(replay); lane++) {
		if (cf_is_filtered(capture))
			find_filtered_fault(replay, lane);
		if (lane->ending != CF_NONE)
			add_registers(replay, lane);
		add_per_cpu_offset(replay, lane);
	}
	return -replay->graph.lacks_memory;
}
