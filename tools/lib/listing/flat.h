/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Makes lines of branches or instructions. */
#ifndef CF_LISTING_FLAT_H
#define CF_LISTING_FLAT_H

#include "listing/lines.h"

struct cf_flat {
	enum cf_level level;
	const struct cf_filter *filter;
	const struct cf_trace *trace;
	cf_line_sink *sink;
	void *context;
	bool with_places;	/* as the listing's */

	const struct cf_function *function;	/* that the last block ran in, */
	bool is_wanted;				/* and whether the filter asks for that */
	struct cf_flow smi;			/* if its address is not 0, it is under way */
};

/* Returns as the sink does. Gaps are the caller's. */
int cf_flat_step(struct cf_flat *flat, const struct cf_flow *flow);

/* For the last flow before an ending. If that is a fault, its instruction gets a line. */
int cf_flat_fault(struct cf_flat *flat, const struct cf_flow *flow);

#endif
