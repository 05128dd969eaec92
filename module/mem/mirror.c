// SPDX-License-Identifier: GPL-2.0-only
/*
 * The head of reserved RAM, from which the next boot finds the recording. It mirrors what changes
 * seldom and lives elsewhere: the anchor's tables, the triggers and the log of changes.
 */
#include <linux/sizes.h>
#include <linux/vmalloc.h>

#include "mem/reserved_layout.h"

static struct cf_reserved_head *head;

/* What reserved RAM held, until loading can no longer fail */
static void *as_found;

struct cf_capbuf *cf_previous;
const char *cf_previous_state = "none";

static void mirror_copy_all(void *to, const void *from)
{
	size_t done, part;

	for (done = 0; done < cf_params.reserved_size; done += part) {
		part = min_t(size_t, cf_params.reserved_size - done, SZ_1M);
		memcpy(to + done, from + done, part);
		cond_resched();
	}
}

static void mirror_set_magic(const char *magic)
{
	memcpy(head->magic, magic, sizeof(head->magic));
	/* Out of any write buffer, and before what follows */
	wmb();
}

static int mirror_recover_previous(const struct cf_reserved_head *copy, size_t size)
{
	bool is_whole;

	if (!memcmp(copy->magic, CF_RESERVED_CLOSED, sizeof(copy->magic)))
		return 0;
	if (!cf_recover_is_possible(copy, size)) {
		cf_previous_state = "lost";
		pr_info("reserved RAM holds no recording: it is new, or a loss of power or firmware has wiped it\n");
		return 0;
	}

	cf_previous = cf_capbuf_alloc(cf_recover_bound(size));
	if (!cf_previous)
		return -ENOMEM;
	is_whole = cf_recover(copy, size, cf_previous);
	cf_previous_state = is_whole ? "kept" : "damaged";
	pr_notice("the boot before left %s recording: see the file previous in debugfs\n",
		  is_whole ? "its" : "a damaged");
	return 0;
}

/**
 * cf_mirror_init() - map reserved RAM, if any, and recover what the boot before left there
 *
 * Context: Module loading.
 * Return: 0 or a negative errno, which it has logged.
 */
int cf_mirror_init(void)
{
	size_t size = cf_params.reserved_size;
	struct cf_reserved_head *mapped = size ? cf_reserved_mem_map() : NULL;

	if (IS_ERR_OR_NULL(mapped))
		return PTR_ERR_OR_ZERO(mapped);
	head = mapped;

	as_found = __vmalloc(size, CF_GFP);
	if (as_found)
		mirror_copy_all(as_found, head);
	if (!as_found || mirror_recover_previous(as_found, size)) {
		cf_mirror_exit();
		return cf_reserved_mem_error(-ENOMEM, "out of memory for a copy of it");
	}
	mirror_set_magic(CF_RESERVED_CLOSED);
	return 0;
}

/**
 * cf_mirror_open() - let the next boot find this recording
 *
 * Context: Just before recording starts, when cf_system is complete.
 */
void cf_mirror_open(void)
{
	typeof(head->layout) *layout = head ? &head->layout : NULL;

	if (!head)
		return;

	*layout = (typeof(*layout)) {
		.seed		= cf_reserved_seed,
		.phys		= cf_params.reserved_address,
		.address	= (unsigned long)head,
		.size		= cf_params.reserved_size,
		.margin		= CF_RING_MARGIN,
		.live		= cf_anchor.live,
	};
	memcpy(&layout->system, &cf_system, sizeof(layout->system));
	layout->crc = cf_part_crc(layout, sizeof(*layout), 0);
	cf_mirror_state();
	mirror_set_magic(CF_RESERVED_OPEN);
}

/**
 * cf_mirror_commit() - give up the copy of what reserved RAM held
 *
 * Context: Once loading can no longer fail.
 */
void cf_mirror_commit(void)
{
	vfree(as_found);
	as_found = NULL;
}

/**
 * cf_mirror_close() - mark the recording as having had an orderly end
 *
 * The next boot then has no interest in it. A frozen recording stays open.
 *
 * Context: Any.
 */
void cf_mirror_close(void)
{
	if (head && !cf_frozen())
		mirror_set_magic(CF_RESERVED_CLOSED);
}

/**
 * cf_mirror_exit() - unmap reserved RAM
 *
 * A load that fails leaves the last boot's recording for one that succeeds.
 *
 * Context: Unloading, or a load that fails.
 */
void cf_mirror_exit(void)
{
	if (!head)
		return;
	if (as_found)
		mirror_copy_all(head, as_found);
	vfree(as_found);
	cf_capbuf_put(cf_previous);
	cf_reserved_mem_unmap();
}

/**
 * cf_mirror_state() - mirror a change to either set's state, or to the system's flags
 *
 * Context: Any.
 */
void cf_mirror_state(void)
{
	if (!head || head->layout.seed != cf_reserved_seed)
		return;

	if (cf_frozen())
		memcpy(&head->freeze.trigger, &cf_live.trigger, sizeof(head->freeze.trigger));
	else
		head->freeze.trigger = (struct cf_short_trigger) {};
	head->freeze.crc = cf_part_crc(&head->freeze, sizeof(head->freeze), cf_reserved_seed);
	head->taken.state = READ_ONCE(cf_anchor.taken_state);
	head->taken.set = cf_anchor.taken;
	head->taken.trigger = cf_crash_set()->trigger;
	head->taken.onsets = cf_anchor.onsets;
	memcpy(head->taken.only, cf_system.only, sizeof(head->taken.only));
	head->taken.crc = cf_part_crc(&head->taken, sizeof(head->taken), cf_reserved_seed);
	if (head->layout.system.flags != cf_system.flags) {
		head->layout.system.flags = cf_system.flags;
		head->layout.crc = cf_part_crc(&head->layout, sizeof(head->layout), 0);
	}

	/* The end of a shutdown was not so orderly after all. */
	if (cf_frozen() && READ_ONCE(cf_is_shut_down))
		mirror_set_magic(CF_RESERVED_OPEN);
}

/**
 * cf_mirror_change() - mirror a record of the log of changes
 * @change: the change
 * @number: the change's number in the log
 *
 * Context: Under cf_text_lock.
 */
void cf_mirror_change(const struct cpuflight_change *change, u64 number)
{
	struct cf_mirrored_change *kept;

	if (!head || number + CF_RESERVED_CHANGES <= cf_anchor.changes.written)
		return;
	kept = &head->changes[number % CF_RESERVED_CHANGES];
	kept->change = *change;
	kept->crc = cf_part_crc(kept, sizeof(*kept), cf_reserved_seed + number);
}

/**
 * cf_mirror_dirty_ranges() - mirror the dirty ranges, and the length of the log of changes
 * @areas: the dirty ranges
 *
 * Context: Under cf_text_lock.
 */
void cf_mirror_dirty_ranges(const struct cf_dirty_ranges *areas)
{
	if (!head)
		return;
	head->summary.written = cf_anchor.changes.written;
	head->summary.areas = *areas;
	head->summary.crc = cf_part_crc(&head->summary, sizeof(head->summary), cf_reserved_seed);
}

/**
 * cf_previous_memory() - count the memory of the capture of the boot before
 *
 * Context: Any.
 * Return: The size in bytes.
 */
size_t cf_previous_memory(void)
{
	return cf_previous ? cf_previous->capacity : 0;
}
