// SPDX-License-Identifier: GPL-2.0-or-later
/* A value's trail, and the writes to an address, as text. */
#include <limits.h>

#include "view/text/text.h"

struct page {
	const struct cf_view *view;
	u32 cpu, pid;		/* those of the crash, which go without saying; or CF_UNKNOWN */
	bool has_assumed;
};

static void print_number(struct page *page, const struct cf_hop *hop, struct cf_value value)
{
	const struct cf_line line = { .moment.earliest = hop ? hop->time : UINT64_MAX };

	page->has_assumed |= value.grade == CF_GRADE_ASSUMED;
	cf_print_value(page->view, &line, &(struct cf_datum) { .value = value }, false);
}

static void print_access(struct page *page, const struct cf_hop *hop)
{
	FILE *out = page->view->out;

	if (hop->kind == CF_HOP_READ) {
		fputs("read", out);
	} else if (hop->size.grade && (hop->size.bits != sizeof(u64) || !hop->value.grade)) {
		fprintf(out, "%llu%s byte%s written", hop->size.bits,
			cf_is_certain(hop->size) ? "" : "?", hop->size.bits == 1 ? "" : "s");
	} else {
		fputs("written", out);
	}
	if (hop->kind == CF_HOP_WRITTEN && hop->value.grade) {
		fputs(" as ", out);
		print_number(page, hop, hop->value);
	}
	if (hop->address.grade) {
		fputs(hop->kind == CF_HOP_READ ? " from " : " to ", out);
		print_number(page, hop, hop->address);
	}
}

static void print_hop(struct page *page, const struct cf_hop *hop)
{
	const struct cf_view *view = page->view;
	char text[CF_TEXT_SIZE];

	cf_print_time(view, hop->time);
	if (hop->grade == CF_GRADE_ASSUMED)
		fprintf(view->out, "%sprobably%s ", cf_paint(view, CF_DOUBTFUL),
			cf_paint(view, CF_PLAIN));
	if (hop->kind == CF_HOP_READ || hop->kind == CF_HOP_WRITTEN) {
		print_access(page, hop);
	} else if (hop->kind == CF_HOP_SET && hop->value.grade) {
		fputs("set to ", view->out);
		print_number(page, hop, hop->value);
	} else {
		fputs(cf_hop_name(hop->kind), view->out);
	}
	fputs(" at ", view->out);
	cf_print_location(view, hop->site.function, hop->site.address);
	if (hop->cpu != page->cpu || (hop->thread && hop->thread->pid != page->pid)) {
		fprintf(view->out, ", on CPU %u", hop->cpu);
		if (hop->thread)
			fprintf(view->out, " in %s", cf_thread_text(text, hop->thread));
	}
	cf_print_origin(view, cf_origin_of(view->debuginfo, hop->site.function, hop->site.address),
			UINT_MAX);
	fputc('\n', view->out);
	if (hop->caller.address) {
		cf_print_time(view, 0);
		cf_print_site(view, "  called from ", hop->caller);
	}
}

static void print_heading(struct page *page, const struct cf_trail *trail)
{
	const struct cf_view *view = page->view;
	char name[CF_REGISTER_NAME_SIZE];

	fprintf(view->out, "%sWhere the bad %s came from%s (", cf_paint(view, CF_HEADING),
		cf_bad_value_name(trail->bad), cf_paint(view, CF_PLAIN));
	if (trail->value.grade) {
		print_number(page, NULL, trail->value);
		fputs(", ", view->out);
	}
	if (trail->reg >= 0 && trail->bad <= CF_BAD_INDEX)
		fprintf(view->out, "in %s ", cf_register_name(name, view->recording->capture,
							      trail->reg));
	fputs("at ", view->out);
	cf_print_location(view, trail->use.function, trail->use.address);
	fputs("), newest first:\n", view->out);
}

static void print_span(const struct cf_view *view, const char *words, u64 since)
{
	const struct cf_recording *recording = view->recording;
	char text[CF_TEXT_SIZE];

	if (since && since < recording->zero_time)
		fprintf(view->out, "%sthe last %s", words,
			cf_duration_text(text, recording->capture, recording->zero_time - since));
}

static void print_end(struct page *page, const struct cf_trail *trail, bool is_brief)
{
	static const char * const ends[] = {
		[CF_END_READ_ONLY]	= "that memory is read-only",
		[CF_END_UNTRACED]	= "it was in a register of user mode or other untraced code",
		[CF_END_NO_ADDRESS]	= "the address that it was read from is not known",
		[CF_END_CHANGED]	= "something that is not seen has written it since this",
		[CF_END_HISTORY]	= "no source of it is seen back to a gap or the trace's start",
		[CF_END_LIMIT]		= "no source of it is seen",
		[CF_END_LENGTH]		= "it goes on, but no more is shown",
		[CF_END_ASSUMED]	= "the rest is assumed",
	};
	const struct cf_view *view = page->view;

	if (trail->end == CF_END_ORIGIN) {
		if (trail->hops.count && vec_last(&trail->hops)->hits_saved)
			fprintf(view->out, "  That store overwrote %s on the stack.\n",
				trail->bad == CF_BAD_RETURN_ADDRESS ? "the return address" :
								      "a saved register");
		return;
	}
	fprintf(view->out, "  The trail ends here: %s", ends[trail->end]);
	if (trail->end == CF_END_LIMIT)
		print_span(view, " in ", trail->since);
	if (trail->end == CF_END_LIMIT && is_brief)
		fputs(". cpuflight why looks further", view->out);
	fputs(trail->end == CF_END_CHANGED ? ":\n" : ".\n", view->out);
	if (trail->end == CF_END_CHANGED)
		print_hop(page, &trail->last_write);
}

static void print_legend(const struct page *page)
{
	if (page->has_assumed)
		fputs("  A value that ends in ? is assumed, and may be wrong.\n", page->view->out);
}

int cf_text_trail(const struct cf_view *view, const struct cf_trail *trail, bool is_brief)
{
	struct page page = { view, trail->cpu, trail->pid };

	fputs(is_brief ? "\n" : "", view->out);
	print_heading(&page, trail);
	vec_for_each(hop, &trail->hops)
		print_hop(&page, hop);
	print_end(&page, trail, is_brief);
	print_legend(&page);
	return 0;
}

int cf_text_last_writes(const struct cf_view *view, const struct cf_last_writes *writes)
{
	struct page page = { view, CF_UNKNOWN };

	fprintf(view->out, "%s%s ", cf_paint(view, CF_HEADING),
		writes->hops.count ? "The last writes to" : "No write is seen to");
	print_number(&page, NULL, (struct cf_value) { writes->address, CF_GRADE_RECORDED });
	fprintf(view->out, "%s%s\n", cf_paint(view, CF_PLAIN),
		writes->hops.count ? ", newest first:" : ".");
	vec_for_each(hop, &writes->hops)
		print_hop(&page, hop);
	fprintf(view->out, "  The search covers %llu stores", writes->stores);
	print_span(view, ", and every CPU for ", writes->since);
	fprintf(view->out, ". Where %llu of them went is not known.\n", writes->unplaced);
	print_legend(&page);
	return 0;
}
