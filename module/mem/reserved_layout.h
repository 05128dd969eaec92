/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The layout of reserved RAM. The next boot may load a later release, so a change
 * to this takes a new version and a reader of the old one. The records of CPUs, rings and logs
 * may grow, since their tables state their sizes.
 */
#ifndef CPUFLIGHT_MEM_RESERVED_LAYOUT_H
#define CPUFLIGHT_MEM_RESERVED_LAYOUT_H

#include <linux/crc32.h>

#include "mem/mem.h"

#define CF_RESERVED_OPEN	"cpuflight-open-2"
#define CF_RESERVED_OPEN_1	"cpuflight-open-1"
#define CF_RESERVED_CLOSED	"cpuflight-closed"

#define CF_RESERVED_CHANGES	4096

/* On both sides of all that is allocated, words that firmware is unlikely to spare */
#define CF_GUARD_SIZE		64

/* Some TRBEs write a little outside their ring. */
#define CF_RING_MARGIN		PAGE_SIZE

/* A trigger as the first version had it */
struct cf_short_trigger {
	u32 cause;
	u32 cpu;
	u64 time;
	struct cpuflight_thread thread;
	char reason[64];
};

static_assert(sizeof(struct cf_short_trigger) == offsetof(struct cpuflight_trigger, serial));

/* And the description of the system */
struct cf_short_system {
	u8 before_flags[offsetof(struct cpuflight_system, flags)];
	u64 flags;
	u8 after_flags[offsetof(struct cpuflight_system, only) -
		       offsetofend(struct cpuflight_system, flags)];
};

/* Each part begins with a checksum of its rest, since a reset may come at any time. */
struct cf_reserved_head {
	char magic[16];
	struct {
		u64 crc;
		u64 seed;			/* of the other checksums, and of the guards */
		u64 phys, address, size;	/* of reserved RAM */
		u64 margin;
		struct cpuflight_set live;
		struct cf_short_system system;
	} layout;
	struct {
		u64 crc;
		struct cf_short_trigger trigger;	/* zeros unless frozen */
	} freeze;
	struct {
		u64 crc;
		u64 written;
		struct cf_dirty_ranges areas;
	} summary;
	struct cf_mirrored_change {
		u64 crc;			/* its seed has its number added */
		struct cpuflight_change change;
	} changes[CF_RESERVED_CHANGES];

	/* Version 1 ends here, and its records of rings end with their heads. */
	struct {
		u64 crc;
		u64 state;
		struct cpuflight_set set;
		struct cpuflight_trigger trigger;	/* of the crash, in whichever set that is */
		struct cpuflight_table onsets;
		char only[CPUFLIGHT_ONLY_SIZE];
	} taken;
};

static inline u32 cf_part_crc(const void *part, size_t size, u64 seed)
{
	return crc32(seed, part + sizeof(u64), size - sizeof(u64));
}

static inline u64 cf_guard_word(u64 seed, u64 offset)
{
	return (seed ^ offset) * 0x9e3779b97f4a7c15;
}

/* reserved_mem.c */
extern u64 cf_reserved_seed;

struct cf_reserved_head *cf_reserved_mem_map(void);
void cf_reserved_mem_unmap(void);
__printf(2, 3) int cf_reserved_mem_error(int err, const char *format, ...);

/* recover.c */
bool cf_recover_is_possible(const struct cf_reserved_head *copy, size_t size);
bool cf_recover(const struct cf_reserved_head *copy, size_t size, struct cf_capbuf *buf);

/* The most that cf_recover() writes. Each stream's chunks take less than its ring's margins. */
static inline size_t cf_recover_bound(size_t size)
{
	return cf_span_bound(size) + CF_RESERVED_CHANGES * CPUFLIGHT_CHUNK_LENGTH(0);
}

#endif
