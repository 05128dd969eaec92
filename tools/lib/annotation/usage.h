/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which registers a function was given, and whether it returned one, by what the code reads. */
#ifndef CF_ANNOTATION_USAGE_H
#define CF_ANNOTATION_USAGE_H

#include "annotation/annotation.h"

struct cf_usage {
	const struct cf_replay *replay;
	const struct cf_functions *functions;
	struct cf_types *types;		/* may be NULL */
	const struct cf_convention *convention;

	/* The result: how many low bytes of each register were read before any was written */
	u8 sizes[CF_NR_GENERAL_REGS];
};

/* By the function that begins at the @step, or by one to which it passes them on */
void cf_find_arguments_read(struct cf_usage *usage, size_t step);

/* Whether that function's own code reads any of these @registers in that way */
bool cf_reads_on_entry(struct cf_usage *usage, size_t step, u32 registers);

/**
 * cf_result_size() - find whether a function has left a result that its caller reads
 * @usage: the replay and the rest
 * @step: the first after its return
 * @entry: the place where it was entered on the same CPU, or 0
 *
 * Return: how many low bytes are read, or 0.
 */
unsigned int cf_result_size(struct cf_usage *usage, size_t step, u64 entry);

#endif
