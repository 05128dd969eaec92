// SPDX-License-Identifier: GPL-2.0-only
/*
 * A trace unit's address ranges, for only=. The first range has one instruction of ours, the
 * marker, and asks for a timestamp when that runs. The modules have the others.
 */
#include "etm.h"

/* Of instruction addresses, at any exception level */
#define ACATR_ANY	0

/* A unit may turn on only at a branch, and off only after an instruction that has an atom. */
static noinline __noclone unsigned long etm_run_marker(void)
{
	unsigned long address;

	asm volatile("	b	1f\n"
		     "1:	isb\n"
		     "	adr	%0, 1b\n"
		     : "=r" (address) : : "memory");
	return address;
}

/**
 * cf_etm_timestamp() - under only=, have the calling CPU's trace unit write the time
 * @c: the CPU
 *
 * Context: Any.
 */
void cf_etm_timestamp(struct cf_cpu *c)
{
	if (cf_params.nr_only)
		etm_run_marker();
}

/**
 * cf_etm_ranges_for_modules() - find for how many modules a trace unit has room
 * @idr: its ID registers
 *
 * Context: Any.
 * Return: That number, which is 0 if it could not write the timestamps that they need.
 */
unsigned int cf_etm_ranges_for_modules(const u32 *idr)
{
	if (!(idr[0] & IDR0_TIMESTAMP_SIZE) || !(idr[4] & IDR4_RESOURCES))
		return 0;
	return clamp_t(unsigned int, FIELD_GET(IDR4_COMPARATORS, idr[4]), 1, ETM_MAX_RANGES) - 1;
}

static __always_inline void etm_transfer64(const struct etm *etm, unsigned int offset, u64 *value,
					   bool is_reading)
{
	if (etm->base && is_reading)
		*value = readq_relaxed(etm->base + offset);
	else if (etm->base)
		writeq_relaxed(*value, etm->base + offset);
	else if (is_reading)
		*value = etm_read_sysreg(offset);
	else
		etm_write_sysreg(offset, *value);
}

/* A system register is named in the instruction, so each needs its own. */
#define CASE_COMPARATOR(n) \
	case n: \
		etm_transfer64(etm, TRCACVR(n), &comparator->address, is_reading); \
		etm_transfer64(etm, TRCACATR(n), &comparator->kind, is_reading); \
		break

static void etm_transfer_comparator(const struct etm *etm, unsigned int number,
				    struct etm_comparator *comparator, bool is_reading)
{
	switch (number) {
	CASE_COMPARATOR(0);
	CASE_COMPARATOR(1);
	CASE_COMPARATOR(2);
	CASE_COMPARATOR(3);
	CASE_COMPARATOR(4);
	CASE_COMPARATOR(5);
	CASE_COMPARATOR(6);
	CASE_COMPARATOR(7);
	CASE_COMPARATOR(8);
	CASE_COMPARATOR(9);
	CASE_COMPARATOR(10);
	CASE_COMPARATOR(11);
	CASE_COMPARATOR(12);
	CASE_COMPARATOR(13);
	CASE_COMPARATOR(14);
	CASE_COMPARATOR(15);
	}
}

/**
 * cf_etm_transfer_ranges() - save, or put back, the comparators that only= needs
 * @etm: the trace unit, which is idle
 * @is_saving: which of the two
 *
 * Context: On its CPU, with interrupts off.
 */
void cf_etm_transfer_ranges(struct etm *etm, bool is_saving)
{
	unsigned int i;

	for (i = 0; i < 2 * (1 + cf_params.nr_only); i++)
		etm_transfer_comparator(etm, i, &etm->comparators[i], is_saving);
}

static void etm_set_range(const struct etm *etm, unsigned int number, struct cf_range range)
{
	struct etm_comparator first = { range.first, ACATR_ANY }, last = { range.last, ACATR_ANY };

	etm_transfer_comparator(etm, 2 * number, &first, false);
	etm_transfer_comparator(etm, 2 * number + 1, &last, false);
}

/**
 * cf_etm_set_ranges() - have a trace unit trace the marker and the modules, and nothing else
 * @etm: the trace unit, which is idle
 *
 * Context: On its CPU, with interrupts off.
 */
void cf_etm_set_ranges(const struct etm *etm)
{
	unsigned long marker = etm_run_marker();
	unsigned int i;

	etm_set_range(etm, 0, (struct cf_range) { marker, marker + sizeof(u32) - 1 });
	for (i = 0; i < cf_params.nr_only; i++)
		etm_set_range(etm, 1 + i, cf_filter_range(i));
	etm_write(etm, TRCVIIECTLR, GENMASK(cf_params.nr_only, 0));
}
