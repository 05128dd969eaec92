// SPDX-License-Identifier: GPL-2.0-or-later
/* A call that failed: the way back from where its error arose, and then its path. */
#include "listing/tail.h"
#include "view/formatter.h"

#define PATH_LINES	12

int cf_print_failure(struct cf_view *view, struct cf_failure *failure, bool is_full)
{
	const struct cf_formatter *formatter = view->formatter;
	struct cf_tail tail = { .limit = is_full ? SIZE_MAX : PATH_LINES };
	int err;

	view->cpu = CF_UNKNOWN;
	view->thread = failure->thread;
	err = formatter->failure(view, failure);
	if (err || !failure->last)
		return err;

	err = cf_list_failure(failure, is_full, cf_tail_add, &tail);
	if (!err && formatter->begin_failure_path)
		err = formatter->begin_failure_path(view, failure, is_full);
	err = err ?: cf_tail_replay(&tail, cf_print_line, view);
	cf_tail_free(&tail);
	return err;
}

int cf_show_failure(struct cf_view *view, bool is_full)
{
	struct cf_failure failure;
	int err = cf_find_failure(view->recording, &failure) ?:
		  cf_print_failure(view, &failure, is_full);

	cf_failure_free(&failure);
	fflush(view->out);
	return err ?: cf_view_check(view);
}
