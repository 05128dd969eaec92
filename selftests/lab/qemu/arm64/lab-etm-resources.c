// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The trace unit's resources: its address range comparators, counter 0 as one that counts cycles,
 * and the selectors that make the timestamp event of them.
 */
#include "qemu/osdep.h"
#include "lab-cs-parts.h"

#define ACATR_EXCLUDES(el)	BIT(12 + (el))
#define VIIECTLR_INCLUDES(r)	extract32(r, 0, 8)
#define VIIECTLR_EXCLUDES(r)	extract32(r, 16, 8)

#define CNTCTLR_EVERY_CYCLE	0x10001	/* and reload at zero */

#define RSCTLR_GROUP(r)		extract32(r, 16, 4)
#define RSCTLR_INVERT		BIT(20)
#define RSCTLR_INVERT_PAIR	BIT(21)
#define GROUP_COUNTERS		2
#define GROUP_RANGES		5

#define EVENT_IS_PAIR		BIT(7)

static uint64_t comparator(const struct etm *etm, unsigned int n)
{
	return deposit64(REG(&etm->part, TRCACVR(n)), 32, 32, REG(&etm->part, TRCACVR(n) + 4));
}

/* Whether any of the @chosen ranges has the address. Each has both of its bounds. */
static bool is_in_ranges(const struct etm *etm, uint32_t chosen, uint64_t address, int el)
{
	for (unsigned int pair = 0; pair < NR_RANGES && chosen >> pair; pair++) {
		uint32_t kind = REG(&etm->part, TRCACATR(2 * pair));

		if (!(chosen & BIT(pair)))
			continue;
		if (kind != REG(&etm->part, TRCACATR(2 * pair + 1)))
			lab_misuse("the comparators of range %u are of different kinds", pair);
		if (!(kind & ACATR_EXCLUDES(el)) && address >= comparator(etm, 2 * pair) &&
		    address <= comparator(etm, 2 * pair + 1))
			return true;
	}
	return false;
}

/* With no range to include, all is included. */
bool etm_includes(const struct etm *etm, uint64_t address, int el)
{
	uint32_t control = REG(&etm->part, TRCVIIECTLR);

	return (!VIIECTLR_INCLUDES(control) ||
		is_in_ranges(etm, VIIECTLR_INCLUDES(control), address, el)) &&
	       !is_in_ranges(etm, VIIECTLR_EXCLUDES(control), address, el);
}

static bool counter_passes_zero(struct etm *etm, uint64_t cycles)
{
	if (REG(&etm->part, TRCCNTCTLR0) != CNTCTLR_EVERY_CYCLE)
		return false;
	if (cycles < etm->cycles_to_time) {
		etm->cycles_to_time -= cycles;
		return false;
	}
	etm->cycles_to_time = (REG(&etm->part, TRCCNTRLDVR0) & 0xffff) + 1;
	return true;
}

/* Selector 0 is always false, and 1 always true. */
static bool is_selected(const struct etm *etm, unsigned int n, uint64_t address, int el,
			bool at_zero)
{
	uint32_t control = REG(&etm->part, TRCRSCTLR(n));
	bool is_active;

	if (n < 2)
		return n;
	is_active = RSCTLR_GROUP(control) == GROUP_COUNTERS ? at_zero && (control & 1) :
		    RSCTLR_GROUP(control) == GROUP_RANGES &&
		    is_in_ranges(etm, control & 0xff, address, el);
	return is_active != !!(control & RSCTLR_INVERT);
}

/* Whether the event came in the @cycles for which the CPU has run on from @address */
bool etm_wants_timestamp(struct etm *etm, uint64_t address, uint64_t cycles, int el)
{
	uint32_t event = REG(&etm->part, TRCTSCTLR), first = 2 * (event & 0xf);
	bool at_zero = event && counter_passes_zero(etm, cycles);

	if (!(event & EVENT_IS_PAIR))
		return is_selected(etm, event & 0x1f, address, el, at_zero);
	return (is_selected(etm, first, address, el, at_zero) &&
		is_selected(etm, first + 1, address, el, at_zero)) !=
	       !!(REG(&etm->part, TRCRSCTLR(first)) & RSCTLR_INVERT_PAIR);
}
