/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What people and scripts get to see. */
#ifndef CF_VIEW_VIEW_H
#define CF_VIEW_VIEW_H

#include "analysis/lines.h"
#include "analysis/recording.h"

enum cf_format {
	CF_FORMAT_TEXT,
	CF_FORMAT_JSON,
	CF_FORMAT_ADDRESSES,
};

struct cf_view {
	const struct cf_recording *recording;
	enum cf_format format;
	FILE *out;
	FILE *gaps;		/* where they go in the format of addresses */

	/* Whose lines are being printed */
	u32 cpu;
	const struct cpuflight_thread *thread;
};

struct cf_show_options {
	enum cf_level level;
	u64 last_lines;		/* 0 for all, and so for the next */
	u64 last_ns;
	bool untrimmed;
};

int cf_show(struct cf_view *view, const struct cf_show_options *options);
int cf_report(struct cf_view *view, bool with_log);

#endif
