// SPDX-License-Identifier: GPL-2.0-or-later
/* A timeslice as a line of text. */
#include <stdio.h>

#include "view/text/text.h"

static void print_wakeup(const struct cf_view *view, const struct cf_wakeup *wakeup)
{
	char text[CF_TEXT_SIZE];

	fputs("  probably woken by ", view->out);
	if (wakeup->context > CF_CONTEXT_TASK)
		fputs(wakeup->context == CF_CONTEXT_SOFTIRQ ? "a softirq" : "an interrupt",
		      view->out);
	else
		fputs(wakeup->thread ? cf_thread_text(text, wakeup->thread) : "a thread",
		      view->out);
	if (wakeup->cpu != view->cpu)
		fprintf(view->out, " on CPU %u", wakeup->cpu);
	if (wakeup->function) {
		fputs(" in ", view->out);
		cf_print_location(view, wakeup->function, wakeup->function->address);
	}
}

int cf_text_timeslice(const struct cf_view *view, const struct cf_timeslice *slice)
{
	const struct cpuflight_switch *record = cf_timeslice_record(slice);
	const char *end = record ? cf_departure_name(record) : "running";
	bool has_counts = cf_nr_counters(view->recording->capture);
	bool has_more = has_counts || slice->wakeup;
	char text[CF_TEXT_SIZE];

	/* The idle thread is always runnable. */
	if (record && !slice->thread->pid && !(record->flags & CPUFLIGHT_SWITCH_PAUSE))
		end = NULL;
	cf_print_time(view, slice->start);
	if (view->is_merged)
		fprintf(view->out, "  CPU %-3u ", view->cpu);
	fprintf(view->out, "%-24s", cf_thread_text(text, slice->thread));
	cf_duration_text(text, view->recording->capture, slice->end - slice->start);
	fprintf(view->out, " %11s", slice->start ? text : "");
	if (end || has_more)
		fprintf(view->out, "  %-*s", has_more ? 9 : 0, end ?: "");
	if (has_counts) {
		fputs("  ", view->out);
		cf_print_counts(view, slice->counts);
	}
	if (slice->wakeup)
		print_wakeup(view, slice->wakeup);
	fputc('\n', view->out);
	return 0;
}
