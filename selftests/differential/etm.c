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

/* OpenCSD's decoders share a list and a logger, with no lock. */
static int follow_reference(struct match *match)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	int result;

	pthread_mutex_lock(&lock);
	result = real_follow(match->trace, match->sync, cf_etm_read_by_opencsd, keep_flows,
			     &match->reference);
	pthread_mutex_unlock(&lock);
	return result;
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
		     follow_reference(&match)) ?: real_follow(trace, sync, read, sink, context);
}
