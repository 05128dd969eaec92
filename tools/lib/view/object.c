// SPDX-License-Identifier: GPL-2.0-or-later
/* Who allocated and freed the memory at an address. */
#include "view/formatter.h"

int cf_object(struct cf_view *view, u64 address, u64 newest)
{
	struct cf_object_verdict verdict = {};
	int err;

	if (!cf_has_object_log(view->recording->capture))
		return cf_fail("this recording has no object log: it takes a vmcore or a capture, from a module with objects=1");

	err = cf_judge_address(view->recording, address, newest, &verdict) ?:
	      view->formatter->object(view, &verdict);
	cf_object_history_free(&verdict.history);
	fflush(view->out);
	return err ?: cf_view_check(view);
}
