// SPDX-License-Identifier: GPL-2.0-only
/*
 * The reserved parameter: RAM that the kernel leaves alone, and so a warm reset may too.
 * The rings, the switch logs and their tables are allocated there.
 */
#include <linux/io.h>
#include <linux/ioport.h>
#include <linux/mm.h>
#include <linux/random.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>

#include "mem/reserved_layout.h"

/* The most that one entry of a ToPA can map */
#define MAX_SEGMENT	SZ_128M
#define MAX_SEGMENTS	64

static struct cf_reserved_head *head;
static size_t used;
u64 cf_reserved_seed;

/**
 * cf_has_reserved_mem() - check whether the reserved parameter was given
 *
 * Context: Any.
 * Return: True once that RAM is mapped.
 */
bool cf_has_reserved_mem(void)
{
	return head;
}

/**
 * cf_is_reserved_mem() - check whether an address is in reserved RAM
 * @memory: any address
 *
 * Context: Any.
 * Return: True if it is.
 */
bool cf_is_reserved_mem(const void *memory)
{
	return head && (size_t)(memory - (void *)head) < cf_params.reserved_size;
}

/**
 * cf_reserved_mem_left() - find how much of reserved RAM is free
 *
 * Context: Any.
 * Return: The size in bytes, which is 0 if there is no reserved RAM.
 */
size_t cf_reserved_mem_left(void)
{
	return head ? cf_params.reserved_size - used : 0;
}

/**
 * cf_reserved_mem_cost() - find the most that one CPU takes of reserved RAM
 * @ring_size: of the CPU's ring
 * @logs_size: of the CPU's logs
 *
 * Context: Any.
 * Return: The size in bytes. A ring that must be one aligned block may take more.
 */
size_t cf_reserved_mem_cost(size_t ring_size, size_t logs_size)
{
	return ring_size + logs_size + 2 * CF_RING_MARGIN + PAGE_SIZE +
	       MAX_SEGMENTS * sizeof(struct cpuflight_segment) +
	       (2 + CPUFLIGHT_NR_LOG_KINDS) * (2 * CF_GUARD_SIZE + SMP_CACHE_BYTES);
}

/**
 * cf_reserved_mem_error() - log why the reserved parameter cannot be used
 * @err: a negative errno
 * @format: as for printk()
 * @...: its arguments
 *
 * Context: Module loading.
 * Return: @err.
 */
int cf_reserved_mem_error(int err, const char *format, ...)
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

static int reserved_mem_claim(u64 address, u64 size)
{
	if (size <= sizeof(*head))
		return cf_reserved_mem_error(-EINVAL, "it is too small");
	if (size / PAGE_SIZE > totalram_pages() / 4)
		return cf_reserved_mem_error(-ENOMEM,
					     "a copy of it would take more than a quarter of RAM");
	if (region_intersects(address, size, IORESOURCE_SYSTEM_RAM, IORES_DESC_NONE) !=
	    REGION_DISJOINT)
		return cf_reserved_mem_error(-EBUSY, "the kernel uses that RAM (%s)",
					     CF_HOW_TO_RESERVE);
	if (!cf_firmware_has_ram(address, size))
		return cf_reserved_mem_error(-EINVAL,
					     "firmware does not say that all of it is RAM");
	if (!request_mem_region(address, size, KBUILD_MODNAME))
		return cf_reserved_mem_error(-EBUSY, "another driver has it (see /proc/iomem)");
	return 0;
}

/**
 * cf_reserved_mem_map() - check the range of the reserved parameter, claim it and map it
 *
 * Context: Module loading.
 * Return: Its head, or an ERR_PTR(), which it has logged.
 */
struct cf_reserved_head *cf_reserved_mem_map(void)
{
	u64 address = cf_params.reserved_address, size = cf_params.reserved_size;
	int err = reserved_mem_claim(address, size);

	if (err)
		return ERR_PTR(err);

	head = memremap(address, size, CF_DURABLE_MAPPING);
	if (!head) {
		release_mem_region(address, size);
		return ERR_PTR(cf_reserved_mem_error(-ENOMEM, "it cannot be mapped"));
	}
	used = sizeof(*head);
	cf_reserved_seed = get_random_u64();
	return head;
}

/**
 * cf_reserved_mem_unmap() - undo cf_reserved_mem_map()
 *
 * Context: Unloading, or a load that fails.
 */
void cf_reserved_mem_unmap(void)
{
	memunmap(head);
	release_mem_region(cf_params.reserved_address, cf_params.reserved_size);
}

static void reserved_mem_set_guard(size_t offset)
{
	size_t end = offset + CF_GUARD_SIZE;

	for (; offset < end; offset += sizeof(u64))
		*(u64 *)((void *)head + offset) = cf_guard_word(cf_reserved_seed, offset);
}

/* Zeros, which are never given back. At loading, or under cf_recorder_lock(). */
static void *reserved_mem_alloc(size_t size, size_t alignment, size_t margin)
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
	reserved_mem_set_guard(start - margin - CF_GUARD_SIZE);
	reserved_mem_set_guard(end);
	used = end + CF_GUARD_SIZE;
	return (void *)head + start;
}

/**
 * cf_records_alloc() - allocate zeros for a table or a log
 * @size: in bytes
 * @in_reserved: whether to allocate in reserved RAM
 *
 * Context: Module loading, or under cf_recorder_lock().
 * Return: The memory, or NULL.
 */
void *cf_records_alloc(size_t size, bool in_reserved)
{
	return in_reserved ? reserved_mem_alloc(size, SMP_CACHE_BYTES, 0) : __vmalloc(size, CF_GFP);
}

/**
 * cf_records_free() - undo cf_records_alloc(), though reserved RAM is never given back
 * @memory: the records, or NULL
 *
 * Context: Process context.
 */
void cf_records_free(void *memory)
{
	if (!cf_is_reserved_mem(memory))
		vfree(memory);
}

/**
 * cf_reserved_mem_alloc_ring() - allocate a ring in reserved RAM
 * @ring: the ring
 * @alignment: of its physical address
 *
 * It is in one piece, with CF_RING_MARGIN either side. Its segments are naturally aligned blocks.
 *
 * Context: Module loading, or under cf_recorder_lock().
 * Return: 0 or -ENOMEM.
 */
int cf_reserved_mem_alloc_ring(struct cf_ring *ring, size_t alignment)
{
	size_t size = ring->size;
	u64 offset, phys, block;

	ring->segments = cf_records_alloc(MAX_SEGMENTS * sizeof(*ring->segments), true);
	ring->data = ring->segments ? reserved_mem_alloc(size, alignment, CF_RING_MARGIN) : NULL;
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
