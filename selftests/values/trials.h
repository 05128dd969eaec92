/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parts of the program that holds code/semantics.h against the emulator. */
#ifndef TRIALS_H
#define TRIALS_H

#include "code/semantics.h"
#include "trial.h"

/* A kind of instruction, of which trials are made */
struct trial_form {
	char name[64];
	bool is_modelled;
	unsigned int weight;		/* its share of the trials */
	DECLARE_VEC(patterns, u64);	/* the architecture's own */
};

struct trial_forms {
	struct trial_form *data;
	size_t count, capacity;
};

/**
 * struct trial_arch - how to make an architecture's trials
 * @id: an enum cpuflight_arch
 * @nr_registers: general ones
 * @flags: those that a trial may start with
 * @list_forms: lists at least all that the tables of semantics have
 * @encode: chooses an instruction of a form. Returns false to be asked again.
 * @displace: adds to the address in an instruction, if it has one there
 * @prepare: gives a trial what else it needs to complete. Returns false if it must not run.
 */
struct trial_arch {
	u32 id;
	unsigned int nr_registers;
	u64 flags;
	int (*list_forms)(struct trial_forms *forms);
	bool (*encode)(const struct trial_form *form, struct trial *trial);
	void (*displace)(struct trial *trial, u64 distance);
	bool (*prepare)(struct trial *trial);
};

extern const struct trial_arch x86_trials, a64_trials;

/* operands.c */
void seed_chance(u64 seed);
u64 any_bits(void);
/* As often as not, one at which arithmetic changes its behaviour */
u64 any_value(void);
/* Returns false if it has found no state that keeps the accesses to the trial's memory. */
bool choose_operands(const struct trial_arch *arch, struct trial *trial);

static inline u64 any_below(u64 limit)
{
	return any_bits() % limit;
}

static inline bool one_in(u64 count)
{
	return !any_below(count);
}

/* interpreter.c */
struct partial {
	u64 bits, known;
};

/* The conditions are functions of these. */
enum {
	FLAG_OVERFLOW = BIT(0),
	FLAG_BELOW = BIT(1),
	FLAG_EQUAL = BIT(2),
	FLAG_NEGATIVE = BIT(3),
	FLAG_PARITY = BIT(4),
};

/* What the semantics say that a trial leaves */
struct prediction {
	union cf_insn_buffer buffer;
	struct partial registers[CF_NR_REGS], flags, target;
	struct partial memory[TRIAL_MEMORY_SIZE];
	size_t nr_accesses;
	u64 first_address;
	bool is_outside;	/* an access is not within the trial's memory */
	bool loads_anywhere, stores_anywhere;
};

/* An unknown value that is reduced to one bit is taken to be @coin. False for no instruction. */
bool predict(struct prediction *prediction, u32 arch, const struct trial *trial, bool coin);
u64 flags_of(u32 arch, const struct trial *trial);
bool direction_of(const struct trial *trial);

#endif
