/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A recording in other tools' formats. */
#ifndef CF_EXPORT_EXPORT_H
#define CF_EXPORT_EXPORT_H

#include "recording/recording.h"

struct cf_export {
	const struct cf_recording *recording;
	u64 last_ns;		/* of each CPU; 0 for all */
};

/**
 * cf_export_check() - check the options and warn of a filter, before any output is made
 * @export: the recording, and how much of it
 *
 * Return: 0, or -1 if a time is asked for and the trace has no usable clock.
 */
int cf_export_check(const struct cf_export *export);

/* The Trace Event Format, which is JSON, and Perfetto's own */
extern const struct cf_timeline_format cf_timeline_chrome, cf_timeline_perfetto;

/**
 * cf_export_timeline() - write the calls as a timeline
 * @export: the recording, and how much of it
 * @format: one of those above
 * @file: an open file
 *
 * Return: 0, or -1 if decoding or writing fails.
 */
int cf_export_timeline(const struct cf_export *export, const struct cf_timeline_format *format,
		       FILE *file);

/**
 * cf_export_perf() - write a perf.data directory
 * @export: the recording, and how much of it
 * @directory: an open and empty one
 *
 * Return: 0, or -1 if perf cannot take this recording, or decoding or writing fails.
 */
int cf_export_perf(const struct cf_export *export, int directory);

/**
 * cf_export_raw() - write the files that the vendors' decoders take
 * @export: the recording, and how much of it
 * @directory: an open and empty one
 *
 * Return: 0, or -1 if decoding or writing fails.
 */
int cf_export_raw(const struct cf_export *export, int directory);

#endif
