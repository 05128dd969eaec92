/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Passes over flow that a filter cannot match, without following its calls. It is decoded all the
 * same, since no filter hides a gap, and only decoding finds those.
 */
#ifndef CF_RECORDING_SKIM_H
#define CF_RECORDING_SKIM_H

#include "recording/filter.h"
#include "trace/reading.h"

/* What the skimmers of one query share, in any threads */
struct cf_search;

/**
 * cf_search_new() - prepare to search a recording for the functions or threads that a filter picks
 * @recording: the recording, which must be of the whole kernel
 * @filter: the filter
 *
 * Return: the search, or NULL for want of memory.
 */
struct cf_search *cf_search_new(const struct cf_recording *recording,
				const struct cf_filter *filter);

/**
 * cf_search_free() - free a search, after its skimmers
 * @search: may be NULL
 */
void cf_search_free(struct cf_search *search);

/* The start of a segment, and what is known there without a stack */
struct cf_bookmark {
	struct cf_reading reading;
	struct cf_threads threads;
	u64 switch_time;		/* of the flow at which the thread came on, or 0 */
	struct cf_moment switch_moment;
};

/* One CPU's. It begins as zeros, but for the first two members. */
struct cf_skimmer {
	const struct cf_search *search;
	u64 end;			/* the place of the first flow to leave out */

	size_t rests_until;		/* this segment, since skimming has not paid */
	size_t rest;
	u8 *of_superblock;
};

/**
 * cf_skim() - look ahead for the next flow that may match
 * @skimmer: the skimmer
 * @follower: the caller's, which need not have a stack
 * @from: where the caller is. It may be moved on to a segment from which a stack that begins
 *	empty will be whole in time. Nothing between the two can match.
 *
 * Context: The caller has nothing under way that later flow could change.
 * Return: 0; CF_DONE if nothing more can match; or -1 if decoding fails or memory is lacking.
 */
int cf_skim(struct cf_skimmer *skimmer, const struct cf_follower *follower,
	    struct cf_bookmark *from);

static inline void cf_skimmer_free(struct cf_skimmer *skimmer)
{
	free(skimmer->of_superblock);
}

#endif
