/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A capture that is fit to pass on: no guest's trace is in it. */
#ifndef CF_EXPORT_SAVE_H
#define CF_EXPORT_SAVE_H

#include "source/bulk.h"

struct cf_saving {
	struct cf_capture *capture;	/* afterwards it is only fit to be freed */
	struct cf_bulk *bulk;		/* what it lacks, if it is an outline */
	const struct cf_cpu_set *cpus;
	bool without_log;
	u64 last_ns;			/* 0 for all */
};

/**
 * cf_save() - write a capture, with no guest's trace in it
 * @saving: the source, and how much of it. If it was read for CF_READ_ALL, its incidents go too.
 * @file: an open file
 *
 * Return: 0, or -1 if a time is asked for with no known clock, or writing fails.
 */
int cf_save(const struct cf_saving *saving, FILE *file);

/**
 * cf_save_code() - write only the code and the symbols
 * @capture: one that has been read whole
 * @file: an open file
 *
 * Return: as cf_capture_write().
 */
int cf_save_code(struct cf_capture *capture, FILE *file);

#endif
