// SPDX-License-Identifier: GPL-2.0-or-later
/* Intel PT to flow, a segment at a time. */
#include "decode/pt/path.h"
#include "decode/pt/pt.h"
#include "decode/pt/routes.h"

/* Where the segment's first hole begins, or its size. Padding at the very end is none. */
static size_t find_hole(struct cf_span segment, bool is_last)
{
	struct cf_span unpadded = segment;
	size_t hole;

	while (is_last && !unpadded.data[unpadded.size - 1])
		unpadded.size--;
	hole = cf_find_hole(unpadded);
	return hole < unpadded.size ? hole : segment.size;
}

static struct cf_pt_segment describe_segment(const struct cf_trace *trace, size_t sync)
{
	struct cf_span bytes = cf_trace_segment(trace, sync);
	struct cf_pt_segment segment = {
		.trace = trace,
		.sync = sync,
		.bytes = bytes,
		.is_last = !cf_trace_leads_on(trace, sync),
		.next.why_no_ip = CF_GAP_MISSING_TRACE,
	};
	size_t end = find_hole(bytes, segment.is_last);

	if (end == bytes.size && !segment.is_last) {
		segment.next = cf_pt_read_header(trace, sync + 1);
	} else {
		segment.bytes.size = cf_whole_packets(&trace->cpu->desc, bytes, end);
		segment.breaks_off = segment.bytes.size < bytes.size;
	}
	return segment;
}

static int pt_decode_segment(const struct cf_trace *trace, size_t sync, cf_flows_sink *sink,
			     void *context)
{
	struct cf_pt_segment segment = describe_segment(trace, sync);

	if (trace->is_fast)
		return cf_pt_follow_graph(&segment, sink, context);
#ifdef HAVE_LIBIPT
	return cf_pt_follow_libipt(&segment, sink, context);
#else
	return cf_fail("this cpuflight was built without libipt: leave out --decoder");
#endif
}

/* The state is the cache of superblocks, which leads to the graph. libipt needs neither. */
static int pt_open(const struct cf_decoding *decoding, void **state)
{
	if (!decoding->is_fast)
		return 0;
	*state = cf_superblocks_new(&decoding->functions, &cf_pt_routes);
	return *state ? 0 : -1;
}

static int pt_check_cpu(const struct cf_capture *capture, const struct cpuflight_cpu *cpu)
{
	if (capture->system.arch == CPUFLIGHT_ARCH_ARM64)
		return cf_fail("CPU %u has Intel PT, in a recording of arm64", cpu->cpu);
	return 0;
}

const struct cf_protocol cf_intel_pt = {
	.id = CPUFLIGHT_PROTOCOL_INTEL_PT,
	.name = "Intel PT",
	.resumes_after_firmware = true,
	.open = pt_open,
	.close = cf_superblocks_free,
	.check_cpu = pt_check_cpu,
	.find_syncs = cf_pt_find_syncs,
	.read_time = cf_pt_read_time,
	.decode = pt_decode_segment,
};
