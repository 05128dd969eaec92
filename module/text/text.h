/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The history of the kernel's code. A dump holds only the last version of the code,
 * and trace that is decoded against the wrong version shows a path that did not run.
 */
#ifndef CPUFLIGHT_TEXT_H
#define CPUFLIGHT_TEXT_H

#include <linux/spinlock.h>

#include "mem/mem.h"

#define CF_CHANGE(what, code, bytes, flag_bits) ((struct cpuflight_change) { \
	.kind = CPUFLIGHT_CHANGE_##what, .address = (unsigned long)(code), .size = (bytes), \
	.flags = (flag_bits) })

/* The symbols of some code: those of a @table that lie in it, or else one @function */
struct cf_names {
	struct cpuflight_build build;
	const struct mod_kallsyms *table;
	const char *function;
};

/* The change's record holds the @new bytes if they are few. */
static inline void cf_change_set_new(struct cpuflight_change *change, const void *new)
{
	if (change->size > CPUFLIGHT_CHANGE_NEW_AT)
		return;
	memcpy(change->old + CPUFLIGHT_CHANGE_NEW_AT, new, change->size);
	change->flags |= CPUFLIGHT_CHANGE_NEW_INLINE;
}

/* dirty_ranges.c */
void cf_areas_add(struct cf_areas *areas, const struct cpuflight_change *change, u64 number);

/* forgotten.c */
#define CF_MAX_FORGOTTEN	1024

void cf_forgotten_add(const struct cpuflight_change *change, u64 number);
void cf_forgotten_date(u64 time);
int cf_forgotten_init(void);
void cf_forgotten_exit(void);

/* store.c */
void cf_attic_keep(struct cpuflight_change *change, const void *old, const struct cf_names *names);
int cf_attic_init(size_t size);
void cf_attic_exit(void);

/* change_log.c: the lock covers the log, the dirty ranges and the forgotten ranges */
extern raw_spinlock_t cf_changes_lock;
extern struct cf_areas cf_areas;

void cf_change_log_append(struct cpuflight_change *change);
void cf_wait_for_patches(void);
void cf_changes_end_epoch(u64 time);
int cf_change_log_init(size_t size);
void cf_change_log_exit(void);

/* pinned.c */
void cf_pinned_note_change(void);
void cf_pinned_begin(void);
void cf_pinned_end(void);
void cf_pinned_exit(void);
size_t cf_pinned_memory(void);

/* changes.c */
extern bool cf_changes_begun;

void cf_note_change(struct cpuflight_change change, const void *old, const struct cf_names *names);
void cf_note_loaded(const void *code, u32 size);
void cf_note_freed(const void *code, u32 size, u32 flags, const struct cf_names *names);

/* hooks.c */
int cf_hooks_arm_for_changes(struct cf_hook *hooks);
int cf_kprobes_watch(void);
void cf_kprobes_unwatch(void);

/* load_events.c */
extern struct cf_hook cf_lifetime_hooks[];

int cf_lifetimes_init(void);
void cf_lifetimes_exit(void);

/* timestamp_x86.c */
u64 cf_mark(void);
void cf_marks_init(void);

/* patches_x86.c and patches_arm64.c */
extern struct cf_hook cf_patch_hooks[];

int cf_patches_init(void);

/* init.c */
int cf_changes_init(void);
void cf_changes_begin(void);
void cf_changes_exit(void);

#endif
