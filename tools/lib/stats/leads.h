/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The calls in the code at fault that went another way than the rest. */
#ifndef CF_STATS_LEADS_H
#define CF_STATS_LEADS_H

#include "stats/groups.h"

#define CF_MAX_LEADS	3

/* The code at fault: a module, or else what lies round some functions. Each may be NULL. */
struct cf_suspects {
	const char *module;
	const struct cf_function *functions[CF_NEAR_CALLERS];
};

bool cf_is_suspect(const struct cf_suspects *suspects, const struct cf_function *function);

struct cf_leads {
	struct cf_suspects suspects;
	struct cf_groups groups;
	const struct cf_group *list[CF_MAX_LEADS];	/* the best first */
	size_t count;
	u64 examined;		/* so many ticks of each CPU at least, or 0 for all of the trace */
	bool is_partial;
};

/**
 * cf_find_leads() - look for unusual calls, in as much trace as a report has time for
 * @recording: the recording
 * @leads: all zeros, but for the suspects. The caller frees its groups, after a failure too.
 *
 * Return: 0, or -1 if decoding fails, memory is lacking or too little of a trace has been read.
 */
int cf_find_leads(const struct cf_recording *recording, struct cf_leads *leads);

#endif
