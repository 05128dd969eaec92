/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A position in a trace's flow, which moves either way. Its items are exactly those that
 * cf_trace_decode() gives from the first segment on: blocks, events, synchronisation points
 * and gaps. A gap is an item like any other, so the caller decides whether to step across it.
 */
#ifndef CF_TRACE_CURSOR_H
#define CF_TRACE_CURSOR_H

#include "trace/trace.h"

/* So many, since the window next to the current one may have no more than a single item */
#define CF_CURSOR_WINDOWS	4

/* Some consecutive items of one segment: usually all of them */
struct cf_cursor_window {
	struct cf_flows items;
	u64 end;		/* the place of the item after them, or UINT64_MAX */
};

/**
 * struct cf_cursor - a position in a trace's flow
 * @flow: the item that it stands on, which is valid until it moves; NULL if there is none
 * @window_bits: a window has at most 2 to this power of items. It may be lowered, as far as 1,
 *	before the first seek.
 * @trace: private, like all that follows
 * @windows: those that have been decoded, the most recently used first
 * @segment_ends: for each segment, whether the flow is in a gap at its end, once that is known
 */
struct cf_cursor {
	const struct cf_flow *flow;
	unsigned int window_bits;

	const struct cf_trace *trace;
	struct cf_cursor_window windows[CF_CURSOR_WINDOWS];
	u8 *segment_ends;
};

/**
 * cf_cursor_open() - make a cursor that stands on no item yet
 * @cursor: the cursor, which the caller closes after a failure too
 * @trace: the CPU's trace, which must outlive it
 *
 * Context: moving a cursor decodes. As with a reading, one thread at a time may do that for
 * the traces of one decoding.
 * Return: 0, or -1 for want of memory.
 */
int cf_cursor_open(struct cf_cursor *cursor, const struct cf_trace *trace);

/**
 * cf_cursor_close() - free a cursor's windows
 * @cursor: the cursor
 */
void cf_cursor_close(struct cf_cursor *cursor);

/**
 * cf_cursor_seek() - go to the last item whose place is at most a given one
 * @cursor: the cursor
 * @place: any value. One less than an ending's place gives the last item before that ending.
 *
 * Return: 0; CF_DONE if the trace has no items; or -1 if it cannot be decoded. After -1 from
 * any of these functions, the cursor stands on no item until the next seek.
 */
int cf_cursor_seek(struct cf_cursor *cursor, u64 place);

/**
 * cf_cursor_seek_start() - go to the first item
 * @cursor: the cursor
 *
 * Return: as cf_cursor_seek(). It also fails, as cf_trace_check_start() does, if only the
 * tail of the trace has been read.
 */
int cf_cursor_seek_start(struct cf_cursor *cursor);

/**
 * cf_cursor_seek_end() - go to the last item
 * @cursor: the cursor
 *
 * Return: as cf_cursor_seek().
 */
int cf_cursor_seek_end(struct cf_cursor *cursor);

/**
 * cf_cursor_seek_time() - go to the last item before the flow's time passes a given one
 * @cursor: the cursor
 * @time: in ticks. It is compared with each item's time, which is that of the last timestamp.
 *
 * Return: as cf_cursor_seek(); or as cf_cursor_seek_start(), where it then goes, if even the
 * first item is later. It also fails if the trace has no usable times.
 */
int cf_cursor_seek_time(struct cf_cursor *cursor, u64 time);

/**
 * cf_cursor_next() - step to the next item
 * @cursor: a cursor that stands on an item
 *
 * Return: 0; CF_DONE on the last item, where it stays; or -1 if the trace cannot be decoded.
 */
int cf_cursor_next(struct cf_cursor *cursor);

/**
 * cf_cursor_previous() - step to the item before
 * @cursor: a cursor that stands on an item
 *
 * Return: 0; CF_DONE on the first item, where it stays; or -1 if the trace cannot be decoded,
 * or if the item before lies in a part that has not been read.
 */
int cf_cursor_previous(struct cf_cursor *cursor);

#endif
