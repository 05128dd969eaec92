// SPDX-License-Identifier: GPL-2.0-or-later
/* Prints a line in the view's format. */
#include "view/json/json.h"
#include "view/text/text.h"

static void print_address_line(const struct cf_view *view, const struct cf_line *line)
{
	if (line->kind == CF_LINE_INSN || line->kind == CF_LINE_BRANCH ||
	    line->kind == CF_LINE_CALL)
		fprintf(view->out, "%llx\n", line->address);
	if (line->kind != CF_LINE_GAP)
		return;

	/* So that the gap is in its place if both streams go to one file */
	fflush(view->out);
	fprintf(view->gaps, "CPU %u: gap (%s)", view->cpu, cf_gap_name(line->gap));
	if (line->address)
		fprintf(view->gaps, " at 0x%llx", line->address);
	fputc('\n', view->gaps);
}

int cf_view_check(const struct cf_view *view)
{
	return ferror_unlocked(view->out) ? cf_fail("cannot write the output: %m") : 0;
}

int cf_print_line(void *context, const struct cf_line *line)
{
	struct cf_view *view = context;

	if (line->kind == CF_LINE_THREAD)
		view->thread = line->thread;
	else if (line->kind != CF_LINE_GAP && line->kind != CF_LINE_SKIPPED)
		view->has_shown_code = true;

	if (view->format == CF_FORMAT_TEXT)
		cf_print_text_line(view, line);
	else if (view->format == CF_FORMAT_ADDRESSES)
		print_address_line(view, line);
	else if (cf_print_json_line(view, line))
		return -1;
	return cf_view_check(view);
}
