/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The sequel is what the CPUs ran between a recording's end and its dump. An oops takes the rings,
 * and the spares record its report, and whatever the other CPUs do meanwhile, until the panic.
 */
#ifndef CF_RECORDING_SEQUEL_H
#define CF_RECORDING_SEQUEL_H

#include "recording/recording.h"

struct cf_sequel {
	bool is_read;
	struct cf_capture capture;
	struct cf_cpu_set is_unseen;	/* what they ran is not all in the trace that was decoded */
	struct cf_cpu_set has_moved;	/* they may have left the thread's kernel stack */
	u64 *addresses;			/* a hash table of the instructions that ran */
	size_t count;
};

/**
 * cf_read_sequel_of() - decode a recording's sequel, the first time that it is needed
 * @recording: one whose capture has a dump
 *
 * Return: the sequel, or NULL for want of memory.
 */
const struct cf_sequel *cf_read_sequel_of(const struct cf_recording *recording);

/* Whether an instruction is known to have run in it */
bool cf_sequel_has(const struct cf_sequel *sequel, u64 address);

/* @sequel may be NULL. */
void cf_sequel_free(struct cf_sequel *sequel);

#endif
