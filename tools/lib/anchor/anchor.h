/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The module's recording in a dump, which its anchor leads to. */
#ifndef CF_ANCHOR_ANCHOR_H
#define CF_ANCHOR_ANCHOR_H

#include <cpuflight/anchor.h>

#include "dump/dump.h"

/* The set of a recording, and the one that stands in for any of its records that is blank */
struct cf_sets {
	struct cpuflight_set first, second;
	u32 state;			/* of the anchor, or FROZEN if @first is the taken set */
};

int cf_anchor_find(struct cf_dump *dump, struct cpuflight_anchor *anchor);
struct cf_sets cf_anchor_sets(const struct cpuflight_anchor *anchor, bool taken);
const struct cpuflight_table *cf_anchor_rings(struct cf_dump *dump, const struct cf_sets *sets,
					      u32 stream);
int cf_anchor_read_context(struct cf_dump *dump, const struct cpuflight_anchor *anchor,
			   struct cf_capture *capture);
void cf_anchor_read_outline(struct cf_dump *dump, const struct cf_sets *sets,
			    struct cf_capture *capture);
int cf_anchor_read_trace(struct cf_dump *dump, const struct cf_sets *sets,
			 struct cf_stream *stream);
void cf_anchor_read_logs(struct cf_dump *dump, const struct cf_sets *sets, struct cf_cpu *cpu,
			 bool is_tail_only);
int cf_anchor_read_capture(struct cf_dump *dump, const struct cpuflight_table *table,
			   struct cf_capture *capture);

/* ring.c: keeps what it can, and fails if that is not everything */
int cf_ring_read(struct cf_dump *dump, const struct cpuflight_table *rings,
		 struct cf_stream *stream);

#endif
