/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The values of a listing's lines: a call's arguments and result, or an instruction's operands. */
#ifndef CF_ANNOTATION_ANNOTATION_H
#define CF_ANNOTATION_ANNOTATION_H

#include "listing/lines.h"
#include "types/types.h"
#include "values/replay.h"

#define CF_NR_GENERAL_REGS	32

/* A value, and what it is the value of */
struct cf_datum {
	const struct cf_parameter *parameter;	/* or NULL, and then it is only a register's */
	u8 reg;
	u8 size;		/* so many low bytes */
	struct cf_value value;
};

struct cf_data {
	size_t count;
	struct cf_datum data[CF_NR_GENERAL_REGS];
};

struct cf_annotation {
	/* Of a call. With no prototype, the arguments are the registers that it was seen to use. */
	bool has_arguments;
	bool is_variadic;
	struct cf_data arguments;
	bool has_result;
	struct cf_datum result;

	/* Of an instruction. Registers whose values are unknown are left out. */
	struct cf_data reads, writes;
	size_t nr_accesses;
	struct cf_data_access accesses[CF_MAX_ACCESSES];
};

/**
 * cf_annotator_new() - prepare to find the values of lines
 * @recording: the recording
 * @types: may be NULL
 * @is_certain: a value that is assumed counts as unknown
 * @is_merged: the lines of all CPUs will take turns, so they share the memory that one would get
 *
 * Return: the annotator, or NULL for want of memory.
 */
struct cf_annotator *cf_annotator_new(const struct cf_recording *recording, struct cf_types *types,
				      bool is_certain, bool is_merged);

/* @annotator may be NULL. */
void cf_annotator_free(struct cf_annotator *annotator);

/* A CPU's lines before this place only enclose those that are asked for, and get little work. */
void cf_annotator_focus(struct cf_annotator *annotator, const struct cf_history *history,
			u64 place);

/* Frees what has been worked out for a CPU. */
void cf_annotator_release(struct cf_annotator *annotator, const struct cf_history *history);

/**
 * cf_annotate() - find a line's values
 * @annotator: the annotator
 * @history: whose line it is. A CPU's lines should come in their order.
 * @line: of a listing with places
 *
 * Return: the values, which last until the next call; or NULL as cf_replay_new() does.
 */
const struct cf_annotation *cf_annotate(struct cf_annotator *annotator,
					const struct cf_history *history,
					const struct cf_line *line);

#endif
