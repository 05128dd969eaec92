// SPDX-License-Identifier: GPL-2.0-or-later
/* Tables of what each thread or function did, of calls, and of each CPU's entries to the kernel. */
#include <stdio.h>
#include <stdlib.h>

#include "stats/thread-counters.h"
#include "view/formatter.h"
#include "view/show.h"

static int print_counts(struct cf_view *view, const struct cf_scope *scope, enum cf_count_by by)
{
	struct cf_counts counts;
	int err = cf_count_flow(view->recording, by, scope, &counts);

	if (!err && by == CF_BY_THREAD)
		err = cf_add_thread_counters(&counts, view->recording, scope);
	err = err ?: cf_say_filter(view) ?: view->formatter->counts(view, &counts, by);
	view->has_shown_code = counts.rows.count;
	cf_free_thread_counters(&counts);
	free(counts.rows.data);
	return err;
}

/* Of all of a module's functions, only the paths that differ from another are of interest. */
static void drop_commonest(struct cf_groups *groups)
{
	size_t kept = 0;

	vec_for_each(row, &groups->rows) {
		if ((*row)->parting.turn)
			groups->rows.data[kept++] = *row;
	}
	groups->rows.count = kept;
}

static int print_groups(struct cf_view *view, const struct cf_scope *scope, enum cf_group_by by)
{
	struct cf_groups groups = { by };
	int err = cf_group_calls(view->recording, scope, &groups);

	if (by == CF_BY_PATH && !scope->filter.functions.count)
		drop_commonest(&groups);
	err = err ?: cf_say_filter(view) ?: view->formatter->groups(view, &groups);
	view->has_shown_code = groups.calls;
	cf_groups_free(&groups);
	return err;
}

static int print_entries(struct cf_view *view, const struct cf_scope *scope)
{
	struct cf_entries entries;
	u64 count = 0;
	int err;

	if (cf_is_filtered(view->recording->capture))
		return cf_fail("--by entry needs a trace of the whole kernel, and this one was filtered by only=");

	err = cf_count_entries(view->recording, scope, &entries);
	vec_for_each(row, &entries.rows)
		count += row->count;
	err = err ?: view->formatter->entries(view, &entries, count);
	view->has_shown_code = count;
	free(entries.rows.data);
	return err;
}

int cf_stat(struct cf_view *view, enum cf_table table, const struct cf_query *given)
{
	struct cf_query query = *given;
	struct cf_scope scope;
	int err;

	if (cf_find_window(view->recording, &query))
		return -1;
	scope = (struct cf_scope) {
		query.filter, cf_ticks_in(view->recording->capture, query.last_ns), query.untrimmed,
	};

	cf_recording_expect_decoding(view->recording);
	if (table == CF_TABLE_ENTRIES)
		err = print_entries(view, &scope);
	else if (table == CF_TABLE_CALLERS || table == CF_TABLE_PATHS)
		err = print_groups(view, &scope,
				   table == CF_TABLE_PATHS ? CF_BY_PATH : CF_BY_CALLER);
	else
		err = print_counts(view, &scope,
				   table == CF_TABLE_THREADS ? CF_BY_THREAD : CF_BY_FUNCTION);
	fflush(view->out);
	if (!err && !view->has_shown_code)
		cf_warn_of_no_match(view, &query);
	return err ?: cf_view_check(view);
}
