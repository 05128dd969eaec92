// SPDX-License-Identifier: GPL-2.0-or-later
#include "decode/etm/events.h"
#include "differential.h"

typeof(cf_etm_follow) real_follow __asm__("__real_cf_etm_follow");
typeof(cf_etm_follow) checked_follow __asm__("__wrap_cf_etm_follow");

int checked_follow(const struct cf_trace *trace, size_t sync, cf_etm_reader *read,
		   cf_flows_sink *sink, void *context)
{
	struct match match = { trace, sync, true };

	if (read != cf_etm_walk)
		return real_follow(trace, sync, read, sink, context);
	return judge(&match, real_follow(trace, sync, read, keep_flows, &match.fast) ?:
		     cf_wait_in_order(sink, context) ?:
		     real_follow(trace, sync, cf_etm_read_by_opencsd, keep_flows, &match.reference),
		     sink, context);
}
