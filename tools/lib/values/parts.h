/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the parts of a replay share. */
#ifndef CF_VALUES_PARTS_H
#define CF_VALUES_PARTS_H

#include "values/graph.h"
#include "values/later-stores.h"
#include "values/replay.h"

#define WORD		8
#define CF_MAX_LANES	4

enum { X86_RSI = 6, X86_RDI, A64_LR = 30 };

/* No kernel stack is larger. */
#define CF_STACK_SIZE	(64 * KIB)

/* What the replays of one recording share */
struct cf_common {
	struct cf_task_finder tasks;
	struct cf_translations codes;
	const struct cf_function *switcher;	/* the function that changes stacks, or NULL */
	const struct cf_function *object_writer;	/* or NULL */
	struct cf_later_stores *later;		/* NULL until it is needed */
};

/* One CPU's part of a replay */
struct cf_lane {
	const struct cf_history *history;
	struct cf_flows flows;		/* the newest first */
	u32 *first_steps;		/* for each of those, or CF_NONE */
	u64 start;			/* as cf_replay_start() gives it */
	bool is_whole;
	bool reaches_ending;
	bool is_last;			/* it goes up to where the trace was stopped */
	u32 first, last, ending;	/* steps, or CF_NONE */
	cf_node_id per_cpu;		/* the offset of its per-CPU variables */
};

struct cf_replay_step {
	u32 flow, code;
	u32 first_write, first_access;
	u32 previous, next;		/* in its lane */
	u32 timeslice;			/* the switch that ends its thread's turn, or CF_NONE */
	u8 lane, kind;
	bool is_branch;			/* the last of its block */
	bool is_at_switch;		/* its thread leaves the CPU after it */
};

/* A register's new node. Now and then there is one for every register. */
struct cf_write {
	u32 reg : 5;
	u32 node : 27;
};

struct cf_memory_access {
	u64 offset;		/* from @base */
	u64 address;		/* as it was last found, or 0 */
	cf_node_id base;
	cf_node_id value;	/* of a fill, its pattern; of a copy, its source */
	cf_node_id length;	/* of a fill or a copy */
	u32 step;
	u32 twin;		/* the last that is known to overlap it, wherever they are */
	u32 next_of_base;
	u32 first_entry;
	u16 epoch;		/* untraced code has run between those that differ in it */
	u8 code, size;
	u8 twin_offset;
	u8 saves;
	bool is_on_stack : 1;
	bool is_static : 1;	/* its address comes from the code alone */
	bool is_of_user : 1;	/* it saves a register of user mode's */
	bool is_partial : 1;	/* its twin does not have all of its value */
	bool is_restored : 1;	/* by convention, a load gets what its twin has stored */
	bool is_placed : 1;	/* @address follows from what is known now */
	u8 doubts;		/* CF_DOUBT_* */
};

/* A link of an access has led to a contradiction, and is not made again. */
#define CF_DOUBT_SOURCE	BIT(0)	/* of a load, with the access before it */
#define CF_DOUBT_DUMP	BIT(1)
#define CF_DOUBT_TWIN	BIT(2)

/* A node plus a constant. With the node 0 it is just that constant. */
struct cf_sum {
	cf_node_id root;
	u64 offset;
};

struct cf_pair {
	u32 a, b;
};

/* It makes do with as much of the trace as has been read. */
#define CF_REPLAY_MAKES_DO	BIT(0)
/* It keeps each link that nothing contradicts. So it has more addresses, and more wrong ones. */
#define CF_REPLAY_BOLD		BIT(1)

struct cf_words;

struct cf_replay {
	const struct cf_recording *recording;
	const struct cf_capture *capture;
	const struct cf_machine *machine;
	struct cf_common *common;
	unsigned int how;
	struct cf_lane lanes[CF_MAX_LANES];	/* its own CPU's first */
	size_t nr_lanes;
	bool has_dump;			/* whose data is from soon after its last step */
	cf_node_id last_top;		/* the crashed thread's last stack pointer, or 0, */
	u32 last_entry;			/* and its first step since it entered the kernel */

	DECLARE_VEC(steps, struct cf_replay_step);
	DECLARE_VEC(writes, struct cf_write);
	DECLARE_VEC(accesses, struct cf_memory_access);	/* from 1 */
	u16 epoch;
	DECLARE_VEC(switches, struct cf_pair);	/* a thread's steps before and after one */
	DECLARE_VEC(conventions, struct cf_pair);	/* nodes that should be the same, */
	DECLARE_VEC(guesses, struct cf_pair);		/* and that are likely to be */

	struct cf_graph graph;
	bool is_doubted;		/* the trace contradicts itself, so nothing is certain */
	size_t nr_values;		/* the nodes after these are links */
	u64 *certain;			/* each node's known bits, before any was assumed */
	struct cf_words *words;
};

static inline struct cf_memory_access *cf_access_at(const struct cf_replay *replay, u32 index)
{
	return &replay->accesses.data[index];
}

static inline struct cf_translation *cf_code_of(const struct cf_replay *replay, size_t step)
{
	return &replay->common->codes.list.data[replay->steps.data[step].code];
}

static inline const struct cf_lane *cf_end_of_lanes(const struct cf_replay *replay)
{
	return replay->lanes + replay->nr_lanes;
}

static inline bool cf_is_arm64(const struct cf_replay *replay)
{
	return replay->capture->system.arch == CPUFLIGHT_ARCH_ARM64;
}

static inline unsigned int cf_nr_registers(const struct cf_replay *replay)
{
	return cf_is_arm64(replay) ? CF_NR_REGISTERS : 16;
}

static inline bool cf_is_block_access(const struct cf_memory_access *access)
{
	return access->code == CF_OP_FILL || access->code == CF_OP_COPY;
}

static inline const struct cf_flow *cf_flow_of(const struct cf_replay *replay, size_t step)
{
	const struct cf_replay_step *at = &replay->steps.data[step];

	return &replay->lanes[at->lane].flows.data[at->flow];
}

/* replay.c: @how has CF_REPLAY_* */
struct cf_replay *cf_make_replay(const struct cf_recording *recording,
				 const struct cf_history *history, u64 end, size_t count,
				 unsigned int how);

/* lanes.c: fills in the lanes' flows, as that is asked to */
int cf_gather_lanes(struct cf_replay *replay, const struct cf_history *history, u64 end,
		    size_t count);

/* run.c: makes the steps, and the graph with what their branches prove */
int cf_run_lanes(struct cf_replay *replay);

/* switches.c */
const struct cf_function *cf_find_switcher(const struct cf_functions *functions);

/* conventions.c */
struct cf_sum cf_sum_of(const struct cf_graph *graph, cf_node_id id, u64 offset);
void cf_expect_same(struct cf_replay *replay, cf_node_id a, cf_node_id b);

/* facts.c: adds what was recorded, and notes what else should be so by convention */
int cf_add_facts(struct cf_replay *replay);

/* solve.c: applies the conventions, and then assumes what it can of memory */
int cf_solve(struct cf_replay *replay);

/* queries.c */
u32 cf_end_of_accesses(const struct cf_replay *replay, size_t step);
struct cf_data_access cf_describe_access(const struct cf_replay *replay, u32 index);
cf_node_id cf_node_of_register(const struct cf_replay *replay, size_t step, unsigned int reg);
struct cf_value cf_value_of(const struct cf_replay *replay, struct cf_part part, unsigned int size);

#endif
