// SPDX-License-Identifier: GPL-2.0-only
/*
 * The reserved parameter: RAM that the kernel leaves alone, and so a warm reset may too.
 * The rings, the switch logs and their tables live there. What changes seldom is mirrored.
 */
#include <linux/io.h>
#include <linux/ioport.h>
#include <linux/mm.h>
#include <linux/random.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>

#include "reserved_layout.h"

/* The most that one entry of a ToPA can map */
#define MAX_SEGMENT	SZ_128M
#define MAX_SEGMENTS	64

static struct cf_region_head *head;
static size_t used;
static u64 seed;

/* What the region held, until loading can no longer fail */
static void *as_found;

bool cf_has_region(void)
{
	return head;
}

bool cf_region_holds(const void *memory)
{
	return head && (size_t)(memory - (void *)head) < cf_params.reserved_size;
}

size_t cf_region_left(void)
{
	return head ? cf_params.reserved_size - used : 0;
}

/* The most that a CPU with so much ring takes, unless that must be one aligned block */
size_t cf_region_cost(size_t ring_size)
{
	return ring_size + cf_switches_size(ring_size) + 2 * CF_RING_MARGIN + PAGE_SIZE +
	       MAX_SEGMENTS * sizeof(struct cpuflight_segment) +
	       3 * (2 * CF_GUARD_SIZE + SMP_CACHE_BYTES);
}

static __printf(2, 3) int refuse(int err, const char *format, ...)
{
	struct va_format cause = { format };
	va_list args;

	va_start(args, format);
	cause.va = &args;
	pr_err("reserved=%lluK@%#llx: %pV\n", cf_params.reserved_size / SZ_1K,
	       cf_params.reserved_address, &cause);
	va_end(args);
	return err;
}

static int claim(u64 address, u64 size)
{
	if (size <= sizeof(*head))
		return refuse(-EINVAL, "it is too small");
	if (size / PAGE_SIZE > totalram_pages() / 4)
		return refuse(-ENOMEM, "a copy of it would take more than a quarter of RAM");
	if (region_intersects(address, size, IORESOURCE_SYSTEM_RAM, IORES_DESC_NONE) !=
	    REGION_DISJOINT)
		return refuse(-EBUSY, "the kernel uses that RAM (%s)", CF_HOW_TO_RESERVE);
	if (!cf_firmware_has_ram(address, size))
		return refuse(-EINVAL, "firmware does not say that all of it is RAM");
	if (!request_mem_region(address, size, KBUILD_MODNAME))
		return refuse(-EBUSY, "another driver has it (see /proc/iomem)");
	return 0;
}

static void copy_region(void *to, const void *from)
{
	size_t done, part;

	for (done = 0; done < cf_params.reserved_size; done += part) {
		part = min_t(size_t, cf_params.reserved_size - done, SZ_1M);
		memcpy(to + done, from + done, part);
		cond_resched();
	}
}

static void set_magic(const char *magic)
{
	memcpy(head->magic, magic, sizeof(head->magic));
	/* Out of any write buffer, and before what follows */
	wmb();
}

static int take_over(size_t size)
{
	as_found = __vmalloc(size, CF_GFP);
	if (as_found)
		copy_region(as_found, head);
	if (!as_found || cf_previous_init(as_found, size))
		return refuse(-ENOMEM, "out of memory for a copy of it");

	set_magic(CF_REGION_CLOSED);
	used = sizeof(*head);
	seed = get_random_u64();
	return 0;
}

int cf_region_init(void)
{
	u64 address = cf_params.reserved_address, size = cf_params.reserved_size;
	int err = size ? claim(address, size) : 0;

	if (err || !size)
		return err;

	head = memremap(address, size, CF_DURABLE_MAPPING);
	if (!head) {
		release_mem_region(address, size);
		return refuse(-ENOMEM, "it cannot be mapped");
	}
	err = take_over(size);
	if (err)
		cf_region_exit();
	return err;
}

/* Just before recording starts, when cf_system is complete */
void cf_region_open(void)
{
	typeof(head->layout) *layout = head ? &head->layout : NULL;
	unsigned long flags;

	if (!head)
		return;

	*layout = (typeof(*layout)) {
		.seed		= seed,
		.phys		= cf_params.reserved_address,
		.address	= (unsigned long)head,
		.size		= cf_params.reserved_size,
		.margin		= CF_RING_MARGIN,
		.live		= cf_anchor.live,
		.system		= cf_system,
	};
	layout->crc = cf_part_crc(layout, sizeof(*layout), 0);
	cf_region_note_state();
	raw_spin_lock_irqsave(&cf_changes_lock, flags);
	cf_region_note_areas();
	raw_spin_unlock_irqrestore(&cf_changes_lock, flags);
	set_magic(CF_REGION_OPEN);
}

void cf_region_loaded(void)
{
	vfree(as_found);
	as_found = NULL;
}

/* The recording has had an orderly end, and is of no interest to the next boot. */
void cf_region_close(void)
{
	if (head && !cf_frozen())
		set_magic(CF_REGION_CLOSED);
}

/* A load that fails leaves the last boot's recording for one that succeeds. */
void cf_region_exit(void)
{
	if (!head)
		return;
	if (as_found)
		copy_region(head, as_found);
	vfree(as_found);
	cf_previous_exit();
	memunmap(head);
	release_mem_region(cf_params.reserved_address, cf_params.reserved_size);
}

static void put_guard(size_t offset)
{
	size_t end = offset + CF_GUARD_SIZE;

	for (; offset < end; offset += sizeof(u64))
		*(u64 *)((void *)head + offset) = cf_guard_word(seed, offset);
}

/* Zeros, which are never given back. At loading, or under cf_recorder_lock(). */
static void *allocate(size_t size, size_t alignment, size_t margin)
{
	u64 address = cf_params.reserved_address;
	size_t start = ALIGN(address + used + CF_GUARD_SIZE + margin, alignment) - address;
	size_t end = start + size + margin, at;

	if (end + CF_GUARD_SIZE > cf_params.reserved_size)
		return NULL;

	for (at = start; at < end; at += SZ_1M) {
		memset((void *)head + at, 0, min_t(size_t, end - at, SZ_1M));
		cond_resched();
	}
	put_guard(start - margin - CF_GUARD_SIZE);
	put_guard(end);
	used = end + CF_GUARD_SIZE;
	return (void *)head + start;
}

/* Zeros for a table or a log */
void *cf_sideband_alloc(size_t size, bool in_region)
{
	return in_region ? allocate(size, SMP_CACHE_BYTES, 0) : __vmalloc(size, CF_GFP);
}

void cf_sideband_free(void *memory)
{
	if (!cf_region_holds(memory))
		vfree(memory);
}

/* In one piece, with CF_RING_MARGIN either side. Its segments are naturally aligned blocks. */
int cf_region_alloc_ring(struct cf_ring *ring, size_t alignment)
{
	size_t size = ring->size;
	u64 offset, phys, block;

	ring->segments = cf_sideband_alloc(MAX_SEGMENTS * sizeof(*ring->segments), true);
	ring->data = ring->segments ? allocate(size, alignment, CF_RING_MARGIN) : NULL;
	if (!ring->data)
		return -ENOMEM;

	for (offset = 0; offset < size; offset += block) {
		phys = cf_params.reserved_address + (ring->data - (void *)head) + offset;
		block = min_t(u64, rounddown_pow_of_two(size - offset),
			      BIT_ULL(__ffs64(phys | MAX_SEGMENT)));
		ring->segments[ring->nr_segments++] =
			(struct cpuflight_segment) { phys, offset, block };
	}
	return 0;
}

/* After a change to either set's state, or to the system's flags. Safe in any context. */
void cf_region_note_state(void)
{
	if (!head || head->layout.seed != seed)
		return;

	head->freeze.trigger = cf_frozen() ? cf_live.trigger : (struct cpuflight_trigger) {};
	head->freeze.crc = cf_part_crc(&head->freeze, sizeof(head->freeze), seed);
	head->taken.state = READ_ONCE(cf_anchor.taken_state);
	head->taken.set = cf_anchor.taken;
	head->taken.trigger = cf_taken.trigger;
	head->taken.crc = cf_part_crc(&head->taken, sizeof(head->taken), seed);
	if (head->layout.system.flags != cf_system.flags) {
		head->layout.system.flags = cf_system.flags;
		head->layout.crc = cf_part_crc(&head->layout, sizeof(head->layout), 0);
	}

	/* The end of a shutdown was not so orderly after all. */
	if (cf_frozen() && READ_ONCE(cf_is_shut_down))
		set_magic(CF_REGION_OPEN);
}

/* This and the next under cf_changes_lock */
void cf_region_note_change(const struct cpuflight_change *change, u64 number)
{
	struct cf_kept_change *kept;

	if (!head || number + CF_REGION_CHANGES <= cf_anchor.changes.written)
		return;
	kept = &head->changes[number % CF_REGION_CHANGES];
	kept->change = *change;
	kept->crc = cf_part_crc(kept, sizeof(*kept), seed + number);
}

void cf_region_note_areas(void)
{
	if (!head)
		return;
	head->summary.written = cf_anchor.changes.written;
	head->summary.areas = cf_areas;
	head->summary.crc = cf_part_crc(&head->summary, sizeof(head->summary), seed);
}
