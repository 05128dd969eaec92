// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Most of a path is inferred from the code, so wrong code or a damaged byte can put a decoder on
 * a wrong path well before it notices. Flow is therefore held back until the trace confirms it,
 * by stating an address that the decoder has also reached: at an interrupt, on leaving the
 * kernel, at the next PSB. If they disagree, all that is held becomes a gap.
 */
#include <string.h>

#include "decode/pt/path.h"

/*
 * The sink gets nothing before the end, so that threads do not wait for each other.
 * This many flows are reached only with a sync_period far above any that hardware offers.
 */
#define MAX_FLOWS	(512 * KIB)

void cf_path_begin(struct cf_pt_path *path, const struct cf_pt_segment *segment,
		   cf_flows_sink *sink, void *context)
{
	const struct cf_sync *sync = &segment->trace->syncs.data[segment->sync];
	u64 time = sync->moment.earliest;

	*path = (struct cf_pt_path) {
		.segment = segment,
		.sink = sink,
		.context = context,
		.flows = cf_flow_pool_get(segment->trace->pool),
		.time = time,
		.time_at_branch = time,
		.lagging_time = time,
		.moment = { time, UINT64_MAX },
		.saw_sw_timestamps = sync->time && !cf_is_filtered(segment->trace->capture),
	};
}

bool cf_path_move_window(struct cf_pt_path *path, u64 ip)
{
	return cf_window_move(&path->window, path->segment->trace->versions, ip, path->moment,
			      path->saw_sw_timestamps);
}

enum cf_x86_verdict cf_path_read_insn(struct cf_pt_path *path, u64 ip, enum cf_x86_mode mode,
				      struct cf_pt_insn *insn, u8 bytes[CF_X86_MAX_SIZE])
{
	const struct cf_window *window = &path->window;
	enum cf_x86_verdict verdict = CF_X86_CUT;

	for (size_t size = 0; verdict == CF_X86_CUT && cf_path_move_window(path, ip + size);) {
		size_t part = min_u64(CF_X86_MAX_SIZE - size, window->end - (ip + size));

		memcpy(bytes + size, window->code + (ip + size - window->start), part);
		size += part;
		verdict = cf_x86_decode(insn, ip, (struct cf_span) { bytes, size }, mode);
	}
	return verdict;
}

/* Gives the last block the cycles that have been read. */
static void assign_cycles(struct cf_pt_path *path)
{
	if (path->cycles_read <= path->cycles_given || !cf_path_held(path))
		return;
	cf_path_held(path)->cycles += min_u64(path->cycles_read - path->cycles_given, INT32_MAX);
	path->cycles_given = path->cycles_read;
}

/* The cycles that it took to reach the last packet are used up. */
void cf_path_read_timeline(struct cf_pt_path *path, u64 offset)
{
	u64 cycles = cf_timeline_cycles(&path->timeline, offset);

	path->moment.latest = cf_timeline_deadline(&path->timeline, offset);
	cf_path_not_before(path, 0);
	path->looked_from = offset;
	path->looked_over = cf_timeline_holds_until(&path->timeline) - offset;

	if (cycles > path->cycles_read) {
		assign_cycles(path);
		path->cycles_read = cycles;
	}
}

static void path_confirm(struct cf_pt_path *path)
{
	path->confirmed = path->flows.count;
	path->count_at_branch = path->flows.count;
}

void cf_path_confirm_at(struct cf_pt_path *path, u64 ip)
{
	cf_path_arrive(path, ip);
	assign_cycles(path);
	path_confirm(path);
}

int cf_path_grow(struct cf_pt_path *path)
{
	struct cf_flows *flows = &path->flows;
	size_t count = path->confirmed ?: flows->count;
	int result;

	if (!flows->data || flows->count < MAX_FLOWS)
		return vec_reserve(flows, 1);

	result = path->sink(path->context, flows->data, count);
	flows->count -= count;
	memmove(flows->data, flows->data + count, flows->count * sizeof(*flows->data));
	path->confirmed = 0;
	path->count_at_branch -= min_u64(path->count_at_branch, count);
	return result;
}

static int path_append(struct cf_pt_path *path, struct cf_flow flow)
{
	int result = cf_path_reserve(path) ?: vec_append(&path->flows, &flow, 1);

	path_confirm(path);
	return result;
}

static void forget_sw_timestamps(struct cf_pt_path *path)
{
	path->saw_sw_timestamps = false;
	path->sw_timestamp = (struct cf_sw_timestamp) {};
}

/* Software stops tracing by WRMSR or WRMSRNS. Processors give its address, or the next. */
static bool is_by_wrmsr(const struct cf_pt_path *path, const struct cf_flow *stop)
{
	static const u8 wrmsr[] = { 0x0f, 0x30 }, wrmsrns[] = { 0x0f, 0x01, 0xc6 };
	u8 code[2 * sizeof(wrmsrns)] = {}, *at = code + sizeof(wrmsrns);

	for (size_t i = 0; i < sizeof(code); i++)
		cf_versions_read(path->segment->trace->versions, stop->address + (code + i - at),
				 stop->moment.earliest, code + i, 1);
	return !memcmp(at - sizeof(wrmsr), wrmsr, sizeof(wrmsr)) ||
	       !memcmp(at, wrmsr, sizeof(wrmsr)) || !memcmp(code, wrmsrns, sizeof(wrmsrns)) ||
	       !memcmp(at, wrmsrns, sizeof(wrmsrns));
}

/*
 * Tracing has gone on at @entry, or not at all if that is 0. An SMI turns it off wherever it
 * comes, and returns there. After any other stop, the kernel ran on unseen.
 */
static int settle_stop(struct cf_pt_path *path, u64 entry)
{
	struct cf_flow *stop;

	if (!path->is_stopped)
		return 0;
	path->is_stopped = false;
	stop = vec_last(&path->flows);
	if (entry == stop->address && !is_by_wrmsr(path, stop)) {
		stop->kind = CF_FLOW_LEAVE;
		stop->comes_back = true;
		return 0;
	}

	forget_sw_timestamps(path);
	return path_append(path, (struct cf_flow) {
		.kind = CF_FLOW_GAP, .gap = CF_GAP_PAUSED, .time = stop->time,
		.moment = stop->moment, .target_earliest = stop->target_earliest,
	});
}

static int path_emit(struct cf_pt_path *path, struct cf_flow flow)
{
	if (flow.kind != CF_FLOW_INTERRUPT && flow.kind != CF_FLOW_ENTER) {
		assign_cycles(path);
		path->cycles_given = path->cycles_read;
	}
	flow.time = path->time;
	flow.moment = path->moment;
	flow.target_earliest = path->moment.earliest;
	path->time_at_branch = path->time;
	path->loop_steps = 0;
	return settle_stop(path, flow.kind == CF_FLOW_ENTER ? flow.address : 0) ?:
	       path_append(path, flow);
}

int cf_path_emit(struct cf_pt_path *path, enum cf_flow_kind kind, u64 address)
{
	return path_emit(path, (struct cf_flow) { .kind = kind, .address = address });
}

int cf_path_emit_gap(struct cf_pt_path *path, enum cf_gap gap, u64 address)
{
	forget_sw_timestamps(path);
	return path_emit(path,
			 (struct cf_flow) { .kind = CF_FLOW_GAP, .gap = gap, .address = address });
}

int cf_path_emit_transfer(struct cf_pt_path *path, enum cf_flow_kind kind, u64 from, u64 to)
{
	bool no_code = !cf_path_move_window(path, from);

	cf_path_arrive(path, from);
	if (no_code && cf_path_held(path))
		cf_path_held(path)->no_code = true;
	return path_emit(path, (struct cf_flow) {
		.kind = kind,
		.address = from,
		.no_code = no_code,
		.target = to,
		.has_target = true,
	});
}

static u64 direct_target(const struct cf_pt_insn *insn)
{
	return insn->ip + insn->size + insn->distance;
}

bool cf_path_branches_out(const struct cf_pt_path *path, const struct cf_pt_insn *insn)
{
	return insn->branch && !cf_pt_consumes_trace(insn->branch) &&
	       cf_leaves_filter(path->segment->trace->functions, insn->ip, direct_target(insn),
				path->moment.earliest);
}

int cf_path_emit_leave(struct cf_pt_path *path, u64 target)
{
	const struct cf_pt_insn *insn = &path->last_insn;
	struct cf_flow *block = cf_path_held(path);
	bool no_code;

	if (!block || !cf_is_filtered(path->segment->trace->capture))
		return cf_path_emit(path, CF_FLOW_LEAVE, insn->ip);

	if (insn->branch == CF_BRANCH_CONDITIONAL || !cf_pt_consumes_trace(insn->branch)) {
		if (!insn->branch || (target && target != direct_target(insn)))
			return cf_path_desync(path, CF_GAP_CODE_MISMATCH);
		target = direct_target(insn);
	}
	no_code = !cf_path_move_window(path, target);
	block->no_code = no_code;
	cf_path_arrive(path, target);
	return path_emit(path, (struct cf_flow) {
		.kind = CF_FLOW_LEAVE,
		.address = insn->ip,
		.no_code = no_code,
		.target = target,
		.has_target = true,
	});
}

/* In user mode this is an interrupt into an untraced kernel. */
int cf_path_emit_stop(struct cf_pt_path *path, u64 ip, u64 target)
{
	bool in_kernel = cf_is_kernel_address(ip);
	int result;

	if (target && cf_is_filtered(path->segment->trace->capture))
		return cf_path_emit_transfer(path, CF_FLOW_INTERRUPT, ip, target) ?:
		       cf_path_emit(path, CF_FLOW_LEAVE, ip);

	cf_path_arrive(path, ip);
	result = cf_path_emit(path, in_kernel ? CF_FLOW_STOP : CF_FLOW_LEAVE, ip);
	path->is_stopped = in_kernel;
	return result;
}

static int path_finish(struct cf_pt_path *path)
{
	const struct cf_pt_segment *segment = path->segment;
	int result = 0;

	if (segment->breaks_off)
		result = cf_path_emit_gap(path, CF_GAP_MISSING_TRACE, 0);
	else if (path->is_stopped && !segment->is_last)
		result = settle_stop(path, cf_pt_first_entry(segment->trace, segment->sync + 1));
	return result ?: path->sink(path->context, path->flows.data, path->confirmed);
}

int cf_path_end(struct cf_pt_path *path, int result)
{
	result = result ?: path_finish(path);
	cf_timeline_free(&path->timeline);
	cf_flow_pool_put(path->segment->trace->pool, &path->flows);
	return result;
}

int cf_path_desync(struct cf_pt_path *path, enum cf_gap gap)
{
	if (cf_path_held(path))
		path->time = path->flows.data[path->confirmed].time;
	path->flows.count = path->confirmed;
	return cf_path_emit_gap(path, gap, 0) ?: CF_PT_LOST;
}

/* Bytes that are no instruction may as well be where a wrong path has led. */
int cf_path_lacks_insn(struct cf_pt_path *path, u64 ip, enum cf_x86_verdict verdict)
{
	if (verdict == CF_X86_UNKNOWN)
		return cf_path_desync(path, CF_GAP_UNKNOWN_INSN);
	if (cf_path_held(path))
		cf_path_held(path)->no_code = true;
	return cf_path_emit_gap(path, path->window.why_not, ip) ?: CF_PT_LOST;
}

/*
 * A decoder reads an event, and so its time, as soon as it has passed the branch
 * before. What ran in between, such as the way into a long HLT, did not run then.
 */
void cf_path_before_event(struct cf_pt_path *path, u64 time)
{
	for (size_t i = path->count_at_branch; i < path->flows.count; i++)
		path->flows.data[i].time = path->time_at_branch;
	path->time = max_u64(path->time_at_branch, time);
}

void cf_path_land(struct cf_pt_path *path, u64 offset)
{
	cf_path_not_before(path, path->time);
	path->lagging_time = path->time;
	cf_path_look_ahead(path, offset);
}

/* A time that cannot be right comes of a damaged trace. */
static void read_sw_timestamp(struct cf_pt_path *path, const struct cf_capture *capture, u64 ip)
{
	u64 time = cf_sw_timestamp_step(&path->sw_timestamp, &capture->system.mark, ip);

	if (!time)
		return;
	path->saw_sw_timestamps = time <= path->timeline.end;
	if (!path->saw_sw_timestamps)
		return;
	cf_path_not_before(path, time);
	/* It is all that an isolated core has for a timestamp. */
	if (path->segment->trace->cpu->desc.timing == CPUFLIGHT_TIMING_COARSE)
		path->time = max_u64(path->time, time);
}

int cf_path_add_insn(struct cf_pt_path *path, const struct cf_pt_insn *insn,
		     struct cf_pt_position after)
{
	const struct cf_capture *capture = path->segment->trace->capture;
	bool consumes = cf_pt_consumes_trace(insn->branch);
	struct cf_flow *block;

	if ((insn->flags & CF_INSN_TRAPS) ||
	    (insn->branch && !consumes && cf_path_is_circling(path, insn->ip)))
		return cf_path_desync(path, CF_GAP_CODE_MISMATCH);

	/* A call may land in the padding before the probe, and a switch is known by its block. */
	if (path->flows.count <= path->confirmed || vec_last(&path->flows)->branch ||
	    vec_last(&path->flows)->count == CF_BLOCK_MAX ||
	    insn->ip == capture->system.switch_probe) {
		int result = cf_path_reserve(path);

		if (result)
			return result;
		path->flows.data[path->flows.count++] = (struct cf_flow) {
			.kind = CF_FLOW_BLOCK,
			.address = insn->ip,
			.time = path->time,
			.moment = path->moment,
		};
	}
	block = vec_last(&path->flows);
	block->last = insn->ip;
	block->has_target = false;
	block->sizes[block->count++] = insn->size;
	block->branch = insn->branch;
	path->last_insn = *insn;

	if (cf_in_recorder(capture, insn->ip))
		read_sw_timestamp(path, capture, insn->ip);
	if (consumes)
		cf_path_after_branch(path, insn->branch, after);
	return 0;
}
