// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "decode/etm/events.h"
#include "differential.h"

typeof(cf_etm_follow) real_follow __asm__("__real_cf_etm_follow");
typeof(cf_etm_follow) checked_follow __asm__("__wrap_cf_etm_follow");

/* Nothing can be decoded before a Trace Info, but in noise OpenCSD may take an address there. */
static bool begins_with_info(const struct cf_trace *trace, size_t sync)
{
	struct cf_span bytes = cf_trace_segment(trace, sync);
	size_t next = bytes.size ? cf_packet_at(&trace->cpu->desc, bytes, 0).size : 0;

	return next < bytes.size &&
	       cf_packet_at(&trace->cpu->desc, bytes, next).kind == CF_PACKET_TRACE_INFO;
}

int checked_follow(const struct cf_trace *trace, size_t sync, cf_etm_reader *read,
		   cf_flows_sink *sink, void *context)
{
	struct match match = {
		trace, sync, !getenv("DIFFERENTIAL_NOISE") || begins_with_info(trace, sync),
	};

	if (read != cf_etm_walk)
		return real_follow(trace, sync, read, sink, context);
	return judge(&match, real_follow(trace, sync, read, keep_flows, &match.fast) ?:
		     cf_wait_in_order(sink, context) ?:
		     real_follow(trace, sync, cf_etm_read_by_opencsd, keep_flows, &match.reference),
		     sink, context);
}
