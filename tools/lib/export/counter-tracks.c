// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A viewer's track has a value at every time. So while a rate is unknown, its track is at 0, and
 * a second one says that this means nothing.
 */
#include <stdio.h>

#include "export/counter-tracks.h"
#include "stats/counters.h"
#include "view/strings.h"

#define MS_PER_SECOND	1000

struct track {
	const struct cf_slices *slices;
	const char *event;
	bool is_unknown;
};

static int write_sample(const struct track *track, const char *suffix, u64 time, u64 value)
{
	struct cf_timeline_writer *writer = track->slices->writer;
	char name[2 * CF_TEXT_SIZE];

	snprintf(name, sizeof(name), "%s %s", track->event, suffix);
	return writer->format->sample(writer, CF_CPU_TRACK, cf_slices_ns(track->slices, time), name,
				      value);
}

static int write_rate(struct track *track, u64 time, bool is_unknown, u64 rate)
{
	if (track->is_unknown != is_unknown && write_sample(track, "unknown", time, is_unknown))
		return -1;
	track->is_unknown = is_unknown;
	return write_sample(track, "per ms", time, is_unknown ? 0 : rate);
}

static int write_track(struct track *track, const struct cf_history *history, int event, u64 since)
{
	const struct cf_cpu *cpu = history->trace.cpu;
	u64 per_ms = track->slices->clock_hz / MS_PER_SECOND, reached = since;
	u64 until = history->ending.time ?: UINT64_MAX;

	for (size_t i = vec_rank(&cpu->switches, time, since); i <= cpu->switches.count; i++) {
		const struct cpuflight_counts *counts = cf_timeslice_counts(cpu, i);

		if (!counts || !(counts->known & BIT(event)) || !cf_counted_ticks(counts) ||
		    counts->time <= reached || counts->since >= until)
			continue;
		if (counts->since > reached && write_rate(track, reached, true, 0))
			return -1;
		if (write_rate(track, max_u64(counts->since, reached), false,
			       cf_scale(counts->values[event], per_ms, cf_counted_ticks(counts))))
			return -1;
		reached = counts->time;
	}
	return reached < until ? write_rate(track, reached, true, 0) : 0;
}

int cf_write_counter_tracks(const struct cf_slices *slices, const struct cf_history *history,
			    u64 since)
{
	const struct cf_capture *capture = history->trace.capture;
	char name[CF_TEXT_SIZE];

	for (int i = 0; slices->clock_hz && i < cf_nr_counters(capture); i++) {
		struct track track = { slices, cf_counter_name(name, capture, i) };

		if (write_track(&track, history, i, max_u64(since, slices->origin)))
			return -1;
	}
	return 0;
}
