/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a CPU did, in terms that are the same for every trace protocol. */
#ifndef CF_FLOW_FLOW_H
#define CF_FLOW_FLOW_H

#include "capture/capture.h"

enum cf_flow_kind {
	CF_FLOW_SYNC,		/* a point that decoding can start from */
	CF_FLOW_BLOCK,		/* instructions ran, from @address to @last */
	CF_FLOW_INTERRUPT,	/* @address had yet to complete; the handler is @target */
	CF_FLOW_ENTER,		/* from untraced code, at @address */
	CF_FLOW_LEAVE,		/* for untraced code, after @address; a filter's has @target */
	CF_FLOW_STOP,		/* the recorder stopped tracing, at @address */
	CF_FLOW_TRANSACTION,	/* one begins, at @address */
	CF_FLOW_ABORT,		/* it is undone, short of @address; its fallback is @target */
	CF_FLOW_GAP,		/* what ran from here is not known; @address may be */
	CF_FLOW_CHAIN,		/* many blocks, for a sink that asks so: see superblock.h */
};

/* How a block ends. */
enum cf_branch {
	CF_BRANCH_NONE,		/* it runs on into the next */
	CF_BRANCH_CONDITIONAL,
	CF_BRANCH_JUMP,
	CF_BRANCH_INDIRECT_JUMP,
	CF_BRANCH_CALL,
	CF_BRANCH_INDIRECT_CALL,
	CF_BRANCH_RETURN,
	CF_BRANCH_SYSTEM_CALL,
	CF_BRANCH_SYSTEM_RETURN,	/* from a system call or an interrupt */
};

/* What an interrupt was, where the trace itself says. The numbers are Arm's. */
enum cf_exception {
	CF_EXCEPTION_UNKNOWN,
	CF_EXCEPTION_CALL = 2,
	CF_EXCEPTION_TRAP,
	CF_EXCEPTION_SERROR,
	CF_EXCEPTION_BREAKPOINT = 6,
	CF_EXCEPTION_WATCHPOINT,
	CF_EXCEPTION_ALIGNMENT = 10,
	CF_EXCEPTION_INSTRUCTION_ABORT,
	CF_EXCEPTION_DATA_ABORT,
	CF_EXCEPTION_IRQ = 14,
	CF_EXCEPTION_FIQ,
	CF_NR_EXCEPTIONS
};

enum cf_gap {
	CF_GAP_OVERFLOW,
	CF_GAP_NO_CODE,
	CF_GAP_CODE_CHANGED,
	CF_GAP_CODE_MISMATCH,
	CF_GAP_BAD_PACKET,
	CF_GAP_MISSING_TRACE,
	CF_GAP_PAUSED,
	CF_GAP_NO_SYNC,
	CF_GAP_NEVER_STOPPED,
	CF_GAP_AARCH32,
	CF_GAP_GUEST,
	CF_GAP_CODE_CHANGING,
	CF_GAP_HISTORY_FULL,
	CF_GAP_UNKNOWN_INSN,
	CF_GAP_STALL,		/* between the onset of one and the ring */
};

enum cf_context {
	CF_CONTEXT_UNKNOWN,
	CF_CONTEXT_TASK,
	CF_CONTEXT_SOFTIRQ,
	CF_CONTEXT_IRQ,
	CF_CONTEXT_NMI,
	CF_NR_CONTEXTS
};

/* When something ran, as far as the trace proves it */
struct cf_moment {
	u64 earliest;
	u64 latest;
};

#define CF_BLOCK_MAX	11

struct cf_function;
struct cf_superblock;

/*
 * A reading that coalesces may give several blocks of one function as a single block. It then
 * describes the last of them, but for @address and @place, which are the first's. The lead_*
 * members count what came before the last.
 */
struct cf_flow {
	struct_group_tagged(cf_piece, piece,	/* of a block, the same whenever it runs */
		u64 address;
		union {
			u64 last;
			u64 timeslice;	/* of an entry through a filter: see below */
			struct {
				u32 nr_links;	/* of a chain */
				u32 nr_blocks;
			};
		};
		union {
			const struct cf_function *function;	/* if not NULL, it is all in this */
			const struct cf_superblock * const *links;
		};
		u8 lead_blocks;
		u8 lead_insns;
		u8 lead_jumps;	/* that were taken */
		union {
			u8 branch;
			u8 gap;
			u8 exception;
			bool comes_back;	/* from firmware, to its stack as it is */
		};
		u8 count;
		u8 sizes[CF_BLOCK_MAX];
	);
	u64 target;		/* where the CPU went on, if @has_target */
	u64 time;		/* of the last timestamp before this; 0 if there was none */
	u64 place;		/* rises along a CPU's flow, wherever decoding started */
	struct cf_moment moment;
	u64 target_earliest;
	u32 cycles;		/* of the blocks since the last to have any, and of this */
	u8 context;		/* decoders leave it unknown */
	u8 kind;
	bool has_target;
	bool no_code;		/* none is known at @target, or at an interrupt's @address */
};

/*
 * In a filtered trace, a reading gives each entry a @timeslice. That is one more than the index of
 * the record in the log of switches that ends it. If the log does not go back so far, it is this
 * bit and a time, which only entries of one timeslice share. With no sure time, it is 0.
 */
#define CF_TIMESLICE_UNLOGGED	BIT(63)

static inline bool cf_has_blocks(const struct cf_flow *flow)
{
	return flow->kind == CF_FLOW_BLOCK || flow->kind == CF_FLOW_CHAIN;
}

/* Whether it is a chain, and has a block at @place or after it */
static inline bool cf_chain_reaches(const struct cf_flow *flow, u64 place)
{
	return flow->kind == CF_FLOW_CHAIN && flow->place + flow->nr_blocks > place;
}

static inline u64 cf_piece_end(const struct cf_piece *block)
{
	return block->last + block->sizes[block->count - 1];
}

static inline u64 cf_block_end(const struct cf_flow *block)
{
	return cf_piece_end(&block->piece);
}

/* Whether it ends in a branch that was taken, if the CPU went on at @target */
static inline bool cf_piece_jumps(const struct cf_piece *block, u64 target)
{
	return block->branch &&
	       (block->branch != CF_BRANCH_CONDITIONAL || target != cf_piece_end(block));
}

/* A place has its segment's number above these bits, and its rank in the segment below. */
#define CF_PLACE_SHIFT	32

static inline size_t cf_place_sync(u64 place)
{
	return place >> CF_PLACE_SHIFT;
}

static inline size_t cf_flow_sync(const struct cf_flow *flow)
{
	return cf_place_sync(flow->place);
}

/* Returns 0 for more, CF_DONE to end the decoding there, or -1 for an error. */
typedef int cf_flow_sink(void *context, const struct cf_flow *flow);

struct cf_flows {
	struct cf_flow *data;
	size_t count, capacity;
};

/* The same for several, which it may write to */
typedef int cf_flows_sink(void *context, struct cf_flow *flows, size_t count);

#define CF_DONE		1

/**
 * cf_gap_name() - name a gap's cause
 * @gap: the cause
 *
 * Return: the words that the output has.
 */
const char *cf_gap_name(enum cf_gap gap);

#endif
