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

static void follow_pages(struct cf_view *view, const struct cf_line *line)
{
	const struct cf_versions *versions = &view->recording->decoding.versions;
	u32 word = 0;

	cf_versions_read(versions, line->address, line->moment.earliest, (u8 *)&word, sizeof(word));
	view->completed_address = cf_a64_complete_address(&view->pages, word, line->address);
}

int cf_print_line(void *context, const struct cf_line *line)
{
	struct cf_view *view = context;

	if (line->kind == CF_LINE_THREAD)
		view->thread = line->thread;
	else if (line->kind != CF_LINE_GAP && line->kind != CF_LINE_SKIPPED)
		view->has_shown_code = true;
	if (cf_line_is_insn(line) && view->formatter->shows_insn_text &&
	    view->recording->capture->system.arch == CPUFLIGHT_ARCH_ARM64)
		follow_pages(view, line);
	if (view->job && view->job->is_muted)
		return 0;
	if (view->annotator) {
		view->annotation = cf_annotate(view->annotator, view->history, line);
		if (!view->annotation)
			return -1;
	}

	return view->formatter->line(view, line) ?: cf_view_check(view);
}

const struct cf_function *cf_variable_at(const struct cf_view *view, u64 address,
					 struct cf_function *variable)
{
	const struct cf_symbols *variables = &view->recording->capture->variables;
	const struct cpuflight_symbol *symbol = cf_symbols_find(variables, address);

	if (!symbol)
		return NULL;
	*variable = (struct cf_function) {
		symbol->address, symbol->size, .name = cf_symbols_text(variables, symbol->name),
		.module = cf_symbols_text(variables, symbol->module),
	};
	return variable;
}

struct cf_site cf_disassemble_line(const struct cf_view *view, const struct cf_line *line,
				   char *text, struct cf_function *variable)
{
	const struct cf_decoding *decoding = &view->recording->decoding;
	u64 earliest = line->moment.earliest;
	struct cf_site site = {};

	site.address = view->insns ?
		       cf_disassemble_cached(view->insns, line->address, earliest, text) :
		       cf_disassemble(&decoding->versions, line->address, earliest, text);
	site.address = site.address ?: view->completed_address;
	if (site.address)
		site.function = cf_function_at(&decoding->functions, site.address, earliest);
	/* The variables of a module that has gone are not known, and others may be there now. */
	if (site.address && !site.function && line->function && !line->function->fate)
		site.function = cf_variable_at(view, site.address, variable);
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
