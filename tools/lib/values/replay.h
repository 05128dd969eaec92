/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A replay is a stretch of one CPU's history, with the values that can be worked out for it. It has
 * some of what other CPUs did meanwhile too, so that it can follow a thread or a value from one to
 * another. Its steps are numbered from 0, in the order of their times.
 */
#ifndef CF_VALUES_REPLAY_H
#define CF_VALUES_REPLAY_H

#include "code/semantics.h"
#include "recording/recording.h"

/* The most instructions of its own CPU that one replay has */
#define CF_MAX_REPLAY	MIB

#define CF_NO_STEP	SIZE_MAX

/* What a value rests on, from the weakest to the strongest. The last three are certain. */
enum cf_grade {
	CF_GRADE_UNKNOWN,
	CF_GRADE_ASSUMED,	/* nothing that we cannot see has written to the memory */
	CF_GRADE_CONVENTION,	/* calls, interrupts and switches restore what they have saved */
	CF_GRADE_PROVEN,	/* the instructions, their branches, and read-only data */
	CF_GRADE_RECORDED,	/* the module or the kernel wrote it down */
};

struct cf_value {
	u64 bits;		/* 0 if it is unknown */
	enum cf_grade grade;
};

static inline bool cf_is_certain(struct cf_value value)
{
	return value.grade > CF_GRADE_ASSUMED;
}

enum cf_step_kind {
	CF_STEP_INSN,
	CF_STEP_INTERRUPT,	/* or a fault: the instruction at its address had yet to complete */
	CF_STEP_ENTER,		/* from untraced code: no register is as it was before this */
	CF_STEP_END,		/* the last of a CPU's: it has only the state at the end */
};

struct cf_step {
	enum cf_step_kind kind;
	enum cf_branch branch;
	u64 address;
	const struct cf_insn *insn;	/* at that address; NULL if no code is known there */
	u64 place;			/* of its flow, which is the same in any replay */
	u64 time, earliest;		/* that flow's time and moment.earliest */
	const struct cf_history *history;	/* its CPU */
	const struct cpuflight_thread *thread;	/* whose stack it is on, or NULL */
};

/* What a step did to memory */
struct cf_data_access {
	bool is_store;
	struct cf_value address;
	struct cf_value size;		/* in bytes */
	struct cf_value value;		/* unknown for more than eight bytes */
};

#define CF_MAX_ACCESSES	4

struct cf_replay;

/**
 * cf_replay_new() - work out the values of a stretch of a CPU's history
 * @recording: the recording, which must outlive the replay
 * @history: the CPU's
 * @end: the place of the first flow to leave out. Only a replay that reaches the history's ending
 *	has the CPU's last registers and the dump's data. It then goes on to the end of the trace.
 * @count: at least so many instructions before that, up to CF_MAX_REPLAY. It has fewer if it comes
 *	to a gap or the start of the trace.
 *
 * Return: the replay, which may have no steps; or NULL if decoding fails, memory is lacking or too
 * little of the trace has been read.
 */
struct cf_replay *cf_replay_new(const struct cf_recording *recording,
				const struct cf_history *history, u64 end, size_t count);

/* @replay may be NULL. */
void cf_replay_free(struct cf_replay *replay);

size_t cf_replay_length(const struct cf_replay *replay);

/* Whether its own CPU's steps begin at a gap or with the trace, so that no replay goes further */
bool cf_replay_is_whole(const struct cf_replay *replay);

/* The place of its own CPU's first flow, or of the gap before that: the @end for the one before */
u64 cf_replay_start(const struct cf_replay *replay);

struct cf_step cf_replay_step(const struct cf_replay *replay, size_t step);

/**
 * cf_replay_find() - find a step
 * @replay: the replay
 * @history: a CPU's
 * @place: of a flow that has not been coalesced
 * @address: of an instruction in that block; or 0 for the flow's first step
 *
 * Return: the step, or CF_NO_STEP.
 */
size_t cf_replay_find(const struct cf_replay *replay, const struct cf_history *history, u64 place,
		      u64 address);

/* Where a CPU's history ends: its fault, or else the first step past the end. Or CF_NO_STEP. */
size_t cf_replay_ending(const struct cf_replay *replay, const struct cf_history *history);

/* The same CPU's step before or after this one, or CF_NO_STEP */
size_t cf_replay_previous(const struct cf_replay *replay, size_t step);
size_t cf_replay_next(const struct cf_replay *replay, size_t step);

/* The same for the thread, across its switches and CPUs. It has the interrupts that it took. */
size_t cf_replay_thread_previous(const struct cf_replay *replay, size_t step);
size_t cf_replay_thread_next(const struct cf_replay *replay, size_t step);

/**
 * cf_replay_register() - find what a register held just before a step
 * @replay: the replay
 * @step: the step
 * @reg: a general register, by its number in struct cpuflight_registers
 * @size: so many of its low bytes are wanted
 *
 * Return: the value.
 */
struct cf_value cf_replay_register(const struct cf_replay *replay, size_t step, unsigned int reg,
				   unsigned int size);

/**
 * cf_replay_accesses() - list a step's loads and stores
 * @replay: the replay
 * @step: the step
 * @accesses: gets them, in their order
 *
 * Return: how many there are.
 */
size_t cf_replay_accesses(const struct cf_replay *replay, size_t step,
			  struct cf_data_access accesses[CF_MAX_ACCESSES]);

/**
 * cf_replay_memory() - find what memory held just before a step
 * @replay: the replay
 * @step: the step
 * @address: a virtual address
 * @size: from 1 to 8 bytes
 *
 * Return: the value, with the grade of its weakest byte.
 */
struct cf_value cf_replay_memory(const struct cf_replay *replay, size_t step, u64 address,
				 unsigned int size);

#endif
