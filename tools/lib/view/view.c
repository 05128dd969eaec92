// SPDX-License-Identifier: GPL-2.0-or-later
/* What every view and every formatter uses. */
#include "code/disassemble.h"
#include "view/formatter.h"
#include "view/strings.h"

int cf_view_check(const struct cf_view *view)
{
	return ferror_unlocked(view->out) ? cf_fail("cannot write the output: %m") : 0;
}

int cf_say_filter(const struct cf_view *view)
{
	const struct cf_capture *capture = view->recording->capture;
	char text[CF_TEXT_SIZE];

	if (!cf_is_filtered(capture))
		return 0;
	if (view->formatter && view->formatter->filter)
		return view->formatter->filter(view);
	cf_warn("filtered: only the code of %s was traced", cf_filter_text(text, &capture->system));
	return 0;
}

int cf_print_line(void *context, const struct cf_line *line)
{
	struct cf_view *view = context;

	if (line->kind == CF_LINE_THREAD)
		view->thread = line->thread;
	else if (line->kind != CF_LINE_GAP && line->kind != CF_LINE_SKIPPED)
		view->has_shown_code = true;

	return view->formatter->line(view, line) ?: cf_view_check(view);
}

struct cf_site cf_disassemble_line(const struct cf_view *view, const struct cf_line *line,
				   char *text)
{
	const struct cf_decoding *decoding = &view->recording->decoding;
	u64 earliest = line->moment.earliest;
	struct cf_site site = {};

	site.address = cf_disassemble(&decoding->versions, line->address, earliest, text);
	if (site.address)
		site.function = cf_function_at(&decoding->functions, site.address, earliest);
	return site;
}

const struct cf_origin *cf_origin_of_line(const struct cf_view *view, const struct cf_line *line)
{
	if (cf_line_is_insn(line))
		return cf_origin_of(view->debuginfo, line->function, line->address);
	if (line->has_from)
		return cf_origin_of(view->debuginfo, line->from_function, line->from);
	return NULL;
}

const struct cf_origin *cf_origin_of_event(const struct cf_view *view,
					   const struct cf_object_event *event)
{
	struct cf_site asker = cf_asker_of(event);

	/* A return address may belong to the next line. */
	return cf_origin_of(view->debuginfo, asker.function,
			    asker.address - (asker.address == event->caller.address));
}

u64 cf_time_of_event(const struct cf_view *view, const struct cf_object_event *event)
{
	const struct cf_recording *recording = view->recording;
	u64 time = event->record.time;

	if (cf_is_culprit(recording->capture, event->cpu) &&
	    time <= recording->capture->trigger.time)
		return min_u64(time, recording->zero_time);
	return time;
}
