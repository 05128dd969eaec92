/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The hardware's counts on a timeline: each CPU has a track with each event's rate. */
#ifndef CF_EXPORT_COUNTER_TRACKS_H
#define CF_EXPORT_COUNTER_TRACKS_H

#include "export/slices.h"

/**
 * cf_write_counter_tracks() - write one CPU's tracks, if events were counted
 * @slices: for the CPU's writer, and the timeline's clock
 * @history: the CPU's
 * @since: leave out what is earlier
 *
 * Return: as the format's operations.
 */
int cf_write_counter_tracks(const struct cf_slices *slices, const struct cf_history *history,
			    u64 since);

#endif
