/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One CPU's trace, ready to decode from any of its synchronisation points. */
#ifndef CF_TRACE_TRACE_H
#define CF_TRACE_TRACE_H

#include "packet/packet.h"
#include "trace/decoding.h"

/*
 * A segment is the trace from one of these up to the next. One may have no time: after an
 * overflow, in a guest, or on Arm just before a context switch. So @moment is what is in order.
 */
struct cf_sync {
	u64 offset;
	u64 time;
	struct cf_moment moment;	/* its time, or else those of the nearest that have one */
	bool torn;			/* it is cut off before a wrap point */
};

struct cf_trace {
	struct cf_decoding *decoding;
	const struct cf_capture *capture;
	const struct cf_versions *versions;
	const struct cf_functions *functions;
	bool is_fast;
	struct cf_flow_pool *pool;
	const struct cf_cpu *cpu;
	const struct cf_stream *stream;
	const struct cf_protocol *protocol;
	void *state;			/* the protocol's own */
	struct cf_span bytes;		/* this CPU's, oldest first */
	struct cf_bytes without_guests;	/* holds them if guests were among them, */
	struct cf_bytes reordered;	/* and this if the ring was never stopped */
	DECLARE_VEC(syncs, struct cf_sync);
	u64 start_time;			/* the first time of those, or of the oldest left unread */
	bool foreign_clock;		/* its timestamps are not the sideband's, and are ignored */
};

/**
 * cf_trace_open() - find a CPU's bytes and their synchronisation points
 * @trace: the caller closes it after a failure too
 * @decoding: the decoding
 * @cpu: the CPU
 *
 * Context: Any thread.
 * Return: 0, or -1 if its protocol or settings cannot be decoded, too little has been read, or
 * memory is lacking.
 */
int cf_trace_open(struct cf_trace *trace, struct cf_decoding *decoding, const struct cf_cpu *cpu);

/**
 * cf_trace_open_onset() - do the same for a CPU's part of the onset of its stream
 * @trace: the caller closes it after a failure too
 * @ring: the CPU's own trace, which has an onset and whose clock is the kernel's
 * @cpu: the CPU as it was at the onset
 *
 * Return: as cf_trace_open().
 */
int cf_trace_open_onset(struct cf_trace *trace, const struct cf_trace *ring,
			const struct cf_cpu *cpu);

/**
 * cf_trace_open_sequel() - do the same for a CPU's trace from after the recording
 * @trace: the caller closes it after a failure too
 * @decoding: the recording's
 * @sequel: from the dump's read_sequel(). It must outlive the decoding.
 * @cpu: one of its CPUs
 *
 * Return: as cf_trace_open().
 */
int cf_trace_open_sequel(struct cf_trace *trace, struct cf_decoding *decoding,
			 const struct cf_capture *sequel, const struct cf_cpu *cpu);

/**
 * cf_trace_close() - free what opening has allocated
 * @trace: the CPU's trace
 */
void cf_trace_close(struct cf_trace *trace);

/**
 * cf_guess_start_time() - find a trace's start_time from its oldest bytes alone
 * @decoding: the decoding
 * @cpu: the CPU
 *
 * Return: the time, or 0 if it takes more to tell.
 */
u64 cf_guess_start_time(struct cf_decoding *decoding, const struct cf_cpu *cpu);

/**
 * cf_trace_check_start() - check that a history which is meant to be whole can be
 * @trace: the CPU's trace
 * @sync: the segment where it starts
 *
 * Return: 0; or -1, with the decoding's needs_more set, if that is the first of a tail-only trace.
 */
int cf_trace_check_start(const struct cf_trace *trace, size_t sync);

/**
 * cf_trace_segment() - find a segment's bytes
 * @trace: the CPU's trace
 * @sync: the segment's number
 *
 * Return: those from its synchronisation point to the next.
 */
struct cf_span cf_trace_segment(const struct cf_trace *trace, size_t sync);

static inline bool cf_was_stopped(const struct cf_trace *trace)
{
	return trace->stream->desc.state == CPUFLIGHT_STREAM_STOPPED;
}

/* Whether the time is known at which firmware took the CPU. An imported trace is believed. */
static inline bool cf_times_detours(const struct cf_trace *trace)
{
	return cf_times_entries(trace->capture, trace->cpu) || cf_is_imported(trace->capture);
}

/* Whether the trace goes straight on from this segment to another */
static inline bool cf_trace_leads_on(const struct cf_trace *trace, size_t sync)
{
	return sync + 1 < trace->syncs.count && !trace->syncs.data[sync].torn;
}

/* A time by which the segment had ended, give or take the slack; UINT64_MAX if none is known */
static inline u64 cf_segment_deadline(const struct cf_trace *trace, size_t sync)
{
	return sync + 1 < trace->syncs.count ? trace->syncs.data[sync + 1].moment.latest :
	       UINT64_MAX;
}

/* The last segment that is known to have begun by that time, or else the first */
static inline size_t cf_segment_at(const struct cf_trace *trace, u64 time)
{
	return (vec_rank(&trace->syncs, moment.latest, time) ?: 1) - 1;
}

/* The protocol's sync_slack_ns, in ticks */
static inline u64 cf_trace_slack(const struct cf_trace *trace)
{
	return trace->capture->system.clock_hz / 1000 * trace->protocol->sync_slack_ns / 1000000;
}

/* The synchronisation points of trace->bytes as they lie, with their times */
int cf_trace_find_syncs(struct cf_trace *trace);

/**
 * cf_trace_add_sync() - add the next synchronisation point, for a protocol's find_syncs()
 * @trace: the CPU's trace
 * @offset: in the trace's bytes
 *
 * Return: 0, or -1 if memory is lacking or the protocol's read_time() fails.
 */
int cf_trace_add_sync(struct cf_trace *trace, u64 offset);

/* reorder.c: finds the synchronisation points of a ring that was never stopped, and its order */
int cf_trace_reorder(struct cf_trace *trace);

/**
 * cf_trace_tail() - choose a segment some way back
 * @trace: the CPU's trace
 * @end: an offset in the trace
 * @bytes: how far back, at least
 *
 * Return: the last segment that begins so early, or else the first.
 */
size_t cf_trace_tail(const struct cf_trace *trace, u64 end, u64 bytes);

#endif
