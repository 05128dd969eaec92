/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Intel PT by libipt, which is the reference. */
#ifndef CF_DECODE_PT_LIBIPT_H
#define CF_DECODE_PT_LIBIPT_H

#include <intel-pt.h>

#include "trace/trace.h"

/* Here the trace alone gives the IP. */
struct cf_pt_landing {
	enum { CF_PT_ENTRY, CF_PT_INTERRUPT, CF_PT_ABORT, CF_PT_OVERFLOW } kind;
	u64 from;
	s64 shift;		/* from an offset in the new trace to that in the segment */
};

void cf_pt_config(const struct cf_trace *trace, struct cf_span bytes, struct pt_config *config);

/* Makes a trace that goes from @ip straight out of traced code. */
#define CF_PT_EXIT_SIZE	30

void cf_pt_exit_from(u64 ip, u8 bytes[CF_PT_EXIT_SIZE]);

/*
 * Makes a trace that begins at the segment's landing number @skip, with the
 * clock as it was there. Returns 1, or 0 if the segment has no such landing.
 */
int cf_pt_restart(const struct cf_trace *trace, struct cf_span segment, unsigned int skip,
		  struct cf_bytes *restarted, struct cf_pt_landing *landing);

#endif
