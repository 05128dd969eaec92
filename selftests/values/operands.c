// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Chooses the state that a trial starts in. The semantics under test say where the instruction
 * will access memory. If they are wrong about that, the trial faults or has another result.
 */
#include "trials.h"

#define POOL_SIZE	3

static u64 chance;

void seed_chance(u64 seed)
{
	chance = seed;
}

/* SplitMix64 */
u64 any_bits(void)
{
	u64 bits = chance += 0x9e3779b97f4a7c15;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return bits ^ bits >> 31;
}

u64 any_value(void)
{
	unsigned int size = BIT(any_below(4));
	u64 mask = cf_size_mask(size), above = one_in(2) ? any_bits() & ~mask : 0;
	const u64 edges[] = { 0, 1, mask, mask >> 1, mask / 2 + 1, 8ULL * size, 8ULL * size - 1 };

	switch (any_below(8)) {
	case 0:
		return any_below(70) - 4;
	case 1:
		return BIT(any_below(64)) - any_below(2);
	case 2 ... 4:
		return above | edges[any_below(ARRAY_SIZE(edges))];
	default:
		return any_bits();
	}
}

static u64 any_pointer(void)
{
	return (TRIAL_MEMORY + any_below(TRIAL_MEMORY_SIZE)) & -(one_in(4) ? 1ULL : 16ULL);
}

/* Comparisons need equal values, and loads that the semantics do not list need pointers. */
static void fill_state(const struct trial_arch *arch, struct trial *trial)
{
	u64 pool[POOL_SIZE], pool_size = 1 + any_below(POOL_SIZE), sharing = any_below(4);
	bool has_pointers = one_in(3);

	for (size_t i = 0; i < POOL_SIZE; i++)
		pool[i] = any_value();
	for (size_t i = 0; i < arch->nr_registers; i++) {
		if (has_pointers)
			trial->registers[i] = one_in(3) ? any_below(16) : any_pointer();
		else
			trial->registers[i] = any_below(4) < sharing ? pool[any_below(pool_size)] :
								       any_value();
	}
	for (size_t at = 0; at < TRIAL_MEMORY_SIZE; at += sizeof(u64)) {
		u64 word = any_below(4) < sharing ? pool[any_below(pool_size)] : any_value();

		memcpy(trial->memory + at, &word, sizeof(word));
	}
	trial->flags = any_bits() & arch->flags;
}

/* Changes one register so that the first access goes to about @goal, if any has that effect. */
static bool steer(const struct trial_arch *arch, struct trial *trial, u64 from, u64 goal)
{
	unsigned int first = any_below(arch->nr_registers);
	/* Enough to move an address that is rounded down */
	const s64 nudge = 512;
	struct prediction moved;

	for (unsigned int i = 0; i < arch->nr_registers; i++) {
		uint64_t *reg = &trial->registers[(first + i) % arch->nr_registers];
		s64 slope;

		*reg += nudge;
		predict(&moved, arch->id, trial, false);
		*reg -= nudge;
		slope = (s64)(moved.first_address - from) / nudge;
		if (slope > 0) {
			*reg += (s64)(goal - from) / slope;
			return true;
		}
	}
	return false;
}

bool choose_operands(const struct trial_arch *arch, struct trial *trial)
{
	struct prediction prediction;

	fill_state(arch, trial);
	if (!predict(&prediction, arch->id, trial, false))
		return false;
	if (prediction.is_outside) {
		u64 goal = any_pointer();

		if (!steer(arch, trial, prediction.first_address, goal))
			arch->displace(trial, goal - prediction.first_address);
	}
	return arch->prepare(trial) && predict(&prediction, arch->id, trial, false) &&
	       !prediction.is_outside &&
	       !(prediction.target.known && prediction.target.bits - TRIAL_ADDRESS < trial->length);
}
