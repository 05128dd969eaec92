// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The Intel PT model's path to memory: an internal buffer, then ToPA tables
 * or a single range.
 *
 * TCG has no PMU, so a ToPA entry's INT bit raises nothing.
 */
#include "qemu/osdep.h"
#include "cpu.h"
#include "lab-pt-unit.h"

#define TOPA_END	BIT_ULL(0)
#define TOPA_INT	BIT_ULL(2)
#define TOPA_STOP	BIT_ULL(4)
#define TOPA_SIZE	MAKE_64BIT_MASK(6, 4)

/* One packet in so many finds the internal buffer full. */
#define OVERFLOW_ODDS		2000
#define LONGEST_OVERFLOW	100	/* branches */

#define MOST_PADDING		4096

struct region {
	uint64_t base;
	uint64_t size;
	bool stop;
};

static uint64_t output_offset(const struct pt_unit *pt)
{
	return pt->output_mask_ptrs >> 32;
}

static uint64_t topa_index(const struct pt_unit *pt)
{
	return extract64(pt->output_mask_ptrs, 7, 25);
}

static bool find_topa_region(struct pt_unit *pt, struct region *region)
{
	uint64_t address_bits = MAKE_64BIT_MASK(12, env_archcpu(pt->env)->phys_bits - 12);
	uint64_t entry;

	if (pt->output_base & 0xfff)
		return false;

	for (;;) {
		entry = x86_ldq_phys(env_cpu(pt->env), pt->output_base + 8 * topa_index(pt));
		if (entry & ~(address_bits | TOPA_SIZE | TOPA_STOP | TOPA_INT | TOPA_END))
			return false;
		if (pt_variants.single_topa && topa_index(pt) &&
		    (topa_index(pt) > 1 || !(entry & TOPA_END) ||
		     (entry & address_bits) != pt->output_base))
			return false;
		if (!(entry & TOPA_END))
			break;
		if ((entry & (TOPA_STOP | TOPA_INT)) || topa_index(pt) == 0)
			return false;
		pt->output_base = entry & address_bits;
		pt->output_mask_ptrs = deposit64(pt->output_mask_ptrs, 7, 25, 0);
	}

	region->base = entry & address_bits;
	region->size = 4096ULL << extract64(entry, 6, 4);
	region->stop = entry & TOPA_STOP;
	return true;
}

/* Finds where the next byte goes, or signals an operational error. */
static bool find_region(struct pt_unit *pt, struct region *region)
{
	bool valid;

	if (pt->ctl & CTL_TOPA) {
		valid = find_topa_region(pt, region);
	} else {
		region->base = pt->output_base;
		region->size = (uint32_t)(pt->output_mask_ptrs | 0x7f) + 1ULL;
		region->stop = false;
		valid = is_power_of_2(region->size);
	}

	if (valid && QEMU_IS_ALIGNED(region->base, region->size) &&
	    output_offset(pt) < region->size)
		return true;

	pt->faults |= STATUS_ERROR;
	return false;
}

void pt_output_check(struct pt_unit *pt)
{
	struct region region;

	if (!pt->faults)
		find_region(pt, &region);
}

void pt_output_drain(struct pt_unit *pt)
{
	struct region region;
	unsigned int done = 0;

	while (done < pt->nr_held && !pt->faults && find_region(pt, &region)) {
		uint64_t offset = output_offset(pt);
		uint64_t len = MIN(pt->nr_held - done, region.size - offset);

		cpu_physical_memory_write(region.base + offset, pt->held + done, len);
		done += len;
		pt->output_mask_ptrs += len << 32;
		if (offset + len < region.size)
			break;

		if (region.stop) {
			pt->faults |= STATUS_STOPPED;
		} else if (pt->ctl & CTL_TOPA) {
			pt->output_mask_ptrs = (topa_index(pt) + 1) << 7;
			pt_output_check(pt);
		} else {
			pt->output_mask_ptrs = (uint32_t)pt->output_mask_ptrs;
		}
	}
	pt->nr_held = 0;
}

/* Tracing may stop with an entry full, and the pointers yet to move on to the next. */
void pt_output_end(struct pt_unit *pt)
{
	static const uint8_t padding[MOST_PADDING];
	struct region region;
	uint64_t left;

	pt_output_drain(pt);
	if (!pt_variants.full_entry || !(pt->ctl & CTL_TOPA) || pt->faults ||
	    !find_region(pt, &region))
		return;

	left = region.size - output_offset(pt);
	if (left < sizeof(padding)) {
		cpu_physical_memory_write(region.base + output_offset(pt), padding, left);
		pt->output_mask_ptrs += left << 32;
	}
}

static void put_byte(struct pt_unit *pt, uint8_t byte)
{
	if (pt->nr_held == HELD_BYTES)
		pt_output_drain(pt);
	pt->held[pt->nr_held++] = byte;

	if (++pt->byte_count >= 2048ULL << CTL_PSB_FREQ(pt->ctl))
		pt->psb_due = true;
}

/*
 * Skylake keeps a short packet within a word of 8 bytes. A long one with an
 * address starts in a word's last byte, a PSB in its first, any other in its last two.
 */
static unsigned int padding_before(struct pt_unit *pt, unsigned int size, bool has_address)
{
	unsigned int room = -(output_offset(pt) + pt->nr_held) % 8;

	if (size < 7 || size > 9)
		return size > room ? room : 0;
	return (room - (has_address ? 1 : 2)) % 8;
}

void pt_output_overflow(struct pt_unit *pt)
{
	if (pt_variants.overflow && !pt->overflow)
		pt->overflow = 1 + rand_r(&pt->seed) % LONGEST_OVERFLOW;
}

void pt_output_packet(struct pt_unit *pt, const uint8_t *bytes, unsigned int size)
{
	if (pt->overflow)
		return;

	if (pt_variants.padding) {
		for (int n = padding_before(pt, size, bytes[0] >> 5); n; n--)
			put_byte(pt, 0);
	}
	for (unsigned int i = 0; i < size; i++)
		put_byte(pt, bytes[i]);

	/* Any packet may be the last to fit, also in a PSB+ or between a FUP and its TIP. */
	if (pt_variants.overflow && pt_one_in(pt, OVERFLOW_ODDS))
		pt_output_overflow(pt);
}
