// SPDX-License-Identifier: GPL-2.0-or-later
/* The list of incidents as a table. */
#include <stdio.h>

#include "view/text/text.h"

#define TIME_WIDTH	14

int cf_text_incidents(const struct cf_view *view, const struct cf_capture *capture)
{
	char text[CF_TEXT_SIZE];

	if (!capture->incidents.count) {
		fputs("No incident has been kept\n", view->out);
		return 0;
	}

	fprintf(view->out, "%s%2s  %-*s  %-10s  %7s  %-24s  %s%s\n", cf_paint(view, CF_HEADING),
		"N", TIME_WIDTH, "time", "cause", "count", "thread", "message",
		cf_paint(view, CF_PLAIN));
	vec_for_each(trigger, &capture->incidents) {
		fprintf(view->out, "%2zu  ", (size_t)(trigger - capture->incidents.data) + 1);
		if (trigger->log_ns)
			cf_print_log_time(view, trigger->log_ns);
		else
			fprintf(view->out, "%-*s", TIME_WIDTH, "-");
		fprintf(view->out, "  %-10s  %7llu  %-24s  ", cf_cause_name(trigger->cause),
			trigger->count ?: 1,
			cf_thread_text(text, trigger->accused.pid ? &trigger->accused :
								    &trigger->thread));
		if (!*cf_escape(text, trigger->message, sizeof(trigger->message)))
			cf_escape(text, trigger->reason, sizeof(trigger->reason));
		fputs(*text ? text : "-", view->out);
		if (cf_errno_of(trigger))
			fprintf(view->out, ": %s", cf_errno_text(text, cf_errno_of(trigger)));
		fputc('\n', view->out);
	}
	return 0;
}
