/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Shares a recording out among threads. Each takes one CPU's history, or a long part of one,
 * through decoding, analysis and formatting.
 */
#ifndef CF_RECORDING_PARTS_H
#define CF_RECORDING_PARTS_H

#include "base/jobs.h"
#include "recording/recording.h"

/**
 * struct cf_cpu_work - something that is worked out for each CPU, and then added up
 * @size: of one CPU's result, which begins as zeros
 * @run: works it out, in any thread. Returns 0 or -1.
 * @merge: takes each that has been run, even if that has failed, in the order of the CPUs and one
 *	at a time. It frees what the result owns, and returns 0 or -1.
 */
struct cf_cpu_work {
	size_t size;
	int (*run)(const void *context, const struct cf_history *history, void *result);
	int (*merge)(void *context, void *result);
};

/**
 * cf_work_on_cpus() - do some work for all of a recording's histories, side by side
 * @recording: the recording
 * @work: what is to be done
 * @context: for its operations
 *
 * Return: 0, or -1 if one of them fails.
 */
int cf_work_on_cpus(const struct cf_recording *recording, const struct cf_cpu_work *work,
		    void *context);

/*
 * Two parts of a history meet at a seam. That is the first place, from some position on, where
 * little of what came before matters any more. The later part has a lead-in before it.
 */
enum cf_seams {
	CF_NO_SEAMS,
	CF_SEAMS_AT_SWITCHES,	/* a position is that of a record in the log of switches */
	CF_SEAMS_ANYWHERE,	/* it is the number of a segment */
};

struct cf_part {
	const struct cf_history *history;
	bool is_first;		/* of its history. Only the others have a lead-in, */
	size_t first_sync;	/* which begins here. */
	struct cf_job *job;	/* has the streams to print to */
	size_t seam;		/* the position of the next, or SIZE_MAX */
	bool has_handed_over;
	const struct cf_plan *plan;
};

/**
 * struct cf_printing - something that is printed for each CPU in turn
 * @print: prints one part, in any thread. Returns 0 or -1.
 * @context: for @print
 * @out: where the output goes
 * @err: a second stream, which is kept in order with the first; or NULL
 * @seams: where a history may be divided
 * @expansion: about how many bytes it prints for one of trace
 * @from: nothing is printed from before this time,
 * @last: nor from more than so many ticks before a history's end, unless that is 0
 * @until: nor from after this, unless it is 0
 * @is_serial: no other thread is to be used
 */
struct cf_printing {
	int (*print)(void *context, struct cf_part *part);
	void *context;
	FILE *out, *err;
	enum cf_seams seams;
	unsigned int expansion;
	u64 from, last, until;
	bool is_serial;
};

/**
 * cf_print_parts() - print all of a recording's histories side by side, as if one after another
 * @recording: the recording
 * @printing: what is to be printed
 *
 * Return: 0, or -1 if printing any part fails.
 */
int cf_print_parts(const struct cf_recording *recording, const struct cf_printing *printing);

/**
 * cf_part_meet() - say that a part has come to a seam
 * @part: the part
 * @position: where it is, which is no less than part->seam
 * @digest: of everything that its further output depends on
 *
 * Return: CF_DONE if the next part goes on from here, or else 0.
 */
int cf_part_meet(struct cf_part *part, size_t position, u64 digest);

#endif
