// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>

#include "analysis/tail.h"

static int drop_first(struct cf_tail *tail)
{
	const struct cf_line *line = &tail->lines.at[tail->first++];

	if (line->kind == CF_LINE_THREAD) {
		tail->thread = *line;
		tail->has_thread = true;
		tail->enclosing.count = 0;
		tail->skipped = false;
		return 0;
	}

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
		memmove(tail->lines.at, tail->lines.at + tail->first,
			tail->lines.count * sizeof(*line));
		tail->first = 0;
	}
	return 0;
}

int cf_tail_replay(const struct cf_tail *tail, cf_line_sink *sink, void *context)
{
	const struct cf_line *first;
	int result = 0;
	size_t depth;

	if (tail->first == tail->lines.count)
		return 0;

	first = &tail->lines.at[tail->first];
	depth = min_u64(first->depth, tail->enclosing.count);
	if (tail->has_thread && first->kind != CF_LINE_THREAD)
		result = sink(context, &tail->thread);
	for (size_t i = 0; i < depth && !result; i++)
		result = sink(context, &tail->enclosing.at[i]);
	if (!result && depth && (tail->skipped || depth < tail->enclosing.count))
		result = sink(context, &(struct cf_line) {
			.kind = CF_LINE_SKIPPED, .depth = first->depth,
		});

	for (size_t i = tail->first; i < tail->lines.count && !result; i++)
		result = sink(context, &tail->lines.at[i]);
	return result;
}

void cf_tail_free(struct cf_tail *tail)
{
	free(tail->lines.at);
	free(tail->enclosing.at);
	*tail = (struct cf_tail) {};
}
