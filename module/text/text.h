/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The history of the kernel's code. A dump holds only the last version of the code,
 * and trace that is decoded against the wrong version shows a path that did not run.
 */
#ifndef CPUFLIGHT_TEXT_H
#define CPUFLIGHT_TEXT_H

#include <linux/rbtree.h>
#include <linux/spinlock.h>

#include "mem/mem.h"

#define CF_CHANGE(what, code, bytes, flag_bits) ((struct cpuflight_change) { \
	.kind = CPUFLIGHT_CHANGE_##what, .address = (unsigned long)(code), .size = (bytes), \
	.flags = (flag_bits) })

/* The symbols of some code: those of a @table that lie in it, or else one @function */
struct cf_symbols {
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
void cf_dirty_ranges_add(struct cf_dirty_ranges *areas, const struct cpuflight_change *change,
			 u64 number);

/* forgotten.c */
#define CF_MAX_FORGOTTEN	1024

void cf_forgotten_add(const struct cpuflight_change *change, u64 number);
void cf_forgotten_set_time(u64 time);
int cf_forgotten_init(void);
void cf_forgotten_exit(void);

/* store.c */
void cf_text_store_save(struct cpuflight_change *change, const void *old,
			const struct cf_symbols *names);
int cf_text_store_init(size_t size);
void cf_text_store_exit(void);

/* change_log.c: the lock covers the log, the dirty ranges and the forgotten ranges */
extern raw_spinlock_t cf_text_lock;
extern struct cf_dirty_ranges cf_dirty_ranges;

void cf_change_log_append(struct cpuflight_change *change);
void cf_wait_for_patches(void);
void cf_change_log_end_epoch(u64 time);
int cf_change_log_init(size_t size);
void cf_change_log_exit(void);

/* pinned.c */

/* What is saved for one incident */
struct cf_pinned {
	struct list_head list;
	struct cpuflight_pinned *desc;
	bool is_pinning;
	u64 first_after;		/* the number of the first change after the incident */
	u64 store_saved;		/* no entry that is still to be saved lies before this */
	struct rb_root changed;
	struct cf_pinned_page *first_page, *last_page, *current_page;
	size_t capacity, size;
};

void cf_pinned_update(void);
void cf_pinned_begin(struct cf_pinned *pinned, struct cpuflight_pinned *desc);
void cf_pinned_end(struct cf_pinned *pinned);
void cf_pinned_exit(void);
size_t cf_pinned_memory(void);

/* changes.c */
extern bool cf_text_is_tracked;

void cf_text_log_change(struct cpuflight_change change, const void *old,
			const struct cf_symbols *names);
void cf_text_log_load(const void *code, u32 size);
void cf_text_log_free(const void *code, u32 size, u32 flags, const struct cf_symbols *names);

/* hooks.c */
int cf_text_hooks_arm(struct cf_hook *hooks);
int cf_text_kprobes_check(void);
void cf_text_kprobes_exit(void);

/* load_events.c */
extern struct cf_hook cf_load_hooks[];

int cf_load_events_init(void);
void cf_load_events_exit(void);

/* timestamp_x86.c */
u64 cf_emit_timestamp(void);
void cf_timestamp_init(void);

/* patches_x86.c and patches_arm64.c */
extern struct cf_hook cf_patch_hooks[];

int cf_patches_init(void);

/* init.c */
int cf_text_init(void);
void cf_text_start(void);
void cf_text_exit(void);

#endif
