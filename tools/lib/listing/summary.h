/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a CPU was last doing, from as little of its trace as will tell. */
#ifndef CF_LISTING_SUMMARY_H
#define CF_LISTING_SUMMARY_H

#include "listing/tail.h"
#include "recording/recording.h"

struct cf_summary {
	const struct cf_history *history;
	struct cf_tail tail;
	u64 recorded;		/* ticks of history */
	u64 examined;		/* the last so many of them were decoded */
	u64 on_cpu;		/* how long its thread had been running, or 0 */
	unsigned int gaps;	/* in what was decoded */
	enum cf_gap last_gap;
	bool has_run_module;	/* likewise */
	u64 innermost;		/* the rest as in struct cf_listing */
	const struct cf_function *innermost_function;
	struct cf_site site, module_site;
	const struct cf_function *callers[CF_NEAR_CALLERS];
	struct cf_loop loop;
	bool in_user_mode;
};

struct cf_summary_options {
	size_t lines;		/* how many to keep */
	bool with_contexts;
	bool is_shallow;	/* as a listing's */
	const char *module;	/* the one at fault, or NULL */
	const struct cpuflight_thread *sleeper;	/* only its last lines, and not the scheduler's */
};

/**
 * cf_summarise() - find what a CPU was last doing
 * @history: the CPU's
 * @options: what is wanted
 * @summary: the caller frees its tail, after a failure too
 *
 * Return: as cf_list_lines().
 */
int cf_summarise(const struct cf_history *history, struct cf_summary_options options,
		 struct cf_summary *summary);

#endif
