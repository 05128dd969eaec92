// SPDX-License-Identifier: GPL-2.0-or-later
/* A call that failed, as text. */
#include <stdio.h>

#include "view/text/text.h"

#define INDENT	"    "

static void print_heading(const struct cf_view *view, const struct cf_failure *failure)
{
	const char *words = strerrordesc_np(failure->error);
	char text[CF_TEXT_SIZE];

	fprintf(view->out, "\n%s%s: ", cf_paint(view, CF_HEADING),
		cf_thread_text(text, failure->thread));
	if (*cf_failure_name(text, failure))
		fprintf(view->out, "%s()", text);
	else
		fprintf(view->out, "system call %u", failure->number);
	fprintf(view->out, " failed with %s%s%s", cf_paint(view, CF_BAD),
		cf_errno_text(text, failure->error), cf_paint(view, CF_PLAIN));
	if (words)
		fprintf(view->out, " (%s)", words);
	fputc('\n', view->out);
}

static const char *why_no_origin(const struct cf_view *view, const struct cf_failure *failure)
{
	if (cf_is_filtered(view->recording->capture))
		return "Where the error arose cannot be told from a filtered trace";
	if (failure->was_refused)
		return "The call did not run: probably seccomp forbids it, or it does not exist";
	if (!failure->last)
		return "The trace lacks the call: overwritten, in a gap, or on an untraced CPU";
	if (failure->is_partial)
		return "Where the error arose is not known: it may have been before that";
	return "Where the error arose is not known";
}

int cf_text_failure(const struct cf_view *view, const struct cf_failure *failure)
{
	static const char * const guesses[] = {
		[CF_AROSE_CONSTANT]	= "set",
		[CF_AROSE_COMPUTED]	= "computed",
		[CF_AROSE_READ]		= "read from memory",
		[CF_AROSE_FAULT]	= "caused by a fault",
	};

	print_heading(view, failure);
	if (failure->last && failure->is_partial)
		fputs("  The trace has only the end of the call\n", view->out);
	if (!failure->arising)
		fprintf(view->out, "  %s\n", why_no_origin(view, failure));

	vec_for_each(stage, &failure->way_back) {
		const struct cf_site *site = &stage->site;

		if (stage == failure->way_back.data)
			fprintf(view->out, "  The error was %sprobably%s %s at\n",
				cf_paint(view, CF_DOUBTFUL), cf_paint(view, CF_PLAIN),
				guesses[failure->arising]);
		else if (stage == failure->way_back.data + 1)
			fputs("  and came back through\n", view->out);
		fputs(INDENT, view->out);
		cf_print_location(view, site->function, site->address);
		cf_print_origin(view, cf_origin_of(view->debuginfo, site->function,
						   site->address - stage->is_return),
				strlen(INDENT) + cf_location_width(site->function));
		fputc('\n', view->out);
	}
	return 0;
}

int cf_text_begin_failure_path(const struct cf_view *view, const struct cf_failure *failure,
			       bool is_full)
{
	fprintf(view->out, "  The %s", is_full ? "whole path" :
		failure->arising ? "path to there" : "end of the path");
	if (failure->switches)
		fprintf(view->out, " (the call left the CPU %u time%s", failure->switches,
			failure->switches == 1 ? "" : "s");
	if (failure->migrations)
		fprintf(view->out, ", %u of them for another", failure->migrations);
	fputs(failure->switches ? "):\n" : ":\n", view->out);
	return 0;
}
