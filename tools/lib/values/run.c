// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs the lanes' flows, in the order of their times, and makes a step of each instruction. */
#include "values/runner.h"

/* A register's node is found by looking back through the writes of so many steps, at most. */
#define CHECKPOINT_STEPS	64

#define MAX_SLOT_BITS		18

static void write_checkpoint(struct cf_runner *runner)
{
	for (unsigned int reg = 0; reg < cf_nr_registers(runner->replay); reg++)
		cf_set_register(runner, reg, runner->cpu->regs[reg]);
	runner->cpu->since_checkpoint = 0;
}

/* A history that ends with a fault has that interrupt as its last flow. */
static bool is_past_ending(const struct cf_lane *lane, const struct cf_flow *flow,
			   enum cf_step_kind kind)
{
	u64 place = kind == CF_STEP_INTERRUPT ? flow->place + 1 : flow->place;

	return kind == CF_STEP_END ? lane->reaches_ending : place >= lane->history->ending.place;
}

static int add_step(struct cf_runner *runner, enum cf_step_kind kind, u64 address)
{
	struct cf_replay *replay = runner->replay;
	struct cf_processor *cpu = runner->cpu;
	struct cf_lane *lane = cpu->lane;
	const struct cf_flow *flow = &lane->flows.data[cpu->left];
	u32 index = replay->steps.count;
	struct cf_replay_step step = {
		cpu->left,
		cf_find_translation(&replay->common->codes, address, flow->moment.earliest),
		.first_access = replay->accesses.count, .previous = lane->last, .next = CF_NONE,
		.timeslice = cpu->timeslice, .lane = lane - replay->lanes, .kind = kind,
	};

	if (cpu->since_checkpoint++ >= CHECKPOINT_STEPS || lane->last + 1 != index)
		write_checkpoint(runner);
	step.first_write = replay->writes.count;
	if (step.code == CF_NONE || vec_append(&replay->steps, &step, 1))
		return -1;

	if (lane->last == CF_NONE)
		lane->first = index;
	else
		replay->steps.data[lane->last].next = index;
	lane->last = index;
	lane->first_steps[cpu->left] = min_u64(lane->first_steps[cpu->left], index);
	if (lane->ending == CF_NONE && is_past_ending(lane, flow, kind))
		lane->ending = index;
	return 0;
}

static const struct cf_insn *current_insn(const struct cf_runner *runner)
{
	return cf_code_of(runner->replay, cf_current_step(runner))->insn;
}

static void forget_state(struct cf_runner *runner)
{
	struct cf_processor *cpu = runner->cpu;

	cf_forget_registers(runner, UINT32_MAX);
	cf_set_flags(&cpu->flags, CF_FLAGS_UNKNOWN, WORD, 0, 0, 0);
	cpu->regs[CF_REG_DIRECTION] = CF_NONE;
	/* On x86 it stands for a variable, which user mode does not change. */
	if (cf_is_arm64(runner->replay) || cf_is_filtered(runner->replay->capture) ||
	    !cpu->regs[CF_REG_CURRENT])
		cpu->regs[CF_REG_CURRENT] = cf_graph_unknown(runner->graph, WORD);
}

/* Code that we have not seen has run. User mode is the only such that writes none of our memory. */
static int enter(struct cf_runner *runner, u64 address)
{
	struct cf_processor *cpu = runner->cpu;
	cf_node_id top = cf_stack_pointer(runner);

	if (add_step(runner, CF_STEP_ENTER, address))
		return -1;
	forget_state(runner);
	/* On arm64, user mode has a stack pointer of its own. */
	if (cpu->is_in_user_mode && cf_is_arm64(runner->replay))
		cf_set_register(runner, runner->replay->machine->stack_pointer,
				cf_by_convention(runner, top));
	cpu->is_entering = cpu->is_in_user_mode;
	cpu->is_in_user_mode = false;
	cpu->last_event = cf_current_step(runner);
	runner->replay->epoch += cf_is_filtered(runner->replay->capture);
	return 0;
}

static int run_block(struct cf_runner *runner, const struct cf_flow *block)
{
	struct cf_processor *cpu = runner->cpu;
	u64 address = block->address;

	if (cpu->switching)
		cf_follow_switch(runner, block);
	for (size_t i = 0; i < block->count; address += block->sizes[i++]) {
		const struct cf_insn *insn;

		if (add_step(runner, CF_STEP_INSN, address))
			return -1;
		vec_last(&runner->replay->steps)->is_branch = i + 1 == block->count;
		cpu->is_entering &= i + 1 < block->count || block->branch != CF_BRANCH_CALL;
		insn = current_insn(runner);
		if (insn && insn->length == block->sizes[i])
			cf_execute(runner, insn, i + 1 == block->count ? block : NULL);
		else
			forget_state(runner);
	}
	if (block->branch == CF_BRANCH_SYSTEM_RETURN)
		cpu->regs[CF_REG_DIRECTION] = CF_NONE;
	cpu->expected = block->has_target ? block->target : block->branch ? 0 : address;
	return 0;
}

static int run_interrupt(struct cf_runner *runner, const struct cf_flow *interrupt)
{
	const struct cf_insn *insn;

	if (add_step(runner, CF_STEP_INTERRUPT, interrupt->address))
		return -1;
	insn = current_insn(runner);
	/* Part of it may be done, and the rest is then a step of its own. */
	if (insn && insn->is_piecemeal) {
		cf_forget_registers(runner, insn->writes);
		write_checkpoint(runner);
		vec_last(&runner->replay->steps)->first_write = runner->replay->writes.count;
	}
	cf_enter_handler(runner, interrupt);
	cf_set_flags(&runner->cpu->flags, CF_FLAGS_UNKNOWN, WORD, 0, 0, 0);
	runner->cpu->expected = interrupt->has_target ? interrupt->target : 0;
	return 0;
}

/* A lane may begin between the probe and the change of stacks. */
static bool is_before_switch(const struct cf_runner *runner)
{
	const struct cf_flow *flows = runner->cpu->lane->flows.data;
	const struct cf_capture *capture = runner->replay->capture;

	for (size_t i = runner->cpu->left; i-- && !cf_is_switch(capture, &flows[i]);) {
		if (flows[i].kind == CF_FLOW_BLOCK && flows[i].address == runner->switcher->address)
			return true;
	}
	return false;
}

static void follow_thread(struct cf_runner *runner, const struct cf_flow *flow)
{
	struct cf_processor *cpu = runner->cpu;
	const struct cf_threads *threads = &cpu->threads;
	bool is_first = cpu->timeslice == CF_NONE;

	cf_threads_step(&cpu->threads, flow);
	if (runner->switcher && threads->current && threads->next &&
	    (threads->switched || (is_first && is_before_switch(runner)))) {
		cpu->switching = CF_WILL_SWITCH;
		cpu->timeslice = threads->next - 1;
		cpu->time = max_u64(cpu->time,
				    threads->trace->cpu->switches.data[cpu->timeslice].time);
	} else if (!cpu->switching || !threads->current) {
		cpu->switching = CF_NOT_SWITCHING;
		cpu->timeslice = threads->current ? threads->next : CF_NONE;
	}
}

static int run_flow(struct cf_runner *runner, const struct cf_flow *flow)
{
	struct cf_processor *cpu = runner->cpu;

	follow_thread(runner, flow);
	switch (flow->kind) {
	case CF_FLOW_BLOCK:
	case CF_FLOW_INTERRUPT:
		if (flow->address != cpu->expected && enter(runner, flow->address))
			return -1;
		return (flow->kind == CF_FLOW_BLOCK ? run_block : run_interrupt)(runner, flow);
	case CF_FLOW_ENTER:
		cpu->expected = flow->address;
		return enter(runner, flow->address);
	case CF_FLOW_ABORT:
		runner->replay->epoch++;
		cpu->expected = 0;
		return 0;
	case CF_FLOW_LEAVE:
		cpu->is_in_user_mode = cpu->lane->last != CF_NONE &&
				       !cf_is_filtered(runner->replay->capture) &&
				       cf_flow_of(runner->replay, cpu->lane->last)->branch ==
				       CF_BRANCH_SYSTEM_RETURN && !flow->comes_back;
		cpu->expected = 0;
		return 0;
	default:
		return 0;
	}
}

/* The one whose next flow is the oldest */
static struct cf_processor *choose_processor(struct cf_runner *runner)
{
	struct cf_processor *best = NULL;

	for (size_t i = 0; i < runner->replay->nr_lanes; i++) {
		struct cf_processor *cpu = &runner->processors[i];

		if (!cpu->left)
			continue;
		cpu->time = max_u64(cpu->time, cpu->lane->flows.data[cpu->left - 1].time);
		if (!best || cpu->time < best->time)
			best = cpu;
	}
	return best;
}

/* After a gap, no time may tell the thread. One that runs on until the stop is known anyway. */
static void find_only_thread(const struct cf_replay *replay, struct cf_processor *cpu)
{
	const struct cf_cpu *own = cpu->threads.trace->cpu;

	if (!cpu->lane->is_last || cf_is_filtered(replay->capture))
		return;
	vec_for_each(flow, &cpu->lane->flows) {
		if (cf_is_switch(replay->capture, flow))
			return;
	}
	cpu->threads.next = own->switches.count;
	cpu->threads.current = cf_last_thread(own);
}

static int init_processor(struct cf_runner *runner, struct cf_lane *lane)
{
	struct cf_processor *cpu = &runner->processors[lane - runner->replay->lanes];

	*cpu = (struct cf_processor) { lane, lane->flows.count, .timeslice = CF_NONE };
	cf_threads_init(&cpu->threads, &lane->history->trace);
	find_only_thread(runner->replay, cpu);
	cpu->regs[CF_REG_PER_CPU] = cf_graph_unknown(runner->graph, WORD);
	cpu->regs[CF_REG_PER_CPU_EL2] = cf_graph_unknown(runner->graph, WORD);
	lane->per_cpu = cpu->regs[CF_REG_PER_CPU];
	lane->first = CF_NONE;
	lane->last = CF_NONE;
	lane->ending = CF_NONE;
	runner->cpu = cpu;
	forget_state(runner);

	lane->first_steps = cf_alloc(cpu->left, sizeof(*lane->first_steps));
	if (!lane->first_steps)
		return -1;
	memset(lane->first_steps, 0xff, cpu->left * sizeof(*lane->first_steps));
	return 0;
}

static int run_all(struct cf_runner *runner)
{
	struct cf_replay *replay = runner->replay;
	int err = 0;

	for (size_t i = 0; i < replay->nr_lanes && !err; i++)
		err = init_processor(runner, &replay->lanes[i]);
	while (!err && (runner->cpu = choose_processor(runner))) {
		struct cf_processor *cpu = runner->cpu;

		err = run_flow(runner, &cpu->lane->flows.data[--cpu->left]);
		if (!err && !cpu->left && cpu->lane->last != CF_NONE)
			err = add_step(runner, CF_STEP_END, cpu->expected);
		if (!cpu->left && cpu->lane->is_last && !cf_is_filtered(replay->capture))
			cf_name_last_task(runner);
		err = err ?: -runner->graph->lacks_memory;
	}
	return err;
}

int cf_run_lanes(struct cf_replay *replay)
{
	struct cf_runner *runner = cf_alloc(1, sizeof(*runner));
	int err = -1;

	if (!runner)
		return -1;
	runner->replay = replay;
	runner->graph = &replay->graph;
	runner->switcher = replay->common->switcher;
	runner->slot_bits = min_u64(MAX_SLOT_BITS,
				    66 - __builtin_clzll(replay->lanes->flows.count | KIB));
	runner->slots = cf_alloc(BIT(runner->slot_bits), sizeof(*runner->slots));
	if (runner->slots && !cf_graph_init(&replay->graph) && vec_grow(&replay->accesses, 1))
		err = run_all(runner);
	free(runner->slots);
	free(runner);
	return err;
}
