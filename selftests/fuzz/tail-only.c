// SPDX-License-Identifier: GPL-2.0-or-later
/* What is read of a source's ends must be what reading all of it ends with. */
#include <string.h>

#include "fuzz.h"
#include "source/source.h"

#define is_end_of(part, whole) \
	((part)->count <= (whole)->count && \
	 (!(part)->count || !memcmp((part)->data, vec_end(whole) - (part)->count, \
				    (part)->count * sizeof(*(part)->data))))

static void compare(const struct cf_capture *tail, const struct cf_capture *whole)
{
	vec_for_each(cpu, &tail->cpus) {
		const struct cf_cpu *all = cf_capture_cpu(whole, cpu->desc.cpu);
		const struct cf_stream *stream = cf_capture_stream(whole, cpu->desc.stream);

		require(all && stream);
		require(stream->holes.count ||
			is_end_of(&cf_capture_stream(tail, cpu->desc.stream)->trace,
				  &stream->trace));
		require(!all->switches.count || is_end_of(&cpu->switches, &all->switches));
	}
}

void check_tail_only(const char *path, u64 budget)
{
	struct cf_capture whole = {}, tail = { .tail_budget = budget };
	bool has_whole = !cf_source_open(&whole, path, NULL, false);

	if (!cf_source_open(&tail, path, NULL, false) && has_whole && !whole.damaged &&
	    !tail.damaged)
		compare(&tail, &whole);
	cf_capture_free(&whole);
	cf_capture_free(&tail);
}
