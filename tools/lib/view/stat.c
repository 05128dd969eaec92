// SPDX-License-Identifier: GPL-2.0-or-later
/* Tables of what each thread or function did, and of each CPU's entries to the kernel. */
#include <stdio.h>
#include <stdlib.h>

#include "view/formatter.h"

int cf_stat(struct cf_view *view, enum cf_count_by by, bool untrimmed)
{
	struct cf_counts counts;
	int err = cf_count_flow(view->recording, by, untrimmed, &counts) ?: cf_say_filter(view) ?:
		  view->formatter->counts(view, &counts, by);

	free(counts.rows.data);
	fflush(view->out);
	return err ?: cf_view_check(view);
}

int cf_stat_entries(struct cf_view *view, bool untrimmed)
{
	struct cf_entries entries;
	u64 count = 0;
	int err;

	if (cf_is_filtered(view->recording->capture))
		return cf_fail("--by entry needs a trace of the whole kernel, and this one was filtered by only=");

	err = cf_count_entries(view->recording, untrimmed, &entries);
	vec_for_each(row, &entries.rows)
		count += row->count;
	err = err ?: view->formatter->entries(view, &entries, count);
	free(entries.rows.data);
	fflush(view->out);
	return err ?: cf_view_check(view);
}
