// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Follows a thread from one turn to the next, on any CPU. One function changes stacks. It is called
 * with both threads' tasks, and returns with the registers with which the next thread called it.
 */
#include "values/runner.h"

/* All idle threads have one PID. */
static struct cf_departure *departure_of(struct cf_runner *runner, u32 pid)
{
	u32 id = pid ?: ~(u32)(runner->cpu - runner->processors);
	struct cf_departure *departure = &runner->departures[cf_hash(id, CF_DEPARTURE_BITS)];

	if (departure->id != id)
		*departure = (struct cf_departure) { id, .step = CF_NONE };
	return departure;
}

static void name_task(struct cf_runner *runner, u32 pid, cf_node_id task)
{
	struct cf_departure *departure = departure_of(runner, pid);
	u64 address = departure->task ? 0 :
		      cf_find_task(&runner->replay->common->tasks,
				   runner->cpu->lane->history->trace.cpu->desc.cpu, pid);

	if (address)
		departure->task = cf_graph_constant(runner->graph, address);
	if (departure->task)
		cf_expect_same(runner->replay, departure->task, task);
	else
		departure->task = task;
}

void cf_name_last_task(struct cf_runner *runner)
{
	const struct cf_processor *cpu = runner->cpu;

	name_task(runner, cpu->lane->history->trace.cpu->desc.stop_thread.pid,
		  cpu->regs[CF_REG_CURRENT]);
}

static void depart(struct cf_runner *runner, const struct cpuflight_switch *record)
{
	bool is_arm64 = cf_is_arm64(runner->replay);
	const cf_node_id *regs = runner->cpu->regs;
	struct cf_departure *departure;

	name_task(runner, record->next_pid, regs[is_arm64 ? 1 : X86_RSI]);
	name_task(runner, record->prev.pid, regs[is_arm64 ? 0 : X86_RDI]);
	name_task(runner, record->prev.pid, regs[CF_REG_CURRENT]);
	departure = departure_of(runner, record->prev.pid);
	departure->turns = record->prev_turns;
	departure->step = CF_NONE;
	memcpy(departure->regs, regs, sizeof(departure->regs));
}

static void arrive(struct cf_runner *runner, const struct cpuflight_switch *record)
{
	const struct cf_departure *departure = departure_of(runner, record->next_pid);
	struct cf_replay *replay = runner->replay;
	struct cf_processor *cpu = runner->cpu;
	const struct cf_pair steps = { departure->step, replay->steps.count };

	if (steps.a != CF_NONE && departure->turns == record->next_turns) {
		for (u32 regs = replay->machine->preserved; regs; regs &= regs - 1) {
			unsigned int reg = __builtin_ctz(regs);
			cf_node_id loaded = cpu->regs[reg];

			cpu->regs[reg] = cf_by_convention(runner, departure->regs[reg]);
			cf_expect_same(replay, cpu->regs[reg], loaded);
		}
		cpu->since_checkpoint = SIZE_MAX;
		runner->graph->lacks_memory |= vec_append(&replay->switches, &steps, 1);
	}
	departure_of(runner, record->prev.pid)->step = cpu->lane->last;
	replay->steps.data[cpu->lane->last].is_at_switch = true;
}

const struct cf_function *cf_find_switcher(const struct cf_functions *functions)
{
	const struct cf_capture *capture = functions->versions->capture;
	u64 address = cf_symbols_lookup(&capture->symbols,
					capture->system.arch == CPUFLIGHT_ARCH_ARM64 ?
					"cpu_switch_to" : "__switch_to_asm");

	return address ? cf_function_now_at(functions, address) : NULL;
}

/* An NMI may come in the midst of it. */
static bool has_left_switcher(const struct cf_runner *runner, const struct cf_flow *block)
{
	const struct cf_processor *cpu = runner->cpu;
	const struct cf_flow *last = cf_flow_of(runner->replay, cpu->lane->last);

	return last->kind == CF_FLOW_BLOCK && cf_function_contains(runner->switcher, last->last) &&
	       !cf_function_contains(runner->switcher, block->address);
}

void cf_follow_switch(struct cf_runner *runner, const struct cf_flow *block)
{
	struct cf_processor *cpu = runner->cpu;
	const struct cpuflight_switch *records = cpu->lane->history->trace.cpu->switches.data;

	if (cpu->switching == CF_SWITCHING && has_left_switcher(runner, block)) {
		arrive(runner, &records[cpu->timeslice++]);
		cpu->switching = CF_NOT_SWITCHING;
	} else if (cpu->switching == CF_WILL_SWITCH &&
		   block->address == runner->switcher->address) {
		depart(runner, &records[cpu->timeslice]);
		cpu->switching = CF_SWITCHING;
	}
}
