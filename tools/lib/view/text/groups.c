// SPDX-License-Identifier: GPL-2.0-or-later
/* Groups of calls as text: stat's tables of them, and a report's leads. */
#include <limits.h>
#include <stdio.h>

#include "view/text/text.h"

/* In full, so that --around finds it however long ago it was */
static void print_exact_time(const struct cf_view *view, u64 time)
{
	u64 zero = view->recording->zero_time, hz = view->recording->capture->system.clock_hz;
	char text[64] = "-";

	if (time && hz) {
		u64 ns = cf_scale(max_u64(time, zero) - min_u64(time, zero), NS_PER_SECOND, hz);

		snprintf(text, sizeof(text), "%c%llu.%03lluus", time < zero ? '-' : '+', ns / 1000,
			 ns % 1000);
	}
	fprintf(view->out, "%16s  ", time && time == zero ? "0" : text);
}

static void print_callee(const struct cf_view *view, const char *words,
			 const struct cf_function *function)
{
	fputs(words, view->out);
	cf_print_location(view, function, function->address);
}

static void print_parting(const struct cf_view *view, const struct cf_function *function,
			  const struct cf_parting *parting)
{
	const struct cf_turn *turn = parting->turn;

	if (parting->called)
		print_callee(view, "called ", parting->called);
	if (parting->skipped)
		print_callee(view, parting->called ? " and skipped " : "skipped ",
			     parting->skipped);
	if (!parting->called && !parting->skipped) {
		fputs(parting->is_missing ? "never went to " : "went to ", view->out);
		cf_print_location(view, cf_function_contains(function, turn->to) ? function :
					turn->callee, turn->to);
	}
	fputs(" at ", view->out);
	cf_print_location(view, function, turn->from);
	cf_print_origin(view, cf_origin_of(view->debuginfo, function, turn->from), UINT_MAX);
}

static void print_caller(const struct cf_view *view, const struct cf_invocation *call)
{
	if (!call->from) {
		fputs(", with no caller in the trace", view->out);
		return;
	}
	fputs(" from ", view->out);
	cf_print_location(view, call->from_function, call->from);
	cf_print_origin(view, cf_origin_of(view->debuginfo, call->from_function, call->from),
			UINT_MAX);
}

static void print_path(const struct cf_view *view, const struct cf_group *group)
{
	fputs(group->last.is_unfinished ? ", unfinished: " : ": ", view->out);
	if (group->parting.turn)
		print_parting(view, group->last.function, &group->parting);
	else
		fputs(group->count < group->total ? "the commonest path" : "the only path",
		      view->out);
}

int cf_text_groups(const struct cf_view *view, const struct cf_groups *groups)
{
	fputs("     CALLS         OF  CPU        LAST CALL  FUNCTION\n", view->out);
	vec_for_each(row, &groups->rows) {
		const struct cf_group *group = *row;

		fprintf(view->out, "%10llu %10llu %4u ", group->count, group->total,
			group->last.cpu);
		print_exact_time(view, group->last.time);
		print_callee(view, "", group->last.function);
		if (groups->by == CF_BY_CALLER)
			print_caller(view, &group->last);
		else
			print_path(view, group);
		fputc('\n', view->out);
	}

	fprintf(view->out, "%10llu %34sin all", groups->calls, "");
	if (groups->unfinished)
		fprintf(view->out, ", with %llu unfinished and so far like others",
			groups->unfinished);
	cf_print_gap_count(view, groups->gaps);
	return 0;
}

static void print_lead(const struct cf_view *view, const struct cf_group *lead)
{
	char text[CF_TEXT_SIZE];

	cf_print_time(view, lead->last.time);
	print_callee(view, "", lead->last.function);
	fprintf(view->out, ", %llu call%s of %llu, on CPU %u", lead->alike,
		lead->alike == 1 ? "" : "s", lead->rivals, lead->last.cpu);
	if (lead->last.thread)
		fprintf(view->out, " in %s", cf_thread_text(text, lead->last.thread));
	fputc('\n', view->out);
	cf_print_time(view, 0);
	fputs("  ", view->out);
	print_parting(view, lead->last.function, &lead->oddity);
	fputc('\n', view->out);
}

int cf_text_report_leads(const struct cf_view *view, const struct cf_leads *leads)
{
	const char *module = leads->suspects.module;
	char text[CF_TEXT_SIZE];

	fprintf(view->out, "\n%s%s%s %s %s, of %llu in ", cf_paint(view, CF_HEADING),
		leads->count ? "Unusual calls" : "No unusual call", cf_paint(view, CF_PLAIN),
		module ? "in" : "near",
		cf_escape(text, module ?: leads->suspects.functions[0]->name, SIZE_MAX),
		leads->groups.calls);
	if (leads->examined)
		fprintf(view->out, "the last %s or more of each CPU",
			cf_duration_text(text, view->recording->capture, leads->examined));
	else
		fputs(leads->is_partial ? "the end of the trace" : "the trace", view->out);
	fputs(leads->count ? ". They are leads, not causes:\n" : "\n", view->out);

	for (size_t i = 0; i < leads->count; i++)
		print_lead(view, leads->list[i]);
	return 0;
}
