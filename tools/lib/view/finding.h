/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What one check of the running machine has found, for a formatter to print. */
#ifndef CF_VIEW_FINDING_H
#define CF_VIEW_FINDING_H

#include "capture/capture.h"

enum cf_verdict {
	CF_OK,
	CF_UNSURE,		/* it cannot be told from here */
	CF_WARNING,		/* something would be lost, or may be */
	CF_PROBLEM,		/* not ready */
	CF_NR_VERDICTS,
};

struct cf_finding {
	const char *check;
	enum cf_verdict verdict;
	const char *remedy;		/* for all but CF_OK */
	const struct cf_cpu_set *cpus;	/* if it is about some */
};

#endif
