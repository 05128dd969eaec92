/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a few of a segment's packets say, without following its flow. */
#ifndef CF_DECODE_PT_PACKETS_H
#define CF_DECODE_PT_PACKETS_H

#include "decode/pt/insn.h"
#include "trace/trace.h"

/* What a PSB+ says */
struct cf_pt_header {
	u64 time;
	u64 ip;
	bool has_ip;
	enum cf_gap why_no_ip;		/* for a CPU that was being traced */
};

int cf_pt_find_syncs(struct cf_trace *trace);
int cf_pt_read_time(const struct cf_trace *trace, size_t sync, u64 *time);
struct cf_pt_header cf_pt_read_header(const struct cf_trace *trace, size_t sync);

/* Where tracing is turned on, if that is the first thing to happen in the segment, or else 0 */
u64 cf_pt_first_entry(const struct cf_trace *trace, size_t sync);

/* As the segments before this one last stated it */
enum cf_x86_mode cf_pt_mode_before(const struct cf_trace *trace, size_t sync);

/* An Intel PT TSC packet's value, as a whole time */
u64 cf_pt_time(const struct cf_trace *trace, u64 tsc);

#endif
