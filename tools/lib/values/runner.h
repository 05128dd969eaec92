/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The state of a replay while its flow is run, oldest first, to make its graph. */
#ifndef CF_VALUES_RUNNER_H
#define CF_VALUES_RUNNER_H

#include "stack/threads.h"
#include "values/parts.h"

/* The flags, as the operation that set them */
struct cf_lazy_flags {
	enum cf_flags kind;
	u8 size;
	cf_node_id a, b, result;
	bool has_fallback;		/* unless @holds is 1, they are @nzcv instead */
	cf_node_id holds;
	u8 nzcv;
	cf_node_id conditions[8];	/* those that have been asked for, by pairs; else CF_NONE */
};

/* One CPU */
struct cf_processor {
	struct cf_lane *lane;
	size_t left;			/* of its flows */
	u64 time;
	cf_node_id regs[CF_NR_REGS];
	struct cf_lazy_flags flags;
	u64 expected;			/* the address of its next instruction, or 0 */
	bool is_in_user_mode;
	bool is_entering;		/* from there, and it has made no call yet */
	size_t since_checkpoint;

	struct cf_threads threads;
	u32 timeslice;			/* of the thread whose stack it is on */
	enum { CF_NOT_SWITCHING, CF_WILL_SWITCH, CF_SWITCHING } switching;

	u32 last_event;			/* the step of its last interrupt */
	u32 last_foreign_store;		/* the last access that may have been to anywhere */
};

struct cf_slot {
	struct cf_sum start;
	u32 size, access;
};

/* The stores to a node plus something unknown, as to an array: their offsets, and the last one */
struct cf_spread {
	cf_node_id root;
	u32 access;
	s64 lowest, highest;
};

#define CF_SPREAD_BITS	8

/* What a thread had in the registers that calls preserve, as it left a CPU */
struct cf_departure {
	u32 id, turns;
	u32 step;		/* its last, once the next thread has come; else CF_NONE */
	cf_node_id task;	/* its struct task_struct, or 0 */
	cf_node_id regs[CF_NR_REGISTERS];
};

#define CF_DEPARTURE_BITS	10

struct cf_runner {
	struct cf_replay *replay;
	struct cf_graph *graph;
	struct cf_processor processors[CF_MAX_LANES], *cpu;
	const struct cf_function *switcher;	/* as in struct cf_common */
	unsigned int slot_bits;
	struct cf_slot *slots;		/* the last access to each word, as far as there is room */
	struct cf_spread spreads[BIT(CF_SPREAD_BITS)];
	struct cf_departure departures[BIT(CF_DEPARTURE_BITS)];
};

static inline u32 cf_current_step(const struct cf_runner *runner)
{
	return runner->replay->steps.count - 1;
}

static inline cf_node_id cf_stack_pointer(const struct cf_runner *runner)
{
	return runner->cpu->regs[runner->replay->machine->stack_pointer];
}

/* flags.c */
void cf_set_flags(struct cf_lazy_flags *flags, enum cf_flags kind, u8 size, cf_node_id a,
		  cf_node_id b, cf_node_id result);
cf_node_id cf_test_flags(struct cf_graph *graph, struct cf_lazy_flags *flags,
			 enum cf_condition condition, bool is_arm64);

/* execute.c: all for the last step */
void cf_set_register(struct cf_runner *runner, unsigned int reg, cf_node_id value);
void cf_forget_registers(struct cf_runner *runner, u32 registers);
void cf_add_access(struct cf_runner *runner, struct cf_memory_access access);
/* @block is given if the instruction is its last. */
void cf_execute(struct cf_runner *runner, const struct cf_insn *insn, const struct cf_flow *block);

/* conventions.c */
cf_node_id cf_by_convention(struct cf_runner *runner, cf_node_id value);
bool cf_is_current_slot(const struct cf_runner *runner, cf_node_id base, const struct cf_op *op);
void cf_match_access(struct cf_runner *runner, u32 index);
void cf_enter_handler(struct cf_runner *runner, const struct cf_flow *interrupt);

/* switches.c: at the end of a lane that goes up to its stop */
void cf_name_last_task(struct cf_runner *runner);
/* Before a block's first step is made */
void cf_follow_switch(struct cf_runner *runner, const struct cf_flow *block);

#endif
