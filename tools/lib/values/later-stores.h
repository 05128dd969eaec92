/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where the kernel has written between a recording's end and its dump, as far as we can tell. */
#ifndef CF_VALUES_LATER_STORES_H
#define CF_VALUES_LATER_STORES_H

#include "recording/tasks.h"
#include "values/translations.h"

/**
 * cf_find_later_stores() - go through a recording's sequel
 * @recording: one whose capture has a dump
 * @tasks: for that dump
 * @codes: gets each instruction that ran, with runs_later set
 *
 * Return: the stores, for free(); or NULL for want of memory.
 */
struct cf_later_stores *cf_find_later_stores(const struct cf_recording *recording,
					     const struct cf_task_finder *tasks,
					     struct cf_translations *codes);

/* A bit for each byte of the aligned word at that address */
u8 cf_written_later(const struct cf_later_stores *stores, u64 word);

#endif
