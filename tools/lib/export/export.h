/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A recording in other tools' formats. */
#ifndef CF_EXPORT_EXPORT_H
#define CF_EXPORT_EXPORT_H

#include "recording/recording.h"

struct cf_export {
	const struct cf_recording *recording;
	u64 last_ns;		/* of each CPU; 0 for all */
};

int cf_export_check(const struct cf_export *export);

/* A @directory is open, and empty. */
int cf_export_chrome(const struct cf_export *export, FILE *file);
int cf_export_perf(const struct cf_export *export, int directory);
int cf_export_raw(const struct cf_export *export, int directory);

#endif
