// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>

#include "listing/recursion.h"
#include "listing/tail.h"

#define FIRST_TAIL	(16 * KIB)

/* A tail that reads little stops widening here, which any tail-only trace has room for. */
#define LITTLE_TAIL	(256 * KIB)

/*
 * Folding starts afresh at a switch. The first that we meet may come before we have seen
 * the scheduler's frame; from the second on, nothing depends on where we began.
 */
#define SWITCHES_BACK	2

static int drop_first(struct cf_tail *tail)
{
	const struct cf_line *line = &tail->lines.data[tail->first++];

	tail->last_dropped = max_u64(tail->last_dropped, line->time);
	if (line->kind == CF_LINE_THREAD) {
		tail->thread = *line;
		tail->has_thread = true;
		tail->switches += line->time != 0;
		tail->enclosing.count = 0;
		tail->skipped = false;
		return 0;
	}

	tail->is_full = true;
	tail->has_start |= !line->depth && line->kind != CF_LINE_OUTER;
	tail->skipped |= (size_t)line->depth < tail->enclosing.count;
	tail->enclosing.count = min_u64(tail->enclosing.count, line->depth);
	return vec_append(&tail->enclosing, line, 1);
}

int cf_tail_add(void *context, const struct cf_line *line)
{
	struct cf_tail *tail = context;
	size_t keep = line->time && line->time < tail->since ? 0 : tail->limit;

	if (vec_append(&tail->lines, line, 1))
		return -1;
	while (tail->lines.count - tail->first > keep) {
		if (drop_first(tail))
			return -1;
	}

	if (tail->first > tail->lines.count / 2) {
		tail->lines.count -= tail->first;
		memmove(tail->lines.data, tail->lines.data + tail->first,
			tail->lines.count * sizeof(*line));
		tail->first = 0;
	}
	return 0;
}

/* The last segment that has enough switches after it, or else the first */
static size_t sync_before_switches(const struct cf_trace *trace)
{
	const struct cf_cpu *cpu = trace->cpu;
	size_t sync = 0;

	if (cpu->switches.count >= SWITCHES_BACK)
		sync = cf_segment_at(trace, cpu->switches.data[cpu->switches.count -
							       SWITCHES_BACK].time);
	return sync - !!sync;
}

/* The steps are the same wherever it began, so that one of them is LITTLE_TAIL. */
static u64 widened(u64 bytes)
{
	u64 wider = FIRST_TAIL;

	while (wider <= bytes)
		wider *= 4;
	return wider;
}

int cf_tail_list(struct cf_tail *tail, const struct cf_trace *trace, struct cf_listing listing)
{
	const struct cf_tail empty = *tail;
	const u64 size = trace->bytes.size;
	size_t latest = sync_before_switches(trace);
	bool reads_little = tail->reads_little && size >= 2 * LITTLE_TAIL;
	bool lacks_switches = reads_little && latest <= cf_trace_tail(trace, size, LITTLE_TAIL);
	u64 bytes = FIRST_TAIL;

	if (!lacks_switches && trace->syncs.count)
		bytes = max_u64(bytes, size - trace->syncs.data[latest].offset);
	listing.sink = cf_tail_add;
	listing.context = tail;

	for (;; bytes = widened(bytes)) {
		bool is_all = listing.filter.from || bytes > size / 2;

		listing.first_sync = is_all ? 0 : cf_trace_tail(trace, size, bytes);
		if (cf_list_lines(trace, &listing))
			return -1;
		if (!listing.first_sync || tail->switches >= SWITCHES_BACK ||
		    (reads_little && tail->is_full &&
		     (bytes >= LITTLE_TAIL || (lacks_switches && tail->has_start))))
			return 0;
		cf_tail_free(tail);
		*tail = empty;
	}
}

/* The enclosing calls, a line for what is left out, and the lines that were kept */
static int gather_lines(const struct cf_tail *tail, struct cf_lines *lines)
{
	const struct cf_line *first = &tail->lines.data[tail->first];
	const struct cf_line skipped = { .kind = CF_LINE_SKIPPED, .depth = first->depth };
	size_t depth = min_u64(first->depth, tail->enclosing.count);

	if (vec_append(lines, tail->enclosing.data, depth))
		return -1;
	if (depth && (tail->skipped || depth < tail->enclosing.count) &&
	    vec_append(lines, &skipped, 1))
		return -1;
	return vec_append(lines, first, tail->lines.count - tail->first);
}

int cf_tail_replay(const struct cf_tail *tail, cf_line_sink *sink, void *context)
{
	struct cf_lines lines = {};
	int result = 0;

	if (tail->first == tail->lines.count)
		return 0;

	if (tail->has_thread && tail->lines.data[tail->first].kind != CF_LINE_THREAD)
		result = sink(context, &tail->thread);
	result = result ?: gather_lines(tail, &lines) ?: cf_fold_recursions(&lines, sink, context);
	free(lines.data);
	return result;
}

void cf_tail_free(struct cf_tail *tail)
{
	free(tail->lines.data);
	free(tail->enclosing.data);
	memset(tail, 0, sizeof(*tail));
}
