// SPDX-License-Identifier: GPL-2.0-or-later
/* Leaves out each segment in which a decoder that knows no history would follow a wrong path. */
#include <string.h>

#include "export/parts.h"
#include "trace/reading.h"

#define MAX_BLOCK_SIZE	(CF_BLOCK_MAX * 15)

struct check {
	const struct cf_trace *trace;
	bool is_sound;
};

/* Where there is no code any more, the other decoder will say so itself. */
static bool ran_todays_code(const struct cf_trace *trace, const struct cf_flow *block)
{
	u8 now[MAX_BLOCK_SIZE], then[MAX_BLOCK_SIZE];
	size_t size = cf_code_read(&trace->capture->code, block->address, now,
				   min_u64(cf_block_end(block) - block->address, sizeof(now)));
	u64 time = block->moment.earliest;
	const struct cf_function *function = cf_function_at(trace->functions, block->address, time);

	if (!size)
		return true;
	return !(function && function->fate) &&
	       cf_versions_read(trace->versions, block->address, time, then, size) == size &&
	       !memcmp(now, then, size);
}

/* After the others we have not seen what ran, and another decoder may well find its way. */
static bool is_plain_to_all(const struct cf_capture *capture, enum cf_gap gap)
{
	return gap == CF_GAP_OVERFLOW || gap == CF_GAP_PAUSED ||
	       (gap == CF_GAP_NO_CODE && !capture->changes.list.count);
}

static int check_flow(void *context, const struct cf_flow *flow)
{
	struct check *check = context;
	const struct cf_trace *trace = check->trace;

	if (flow->kind == CF_FLOW_BLOCK && trace->capture->changes.list.count)
		check->is_sound = ran_todays_code(trace, flow);
	else if (flow->kind == CF_FLOW_GAP)
		check->is_sound = is_plain_to_all(trace->capture, flow->gap);
	return check->is_sound ? 0 : CF_DONE;
}

static int add_overflow(const struct cf_trace *trace, struct cf_bytes *bytes)
{
	static const u8 pt[] = { 0x02, 0xf3 }, etm[] = { 0x00, 0x05 };
	bool is_pt = trace->cpu->desc.protocol == CPUFLIGHT_PROTOCOL_INTEL_PT;

	return vec_append(bytes, is_pt ? pt : etm, sizeof(pt));
}

int cf_portable_trace(const struct cf_export *export, const struct cf_history *history,
		      struct cf_bytes *bytes)
{
	const struct cf_trace *trace = &history->trace;
	size_t first = cf_export_first_sync(export, history), left_out = 0;
	bool was_sound = false;

	for (size_t sync = first; sync < trace->syncs.count; sync++) {
		struct cf_span segment = cf_trace_segment(trace, sync);
		struct check check = { trace, true };
		struct cf_reading reading = { trace, sync, check_flow, &check };

		/* A chain has no code that has changed, and so needs no check. */
		reading.keeps_chains = true;
		if (cf_read_segment(&reading) < 0)
			return -1;
		if (check.is_sound ? vec_append(bytes, segment.data, segment.size) :
				     was_sound && add_overflow(trace, bytes))
			return -1;
		left_out += !check.is_sound;
		was_sound = check.is_sound;
	}

	if (left_out)
		cf_warn("CPU %u: %zu of its %zu segments%s are left out, for code that has changed since or for gaps: cpuflight show has them",
			trace->cpu->desc.cpu, left_out, trace->syncs.count - first,
			was_sound ? "" : ", the last among them,");
	return 0;
}
