// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Makes a segment's flow of its events. Both readings of ETMv4 and ETE end in this.
 *
 * As with Intel PT, flow is held back until the trace confirms it by stating an
 * address that the decoder has also reached: at an exception, on leaving traced
 * code, at the next synchronisation point. If they disagree, what is held
 * becomes a gap. The flow picks up again at the next address that is stated.
 */
#include <string.h>

#include "code/a64.h"
#include "decode/etm/events.h"
#include "guest/filter.h"

/*
 * The sink gets nothing before the end, so that threads do not wait for each other.
 * This many flows are reached only with a sync_period far above the usual.
 */
#define MAX_FLOWS	(512 * KIB)

enum position {
	LOST,		/* and a gap says so, or the segment has only begun */
	AWAITED,	/* the trace is about to state it */
	KNOWN,
};

struct decoder {
	const struct cf_trace *trace;
	cf_flows_sink *sink;
	void *context;

	struct cf_span bytes;
	struct cf_links links;
	struct cf_flows held;
	size_t finished;		/* so many of them will not change, */
	size_t confirmed;		/* and so many are known to have run */
	enum position position;
	u64 next;			/* if KNOWN */
	bool interrupted;		/* an exception, and nothing of its handler yet */
	bool begun;			/* what precedes the first address is not ours */
	bool trace_on;
	unsigned int atoms;		/* for which no range has come */
	struct cf_window window;
	u8 insn[CF_A64_SIZE];		/* one that lies in several windows */

	u64 time;
	struct cf_timeline timeline;
	struct cf_moment moment;	/* of the instruction at hand */
	unsigned int timestamp_wait;	/* packets for which what is held awaits a timestamp */

	bool is_filtered;
	bool is_outside;		/* in none of the modules, until the trace turns on again */
	size_t before_marker;		/* so many of those held came before the last one */
};

static struct cf_flow *last_held(const struct decoder *d)
{
	return d->held.count ? vec_last(&d->held) : NULL;
}

static bool move_window(struct decoder *d, u64 address)
{
	return cf_window_move(&d->window, d->trace->versions, address, d->moment, false);
}

static struct cf_span get_code(void *context, u64 address)
{
	struct decoder *d = context;
	const struct cf_window *window = &d->window;
	bool is_in_window = address >= window->start && address < window->end &&
			    d->moment.latest <= window->next_since;

	if (!is_in_window && !move_window(d, address))
		return (struct cf_span) {};
	if (window->end - address >= CF_A64_SIZE)
		return (struct cf_span) {
			window->code + (address - window->start), window->end - address,
		};

	for (size_t i = 0; i < CF_A64_SIZE; i++) {
		if (!move_window(d, address + i))
			return (struct cf_span) {};
		d->insn[i] = window->code[address + i - window->start];
	}
	return (struct cf_span) { d->insn, CF_A64_SIZE };
}

static inline int path_hold(struct decoder *d, struct cf_flow flow)
{
	if (d->held.count == d->held.capacity && vec_reserve(&d->held, 1))
		return -1;
	flow.time = d->time;
	flow.moment = d->moment;
	// NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a vector with room has an array
	d->held.data[d->held.count++] = flow;
	return 0;
}

/* The last stays, to be told where it led. */
static int path_confirm(struct decoder *d)
{
	int result = 0;

	if (!d->held.count)
		return 0;
	if (d->held.count >= MAX_FLOWS) {
		result = d->sink(d->context, d->held.data, d->held.count - 1);
		d->held.data[0] = *vec_last(&d->held);
		d->held.count = 1;
		d->before_marker = 1;
	}
	d->finished = d->held.count - 1;
	d->confirmed = d->held.count;
	d->timestamp_wait = 0;
	return result;
}

static int path_emit(struct decoder *d, struct cf_flow flow)
{
	return path_hold(d, flow) ?: path_confirm(d);
}

/*
 * An exception or an entry asks for a timestamp, which follows it. Under a filter, the next one
 * may as well be from long after.
 */
static int emit_landing(struct decoder *d, struct cf_flow flow)
{
	int result = path_emit(d, flow);

	d->timestamp_wait = d->is_filtered ? 0 : CF_ETM_TIME_LAG;
	return result;
}

static void drop_interrupt_without_target(struct decoder *d)
{
	const struct cf_flow *last = last_held(d);

	if (last && last->kind == CF_FLOW_INTERRUPT && !last->has_target)
		d->held.count--;
}

static int emit_gap(struct decoder *d, enum cf_gap gap, u64 address)
{
	drop_interrupt_without_target(d);
	d->position = LOST;
	d->interrupted = false;
	return path_emit(d,
			 (struct cf_flow) { .kind = CF_FLOW_GAP, .gap = gap, .address = address });
}

/* What has not been confirmed may never have run. */
static int path_desync(struct decoder *d, enum cf_gap gap)
{
	u64 time = d->time;
	int result;

	if (d->held.count > d->confirmed)
		d->time = d->held.data[d->confirmed].time;
	d->held.count = d->confirmed;
	result = emit_gap(d, gap, 0);
	d->time = time;
	return result;
}

static inline void arrive_at(struct decoder *d, u64 address)
{
	struct cf_flow *last = last_held(d);

	if (d->position != LOST && last && last->kind != CF_FLOW_ENTER) {
		last->target = address;
		last->target_earliest = d->moment.earliest;
		last->has_target = true;
	}
	d->position = KNOWN;
	d->next = address;
}

/* It is the time of the last waypoint, so what that leads to is no earlier. */
static void on_time(struct decoder *d, u64 time)
{
	/* It tells the timeslice of all that has run since the marker. */
	for (size_t i = d->before_marker; d->is_filtered && !d->time && i < d->held.count; i++)
		d->held.data[i].time = time;
	d->time = max_u64(d->time, time);
	d->moment.earliest = max_u64(d->moment.earliest, time);
	for (size_t i = d->finished; d->timestamp_wait && i < d->held.count; i++)
		d->held.data[i].time = d->time;
	d->timestamp_wait = 0;
	if (d->position == KNOWN)
		arrive_at(d, d->next);
}

static void arrive_at_no_code(struct decoder *d)
{
	struct cf_flow *last = last_held(d);

	if (last && last->kind == CF_FLOW_BLOCK)
		last->no_code = true;
}

static int emit_no_code(struct decoder *d, u64 address)
{
	arrive_at_no_code(d);
	return emit_gap(d, d->window.why_not, address);
}

/* The trace has turned off after an exception: its handler is firmware's, or the kernel's. */
static int leave_by_exception(struct decoder *d)
{
	struct cf_flow *last = last_held(d);
	struct cf_flow leave = { .kind = CF_FLOW_LEAVE, .address = last->last, .comes_back = true };

	if (last->kind == CF_FLOW_INTERRUPT) {
		leave.address = last->address;
		d->held.count--;
	}
	return path_emit(d, leave);
}

/* The trace has turned off, and the last that is held is a block or an interrupt. */
static int leave_filter(struct decoder *d, bool is_end)
{
	struct cf_flow *last = last_held(d);
	struct cf_flow leave = { .kind = CF_FLOW_LEAVE, .address = last->last };
	struct cf_moment moment = last->moment;
	u64 time = last->time;
	int result;

	if (d->interrupted && (d->position != KNOWN || !cf_is_kernel_address(d->next)))
		return leave_by_exception(d);

	if (d->interrupted) {
		leave.address = last->kind == CF_FLOW_INTERRUPT ? last->address : last->last;
	} else if (d->position == KNOWN && last->branch &&
		   cf_leaves_filter(d->trace->functions, last->last, d->next, moment.earliest)) {
		leave.target = d->next;
		leave.target_earliest = last->target_earliest;
		leave.has_target = true;
		leave.no_code = !move_window(d, d->next);
		last->no_code = leave.no_code;
	} else {
		return is_end ? 0 : emit_gap(d, CF_GAP_MISSING_TRACE, 0);
	}

	/* Timestamps may have come since, while the trace was off. */
	result = path_emit(d, leave);
	if (!result) {
		last_held(d)->time = time;
		last_held(d)->moment.earliest = moment.earliest;
	}
	return result;
}

/*
 * Accounts for the trace's turning off, as it does at its end or before it
 * turns on again. An imported trace may do that anywhere, by address filters.
 */
static int turn_off(struct decoder *d, bool is_end)
{
	const struct cf_flow *last = last_held(d);
	bool is_imported = !d->trace->capture->system.recorder_text_size;
	bool has_code = d->position == KNOWN &&
			move_window(d, d->next);
	bool was_running = d->position != LOST && last && last->kind != CF_FLOW_ENTER;
	bool is_block = was_running && last->kind == CF_FLOW_BLOCK;
	int result = 0;

	if (was_running && d->is_filtered && (is_block || d->interrupted)) {
		result = leave_filter(d, is_end);
	} else if (was_running && d->interrupted && !has_code) {
		result = leave_by_exception(d);
	} else if (is_block && ((last->branch == CF_BRANCH_SYSTEM_RETURN && !has_code) ||
				(is_imported && !is_end))) {
		result = path_emit(d, (struct cf_flow) {
			.kind = CF_FLOW_LEAVE, .address = last->last,
		});
	} else if (is_block && cf_in_recorder(d->trace->capture, last->last)) {
		result = path_emit(d, (struct cf_flow) {
			.kind = CF_FLOW_STOP,
			.address = d->position == KNOWN ? d->next : cf_block_end(last),
		});
		if (!result && !is_end)
			result = emit_gap(d, CF_GAP_PAUSED, 0);
	} else if (d->position != LOST && last && !is_end) {
		result = emit_gap(d, CF_GAP_MISSING_TRACE, 0);
	}
	d->position = LOST;
	d->interrupted = false;
	return result;
}

/* If it is the recorder that turns the trace on, then something ran while it was off. */
static int before_turning_on(struct decoder *d, u64 address)
{
	int result = turn_off(d, false);

	if (!result && d->held.count && last_held(d)->kind != CF_FLOW_GAP && !d->is_filtered &&
	    cf_in_recorder(d->trace->capture, address))
		result = emit_gap(d, CF_GAP_MISSING_TRACE, 0);
	return result;
}

/* The recorder's marker may follow a context switch, so the last timestamp no longer holds. */
static int on_marker(struct decoder *d)
{
	int result = turn_off(d, false);

	d->trace_on = false;
	d->is_outside = true;
	d->before_marker = d->held.count;
	d->time = 0;
	return result;
}

static int on_address(struct decoder *d, u64 address)
{
	int result = 0;

	if (d->is_outside && !d->trace_on)
		return 0;
	if (d->is_filtered && (d->trace_on || d->position == LOST) &&
	    cf_in_recorder(d->trace->capture, address))
		return on_marker(d);
	d->is_outside = false;

	if (address == CF_GUEST_ADDRESS) {
		d->trace_on = false;
		return emit_gap(d, CF_GAP_GUEST, 0);
	}

	if (d->trace_on) {
		d->trace_on = false;
		result = before_turning_on(d, address) ?:
			 emit_landing(d, (struct cf_flow) {
				.kind = CF_FLOW_ENTER, .address = address,
			 });
	} else if (d->position == KNOWN && d->next != address) {
		result = path_desync(d, CF_GAP_CODE_MISMATCH);
	}
	arrive_at(d, address);
	return result;
}

static int add_insns(struct decoder *d, u32 count)
{
	for (u32 part; (part = min_u64(count, CF_BLOCK_MAX)); count -= part) {
		int result = d->held.count < MAX_FLOWS ? 0 : path_confirm(d);

		arrive_at(d, d->next);
		result = result ?: path_hold(d, (struct cf_flow) {
			.kind = CF_FLOW_BLOCK,
			.address = d->next,
			.last = d->next + (u64)(part - 1) * CF_A64_SIZE,
			.count = part,
			.sizes = { [0 ... CF_BLOCK_MAX - 1] = CF_A64_SIZE },
		});
		if (result)
			return result;
		d->next += (u64)part * CF_A64_SIZE;
	}
	return 0;
}

static void follow_branch(struct decoder *d, enum cf_branch branch, s64 words, bool taken)
{
	struct cf_flow *block = last_held(d);

	block->branch = branch;
	if (branch == CF_BRANCH_NONE || !taken)
		arrive_at(d, d->next);
	else if (cf_a64_is_direct(branch))
		arrive_at(d, block->last + words * CF_A64_SIZE);
	else
		d->position = AWAITED;
}

static bool read_insn(struct decoder *d, u64 address, u32 *insn)
{
	struct cf_span code = get_code(d, address);

	if (code.size)
		memcpy(insn, code.data, sizeof(*insn));
	return code.size;
}

/* The reader may have seen another version: OpenCSD caches code, with no way to flush that. */
static int range_does_not_fit(struct decoder *d)
{
	u32 insn;

	if (!read_insn(d, d->next, &insn)) {
		arrive_at(d, d->next);
		return emit_no_code(d, d->next);
	}
	if (cf_a64_is_unknown(insn))
		return path_desync(d, CF_GAP_UNKNOWN_INSN);
	if (!cf_has_changed(d->trace->versions, d->next))
		return path_desync(d, CF_GAP_CODE_MISMATCH);
	arrive_at(d, d->next);
	arrive_at_no_code(d);
	return emit_gap(d, CF_GAP_CODE_CHANGING, d->next);
}

/* How many of the range's instructions can have run as it says */
static u32 check_range(struct decoder *d, const struct cf_etm_event *range, u32 *insn)
{
	s64 words;

	for (u32 i = 0; i < range->count; i++) {
		bool has_atom = range->kind == CF_ETM_RANGE && i + 1 == range->count;

		/* Every branch has an atom. A NOP has none. */
		if (!read_insn(d, range->address + (u64)i * CF_A64_SIZE, insn) ||
		    cf_a64_traps(*insn) || cf_a64_is_unknown(*insn) ||
		    (has_atom ? *insn == CF_A64_NOP : cf_a64_branch(*insn, &words)))
			return i;
	}
	return range->count;
}

static int on_range(struct decoder *d, const struct cf_etm_event *range)
{
	u32 insn = range->last_insn, count;
	enum cf_branch branch;
	s64 words = 0;
	int result;

	if (d->position == LOST || !range->count)
		return 0;
	if (d->position != KNOWN || d->next != range->address || d->trace_on)
		return path_desync(d, CF_GAP_CODE_MISMATCH);

	d->interrupted = false;
	count = range->is_checked ? range->count : check_range(d, range, &insn);
	result = add_insns(d, count);
	if (result || count < range->count)
		return result ?: range_does_not_fit(d);

	/* Some units say of a jump to the next instruction that it is not taken. */
	branch = cf_a64_branch(insn, &words);
	if (!range->taken && branch != CF_BRANCH_CONDITIONAL &&
	    !(branch == CF_BRANCH_JUMP && words == 1))
		return path_desync(d, CF_GAP_CODE_MISMATCH);
	follow_branch(d, branch, words, range->taken);
	return 0;
}

static int on_no_code(struct decoder *d, u64 address)
{
	u32 insn;

	if (d->position == LOST)
		return 0;
	if (d->position != KNOWN || d->next != address || read_insn(d, address, &insn))
		return path_desync(d, CF_GAP_CODE_MISMATCH);
	return emit_no_code(d, address);
}

/* An exception is traced if the instruction before it was, even if that has left the filter. */
static bool has_just_left(const struct decoder *d, u64 address, bool no_code)
{
	const struct cf_flow *last = last_held(d);

	return d->position != LOST && !d->trace_on && last && last->kind == CF_FLOW_BLOCK &&
	       last->branch && (d->position == AWAITED || d->next == address) &&
	       cf_leaves_filter(d->trace->functions, last->last, address, last->moment.earliest) &&
	       (no_code || cf_function_at(d->trace->functions, address, last->moment.earliest));
}

static int on_exception(struct decoder *d, enum cf_exception type, u64 from)
{
	bool no_code = !move_window(d, from);
	struct cf_flow *last;
	int result = 0;

	if (has_just_left(d, from, no_code)) {
		arrive_at(d, from);
		d->is_outside = true;
		return turn_off(d, false);
	}

	if (d->trace_on)
		result = on_address(d, from);
	else if (d->position == KNOWN && d->next != from)
		result = path_desync(d, CF_GAP_CODE_MISMATCH);
	if (result || d->is_outside)
		return result;

	arrive_at(d, from);
	last = last_held(d);
	if (type == CF_EXCEPTION_CALL && last && last->kind == CF_FLOW_BLOCK && !last->branch) {
		last->branch = CF_BRANCH_SYSTEM_CALL;
		last->has_target = false;
		result = path_confirm(d);
	} else {
		if (no_code)
			arrive_at_no_code(d);
		result = emit_landing(d, (struct cf_flow) {
			.kind = CF_FLOW_INTERRUPT,
			.exception = type < CF_NR_EXCEPTIONS ? type : CF_EXCEPTION_UNKNOWN,
			.address = from,
			.no_code = no_code,
		});
	}
	d->position = AWAITED;
	d->interrupted = true;
	return result;
}

static int on_gap(struct decoder *d, enum cf_gap gap)
{
	if (d->position == LOST)
		return 0;
	if (gap == CF_GAP_CODE_MISMATCH)
		return path_desync(d, gap);
	return emit_gap(d, gap, d->position == KNOWN ? d->next : 0);
}

static int hold_block(void *context, const struct cf_flow *block)
{
	struct decoder *d = context;

	return vec_append(&d->held, block, 1);
}

/* The last superblock is held as blocks, since what follows may have more to say of its last. */
static int hold_chain(struct decoder *d, struct cf_flow *chain)
{
	const struct cf_superblock *last = chain->links[chain->nr_links - 1];
	struct cf_flow rest = *chain;

	rest.nr_links--;
	rest.nr_blocks -= last->nr_blocks;
	rest.target = last->address;
	if (rest.nr_links && hold_block(d, &rest))
		return -1;
	return cf_links_expand(chain, rest.nr_links, chain->nr_links, 0, false, hold_block, d);
}

/* It takes superblocks for as long as their packets would have nothing to do but to move on. */
static int on_burst(struct decoder *d, struct cf_etm_position *position)
{
	struct cf_flow chain;

	if (d->position != KNOWN || d->next != position->next || d->trace_on || d->is_outside ||
	    d->timestamp_wait || d->moment.earliest < d->trace->versions->floor ||
	    d->held.count >= MAX_FLOWS ||
	    !cf_etm_follow_burst(d->trace->state, d->bytes, cf_timeline_holds_until(&d->timeline),
				 position, &d->links, &chain))
		return 0;

	arrive_at(d, d->next);
	d->next = position->next;
	d->interrupted = false;
	chain.time = d->time;
	chain.moment = d->moment;
	chain.target = d->next;
	chain.target_earliest = d->moment.earliest;
	chain.has_target = true;
	return hold_chain(d, &chain);
}

/* The decoder took a branch for an indirect one, and then passed over atoms. */
static int check_atoms(struct decoder *d)
{
	bool unused = d->atoms;

	d->atoms = 0;
	return unused && d->position != LOST ? path_desync(d, CF_GAP_CODE_MISMATCH) : 0;
}

static int on_event(void *context, const struct cf_etm_event *event)
{
	struct decoder *d = context;
	int result = event->kind < CF_ETM_RANGE ? check_atoms(d) : 0;

	if (result)
		return result;

	if (event->kind < CF_ETM_RANGE)
		d->moment.latest = max_u64(cf_timeline_deadline(&d->timeline, event->start),
					   d->moment.earliest + 1);

	switch (event->kind) {
	case CF_ETM_ADDRESS:
		d->begun = true;
		return on_address(d, event->address);
	case CF_ETM_ATOMS:
		d->atoms = event->count;
		d->timestamp_wait -= d->timestamp_wait > 0;
		return 0;
	case CF_ETM_TIME:
		if (!d->trace->foreign_clock)
			on_time(d, event->time);
		return 0;
	case CF_ETM_CYCLES:
		if (d->held.count)
			last_held(d)->cycles += event->count;
		return 0;
	case CF_ETM_TRACE_ON:
		d->trace_on = true;
		return 0;
	case CF_ETM_EXCEPTION:
		return d->begun ? on_exception(d, event->count, event->address) : 0;
	case CF_ETM_BURST:
		return on_burst(d, event->position);
	case CF_ETM_END:
		if (event->gap == CF_GAP_BAD_PACKET)
			return path_desync(d, event->gap);
		return emit_gap(d, event->gap, 0);
	case CF_ETM_RANGE:
		d->atoms -= d->atoms > 0;
		return on_range(d, event);
	case CF_ETM_PRELUDE:
		return on_range(d, event);
	case CF_ETM_NO_CODE:
		return on_no_code(d, event->address);
	default:
		return on_gap(d, event->gap);
	}
}

/* Only the next segment can say whether this one's flow goes on, and where. */
static int follow_segment(struct decoder *d, size_t sync, cf_etm_reader *read)
{
	const struct cf_trace *trace = d->trace;
	struct cf_span bytes = cf_etm_segment(trace, sync);
	bool has_hole = bytes.size < cf_trace_segment(trace, sync).size;
	bool leads_on = cf_trace_leads_on(trace, sync);
	struct cf_etm_header next = {};
	int result;

	if (leads_on)
		next = cf_etm_read_header(trace, sync + 1);
	if (!has_hole)
		bytes.size += next.lead_in;

	d->bytes = bytes;
	result = cf_links_init(&d->links, bytes.size) ?:
		 read(trace, bytes, on_event, get_code, d) ?: check_atoms(d);
	if (result || trace->syncs.data[sync].torn)
		return result;

	if (leads_on && has_hole)
		return emit_gap(d, CF_GAP_MISSING_TRACE, 0);
	if (!leads_on || (sync + 2 == trace->syncs.count && !next.waypoints &&
			  cf_trace_segment(trace, sync + 1).size <= CF_ETM_HEADER_SIZE))
		return turn_off(d, true);
	if (d->trace_on || next.trace_on || !next.waypoints)
		return before_turning_on(d, next.address);
	return on_address(d, next.address);
}

int cf_etm_follow(const struct cf_trace *trace, size_t sync, cf_etm_reader *read,
		  cf_flows_sink *sink, void *context)
{
	const struct cf_sync *at = &trace->syncs.data[sync];
	struct decoder d = {
		trace, sink, context,
		.held = cf_flow_pool_get(trace->pool),
		.time = at->time,
		.moment = { sync ? at[-1].moment.earliest : at->time, UINT64_MAX },
		.is_filtered = cf_is_filtered(trace->capture),
	};
	int result = cf_etm_timeline_read(&d.timeline, trace, sync) ?:
		     follow_segment(&d, sync, read);

	drop_interrupt_without_target(&d);
	result = result ?: sink(context, d.held.data, d.held.count);

	free(d.links.data);
	cf_timeline_free(&d.timeline);
	cf_flow_pool_put(trace->pool, &d.held);
	return result;
}
