/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Makes a segment's flow, with its times, of the instructions and events that
 * a decoder finds. Both decoders of Intel PT end in this.
 */
#ifndef CF_DECODE_PT_PATH_H
#define CF_DECODE_PT_PATH_H

#include "decode/pt/insn.h"
#include "decode/pt/packets.h"
#include "decode/pt/sw-timestamp.h"
#include "decode/pt/timeline.h"
#include "flow/superblock.h"

/* What a step can end with, besides 0, CF_DONE and -1: a gap, with no address to go on at */
#define CF_PT_LOST	2

/*
 * In conditional branches. A decoder reads a timestamp while it has a long TNT of 47
 * still to follow, and the timestamp may have overtaken the next, with any
 * number of deferred TIPs.
 */
#define CF_TIMESTAMP_LAG	(2 * 47 + 1)

struct cf_pt_segment {
	const struct cf_trace *trace;
	size_t sync;
	struct cf_span bytes;		/* its whole packets, up to any hole */
	bool breaks_off;		/* at a hole, or in a packet */
	bool is_last;			/* no segment goes on from this one */
	struct cf_pt_header next;	/* where it must lead */
};

/* How far a decoder has read. It stands at the next packet of flow, and has taken any event. */
struct cf_pt_position {
	u64 offset;
	u64 time;			/* at the last packet that it took; 0 if there is none */
};

struct cf_pt_path {
	const struct cf_pt_segment *segment;
	cf_flows_sink *sink;
	void *context;
	struct cf_flows flows;
	size_t confirmed;		/* the rest of them are held */
	struct cf_pt_insn last_insn;	/* of those that were added one by one */
	bool is_stopped;		/* by the last flow; what follows will tell who did it */

	u64 time;
	u64 time_at_branch;		/* at the last branch to consume trace, */
	size_t count_at_branch;		/* and how many flows there were then */
	u64 lagging_time;
	unsigned int lag;
	struct cf_timeline timeline;
	struct cf_moment moment;	/* of the instruction at hand */
	u64 looked_from;		/* the offset at which moment.latest was found, */
	u64 looked_over;		/* and for how many bytes more it and the cycles hold */
	u64 cycles_read, cycles_given;

	struct cf_sw_timestamp sw_timestamp;
	bool saw_sw_timestamps;		/* all that the CPU has written, up to moment.earliest */

	struct cf_window window;

	/* Brent's cycle detection, over branches that consume no trace */
	u64 loop_mark, loop_steps;
};

/* The timeline is left to the caller to read. */
void cf_path_begin(struct cf_pt_path *path, const struct cf_pt_segment *segment,
		   cf_flows_sink *sink, void *context);

/* Unless the decoder's @result is not 0, the sink gets the rest. Frees the path in any case. */
int cf_path_end(struct cf_pt_path *path, int result);

/* The code of the instruction at hand. If it is cut, path->window says why. */
bool cf_path_move_window(struct cf_pt_path *path, u64 ip);
enum cf_x86_verdict cf_path_read_insn(struct cf_pt_path *path, u64 ip, enum cf_x86_mode mode,
				      struct cf_pt_insn *insn, u8 bytes[CF_X86_MAX_SIZE]);

/* Each returns as a sink does. */
int cf_path_add_insn(struct cf_pt_path *path, const struct cf_pt_insn *insn,
		     struct cf_pt_position after);
int cf_path_emit(struct cf_pt_path *path, enum cf_flow_kind kind, u64 address);
int cf_path_emit_gap(struct cf_pt_path *path, enum cf_gap gap, u64 address);
int cf_path_emit_transfer(struct cf_pt_path *path, enum cf_flow_kind kind, u64 from, u64 to);
int cf_path_grow(struct cf_pt_path *path);

/* Tracing is turned off by the last instruction, or at @ip. @target is 0 if it is not stated. */
int cf_path_emit_leave(struct cf_pt_path *path, u64 target);
int cf_path_emit_stop(struct cf_pt_path *path, u64 ip, u64 target);

/* Whether it is a direct branch out of a filter, whose target goes unstated under SKL014 */
bool cf_path_branches_out(const struct cf_pt_path *path, const struct cf_pt_insn *insn);

/* For one more flow */
static inline int cf_path_reserve(struct cf_pt_path *path)
{
	return path->flows.count < path->flows.capacity ? 0 : cf_path_grow(path);
}

/* The trace has stated the address that the decoder has come to. */
void cf_path_confirm_at(struct cf_pt_path *path, u64 ip);

/*
 * These return CF_PT_LOST unless the sink has had enough. The first drops what is held for
 * a gap. The second is for an instruction that cf_path_read_insn() has not given.
 */
int cf_path_desync(struct cf_pt_path *path, enum cf_gap gap);
int cf_path_lacks_insn(struct cf_pt_path *path, u64 ip, enum cf_x86_verdict verdict);

/* Before each event is handled. Only one that is part of the flow has a @time. */
void cf_path_before_event(struct cf_pt_path *path, u64 time);

/* The trace has stated where the CPU is, and the decoder has gone on to @offset. */
void cf_path_land(struct cf_pt_path *path, u64 offset);

/* The last block, unless it has been confirmed */
static inline struct cf_flow *cf_path_held(const struct cf_pt_path *path)
{
	return path->flows.count > path->confirmed ? vec_last(&path->flows) : NULL;
}

/* The CPU is about to execute @ip, so that is where the last block led. */
static inline void cf_path_arrive(struct cf_pt_path *path, u64 ip)
{
	struct cf_flow *block = cf_path_held(path);

	if (block) {
		block->target = ip;
		block->target_earliest = path->moment.earliest;
		block->has_target = true;
	}
}

static inline void cf_path_not_before(struct cf_pt_path *path, u64 time)
{
	path->moment.earliest = max_u64(path->moment.earliest, time);
	path->moment.latest = max_u64(path->moment.latest, path->moment.earliest + 1);
}

void cf_path_read_timeline(struct cf_pt_path *path, u64 offset);

static inline bool cf_path_has_looked_at(const struct cf_pt_path *path, u64 offset)
{
	return offset - path->looked_from <= path->looked_over;
}

/* The decoder has moved on to @offset. */
static inline void cf_path_look_ahead(struct cf_pt_path *path, u64 offset)
{
	if (!cf_path_has_looked_at(path, offset))
		cf_path_read_timeline(path, offset);
}

/* For one that has consumed trace */
static inline void cf_path_after_branch(struct cf_pt_path *path, enum cf_branch branch,
					struct cf_pt_position after)
{
	path->time_at_branch = path->time;
	path->count_at_branch = path->flows.count;
	path->time = max_u64(path->time, after.time);
	if (branch == CF_BRANCH_CONDITIONAL && ++path->lag == CF_TIMESTAMP_LAG) {
		cf_path_not_before(path, path->lagging_time);
		path->lagging_time = path->time;
		path->lag = 0;
	}
	path->loop_steps = 0;
	cf_path_look_ahead(path, after.offset);
}

/* So many conditional branches can pass, at the same time, before the moment changes. */
static inline u64 cf_path_calm_branches(const struct cf_pt_path *path)
{
	if (path->lagging_time == path->time && path->time <= path->moment.earliest)
		return UINT64_MAX;
	return CF_TIMESTAMP_LAG - 1 - path->lag;
}

/* For branches that have changed no time, of which no more were conditional than that */
static inline void cf_path_after_calm(struct cf_pt_path *path, u64 conditionals)
{
	path->time_at_branch = path->time;
	path->count_at_branch = path->flows.count;
	path->lag = (path->lag + conditionals) % CF_TIMESTAMP_LAG;
	path->loop_steps = 0;
}

/* The last flow is a chain, whose last branch has been followed. */
static inline void cf_path_join_chains(struct cf_pt_path *path)
{
	struct cf_flow *last = vec_last(&path->flows);

	if (path->flows.count > path->confirmed + 1 && cf_chain_join(last - 1, last))
		path->count_at_branch = --path->flows.count;
}

/* For a branch that has not consumed trace. A loop of those has no way out. */
static inline bool cf_path_is_circling(struct cf_pt_path *path, u64 ip)
{
	if (path->loop_steps && ip == path->loop_mark)
		return true;

	path->loop_steps++;
	if (!(path->loop_steps & (path->loop_steps - 1)))
		path->loop_mark = ip;
	return false;
}

/* The decoders: ours, and the reference. They return as the sink does. */
int cf_pt_follow_graph(const struct cf_pt_segment *segment, cf_flows_sink *sink, void *context);
int cf_pt_follow_libipt(const struct cf_pt_segment *segment, cf_flows_sink *sink, void *context);

#endif
