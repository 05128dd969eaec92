// SPDX-License-Identifier: GPL-2.0-or-later
/* ETMv4 and ETE trace to flow, a segment at a time. */
#include "decode/etm/etm.h"
#include "decode/etm/events.h"
#include "decode/etm/routes.h"

static int etm_decode_segment(const struct cf_trace *trace, size_t sync, cf_flows_sink *sink,
			      void *context)
{
	if (trace->is_fast)
		return cf_etm_follow(trace, sync, cf_etm_walk, sink, context);
#ifdef HAVE_OPENCSD
	return cf_etm_follow(trace, sync, cf_etm_read_by_opencsd, sink, context);
#else
	return cf_fail("this cpuflight was built without OpenCSD: leave out --decoder");
#endif
}

/* The state is the cache of superblocks, which OpenCSD does not need. */
static int etm_open(const struct cf_decoding *decoding, void **state)
{
	if (!decoding->is_fast)
		return 0;
	*state = cf_superblocks_new(&decoding->functions, &cf_etm_routes);
	return *state ? 0 : -1;
}

#define ETM_PROTOCOL(protocol_id, protocol_name) {	\
	.id = protocol_id,				\
	.name = protocol_name,				\
	.sync_slack_ns = 500,				\
	.open = etm_open,				\
	.close = cf_superblocks_free,			\
	.find_syncs = cf_etm_find_syncs,		\
	.read_time = cf_etm_read_time,			\
	.check_clock = cf_etm_check_clock,		\
	.decode = etm_decode_segment,			\
}

const struct cf_protocol cf_etm4 = ETM_PROTOCOL(CPUFLIGHT_PROTOCOL_ETM4, "Arm ETMv4");
const struct cf_protocol cf_ete = ETM_PROTOCOL(CPUFLIGHT_PROTOCOL_ETE, "Arm ETE");
