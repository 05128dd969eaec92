/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a report has found out about each CPU, for a formatter to print. */
#ifndef CF_VIEW_REPORT_H
#define CF_VIEW_REPORT_H

#include "listing/summary.h"

/* What a CPU was last doing, unless that is an address */
enum {
	CF_ACTIVITY_UNKNOWN,
	CF_ACTIVITY_IDLE,
	CF_ACTIVITY_USER_MODE,
	CF_ACTIVITY_ELSEWHERE,		/* it stands for several small groups */
};

struct cf_cpu_report {
	struct cf_summary summary;
	const struct cpuflight_cpu *desc;
	const struct cpuflight_thread *thread;	/* its last; NULL if that is not known */
	bool culprit;
	u64 activity;				/* the address of @function, or CF_ACTIVITY_* */
	const struct cf_function *function;
	bool is_looping;
	size_t peers;				/* how many CPUs share its activity */
};

#endif
